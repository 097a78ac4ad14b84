package export

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/test/internal/drive"
)

func jobOnMySQL(t *testing.T) *flinkJob {
	t.Helper()
	t.Parallel()
	p := drive.New(t, mysql.Get(t))
	host, port, _ := net.SplitHostPort(p.Server.Addr())
	return newFlinkJob(t, p, keys{"source.type": "mysql", "source.hostname": host, "source.port": port, "source.database.list": p.Database})
}

// head returns a place after all that was logged, as "file,offset".
func (p *flinkJob) head() string {
	return strings.Join(p.Server.Query(p.t, "SHOW BINARY LOG STATUS").Text()[0][:2], ",")
}

func placeColumns(place, file, offset string) string {
	name, number, _ := strings.Cut(place, ",")
	return fmt.Sprintf("'%s' AS %s, %s::BIGINT AS %s", name, file, number, offset)
}

func (p *flinkJob) leaveStatement(directory, name, statement, end string) {
	p.leave(directory, name, "SELECT '"+statement+"' AS _ddl, 'orders' AS _ddl_tbl, 1::BIGINT AS _ts, "+placeColumns(end, "_binlog_file", "_binlog_pos_end"))
}

func (p *flinkJob) leaveRow(table, op string, id int, at string) {
	p.leave(p.Directory(table), fmt.Sprint("part-old-", id), fmt.Sprintf("SELECT %d AS id, '%s' AS _op, 1::BIGINT AS _ts, %s",
		id, op, placeColumns(at, "_binlog_file_internal", "_binlog_pos_internal")))
}

func (p *flinkJob) wantChanges(directory string, want ...string) {
	p.t.Helper()
	p.want("SELECT _op, id FROM "+p.files(directory)+" ORDER BY _binlog_file_internal, _binlog_pos_internal, id", want...)
}

func TestFlinkMySQLTypesAndNames(t *testing.T) {
	p := jobOnMySQL(t)
	const values = `, 1, 4294967295, 18446744073709551615, 0.1, 2.5, -12.50, 18446744073709551615, b'1', 2024, '1970-01-03', '-100:00:01.5',
		'1970-01-01 00:00:01.5', '1970-01-01 00:00:01.000002', '2025-03-01 08:30:00', 'é', 'b', 'x,y', '{"a": 1}', x'0102', '0000-00-00')`
	p.Exec("SET sql_mode = '', time_zone = '+00:00'", "CREATE TABLE `Order-Items` (id INT PRIMARY KEY, `Is-Paid` TINYINT(1), u INT UNSIGNED, big BIGINT UNSIGNED, f FLOAT, d DOUBLE,"+
		" price DECIMAL(6,2), wide DECIMAL(20,0), flag BIT(1), y YEAR, day DATE, span TIME(1), ms DATETIME(3), us DATETIME(6), ts TIMESTAMP NULL,"+
		" s TEXT, e ENUM('a','b'), st SET('x','y'), j JSON, bytes BLOB, zero DATE)", "INSERT INTO `Order-Items` VALUES (1"+values,
		"CREATE TABLE line_1 (id INT PRIMARY KEY)", "INSERT INTO line_1 VALUES (1)", "CREATE TABLE line_x (id INT PRIMARY KEY)", "INSERT INTO line_x VALUES (1)")
	p.set(keys{
		"source.table.list": p.Table("Order-Items") + ", " + p.Table(`line_\d+`), "database.name.map": keys{p.Database: "shop-prod"},
		"table.name.map": keys{p.Table("line-1"): "lines.v2"}, "checkpoint.interval": "30", "job.name": "nightly",
	})
	drive.Contains(t, p.run(0, "sync").Stderr, "key=checkpoint.interval", "zero dates")
	p.Exec("SET sql_mode = '', time_zone = '+00:00'", "INSERT INTO `Order-Items` VALUES (2"+values,
		"BEGIN", "INSERT INTO line_1 VALUES (3)", "DELETE FROM line_1", "INSERT INTO line_1 VALUES (2)", "COMMIT", "UPDATE `Order-Items` SET id = id, s = NULL WHERE id = 2")
	before := p.head()
	p.run(0, "sync")
	p.run(0, "sync")

	const items = "erp_shop_prod__Order_Items"
	p.wantColumns(items, "id INT32, Is_Paid INT32, u INT64, big INT64, f DOUBLE, d DOUBLE, price string, wide string, flag BOOLEAN, y INT32, day INT32, span INT64,"+
		" ms INT64, us INT64, ts string, s string, e string, st string, j string, bytes string, zero INT32,"+
		" _op string!, _ts INT64!, _binlog_file_internal string!, _binlog_pos_internal INT64!")
	const row = `1 4294967295 -1 0.1 2.5 -12.50 18446744073709551615 true 2024 2 -360001500000 1500 1000002 2025-03-01T08:30:00Z %s b x,y {"a": 1} AQI= NULL %s`
	p.want("SELECT * EXCLUDE (id, _ts, _binlog_file_internal, _binlog_pos_internal, dt) FROM "+p.files(items)+" ORDER BY _binlog_pos_internal",
		fmt.Sprintf(row, "é", "READ"), fmt.Sprintf(row, "é", "CREATE"), fmt.Sprintf(row, "NULL", "UPDATE"))
	p.want("SELECT bool_and(dt = epoch_ms(_ts)::DATE AND epoch_ms(_ts) > now() - INTERVAL 1 DAY), count(*) FILTER (_binlog_file_internal = '') FROM "+p.files(items), "true 1")
	p.wantChanges("erp_shop_prod__lines_v2", "READ 1", "CREATE 3", "DELETE 1", "DELETE 3", "CREATE 2")

	written, _ := filepath.Glob(filepath.Join(p.Dir, "ods", "erp_*", "*", "*"))
	for _, path := range written {
		if !regexp.MustCompile(`/erp_shop_prod__(Order_Items|lines_v2)/dt=[\d-]{10}/part-[0-9a-f-]{36}-0$`).MatchString(path) {
			t.Errorf("%s was written", path)
		}
	}
	p.want("SELECT job_name, record_count, length(job_id), last_checkpoint_timestamp >= last_event_timestamp FROM read_json('"+p.Dir+"/status/dt=*/*.json', columns = {"+
		"job_id: 'VARCHAR', job_name: 'VARCHAR', record_count: 'BIGINT', last_event_timestamp: 'BIGINT', last_checkpoint_timestamp: 'BIGINT'})", "nightly 8 32 true")
	p.want(fmt.Sprintf("SELECT (a, b) >= (c, d) FROM (SELECT %s, %s)", placeColumns(p.offset(), "a", "b"), placeColumns(before, "c", "d")), "true")
	p.run(0, "verify")
}

// The operator's way through a schema change is the earlier job's: map the table to a new name, and go on.
func TestFlinkMySQLSchemaChange(t *testing.T) {
	p := jobOnMySQL(t)
	p.Exec("CREATE TABLE orders (id INT PRIMARY KEY)", "INSERT INTO orders VALUES (1)")
	p.run(0, "sync")
	stopped := p.offset()
	p.Exec("INSERT INTO orders VALUES (2)", "ALTER TABLE orders ADD paid INT NOT NULL DEFAULT 7", "INSERT INTO orders (id) VALUES (3)")
	mend := p.run(3, "sync").Mend()
	drive.Equal(t, "the offset while rows are held", p.offset(), stopped)

	ddl := "erp_" + p.Database + "_ddl"
	p.wantColumns(ddl, "_ddl string!, _ddl_tbl string!, _ts INT64!, _binlog_file string!, _binlog_pos_end INT64!")
	file, offset, _ := strings.Cut(stopped, ",")
	for _, event := range p.Server.Query(t, "SHOW BINLOG EVENTS IN '"+file+"' FROM "+offset).Text() {
		if strings.Contains(event[5], p.Database+"`; ALTER") {
			offset = event[4]
		}
	}
	p.want("SELECT _ddl, _ddl_tbl, _binlog_file, _binlog_pos_end FROM "+p.files(ddl), "ALTER TABLE orders ADD paid INT NOT NULL DEFAULT 7 orders "+file+" "+offset)

	p.set(keys{"table.name.map": keys{p.Table("orders"): "orders_v2"}})
	p.Shell(0, mend)
	p.run(0, "sync")
	p.wantChanges(p.Directory("orders"), "READ 1", "CREATE 2")
	p.want("SELECT _op, id, paid FROM "+p.files(p.Directory("orders_v2")), "CREATE 3 7")
	drive.Equal(t, "the offset has moved", p.offset() != stopped, true)
}

func TestFlinkMySQLTakeOver(t *testing.T) {
	p := jobOnMySQL(t)
	p.Exec("CREATE TABLE orders (id INT PRIMARY KEY)", "INSERT INTO orders VALUES (0), (1)", "CREATE TABLE later (id INT PRIMARY KEY)", "INSERT INTO later VALUES (1)")
	p.set(keys{"source.table.list": p.Table("orders")})
	p.leaveRow("orders", "READ", 1, ",0")
	left := p.head()
	p.leaveOffset(left + "\n")
	p.Exec("INSERT INTO orders VALUES (2)", "DELETE FROM orders WHERE id = 1")
	p.run(0, "sync", "--dry-run").Prints(`"op":"d"`)
	drive.Equal(t, "the offset after a dry run", p.offset(), left+"\n")
	p.run(0, "sync")
	p.wantChanges(p.Directory("orders"), "READ 1", "CREATE 2", "DELETE 1")
	p.run(0, "status").Prints("took over")
	p.run(0, "verify").Prints("never had a snapshot")

	// The converted job has the same lake, and the file is no longer read.
	p.leaveOffset(left)
	p.Exec("INSERT INTO orders VALUES (3)")
	p.set(keys{"source.table.list": p.Table("orders") + "," + p.Table("later"), "_offset.value": "x"})
	p.Run(0, "init", "--from", p.job).Prints("ERP_PASSWORD", "_offset.value")
	p.Run(2, "init", "--from", p.job).Says("--force")
	p.Run(0, "sync")
	p.wantChanges(p.Directory("orders"), "READ 1", "CREATE 2", "DELETE 1", "CREATE 3")
	p.wantChanges(p.Directory("later"), "READ 1")

	// The lake can be filled with no new READ row in the directories.
	p.Write("freshet.yaml", p.Read("freshet.yaml")+"    snapshot_rows: false\n")
	p.Run(0, "snapshot")
	p.Run(0, "sync")
	p.Run(0, "verify")
	p.wantChanges(p.Directory("orders"), "READ 1", "CREATE 2", "DELETE 1", "CREATE 3")
}

func TestFlinkMySQLOffsetAheadOfADDLStop(t *testing.T) {
	const alter = "ALTER TABLE orders ADD paid INT"
	for name, c := range map[string]struct {
		directory, statement string
		// restarted is the table of the row that the earlier job wrote after the statement.
		restarted string
		want      []string
	}{
		"stopped":                    {"erp_DB_ddl", alter, "", []string{"CREATE 1", "CREATE 2", "CREATE 3"}},
		"in the older directory":     {"erp_DB___DB_ddl", alter, "", []string{"CREATE 1", "CREATE 2", "CREATE 3"}},
		"started again since":        {"erp_DB_ddl", alter, "orders", []string{"CREATE 1", "CREATE 2", "CREATE 3"}},
		"another job has gone on":    {"erp_DB_ddl", alter, "theirs", []string{"CREATE 1", "CREATE 2", "CREATE 3"}},
		"a statement that it passed": {"erp_DB_ddl", "CREATE INDEX i ON orders (id)", "", []string{"CREATE 1", "CREATE 3"}},
		"another job's statement":    {"erp_eu_DB_ddl", alter, "", []string{"CREATE 1", "CREATE 3"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := jobOnMySQL(t)
			p.set(keys{"source.table.list": p.Table("orders"), "startup.mode": "offset"})
			directory := strings.ReplaceAll(c.directory, "DB", p.Database)
			p.Exec("CREATE TABLE orders (id INT PRIMARY KEY)")
			created := p.head()
			p.leaveStatement(directory, "part-old-0", "CREATE TABLE orders", created)
			p.leaveRow("orders", "CREATE", 1, created)
			p.Exec("INSERT INTO orders VALUES (1)", c.statement)
			end := p.head()
			p.leaveStatement(directory, "part-old-1", c.statement, end)
			p.Write(filepath.Join("ods", directory, "dt=2025-03-01", ".part-old-2.inprogress.1"), "PAR1")
			p.Exec("INSERT INTO orders (id) VALUES (2)")
			if c.restarted != "" {
				p.leaveRow(c.restarted, "CREATE", 2, end)
			}
			p.leaveOffset(p.head())
			p.Exec("INSERT INTO orders (id) VALUES (3)")
			p.run(0, "sync")
			p.wantChanges(p.Directory("orders"), c.want...)
		})
	}
}

// The binlog does not say what columns a table had, so only changes after its last ALTER can be read.
func TestFlinkMySQLStatementsAfterTheOffset(t *testing.T) {
	p := jobOnMySQL(t)
	p.Exec("CREATE TABLE orders (id INT PRIMARY KEY)", "CREATE TABLE busy (id INT PRIMARY KEY)")
	left := p.head()
	p.leaveOffset(left)
	p.Exec("INSERT INTO busy VALUES (1)", "ALTER TABLE orders ADD a INT", "ALTER TABLE orders ADD b INT", "ALTER TABLE busy ADD a INT", "INSERT INTO orders VALUES (1, 2, 3)")
	stopped := p.run(3, "sync").Prints("stale: " + p.Table("busy"))
	p.want("SELECT _op, id, a, b FROM "+p.files(p.Directory("orders")), "CREATE 1 2 3")
	drive.Equal(t, "the offset while a table is stale", p.offset(), left)
	p.Shell(0, stopped.Mend())
	p.run(0, "sync")
	p.wantChanges(p.Directory("busy"), "READ 1")
	p.wantChanges(p.Directory("orders"), "CREATE 1")
	drive.Equal(t, "the offset has moved", p.offset() != left, true)
}

func TestFlinkMySQLOffsetsThatCannotBeUsed(t *testing.T) {
	p := jobOnMySQL(t)
	p.Exec("CREATE TABLE orders (id INT PRIMARY KEY)", "INSERT INTO orders VALUES (1)")
	p.set(keys{"startup.mode": "offset"})
	p.run(2, "sync").Says("erp_offset.txt", "missing or empty")
	p.leaveOffset("1741000000123")
	p.run(2, "sync").Says("erp_offset.txt", "no offset of a mysql job")
	file, _, _ := strings.Cut(p.head(), ".")
	p.leaveOffset(file + ".000000,4")
	drive.Contains(t, p.run(2, "sync").Stderr, "where the earlier job left off", "does not have "+file+".000000,4", "start with a snapshot")
	drive.Equal(t, "the offset", p.offset(), file+".000000,4")

	p.leaveOffset(p.head())
	ddl := filepath.Join("ods", "erp_"+p.Database+"_ddl", "dt=2025-03-01")
	drive.Must(t, os.MkdirAll(filepath.Join(p.Dir, ddl), 0o755))
	p.Write(filepath.Join(ddl, "part-cut-0"), "PAR1 and no more")
	p.run(1, "sync").Says("part-cut-0 cannot be read")
}
