package sql

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// The lakes' names have what could be taken for a pattern, a partition or the end of a string.
const oddDirectory, oddPrefix = "id=7/it's [a] *? \"läke\"; --", "id=7/it's a läke+%41"

const oddTable = `Größe "it's"; x`

const clickHouseLogin = `<named_collections><lake><access_key_id>test</access_key_id><secret_access_key>test</secret_access_key></lake></named_collections>
<s3><use_environment_credentials>false</use_environment_credentials><region>us-east-1</region></s3>`

// shop is one database, copied into a directory, and with the other encoding to S3.
type shop struct {
	*drive.Project
	t       *testing.T
	s3      string
	engines []*engine
}

func (s *shop) configure(exclude string) {
	for config, lake := range map[string]string{"disk.yaml": strconv.Quote(oddDirectory), "s3.yaml": strconv.Quote(s.s3) + "\nencoding: delta"} {
		s.Write(config, s.Config(lake, s.Server.Addr(), "on_ddl: evolve", "partition: hour", "exclude: ["+exclude+"]",
			"table_options: {"+s.Table("orders")+": {partition_by: placed}}"))
	}
}

func (s *shop) change(statements ...string) {
	s.t.Helper()
	s.Exec(statements...)
	disk, s3 := s.Start("sync", "-c", "disk.yaml"), s.Start("sync", "-c", "s3.yaml")
	disk.Wait(0)
	s3.Wait(0)
}

func (s *shop) define() {
	for _, e := range s.engines {
		e.define(s.t, s.Project)
	}
}

// each checks all engines at once.
func (s *shop) each(stage string, check func(*testing.T, *engine)) {
	s.t.Run(stage, func(t *testing.T) {
		for _, e := range s.engines {
			t.Run(e.name, func(t *testing.T) {
				t.Parallel()
				check(t, e)
			})
		}
	})
}

// want compares some columns of a table's view with the source. They have the same names in both, unless source has others.
func (s *shop) want(t *testing.T, e *engine, table, columns string, source ...string) {
	t.Helper()
	got := e.query(t, "SELECT "+columns+" FROM "+e.sections[table].View)
	want := s.Server.Query(t, fmt.Sprintf("SELECT %s FROM %s.`%s`", append(source, columns)[0], s.Database, table))
	if sorted(got) != sorted(want) {
		t.Errorf("the view of %s has\n%s\nand the source\n%s", table, sorted(got), sorted(want))
	}
}

// sorted drops the zeros that end a fraction, which engines pad differently.
func sorted(rows rig.Rows) string {
	text := regexp.MustCompile(`(\.\d*[1-9])0+"|\.0+"`).ReplaceAllString(rows.String(), `$1"`)
	return strings.Join(slices.Sorted(strings.SplitSeq(text, "\n")), "\n")
}

func (s *shop) wantTypes(t *testing.T, e *engine) {
	t.Helper()
	const plain, micros = "id, CASE WHEN flag THEN 1 WHEN NOT flag THEN 0 END, small, big, huge, money, wide, single, dbl, born, words, ", "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', %s)"
	s.want(t, e, "every", plain+fmt.Sprintf(e.hex+", "+e.micros+", "+e.micros, "bytes", "wall", "instant"),
		plain+fmt.Sprintf("HEX(bytes), "+micros+", "+micros, "wall", "CONVERT_TZ(instant, @@time_zone, '+00:00')"))
	s.want(t, e, "far", fmt.Sprintf(e.micros, "wall"), fmt.Sprintf(micros, "wall"))
	if _, err := e.run("SELECT born FROM " + e.sections["far"].View); strings.HasPrefix(e.name, "ClickHouse") {
		drive.Contains(t, fmt.Sprint(err), "out of allowed")
	} else {
		s.want(t, e, "far", "born")
	}
	if e.millis {
		drive.Equal(t, "the view of a table with a key finer than it reads", e.sections["fine"].View, "")
	} else {
		s.want(t, e, "fine", fmt.Sprintf(e.micros+", n", "seen"), fmt.Sprintf(micros+", n", "seen"))
	}
}

func (s *shop) wantAll(t *testing.T, e *engine) {
	t.Helper()
	s.wantTypes(t, e)
	s.want(t, e, "orders", "id, total, note")
	s.want(t, e, oddTable, "code, filename, it_s, dt_, hour_", "code, filename, `it's`, dt, hour")
	for _, table := range []string{"orders_current", "vacant", "emptied"} {
		s.want(t, e, table, "id")
	}
}

func newShop(t *testing.T) *shop {
	s := &shop{Project: drive.New(t, mysql.Get(t)), t: t, s3: "s3://" + moto.Get(t).NewBucket(t) + "/" + oddPrefix}
	s.Env = append(s.Env, moto.Get(t).Env()...)
	s.configure("none")
	// For the engines that cannot be told of a * in a path.
	link := filepath.Join(s.Dir, "id=7", "it's a läke")
	drive.Must(t, os.MkdirAll(filepath.Join(s.Dir, oddDirectory), 0o755))
	drive.Must(t, os.Symlink(filepath.Join(s.Dir, oddDirectory), link))
	server, err := rig.NewChDB(clickHouseLogin)
	drive.Must(t, err)
	t.Cleanup(func() { drive.Must(t, server.Close()) })
	s.engines = []*engine{
		duckDB(t, s.Project, "disk.yaml"), duckDB(t, s.Project, "s3.yaml"),
		clickHouse(server, "disk.yaml", "disk", "--location", link), clickHouse(server, "s3.yaml", "bucket", "--connection", "lake"),
		standIn(t, "athena", "disk.yaml", link), standIn(t, "snowflake", "disk.yaml", link), standIn(t, "bigquery", "disk.yaml", link),
	}
	if !testing.Short() {
		s.engines = append(s.engines, trinoOn(t, "s3.yaml"))
	}
	if python := os.Getenv("FRESHET_PYSPARK"); python != "" {
		s.engines = append(s.engines, spark(t, python, "disk.yaml", link))
	}
	return s
}

func TestViewsFollowTheSource(t *testing.T) {
	t.Parallel()
	s, odd := newShop(t), "`"+oddTable+"`"
	s.CreateOrders(6)
	s.change(`CREATE TABLE every (id INT PRIMARY KEY, flag BIT(1), small TINYINT, big BIGINT, huge BIGINT UNSIGNED, money DECIMAL(9,2), wide DECIMAL(38,10),
			single FLOAT, dbl DOUBLE, born DATE, words TEXT, bytes BLOB, wall DATETIME(3), instant TIMESTAMP(3) NULL)`,
		`INSERT INTO every VALUES (1, 1, -128, -9223372036854775808, 18446744073709551615, -9999999.99, 9999999999999999999999999999.9999999999,
			-1.5, 1234.25, '1900-01-01', '🌊 it''s', X'80FF00', '1901-02-03 04:05:06.789', '2038-01-18 03:14:07.999')`,
		"INSERT INTO every (id) VALUES (2)",
		"CREATE TABLE far (id INT PRIMARY KEY, born DATE, wall DATETIME(3))",
		"INSERT INTO far VALUES (1, '1000-01-01', '1000-01-01 00:00:00.001'), (2, '9999-12-31', '9999-12-31 23:59:59.999')",
		"CREATE TABLE fine (seen DATETIME(6) PRIMARY KEY, n INT)", "INSERT INTO fine VALUES ('2024-01-02 03:04:05.123456', 1), ('2024-01-02 03:04:05.123457', 2)",
		"CREATE TABLE "+odd+" (code VARCHAR(9) PRIMARY KEY, filename TEXT, `it's` INT, dt INT, hour INT, `select` INT, `größe` INT, _file INT)",
		"INSERT INTO "+odd+" VALUES ('a', 'f', 1, 2, 3, 4, 5, 6), ('b', 'g', 1, 2, 3, 4, 5, 6)",
		"CREATE TABLE orders_current (id INT PRIMARY KEY)", "INSERT INTO orders_current VALUES (99)",
		"CREATE TABLE vacant (id INT PRIMARY KEY, words TEXT)",
		"CREATE TABLE emptied (id INT PRIMARY KEY)", "INSERT INTO emptied VALUES (1), (2)",
		"CREATE TABLE keyless (n INT)", "INSERT INTO keyless VALUES (1), (1)",
		"CREATE TABLE retyped (id INT PRIMARY KEY, n INT)", "INSERT INTO retyped VALUES (1, 1)",
		"CREATE TABLE unkeyed (id INT PRIMARY KEY)", "INSERT INTO unkeyed VALUES (1)")
	s.define()
	s.each("first", s.wantAll)

	// The script is not run again for these, which open new partitions and a new directory.
	s.change("INSERT INTO orders VALUES (7, 1, 'far', '2099-01-01 23:00:00'), (8, 1, 'old', '1999-01-01 00:00:00')",
		"UPDATE orders SET note = 'gift', placed = '2001-01-01' WHERE id = 1", "DELETE FROM orders WHERE id = 2",
		"UPDATE "+odd+" SET code = 'A' WHERE code = 'a'", "INSERT INTO vacant VALUES (1, 'first')",
		"TRUNCATE emptied", "INSERT INTO emptied VALUES (2), (3)", "UPDATE keyless SET n = 2 LIMIT 1", "UPDATE every SET id = id + 10")
	s.each("after changes", func(t *testing.T, e *engine) {
		s.wantAll(t, e)
		drive.Equal(t, "the view of a table with no key", e.sections["keyless"].View, "")
		drive.Equal(t, "its log", sorted(e.query(t, "SELECT _op, n FROM "+e.sections["keyless"].Log)), `"c" "2"`+"\n"+`"d" "1"`+"\n"+`"r" "1"`+"\n"+`"r" "1"`)
		if strings.HasPrefix(e.name, "DuckDB") || strings.HasPrefix(e.name, "ClickHouse") {
			drive.Equal(t, "a partition", e.query(t, "SELECT id, dt, hour FROM "+e.sections["orders"].Log+" WHERE dt > '2090'").String(), `"7" "2099-01-01" "23"`)
		}
	})

	s.configure("emptied")
	s.change("ALTER TABLE orders ADD paid INT, DROP total", "UPDATE orders SET paid = 1 WHERE id = 3", "ALTER TABLE unkeyed DROP PRIMARY KEY",
		"ALTER TABLE retyped MODIFY n VARCHAR(9)", "INSERT INTO retyped VALUES (2, 'two')")
	for _, e := range s.engines {
		if strings.HasPrefix(e.name, "DuckDB") {
			_, err := e.run("SELECT count(*) FROM " + e.sections["retyped"].View)
			drive.Contains(t, fmt.Sprint(err), "replaced by a new version; run freshet sql again")
		}
	}
	s.define()
	s.each("after schema changes", func(t *testing.T, e *engine) {
		drive.Equal(t, "the new version's name", e.sections["retyped"].View, e.before["retyped"].View)
		s.want(t, e, "retyped", "id, n")
		s.want(t, e, "orders", "id, note, paid")
		drive.Equal(t, "rows with the dropped column", e.query(t, "SELECT count(total) FROM "+e.sections["orders"].Log).Text()[0][0], "10")
		s.want(t, e, "emptied", "id")
		drive.Contains(t, strings.Join(e.sections["emptied"].Notes, " "), "retired")
		if rows, err := e.run("SELECT id FROM " + e.before["unkeyed"].View); err == nil {
			t.Errorf("a table that has lost its key still has a view, with %s", rows)
		}
	})
}
