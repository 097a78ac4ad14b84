package engine_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/sample"
	"github.com/freshet-cdc/freshet/internal/suite"
)

func TestModelOfMySQL(t *testing.T) {
	t.Parallel()
	for _, version := range sample.MySQLVersions() {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			seeds := 3
			if version == "8.4" || suite.Full() {
				seeds = 12
			}
			server := rig.StartMySQL(t, rig.MySQLOptions{Version: version})
			runModels(t, seeds, func(t *testing.T, p *play) actor {
				server.Exec(t, "FLUSH BINARY LOGS")
				return &mysqlActor{play: p, shop: newShop(t, server, ""), version: version}
			})
		})
	}
}

// mysqlActor is a source that does random things. The server refuses many, which is fine.
// Every table has the columns id and mark, and a key; no two inserts share a mark.
type mysqlActor struct {
	*play
	*shop
	version string
	// marks are those of the inserts that the lake must have.
	marks         []int
	last, altered int
	// gaps means that a table has been stale, and so misses changes.
	partial, converted, gaps bool
}

func (m *mysqlActor) url() string { return m.server.URL(m.database) }

func (m *mysqlActor) begin() { m.marks = nil }

// Some forms of CONVERT TO are not followed, on a table or on the copy that is swapped in for it.
func (m *mysqlActor) excuse(cause string) bool {
	m.gaps = true
	return strings.Contains(cause, "CONVERT TO") || m.converted && strings.Contains(cause, "RENAME")
}

func (m *mysqlActor) try(format string, parts ...string) bool {
	statement := strings.NewReplacer(parts...).Replace(format)
	if m.session.Run(statement) != nil {
		return false
	}
	m.story, m.converted = append(m.story, statement), m.converted || strings.Contains(statement, "CONVERT TO")
	return true
}

func (m *mysqlActor) names(query string) (names []string) {
	rows, _ := m.session.Rows(query) // An error leaves none.
	for _, row := range rows.Text() {
		names = append(names, row[0])
	}
	return names
}

func (m *mysqlActor) typ() string {
	return m.pick("TINYINT", "INT", "INT UNSIGNED", "BIGINT", "DECIMAL(6,2)", "DECIMAL(24,2)", "DOUBLE", "FLOAT", "CHAR(4)", "VARCHAR(3)",
		"VARCHAR(20)", "VARCHAR(20) CHARSET latin1", "TEXT", "BINARY(3)", "BINARY(6)", "VARBINARY(9)", "DATE", "DATETIME", "DATETIME(3)",
		"TIME", "TIME(2)", "ENUM('1','x')", "ENUM('1','x','é')", "ENUM('x','1')", "SET('x','é')", "BIT(9)", "YEAR") +
		m.pick("", "", "", "", " NOT NULL", " DEFAULT '1'")
}

func (m *mysqlActor) value() string {
	return m.pick("NULL", "0", "1", "-7", "300", "2.555", "'x'", "'é'", "'x  '", "'x,é'", "'2024-02-29 10:11:12.987'", "'10:11:12.5'")
}

func (m *mysqlActor) act() {
	tables := m.names("SHOW TABLES")
	if len(tables) == 0 {
		m.create("t0")
		return
	}
	table := m.pick(tables...)
	columns := slices.DeleteFunc(m.names("SHOW COLUMNS FROM "+table), func(name string) bool { return name == "id" || name == "mark" })
	switch n := m.random.IntN(100); {
	case n < 65:
		m.write(table, columns)
	case n < 68, n < 76 && m.partial:
		m.changeSession()
	case n < 88:
		if m.try("ALTER TABLE " + table + " " + m.alteration(columns)) {
			m.altered++
		}
	default:
		m.rearrange(table, columns)
	}
}

func (m *mysqlActor) create(name string) {
	m.try(fmt.Sprintf("CREATE TABLE %s%s (id %s PRIMARY KEY, mark INT NOT NULL DEFAULT 0, a %s, b %s)",
		m.pick("", "IF NOT EXISTS "), name, m.pick("INT", "INT", "VARCHAR(9)"), m.typ(), m.typ()))
}

func (m *mysqlActor) write(table string, columns []string) {
	m.last++
	set := ""
	for _, column := range columns {
		if m.random.IntN(3) > 0 {
			set += ", " + column + " = " + m.value()
		}
	}
	id := m.random.IntN(12)
	switch m.random.IntN(8) {
	case 0:
		m.try(fmt.Sprintf("DELETE FROM %s WHERE id = %d", table, id))
	case 1:
		m.try(fmt.Sprintf("UPDATE %s SET id = %d, mark = -%d WHERE id = %d", table, m.random.IntN(12), m.last, id))
	case 2, 3:
		m.try(fmt.Sprintf("UPDATE IGNORE %s SET mark = -%d%s WHERE id + 0 >= %d", table, m.last, set, id))
	default:
		// A partial row that is gone before it is looked up is rightly left out.
		if m.try(fmt.Sprintf("INSERT IGNORE INTO %s SET id = %d, mark = %d%s", table, id, m.last, set)) &&
			m.names("SELECT ROW_COUNT()")[0] == "1" && !m.partial {
			m.marks = append(m.marks, m.last)
		}
	}
}

func (m *mysqlActor) changeSession() {
	image := m.pick("FULL", "FULL", "MINIMAL", "NOBLOB")
	m.partial = image != "FULL"
	m.try("SET binlog_row_image = " + image + ", sql_mode = " + m.pick("''", "DEFAULT"))
	if m.version != "5.7" && m.version != rig.MariaDB {
		m.try("SET binlog_transaction_compression = " + m.pick("ON", "OFF"))
	}
}

func (m *mysqlActor) alteration(columns []string) string {
	if m.random.IntN(4) == 0 {
		return m.clause(columns) + ", " + m.clause(columns)
	}
	return m.clause(columns)
}

func (m *mysqlActor) clause(columns []string) string {
	old, fresh := m.pick(append(columns, "a")...), m.pick("a", "b", "c", "d", "e", "f")
	place := m.pick("", "", " FIRST", " AFTER mark")
	return m.pick(
		"ADD "+fresh+" "+m.typ()+place, "ADD "+fresh+" "+m.typ()+place, "DROP "+old, "MODIFY "+old+" "+m.typ()+place, "MODIFY "+old+" "+m.typ(),
		"CHANGE "+old+" "+fresh+" "+m.typ(), "ADD INDEX (mark)", "CONVERT TO CHARSET utf8mb4 COLLATE utf8mb4_bin",
		"MODIFY id "+m.pick("INT", "SMALLINT", "BIGINT", "VARCHAR(9)", "VARCHAR(12)")+" NOT NULL",
		"DROP PRIMARY KEY, ADD PRIMARY KEY "+m.pick("(id)", "(id DESC)", "(id, mark)"),
	)
}

func (m *mysqlActor) rearrange(table string, columns []string) {
	other := m.pick("t0", "t1", "t2")
	names := []string{"{t}", table, "{other}", other}
	switch m.random.IntN(8) {
	case 0:
		m.try("TRUNCATE {t}", names...)
	case 1:
		m.try("DROP TABLE {t}", names...)
	case 2:
		m.try("RENAME TABLE {t} TO {other}", names...)
	case 3:
		m.try("RENAME TABLE {t} TO spare, {other} TO {t}, spare TO {other}", names...)
	case 4:
		m.try("CREATE TABLE _{t}_gho LIKE {t}", names...)
		m.try("ALTER TABLE _{t}_gho "+m.alteration(columns), names...)
		m.try("INSERT IGNORE INTO _{t}_gho (id, mark) SELECT id, 0 FROM {t}", names...)
		m.try("RENAME TABLE {t} TO _{t}_del, _{t}_gho TO {t}", names...)
		m.try("DROP TABLE IF EXISTS _{t}_del, _{t}_gho", names...)
	default:
		m.create(other)
	}
}

func (m *mysqlActor) judge(t *testing.T, lake audit.Lake) {
	var names []string
	for _, row := range m.session.Query(t, "SHOW TABLES").Text() {
		names = append(names, m.database+"."+row[0])
	}
	if len(names) > 0 {
		lake.Equal(t, m.server, names...)
		lake.Equal(t, m.server)
	}
	counts := map[string]string{}
	for _, row := range rig.DuckDB(t, "SELECT mark, count(*) FROM read_parquet('"+lake.Dir+"/erp_*__t*/*/*.parquet') WHERE _op = 'c' AND mark > 0 GROUP BY 1").Text() {
		counts[row[0]] = row[1]
	}
	for _, mark := range m.marks {
		if count := counts[strconv.Itoa(mark)]; count != "1" && (count != "" || !m.gaps) {
			t.Errorf("the insert marked %d is in the lake %s times", mark, cmp.Or(count, "0"))
		}
	}
	if m.altered == 0 {
		t.Error("the server refused every schema change, so this seed proves little")
	}
}
