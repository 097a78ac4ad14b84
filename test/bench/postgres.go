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

// baselineGoal is for work that may take 1.5 times its baseline's time.
const baselineGoal = 1 / 1.5

// postgresDatabase implements database.
type postgresDatabase struct{ server *rig.Postgres }

func startPostgres(*bench) (database, error) {
	// Two settings make loading quicker. Without the third, OLake fails where the log is written further than it is flushed.
	server, err := rig.NewPostgres(rig.PostgresOptions{Stock: true, Settings: []string{"fsync=off", "max_wal_size=4GB", "wal_writer_flush_after=0"}})
	if err != nil {
		return nil, err
	} else if err := server.Client("postgres", "-c", "CREATE DATABASE bench OWNER "+rig.PostgresOwner).Run(); err != nil {
		return nil, errors.Join(err, server.Close())
	}
	return &postgresDatabase{server}, nil
}

func (db *postgresDatabase) String() string { return "PostgreSQL" }

func (db *postgresDatabase) Close() error { return db.server.Close() }

func (db *postgresDatabase) run(script io.Reader) error {
	client := db.server.Client("bench", "-c", "SET ROLE "+rig.PostgresOwner, "-f", "-")
	client.Stdin, client.Stderr = script, os.Stderr
	return client.Run()
}

func (db *postgresDatabase) query(sql string) (string, error) {
	client := db.server.Client("bench", "--tuples-only", "--no-align", "-c", sql)
	client.Stderr = os.Stderr
	out, err := client.Output()
	return strings.TrimSpace(string(out)), err
}

func (db *postgresDatabase) step(sql string) func() error {
	return func() error {
		_, err := db.query(sql)
		return err
	}
}

func (db *postgresDatabase) loadOrders() (int, error) {
	return standardRows, withScript("postgres-load.sql", db.run)
}

func (db *postgresDatabase) changeOrders(more bool) error {
	if more {
		return withScript("postgres-more.sql", db.run)
	}
	return withScript("postgres-changes.sql", db.run)
}

func (db *postgresDatabase) script(s shape) *script {
	text := &script{shape: s, column: func(c column) sqlColumn { return c.postgres }, series: func(first, count int) string {
		return fmt.Sprintf("SELECT generate_series(%d::bigint, %d) AS id", first, first+count-1)
	}}
	text.WriteString("SET synchronous_commit = off;\n")
	return text
}

func (db *postgresDatabase) load(s shape) error {
	text := db.script(s)
	text.create()
	return errors.Join(s.fill(text.edits()), db.run(strings.NewReader(text.String()+"VACUUM ANALYZE "+s.table)))
}

func (db *postgresDatabase) change(s shape) error {
	text := db.script(s)
	return errors.Join(s.backlog(text.edits()), db.run(strings.NewReader(text.String())))
}

func (db *postgresDatabase) contest(table, name, baseline, before string) contest {
	return contest{
		url: db.server.URL("bench"), table: table, baselineName: name, goal: baselineGoal, before: db.step(before),
		baseline: func() *exec.Cmd { return db.server.Client("bench", "-c", baseline) },
	}
}

func (db *postgresDatabase) snapshot(table string, _ int) contest {
	return db.contest(table, "COPY TO STDOUT", "COPY "+table+" TO STDOUT", "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
}

// capture puts the slot back before each round, from a copy.
func (db *postgresDatabase) capture(table string, _ int) (contest, error) {
	if err := db.step("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = 'saved'")(); err != nil {
		return contest{}, err
	}
	slot, err := db.query("SELECT s.slot_name FROM pg_replication_slots s, pg_copy_logical_replication_slot(s.slot_name, 'saved')")
	return db.contest(table, "count(*) over the slot",
		fmt.Sprintf("SELECT count(*) FROM pg_logical_slot_peek_binary_changes('%s', NULL, NULL, 'proto_version', '1', 'publication_names', '%[1]s')", slot),
		fmt.Sprintf("SELECT pg_drop_replication_slot('%s'); SELECT pg_copy_logical_replication_slot('saved', '%[1]s')", slot)), err
}

func (db *postgresDatabase) peer() peerSource {
	return peerSource{
		driver: "postgres", namespace: "public",
		settings: fmt.Sprintf(`"host": "127.0.0.1", "port": %d, "ssl": {"mode": "disable"}`, db.server.Port()),
		logging:  `, "update_method": {"replication_slot": "peer", "publication": "peer", "initial_wait_time": 120}`,
		beforeLog: func() error {
			return errors.Join(db.step("CREATE PUBLICATION peer FOR TABLE orders")(), db.step("SELECT pg_create_logical_replication_slot('peer', 'pgoutput')")())
		},
	}
}
