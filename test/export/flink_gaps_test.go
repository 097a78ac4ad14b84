package export

import (
	"testing"

	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// Two jobs with one id write one DDL table, and a migration stops one after the other.
func TestFlinkMySQLAnotherJobStopsLater(t *testing.T) {
	p := jobOnMySQL(t)
	p.set(keys{"source.table.list": p.Table("order-s")})
	ddl := "erp_" + p.Database + "_ddl"
	stop := func(table, recorded string) {
		p.Exec("ALTER TABLE `" + table + "` ADD paid INT")
		p.leave(ddl, "part-"+table, "SELECT 'ALTER TABLE' AS _ddl, '"+recorded+"' AS _ddl_tbl, 1::BIGINT AS _ts, "+placeColumns(p.head(), "_binlog_file", "_binlog_pos_end"))
	}
	p.Exec("CREATE TABLE `order-s` (id INT PRIMARY KEY)", "CREATE TABLE theirs (id INT PRIMARY KEY)")
	stop("order-s", "order_s")
	p.Exec("INSERT INTO `order-s` (id) VALUES (1)")
	stop("theirs", "theirs")
	p.Exec("INSERT INTO `order-s` (id) VALUES (2)")
	p.leaveOffset(p.head())
	p.run(0, "sync")
	p.wantChanges(p.Directory("order_s"), "CREATE 1", "CREATE 2")
}

// A migration tool renames a new table into place, and the changes to the one before it cannot be read.
func TestFlinkMySQLSwapAfterTheOffset(t *testing.T) {
	p := jobOnMySQL(t)
	p.set(keys{"source.table.list": p.Table("orders") + "," + p.Table("quiet")})
	p.Exec("CREATE TABLE orders (id INT PRIMARY KEY)", "CREATE TABLE quiet (id INT PRIMARY KEY)")
	left := p.head()
	p.leaveOffset(left)
	p.Exec("INSERT INTO orders VALUES (1)")
	for _, table := range []string{"orders", "quiet"} {
		p.Exec("CREATE TABLE fresh (id INT PRIMARY KEY, paid INT)", "INSERT INTO fresh (id) SELECT id FROM "+table,
			"RENAME TABLE "+table+" TO former, fresh TO "+table, "DROP TABLE former", "INSERT INTO "+table+" VALUES (2, 2)")
	}
	stopped := p.run(3, "sync").Prints("stale: " + p.Table("orders"))
	drive.Contains(t, stopped.Stderr, "map it to a new name", "table="+p.Table("quiet"))
	drive.Equal(t, "the offset", p.offset(), left)
	p.wantChanges(p.Directory("quiet"), "CREATE 2")
	p.Shell(0, stopped.Mend())
	p.run(0, "sync")
	p.wantChanges(p.Directory("orders"), "READ 1", "READ 2")
}

// Operators copy a job to read one table again, or from an earlier place.
func TestFlinkMySQLCopiesOfAJobLeaveItAlone(t *testing.T) {
	p := jobOnMySQL(t)
	p.Exec("CREATE TABLE orders (id INT PRIMARY KEY)", "INSERT INTO orders VALUES (1)", "CREATE TABLE other (id INT PRIMARY KEY)", "INSERT INTO other VALUES (1)")
	p.run(0, "sync")
	earlier := p.head()
	p.Exec("INSERT INTO other VALUES (2)")
	p.run(0, "sync")
	p.Exec("DELETE FROM orders")
	p.set(keys{"source.table.list": p.Table("other"), "snapshot.only": true})
	p.run(0, "sync")
	p.set(keys{"snapshot.only": false, "offset.value": earlier})
	p.run(0, "sync")
	p.set(keys{"source.table.list": nil, "offset.value": nil})
	p.run(0, "sync")
	p.wantChanges(p.Directory("orders"), "READ 1", "DELETE 1")
	p.wantChanges(p.Directory("other"), "READ 1", "READ 1", "READ 2", "CREATE 2", "CREATE 2")
}
