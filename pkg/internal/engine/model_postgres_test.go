package engine_test

import (
	"cmp"
	"fmt"
	"strconv"
	"testing"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/sample"
	"github.com/freshet-cdc/freshet/internal/suite"
)

func TestModelOfPostgres(t *testing.T) {
	t.Parallel()
	for i, version := range sample.PostgresVersions() {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			seeds := 3
			if i == 0 || suite.Full() {
				seeds = 9
			}
			server := rig.StartPostgres(t, rig.PostgresOptions{Version: version})
			runModels(t, seeds, func(t *testing.T, p *play) actor {
				a := &postgresActor{play: p, server: server, database: server.NewDatabase(t)}
				a.session = server.Connect(t, a.database)
				a.session.Exec(t, "CREATE TYPE mood AS ENUM ('1', 'x')", "CREATE SCHEMA aside",
					"CREATE TABLE t0 (id int PRIMARY KEY, mark int NOT NULL DEFAULT 0, a int, b text)")
				return a
			})
		})
	}
}

// postgresActor is a source that does random things. The server refuses many, which is fine.
// Every table has the columns id and mark, and a key; no two inserts share a mark.
// Only t0 is always there, and always logged whole, so only its inserts must all be in the lake.
type postgresActor struct {
	*play
	server   *rig.Postgres
	session  *rig.PostgresSession
	database string

	marks         []int
	last, altered int
}

func (a *postgresActor) url() string { return a.server.URL(a.database) }

func (a *postgresActor) begin() { a.marks = nil }

func (a *postgresActor) excuse(string) bool { return false }

// try runs statements as one transaction.
func (a *postgresActor) try(statements string) bool {
	if a.session.Run(statements) != nil {
		return false
	}
	a.story = append(a.story, statements)
	return true
}

func (a *postgresActor) names(query string) (names []string) {
	rows, _ := a.session.Rows(query) // An error leaves none.
	for _, row := range rows.Text() {
		names = append(names, row[0])
	}
	return names
}

func (a *postgresActor) tables() []string {
	return a.names("SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition ORDER BY 1")
}

func (a *postgresActor) typ() string {
	return a.pick("smallint", "int", "int", "bigint", "numeric(6,2)", "numeric(9,2)", "numeric", "float8", "char(4)", "varchar(3)", "varchar(20)",
		"text", "text", "bytea", "date", "timestamp(0)", "timestamptz", "mood", "text[]", "jsonb")
}

func (a *postgresActor) value() string {
	return a.pick("NULL", "'1'", "'1'", "'-7'", "'2.555'", "'x'", "'{é}'", "'2024-02-29 10:11:12.987'", "'infinity'",
		"(SELECT string_agg(md5(i::text), '') FROM generate_series(1, 99) i)")
}

func (a *postgresActor) act() {
	table := a.pick(a.tables()...)
	columns := a.names("SELECT attname FROM pg_attribute WHERE attrelid = '" + table + "'::regclass AND attnum > 2 AND NOT attisdropped ORDER BY attnum")
	switch n := a.random.IntN(100); {
	case n < 58:
		a.write(table, columns)
	case n < 80:
		statements := "ALTER TABLE " + table + " " + a.alteration(table, columns)
		if a.random.IntN(3) == 0 {
			statements += "; UPDATE " + table + " SET mark = -abs(mark) WHERE id > 7"
		}
		if a.try(statements) {
			a.altered++
		}
	case n < 88:
		a.repartition(table)
	default:
		a.rearrange(table)
	}
}

func (a *postgresActor) write(table string, columns []string) {
	a.last++
	id := a.random.IntN(12)
	switch a.random.IntN(8) {
	case 0:
		a.try(fmt.Sprintf("DELETE FROM %s WHERE id = %d", table, id))
	case 1:
		a.try(fmt.Sprintf("UPDATE %s SET id = %d, mark = -%d WHERE id = %d", table, a.random.IntN(12), a.last, id))
	case 2, 3, 4:
		for _, column := range columns {
			a.try(fmt.Sprintf("UPDATE %s SET mark = -%d, %s = %s WHERE id >= %d", table, a.last, column, a.value(), id))
		}
	default:
		if a.try(fmt.Sprintf("INSERT INTO %s (id, mark) VALUES (%d, %d)", table, id, a.last)) && table == "t0" {
			a.marks = append(a.marks, a.last)
		}
	}
}

func (a *postgresActor) alteration(table string, columns []string) string {
	old, fresh, typ := a.pick(append(columns, "a")...), a.pick("a", "b", "c", "d", "e"), a.typ()
	clauses := []string{
		"ADD " + fresh + " " + typ, "ADD " + fresh + " " + typ + " DEFAULT '1'", "DROP " + old, "DROP " + old + ", ADD " + old + " " + typ,
		"RENAME " + old + " TO " + fresh, "ALTER " + old + " TYPE " + typ, "ALTER " + old + " TYPE " + typ + " USING '1'", "ALTER " + old + " SET DEFAULT '1'",
		"ALTER id TYPE " + a.pick("smallint", "int", "bigint"), "ALTER id TYPE int USING 11 - id", "REPLICA IDENTITY " + a.pick("FULL", "DEFAULT"),
	}
	for _, key := range a.names("SELECT conname FROM pg_constraint WHERE contype = 'p' AND conrelid = '" + table + "'::regclass") {
		clauses = append(clauses, "DROP CONSTRAINT "+key+", ADD PRIMARY KEY "+a.pick("(id)", "(id, mark)"))
	}
	if table != "t0" {
		clauses = append(clauses, "ADD "+fresh+" int GENERATED ALWAYS AS (mark * 2) STORED")
	}
	return a.pick(clauses...)
}

// repartition keeps loose partitions in a schema of their own, where they are tables too.
func (a *postgresActor) repartition(table string) {
	a.last++
	low := 4 * a.random.IntN(3)
	fresh, bounds := fmt.Sprint("aside.p", a.last), fmt.Sprintf(" FOR VALUES FROM (%d) TO (%d)", low, low+4)
	old := a.pick(append(a.names("SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = '"+table+"'::regclass ORDER BY 1"), fresh)...)
	a.try(a.pick(
		"CREATE TABLE "+fresh+" PARTITION OF "+table+bounds,
		fmt.Sprintf("CREATE TABLE %s (LIKE %s INCLUDING ALL); INSERT INTO %[1]s (id) VALUES (%[3]d); ALTER TABLE %[2]s ATTACH PARTITION %[1]s%[4]s", fresh, table, low, bounds),
		"DROP TABLE "+old, "TRUNCATE "+old, "ALTER TABLE "+table+" DETACH PARTITION "+old,
	))
}

func (a *postgresActor) rearrange(table string) {
	other := a.pick("t1", "t2", "t3")
	a.last++
	create := fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, mark int NOT NULL DEFAULT 0, a %s, b text)", other, a.typ())
	choices := []string{
		create, create, "TRUNCATE " + table, "VACUUM FULL " + table, "ALTER TYPE mood RENAME VALUE " + a.pick("'x' TO 'y'", "'y' TO 'x'"),
		fmt.Sprintf("%s PARTITION BY RANGE (id); CREATE TABLE aside.p%d PARTITION OF %s FOR VALUES FROM (0) TO (4);"+
			" CREATE TABLE aside.q%[2]d PARTITION OF %[3]s FOR VALUES FROM (4) TO (8)", create, a.last, other),
	}
	if table != "t0" {
		choices = append(choices, "DROP TABLE "+table, "ALTER TABLE "+table+" RENAME TO "+other,
			fmt.Sprintf("ALTER TABLE %s RENAME TO spare; ALTER TABLE %s RENAME TO %[1]s; ALTER TABLE spare RENAME TO %[2]s", table, other))
	}
	a.try(a.pick(choices...))
}

func (a *postgresActor) judge(t *testing.T, lake audit.Lake) {
	for _, name := range a.tables() {
		if state := lake.Table(t, "public."+name).State; state != "live" {
			t.Errorf("%s is %s", name, state)
		}
	}
	lake.EqualPostgres(t, a.server, a.database)
	counts := map[string]string{}
	for _, row := range rig.DuckDB(t, "SELECT mark, count(*) FROM read_parquet('"+lake.Dir+"/erp_public__t*/*/*.parquet') WHERE _op = 'c' AND mark > 0 GROUP BY 1").Text() {
		if counts[row[0]] = row[1]; row[1] != "1" {
			t.Errorf("the insert marked %s is in the lake %s times", row[0], row[1])
		}
	}
	for _, mark := range a.marks {
		if count := counts[strconv.Itoa(mark)]; count != "1" {
			t.Errorf("the insert marked %d is in the lake %s times", mark, cmp.Or(count, "0"))
		}
	}
	if a.altered == 0 {
		t.Error("the server refused every schema change, so this seed proves little")
	}
}
