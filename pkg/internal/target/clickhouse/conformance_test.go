package clickhouse_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/suite"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/clickhouse"
	"github.com/freshet-cdc/freshet/pkg/internal/target/targettest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	suiteOf(func(t *testing.T) *subject { return newSubject(t) }).Run(t)
}

// ways are the other ways in which a table is kept. Each makes a subject whose inserts are small.
func ways() map[string]func(*testing.T) *subject {
	const template = "save_mode_create_template: 'CREATE TABLE ${database}.${table} (${rowtype_fields}) ENGINE = MergeTree ORDER BY tuple()'"
	return map[string]func(*testing.T) *subject{
		"a template with no marker": func(t *testing.T) *subject { return newSubject(t, "bulk_size: 3", template) },
		"a person's table": func(t *testing.T) *subject {
			s := newSubject(t, "bulk_size: 3", "allow_experimental_lightweight_delete: true", "data_save_mode: DROP_DATA")
			s.prepare = func(table target.Table) {
				s.provide(table, "_op String", "MergeTree ORDER BY tuple() SETTINGS non_replicated_deduplication_window = 100")
			}
			return s
		},
		"split mode": func(t *testing.T) *subject {
			s := newShards(t, "bulk_size: 3")
			s.prepare = func(table target.Table) {
				engine := "MergeTree ORDER BY _seq SETTINGS non_replicated_deduplication_window = 100"
				if key := table.Layout.KeyNames(); len(key) > 0 {
					engine = "ReplacingMergeTree(_seq, gone) ORDER BY (`" + strings.Join(key, "`, `") + "`) SETTINGS allow_nullable_key = 1"
				}
				s.provide(table, "_op String, _seq UInt64, gone UInt8", engine)
				s.query(fmt.Sprintf("CREATE TABLE IF NOT EXISTS $.`%s` AS $.`%s` ENGINE = Distributed(pair, $, '%[2]s', rand())", table.Parts.Table, s.stored(table)))
			}
			return s
		},
	}
}

// provide does what the owner of a table would: create it, and add the columns that the source gets.
func (s *subject) provide(t target.Table, more, engine string) {
	var columns []string
	for _, c := range t.Layout.Columns {
		columns = append(columns, fmt.Sprintf("`%s` Nullable(%s)", c.As, clickhouse.NativeType(c.Stored())))
	}
	s.query(fmt.Sprintf("CREATE TABLE IF NOT EXISTS $.`%s` (%s, %s) ENGINE = %s", s.stored(t), strings.Join(columns, ", "), more, engine))
	for _, name := range s.query("SELECT name FROM system.tables WHERE database = '$' AND name IN ('" + t.Parts.Table + "', '" + s.stored(t) + "')").Text() {
		if len(t.Layout.Columns)+len(t.Layout.Former) > 2 {
			s.query("ALTER TABLE $.`" + name[0] + "` ADD COLUMN IF NOT EXISTS " + strings.Join(columns, ", ADD COLUMN IF NOT EXISTS "))
		}
	}
}

func conform(t *testing.T, way string, suite targettest.Suite) {
	t.Helper()
	if !strings.Contains(way, "template") {
		suite.Skip = map[string]string{
			"a swap is one step":           "it is loaded in place",
			"a new version":                "the table keeps its types and its key",
			"a table that is not selected": "it is not Freshet's to drop",
		}
	}
	suite.Run(t)
}

// At full size each way also runs the whole conformance suite.
func TestOtherTables(t *testing.T) {
	t.Parallel()
	for name, newSubject := range ways() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if suite.Full() {
				conform(t, name, suiteOf(newSubject))
			}
			s := newSubject(t)
			w := s.world()
			orders, visits := w.Table("orders", targettest.Plain("id"), inserts(w, 1, 7)...), w.Table("visits", targettest.Plain(), inserts(w, 1, 7)...)
			voided := w.Row(change.Read, "9", "void")
			reset, refill := w.Row(change.Reset), []targettest.Row{w.Row(change.Read, "1", "late"), w.Row(change.Read, "2", "late"), w.Row(change.Read, "3", "refilled")}
			orders.Commit(w.Row(change.Delete, "1"), w.Row(change.Update, "2", "once"), w.Row(change.Update, "2", "forget-me"))
			w.Load()
			orders.Commit(append(refill, reset)...)
			visits.Commit(w.Row(change.Delete, "1"), w.Row(change.Reset))
			w.Load()
			orders.Commit(voided, w.Row(change.Insert, "1", targettest.Null))
			if w.Load(); !s.Holds("forget-me") {
				t.Fatal("the row to erase is not there")
			}
			orders.Erase("2")
			visits.Version(targettest.Plain(), inserts(w, 20, 24)...)
			if w.Load(); s.Holds("forget-me") {
				t.Error("the erased row is still there")
			}
		})
	}
}

// inserts returns rows of a Plain table.
func inserts(w *targettest.World, first, last int) (rows []targettest.Row) {
	for id := first; id <= last; id++ {
		rows = append(rows, w.Row(change.Insert, fmt.Sprint(id), fmt.Sprint("v", id)))
	}
	return rows
}
