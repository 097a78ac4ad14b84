// Package audit judges a lake for tests. DuckDB reads the files and the server
// prints the source's values, so no value passes through Freshet's own code.
package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/admin"
	"github.com/freshet-cdc/freshet/pkg/config"
)

// Lake is one source's share of a lake in a directory.
type Lake struct {
	Dir, Source string
}

// Status returns the source's status as the lake has it.
func (l Lake) Status(tb testing.TB) admin.SourceStatus {
	tb.Helper()
	cfg, err := config.Parse(fmt.Appendf(nil, "{lake: %q, sources: {%s: {url: 'mysql://nobody@127.0.0.1/none'}}}", l.Dir, l.Source), "audit")
	if err != nil {
		tb.Fatal(err)
	}
	statuses, err := admin.Status(tb.Context(), cfg, admin.StatusOptions{})
	if err != nil {
		tb.Fatal(err)
	}
	return statuses[0]
}

// Table returns the status of "database.table".
func (l Lake) Table(tb testing.TB, name string) admin.TableStatus {
	tb.Helper()
	tables := l.Status(tb).Tables
	i := slices.IndexFunc(tables, func(t admin.TableStatus) bool { return t.Table == name })
	if i < 0 {
		tb.Fatalf("the lake has no table %s, only %+v", name, tables)
	}
	return tables[i]
}

// Log returns what to write after FROM for every row in a directory of the lake.
func (l Lake) Log(directory string) string {
	return "read_parquet(" + literal(l.Dir+"/"+directory+"/**/*.parquet") + ", union_by_name = true, hive_partitioning = true)"
}

// Current returns what to write after FROM for a table's current state, by the
// lake format's own definition. Without a key, equal rows cancel out instead.
func (l Lake) Current(t admin.TableStatus) string {
	live := fmt.Sprintf("%s WHERE _op <> 't' AND _seq > (SELECT coalesce(max(_seq), -1) FROM %[1]s WHERE _op = 't')", l.Log(t.Directory))
	if len(t.Key) > 0 {
		return "(SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY " + identifiers(t.Key) + " ORDER BY _seq DESC) AS _rank FROM " +
			live + ") WHERE _rank = 1 AND _op <> 'd')"
	}
	rows := "SELECT " + identifiers(t.Columns) + ", _rescued FROM " + live
	return "(" + rows + " AND _op <> 'd' EXCEPT ALL " + rows + " AND _op = 'd')"
}

// Ops counts the rows of a directory by _op, as in "c=2 d=1 r=10".
func (l Lake) Ops(tb testing.TB, directory string) string {
	tb.Helper()
	var counts []string
	if len(l.parquet(tb, directory)) > 0 {
		for _, row := range rig.DuckDB(tb, "SELECT _op, count(*) FROM "+l.Log(directory)+" GROUP BY 1 ORDER BY 1").Text() {
			counts = append(counts, row[0]+"="+row[1])
		}
	}
	return strings.Join(counts, " ")
}

// Equal fails the test unless each "database.table" has a current state equal
// to the source's rows. With no names it checks every table that is not
// retired, and that all of those are live.
func (l Lake) Equal(tb testing.TB, server *rig.MySQL, names ...string) {
	tb.Helper()
	l.equal(tb, names, func(t admin.TableStatus) string { return l.Difference(tb, server, t, Expect{}) })
}

func (l Lake) equal(tb testing.TB, names []string, differ func(admin.TableStatus) string) {
	tb.Helper()
	checked := 0
	for _, t := range l.Status(tb).Tables {
		if slices.Contains(names, t.Table) || len(names) == 0 && t.State != "retired" {
			if checked++; t.State != "live" {
				tb.Errorf("%s is %s: %s", t.Table, t.State, t.Cause)
			} else if difference := differ(t); difference != "" {
				tb.Errorf("%s differs from its source:\n%s", t.Table, difference)
			}
		}
	}
	if checked == 0 || checked < len(names) {
		tb.Errorf("the lake has only %d of the tables %q", checked, names)
	}
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func identifiers(names []string) string {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, `"`+name+`"`)
	}
	return strings.Join(quoted, ", ")
}
