package targettest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/upkeep"
)

// Null stands for a null among a Row's values.
const Null = "\x00null"

// Row is one of the lake's. Its values are text, as for Subject.Read, and those that it lacks are null.
type Row struct {
	Op     change.Op
	Seq    int64
	Values []string
}

// Row returns one with the next _seq.
func (w *World) Row(op change.Op, values ...string) Row { return Row{op, w.Seq(), values} }

// Table is one of a World's, in the database shop.
type Table struct {
	world *World
	name  change.Name
	// first is the directory of its first version, and directory that of its last.
	first, directory string
	layout           *table.Layout
	// log has the rows of its last version, by the lake's names for their columns.
	log []logged
}

type logged struct {
	Row
	cells map[string]string
}

// Plain returns a schema of the int64 id and the string value.
func Plain(key ...string) change.Schema {
	return change.Schema{Key: key, Fields: []change.Field{{Name: "id", Type: change.Type{Kind: change.Int64}}, textField("value")}}
}

func textField(name string) change.Field {
	return change.Field{Name: name, Type: change.Type{Kind: change.String}}
}

// Table adds one, whose snapshot is complete.
func (w *World) Table(name string, schema change.Schema, rows ...Row) *Table {
	w.t.Helper()
	t := &Table{world: w, name: change.Name{Database: "shop", Table: name}}
	t.Version(schema, rows...)
	t.first, w.tables = t.directory, append(w.tables, t)
	return t
}

// Version begins a new one, whose snapshot is complete.
func (t *Table) Version(schema change.Schema, rows ...Row) {
	t.world.t.Helper()
	t.begin(schema, true, rows)
}

func (t *Table) begin(schema change.Schema, complete bool, rows []Row) {
	t.world.t.Helper()
	t.layout, t.log = t.layoutOf(schema), nil
	t.commit(rows, func(state *table.Table) {
		state.State = table.Live
		state.Versions = append(state.Versions, &table.Version{ID: len(state.Versions) + 1, Since: time.Now(), Layout: t.layout, Complete: complete})
	})
}

func (t *Table) layoutOf(schema change.Schema) *table.Layout {
	t.world.t.Helper()
	options := config.TableOptions{Name: table.Sanitize(t.name.Table)}
	if t.world.configuredKeys {
		options.Key, schema.Key = schema.Key, nil
	}
	layout, err := table.NewLayout(schema, table.Rules{TableOptions: options})
	t.world.must(err)
	return layout
}

// Evolve adds and drops columns in place.
func (t *Table) Evolve(schema change.Schema, rows ...Row) {
	t.world.t.Helper()
	next := t.layoutOf(schema)
	next.Former = slices.DeleteFunc(slices.Concat(t.layout.Former, t.layout.Columns), func(c table.Column) bool { return next.Index(c.As) >= 0 })
	t.layout = next
	t.commit(rows, func(state *table.Table) { state.Last().Layout = next })
}

// Commit publishes rows, in one manifest.
func (t *Table) Commit(rows ...Row) {
	t.world.t.Helper()
	t.commit(rows, func(*table.Table) {})
}

func (t *Table) commit(rows []Row, edit func(*table.Table)) {
	w := t.world
	w.t.Helper()
	o, err := w.Lake.Open(w.t.Context())
	w.must(err)
	state := o.Notice(t.name)
	edit(state)
	writer := w.Lake.NewWriter(w.t.Context(), o, lake.Writing{Memory: 8 << 20})
	batch := writer.Intake(o.Target(state, state.Last(), t.layout)).Rows()
	for _, r := range rows {
		o.Seq = max(o.Seq, r.Seq)
		entry := logged{r, map[string]string{}}
		for i, c := range t.layout.Columns {
			text := Null
			if i < len(r.Values) {
				text = r.Values[i]
			}
			w.must(addValue(&batch.Columns[i], text))
			entry.cells[c.As] = text
		}
		batch.End(r.Op, stampOf(r))
		t.log = append(t.log, entry)
	}
	files, err := writer.Finish()
	w.must(err)
	_, err = w.Lake.Commit(w.t.Context(), o, files)
	w.must(err)
	t.directory = state.Last().Directory
}

// stampOf dates a snapshot's rows a month back, where a partition that expires would lose them.
func stampOf(r Row) change.Stamp {
	if r.Op == change.Read {
		return change.Stamp{Seq: r.Seq, Time: time.Now().AddDate(0, -1, 0).UnixMicro()}
	}
	return change.Stamp{Seq: r.Seq, Time: time.Now().UnixMicro(), Position: fmt.Appendf(nil, "binlog.000001,%d", 100*r.Seq)}
}

// Erase removes the rows of a key, which is the table's first column.
func (t *Table) Erase(key string) {
	w := t.world
	w.t.Helper()
	stays := w.Row(change.Delete, key)
	_, err := w.keeper().Erase(w.t.Context(), upkeep.Erasure{Table: t.name, Key: []string{key}, Seq: stays.Seq})
	w.must(err)
	t.log = append(t.log, logged{stays, map[string]string{t.layout.Columns[0].As: key}})
}

// Described returns its last version as a target is told of it, without what depends on a cursor.
func (t *Table) Described() target.Table {
	return target.Table{
		Name: t.first, Parts: config.NameParts{Source: Source, Database: t.name.Database, Table: t.layout.Name},
		Source: t.name, Directory: t.directory, Layout: t.layout, Lake: t.world.Lake,
	}
}

// columns are those that are compared.
func (t *Table) columns() (columns []target.Column) {
	for _, c := range t.layout.Columns {
		columns = append(columns, target.Column{Name: c.As, Type: c.Stored()})
	}
	return columns
}

// line prints some of a row's values in the one form that they are compared in.
func (t *Table) line(columns []target.Column, value func(i int) string) string {
	t.world.t.Helper()
	cells := make([]string, len(columns))
	for i, c := range columns {
		var err error
		if cells[i], err = canonical(c.Type, value(i)); err != nil {
			t.world.t.Fatalf("column %s of %s: %v", c.Name, t.name, err)
		}
	}
	return strings.Join(cells, ",")
}

// expected is the log's current state, or without a key all its rows.
func (t *Table) expected() []string {
	t.world.t.Helper()
	columns, latest := t.columns(), map[string]string{}
	var key []target.Column
	for _, i := range t.layout.Key {
		key = append(key, columns[i])
	}
	for n, r := range slices.SortedStableFunc(slices.Values(t.log), func(a, b logged) int { return cmp.Compare(a.Seq, b.Seq) }) {
		of := func(columns []target.Column) string {
			return t.line(columns, func(i int) string {
				if text, has := r.cells[columns[i].Name]; has {
					return text
				}
				return Null
			})
		}
		switch {
		case len(key) == 0:
			latest[fmt.Sprint(n)] = of(columns)
		case r.Op == change.Reset:
			clear(latest)
		case r.Op == change.Delete:
			delete(latest, of(key))
		default:
			latest[of(key)] = of(columns)
		}
	}
	return slices.Sorted(maps.Values(latest))
}

func (t *Table) read() (lines []string) {
	t.world.t.Helper()
	columns := t.columns()
	for _, row := range t.world.Subject.Read(t.Described(), columns) {
		lines = append(lines, t.line(columns, func(i int) string { return *cmp.Or(row[i], new(Null)) }))
	}
	slices.Sort(lines)
	return lines
}

// Want compares what readers see with what was written.
func (t *Table) Want() {
	t.world.t.Helper()
	if got, want := t.read(), t.expected(); !slices.Equal(got, want) {
		only := func(these, others []string) string {
			return strings.Join(slices.DeleteFunc(slices.Clone(these), func(line string) bool { return slices.Contains(others, line) }), "\n  ")
		}
		t.world.t.Fatalf("%s has %d rows, and should have %d\nsurplus:\n  %.1500s\nmissing:\n  %.1500s", t.name, len(got), len(want), only(got, want), only(want, got))
	}
}
