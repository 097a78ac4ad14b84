package upgrade

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

func startMySQL(t *testing.T) *rig.MySQL {
	t.Helper()
	return rig.StartMySQL(t, rig.MySQLOptions{Version: mysqlVersion, Flags: []string{"--binlog-expire-logs-seconds=0"}})
}

// writeMySQL leaves a compacted table with a mask and checks, a later version, a halted
// table with held rows, a batch that is committed and not published, and changes still in the binlog.
func writeMySQL(p project) {
	t, server := p.t, startMySQL(p.t)
	p = p.of("erp", server.URL(database))
	session := server.Connect(t)
	var history []string
	exec := func(statements ...string) {
		session.Exec(t, statements...)
		history = append(history, statements...)
	}
	exec("CREATE DATABASE shop", "USE shop",
		"CREATE TABLE orders (id BIGINT UNSIGNED PRIMARY KEY, total DECIMAL(10,2), state ENUM('new','paid'), note VARCHAR(40) CHARACTER SET latin1,"+
			" email VARCHAR(40), extra JSON, photo BLOB, placed DATETIME(3))",
		"CREATE TABLE items (id INT PRIMARY KEY, size INT)", "CREATE TABLE notes (id INT PRIMARY KEY, body TEXT)",
		`INSERT INTO orders VALUES (1, 1.50, 'new', 'café', 'a@example.com', '{"a": [1]}', 0x00FF, '2024-04-01 05:00:00.123'),`+
			` (2, NULL, NULL, NULL, NULL, NULL, NULL, '2024-04-01'), (3, -3, 'paid', '', 'c@example.com', 'null', '', '2024-04-01')`,
		"INSERT INTO items VALUES (1, 10), (2, 20)", "INSERT INTO notes VALUES (1, 'one')")
	p.do(0, "sync")
	exec("UPDATE orders SET state = 'paid' WHERE id = 1", "DELETE FROM orders WHERE id = 2", "INSERT INTO orders (id, placed) VALUES (4, '2024-04-01')")
	p.do(0, "sync")
	writeDynamoDB(p, func() { exec("UPDATE orders SET total = 4 WHERE id = 4") })
	p.do(0, "sync")
	p.do(0, "verify")
	p.do(0, "maintain", "--min-age", "0s")

	exec("ALTER TABLE items MODIFY size VARCHAR(10)", "INSERT INTO items VALUES (3, 'large')",
		"ALTER TABLE notes ADD author VARCHAR(20)", "INSERT INTO notes VALUES (2, 'held', 'Ada')")
	p.do(3, "sync")

	// A file in the place of its partition lets the batch be committed, and not published.
	exec("INSERT INTO orders (id, placed) VALUES (5, '2024-05-05')")
	obstacle := "lake/erp_shop__orders/dt=2024-05-05"
	p.Write(obstacle, "")
	p.do(1, "capture")
	drive.Must(t, os.Remove(filepath.Join(p.Dir, obstacle)))
	forgetFailures(p)

	exec("UPDATE orders SET note = 'später' WHERE id = 3", "UPDATE notes SET author = 'Bob' WHERE id = 1")
	drive.Must(t, server.Stop())
	p.writeLines("mysql.sql", history)
	copyBinlog(t, server.DataDir(), p.Dir)
}

// forgetFailures deletes the runs whose errors name this machine's paths.
func forgetFailures(p project) {
	for _, path := range p.Lake.Files(p.t, "_freshet/"+p.source+"/ledger/runs") {
		if strings.Contains(p.Read("lake/"+path), p.Dir) {
			drive.Must(p.t, os.Remove(filepath.Join(p.Lake.Dir, path)))
		}
	}
}

func copyBinlog(t *testing.T, from, to string) {
	t.Helper()
	for _, name := range append(lines(t, from, "binlog.index"), "binlog.index") {
		content, err := os.ReadFile(filepath.Join(from, name))
		drive.Must(t, err)
		drive.Must(t, os.WriteFile(filepath.Join(to, name), content, 0o644))
	}
}

// resumeMySQL gives a new server the same rows, and then the very binlog that the sample's had.
func resumeMySQL(t *testing.T, sample string) {
	server := startMySQL(t)
	server.Exec(t, lines(t, sample, "mysql.sql")...)
	drive.Must(t, server.Stop())
	copyBinlog(t, sample, server.DataDir())
	drive.Must(t, server.Restart())
	p := open(t, sample, "erp", server.URL(database))

	status := p.wantStates(3, "shop.items=live shop.notes=halted shop.orders=live")
	drive.Contains(t, status.Tables[0].Directory, "erp_shop__items_v2")
	drive.Equal(t, "the jobs in the history", p.jobs(), "maintain sync verify")
	drive.Contains(t, strings.Join(p.stored("lists/*orders.json"), ""), `"rewritten":true`)
	p.stored("held/*/*/*")
	p.wantOps("shop.orders", "c=1 d=1 r=3 u=2")

	server.Exec(t, "USE shop", "INSERT INTO orders (id, email, placed) VALUES (6, 'a@example.com', '2024-04-01')", "DELETE FROM items WHERE id = 1")
	p.do(3, "sync")
	p.do(0, "resume", "notes")
	p.do(0, "sync")
	p.wantOps("shop.orders", "c=3 d=1 r=3 u=3")
	p.wantOps("shop.notes", "c=1 r=1 u=1")
	p.wantOps("shop.items", "c=1 d=1 r=3 t=1")
	drive.Equal(t, "the version of items", p.Lake.Table(t, "shop.items").Directory, status.Tables[0].Directory)
	p.wantExportedOnce("shop.orders")
	p.wantExportedOnce("shop.notes")
	p.wantWhole()
	p.Lake.Equal(t, server, "shop.items", "shop.notes")
	masked := audit.Expect{Masks: map[string]string{"email": "hash"}, HashKey: hashKey}
	drive.Equal(t, "how orders differs", p.Lake.Difference(t, server, p.Lake.Table(t, "shop.orders"), masked), "")

	wantANewerFileSpared(p)
	resumeDynamoDB(open(t, sample, "erp", server.URL(database)))
}

// wantANewerFileSpared is the other way round: a repair deletes a file that it cannot read, unless a later release wrote that.
func wantANewerFileSpared(p project) {
	path := "lake/" + p.Lake.Files(p.t, "erp_shop__orders")[0]
	newer := string(bytes.Replace([]byte(p.Read(path)), []byte(`{"format":1,`), []byte(`{"format":9,`), 1))
	p.Write(path, newer)
	result := p.do(1, "verify", "orders", "--repair")
	drive.Contains(p.t, result.Stdout+result.Stderr, "is in format 9", "upgrade Freshet")
	drive.Equal(p.t, "the file is as it was", p.Read(path) == newer, true)
}
