package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/freshet-cdc/freshet/internal/rig"
)

type mysqlBench struct {
	*bench
	server *rig.MySQL
}

// mysqlDatabase implements database.
type mysqlDatabase struct{ mysqlBench }

func startMySQL(common *bench) (database, error) {
	db := &mysqlDatabase{mysqlBench{bench: common}}
	return db, db.start()
}

func (b *mysqlBench) start() (err error) {
	// These only make loading quicker.
	flags := []string{"--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2"}
	if b.peerDir != "" {
		// OLake needs it.
		flags = append(flags, "--binlog-row-metadata=FULL")
	}
	b.server, err = rig.NewMySQL(rig.MySQLOptions{Stock: true, Flags: flags})
	return err
}

func (b *mysqlBench) load(name string) error { return withScript(name, b.run) }

func (b *mysqlBench) run(script io.Reader) error {
	client := b.server.Client()
	client.Stdin, client.Stderr = script, os.Stderr
	return client.Run()
}

func (b *mysqlBench) query(sql string) (string, error) {
	out, err := b.server.Client("--skip-column-names", "-e", sql).Output()
	return strings.TrimSpace(string(out)), err
}

func (db *mysqlDatabase) String() string { return "MySQL" }

func (db *mysqlDatabase) Close() error { return db.server.Close() }

func (db *mysqlDatabase) loadOrders() (int, error) {
	return standardRows, db.mysqlBench.load("mysql-load.sql")
}

func (db *mysqlDatabase) changeOrders(more bool) error {
	if more {
		return db.mysqlBench.load("mysql-more.sql")
	}
	return db.mysqlBench.load("mysql-changes.sql")
}

func (db *mysqlDatabase) script(s shape) *script {
	text := &script{shape: s, column: func(c column) sqlColumn { return c.mysql }, series: func(first, count int) string {
		return fmt.Sprintf("SELECT %d + n AS id FROM thousand WHERE n < %d", first, count)
	}}
	text.WriteString(`CREATE DATABASE IF NOT EXISTS bench; USE bench; CREATE TABLE IF NOT EXISTS thousand (n INT PRIMARY KEY)
WITH RECURSIVE s(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < 999) SELECT n FROM s;`)
	return text
}

func (db *mysqlDatabase) load(s shape) error {
	text := db.script(s)
	// A first run reads the newest binlog file, and the backlogs before are no part of this snapshot.
	text.WriteString("FLUSH BINARY LOGS; SET sql_log_bin = 0;")
	text.create()
	return errors.Join(s.fill(text.edits()), db.run(strings.NewReader(text.String()+"ANALYZE TABLE "+s.table)))
}

func (db *mysqlDatabase) change(s shape) error {
	text := db.script(s)
	return errors.Join(s.backlog(text.edits()), db.run(strings.NewReader(text.String())))
}

func (db *mysqlDatabase) snapshot(table string, _ int) contest {
	return contest{url: db.server.URL("bench"), table: table, baselineName: "mysql --quick", goal: 1, baseline: func() *exec.Cmd {
		return db.server.Client("--quick", "-e", "SELECT * FROM bench."+table)
	}}
}

func (db *mysqlDatabase) capture(table string, _ int) (contest, error) {
	status, err := db.query("SHOW BINARY LOG STATUS")
	from := strings.Fields(status)
	return contest{url: db.server.URL("bench"), table: table, baselineName: "mysqlbinlog -v", goal: 5, baseline: func() *exec.Cmd {
		return exec.Command(db.server.Bin("mysqlbinlog"), "--no-defaults", "-R", "-v", "--base64-output=DECODE-ROWS", "--to-last-log",
			"--host=127.0.0.1", fmt.Sprintf("--port=%d", db.server.Port()), "--user=root", "--start-position="+from[1], from[0])
	}}, err
}

func (db *mysqlDatabase) peer() peerSource {
	return peerSource{
		driver: "mysql", namespace: "bench", settings: fmt.Sprintf(`"hosts": "127.0.0.1", "port": %d`, db.server.Port()),
		logging: `, "update_method": {"initial_wait_time": 10}`,
	}
}

func benchGiant(b *bench) (err error) {
	db := &mysqlDatabase{mysqlBench{bench: b}}
	if err := db.start(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if err := db.load(shape{table: "giant", rows: 1000, columns: []column{{mysql: sqlColumn{"TEXT", "NULL"}}}}); err != nil {
		return err
	}
	c := db.snapshot("giant", 0)
	c.want, c.baseline = "r=1000", nil
	if _, err := b.compare("MySQL snapshot", c); err != nil {
		return err
	} else if c, err = db.capture("giant", 0); err != nil {
		return err
	} else if err := db.mysqlBench.load("mysql-giant.sql"); err != nil {
		return err
	}
	c.want, c.goal = "c=1000000 r=1000", 0
	r, err := b.compare("MySQL capture, one transaction of 1 GB", c)
	if err == nil {
		b.table = append(b.table, r)
	}
	return err
}
