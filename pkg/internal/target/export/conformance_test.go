package export_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/suite"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/export"
	"github.com/freshet-cdc/freshet/pkg/internal/target/targettest"
)

func TestConformance(t *testing.T) { both(t, func(t *testing.T, s targettest.Suite) { s.Run(t) }) }

func both(t *testing.T, test func(*testing.T, targettest.Suite)) {
	t.Parallel()
	for _, kind := range []config.TargetType{config.Envelope, config.NDJSON} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(t, suiteOf(kind))
		})
	}
}

func suiteOf(kind config.TargetType) targettest.Suite {
	return targettest.Suite{
		New: func(t *testing.T, location string) targettest.Subject {
			return &folder{t: t, kind: kind, dir: t.TempDir(), lake: location}
		},
		Skip: map[string]string{
			"a swap is one step":           "a new version's events follow the old one's, file by file",
			"a deleted cursor":             "a new cursor would have to delete the files, and so is refused",
			"a table that is not selected": "its files may be a user's only archive, and so they stay",
		},
	}
}

// folder is an export in a directory, which DuckDB reads.
type folder struct {
	t         *testing.T
	kind      config.TargetType
	dir, lake string
	// fileBytes replaces the target's, unless it is zero.
	fileBytes int64
	// lives, unless it is zero, has a run commit after each batch of rows, and lose its store once it has put so many files in place.
	lives int
	// log has what the target has logged.
	log lockedBuffer
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *folder) Target(w targettest.Wiring) target.Target {
	if suite.Full() && strings.Contains(f.t.Name(), "each_call") {
		f.takeStock()
	}
	x := export.New(export.Setup{
		Config: &config.Target{Type: f.kind, Export: &config.ExportOptions{Path: f.dir}},
		Source: &config.Source{ID: targettest.Source, URL: config.URL{Scheme: config.MySQL}},
		Budget: target.NewBudget(), Logger: slog.New(slog.NewTextHandler(&f.log, nil)),
		Open: func(ctx context.Context) (store.Store, error) {
			s, err := store.Open(ctx, f.dir)
			if f.lives > 0 {
				s = &dying{Store: s, lives: f.lives}
			}
			return w.Wrap(s), err
		},
	})
	if f.fileBytes > 0 {
		x.FileBytes = f.fileBytes
	}
	if f.lives > 0 {
		return hurried{x}
	}
	return x
}

// takeStock keeps the lists of files current. Else each trial of a fault would read more manifests than the last, and the trials never end.
func (f *folder) takeStock() {
	ctx := f.t.Context()
	s, err := store.Open(ctx, f.lake)
	must(f.t, err)
	l := lake.New(s, targettest.Source)
	o, err := l.Read(ctx)
	must(f.t, err)
	_, err = l.TakeStock(ctx, o)
	must(f.t, err)
}

// files returns those that a reader of a table, or of "*", finds.
func (f *folder) files(name string) []string {
	files, err := filepath.Glob(filepath.Join(f.dir, name, "*=*", "*"))
	must(f.t, err)
	return files
}

// events returns a query with op, seq, the row as image, and all that tells one event from another as whole.
func (f *folder) events(name string) string {
	glob := filepath.Join(f.dir, name, "*=*", "*")
	if f.kind == config.Envelope {
		return `SELECT op, (source->>'_seq')::BIGINT AS seq, coalesce(after, before) AS image, concat(op, source, before, after) AS whole` +
			` FROM read_parquet('` + glob + `')`
	}
	return `SELECT json->>'_op' AS op, (json->>'_seq')::BIGINT AS seq, json AS image, json::VARCHAR AS whole` +
		` FROM read_ndjson_objects('` + glob + `', compression = 'gzip')`
}

func (f *folder) query(query string) rig.Rows {
	f.t.Helper()
	return rig.DuckDB(f.t, query, "SET threads = 1")
}

func (f *folder) Read(t target.Table, columns []target.Column) [][]*string {
	f.t.Helper()
	if len(f.files(t.Name)) == 0 {
		return nil
	}
	member := func(name string) string { return `image->>'$."` + name + `"'` }
	var list, key []string
	for i, c := range columns {
		value := "(" + member(c.Name) + ")"
		if c.Type.Kind == change.Binary {
			value = "hex(from_base64" + value + ")"
		}
		list = append(list, fmt.Sprint(value, " AS c", i))
	}
	for _, name := range t.Layout.KeyNames() {
		key = append(key, member(name))
	}
	// Current state would hide a change that came twice.
	query := "WITH log AS MATERIALIZED (FROM (" + f.events(t.Name) + ") QUALIFY CASE WHEN op = 'r' OR count(*) OVER (PARTITION BY whole) = 1" +
		" THEN true ELSE error('an event is there twice: ' || whole) END) SELECT " + strings.Join(list, ", ") + " FROM log"
	if len(key) > 0 {
		query += " WHERE seq > (SELECT coalesce(max(seq), -1) FROM log WHERE op = 't')" +
			" QUALIFY row_number() OVER (PARTITION BY " + strings.Join(key, ", ") + " ORDER BY seq DESC) = 1 AND op <> 'd'"
	}
	return f.query(query)
}

// Drop takes the state too. Files alone may go, as by a lifecycle rule, and are not written again.
func (f *folder) Drop(t target.Table) {
	must(f.t, os.RemoveAll(filepath.Join(f.dir, t.Name)))
	must(f.t, os.Remove(filepath.Join(f.dir, "_freshet", "exports", t.Name+".json")))
}

func (f *folder) staged() []string {
	staged, err := filepath.Glob(filepath.Join(f.dir, "_freshet", "exports", "*", "*"))
	must(f.t, err)
	return staged
}

func (f *folder) Holds(text string) bool {
	states, err := filepath.Glob(filepath.Join(f.dir, "_freshet", "exports", "*.json"))
	must(f.t, err)
	return len(f.staged()) > 0 || strings.Contains(f.query("SELECT whole FROM ("+f.events("*")+")").String(), text) ||
		slices.ContainsFunc(states, func(name string) bool {
			content, err := os.ReadFile(name)
			must(f.t, err)
			return bytes.Contains(content, []byte(text))
		})
}
