package flink

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/targettest"
	"github.com/freshet-cdc/freshet/pkg/internal/upkeep"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// The conformance suite's cases are about current state, which these directories do not give. Its lake, written by hand, serves here too.
type world struct {
	*targettest.World
	t    *testing.T
	sink string
}

type around = func(name string, do func() error) error

func direct(_ string, do func() error) error { return do() }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{World: targettest.Suite{New: func(*testing.T, string) targettest.Subject { return nil }}.NewWorld(t), t: t, sink: t.TempDir()}
	w.Config.Type, w.Config.Flink = config.Flink, &config.FlinkOptions{
		Source: targettest.Source, Prefix: "erp", Path: w.sink, SnapshotRows: true, OffsetFile: filepath.Join(w.sink, "offsets", "erp.txt"),
	}
	return w
}

func (w *world) run(ctx context.Context, hook around) (job.Load, error) {
	follower := &target.Follower{Lake: lake.New(targettest.HookStore(w.Store, hook), targettest.Source), Config: &w.Config, Logger: slog.New(slog.DiscardHandler)}
	open := func(ctx context.Context, location string) (store.Store, error) {
		s, err := store.Open(ctx, location)
		return targettest.HookStore(s, hook), err
	}
	return Loader{Follower: follower, Source: &config.Source{URL: config.URL{Scheme: config.MySQL}}, Open: open}.Run(ctx)
}

func (w *world) load() {
	w.t.Helper()
	if report, err := w.run(w.t.Context(), direct); err != nil || !report.CaughtUp {
		w.t.Fatalf("%+v, %v", report, err)
	}
}

func (w *world) moveTo(position, cursor string) {
	w.t.Helper()
	o, err := w.Lake.Open(w.t.Context())
	must(w.t, err)
	o.Position = change.Position{Text: position, Cursor: []byte(cursor)}
	_, err = w.Lake.Commit(w.t.Context(), o, nil)
	must(w.t, err)
}

func (w *world) offset() string {
	text, _ := os.ReadFile(w.Config.Flink.OffsetFile)
	return string(text)
}

func (w *world) count() int {
	files, _ := filepath.Glob(filepath.Join(w.sink, "erp_*", "*", "*"))
	return len(files)
}

func (w *world) want(rows string) {
	w.t.Helper()
	got := rig.DuckDB(w.t, "SELECT string_agg(_op || ' ' || id, ', ' ORDER BY _binlog_pos_internal, id) FROM read_parquet('"+w.sink+"/erp_*/*/*', union_by_name = true)")
	if got.Text()[0][0] != rows {
		w.t.Errorf("got %s, want %s", got.Text()[0][0], rows)
	}
}

func (w *world) maintain(targets ...*config.Target) int64 {
	w.t.Helper()
	source := &config.Source{ID: targettest.Source, Retention: config.Retention{Versions: time.Nanosecond}}
	keeper := &upkeep.Keeper{Lake: w.Lake, Config: &config.Config{Targets: targets}, Source: source, Logger: slog.New(slog.DiscardHandler)}
	report, err := keeper.Maintain(w.t.Context())
	must(w.t, err)
	return report.FilesRemoved
}

// history has a snapshot, changes, a reset, and a version that replaces another before the target has seen either.
func (w *world) history() (rows string, files int) {
	orders := w.Table("orders", targettest.Plain("id"), w.Row(change.Read, "1"))
	orders.Commit(w.Row(change.Insert, "2"), w.Row(change.Reset), w.Row(change.Update, "2"))
	orders.Version(targettest.Plain("value"), w.Row(change.Delete, "3", "x"))
	w.moveTo("binlog.000001,900", "{}")
	return "READ 1, CREATE 2, UPDATE 2, DELETE 3", 3
}

func TestEachCallFails(t *testing.T) {
	for _, fault := range []string{"refused", "reply lost", "dead after", "overtaken"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			for at, reached := 1, true; reached; at++ {
				w := newWorld(t)
				rows, files := w.history()
				var mutex sync.Mutex
				calls := 0
				_, _ = w.run(t.Context(), func(name string, do func() error) error {
					if strings.HasPrefix(name, "get ") || strings.HasPrefix(name, "read ") {
						return do()
					}
					mutex.Lock()
					defer mutex.Unlock()
					switch calls++; {
					case calls < at, calls > at && fault != "dead after":
						return do()
					case calls == at && fault == "overtaken":
						w.load()
						return do()
					case calls == at && fault != "refused":
						_ = do()
					}
					return errors.New(fault)
				})
				if reached = calls >= at; w.offset() != "" && w.count() != files {
					t.Errorf("at call %d the offset file is ahead of the data", at)
				}
				w.load()
				w.want(rows)
				if staged, _ := filepath.Glob(filepath.Join(w.sink, "_freshet", "staged", "*", "*")); w.offset() != "binlog.000001,900" || len(staged) > 0 && fault != "overtaken" {
					t.Errorf("after call %d the offset is %q, and %d files are staged", at, w.offset(), len(staged))
				}
				if !reached && at < 10 {
					t.Errorf("a run made only %d calls", calls)
				}
			}
		})
	}
}

func TestTheOffsetWaitsForTablesAndPreparedTransactions(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.moveTo("binlog.000001,4", "{}")
	if w.load(); w.offset() != "" {
		t.Errorf("with no table listed, the offset is %s", w.offset())
	}
	w.history()
	w.load()
	w.moveTo("binlog.000002,4", `{"prepared": {"x": {}}}`)
	if w.load(); w.offset() != "binlog.000001,900" {
		t.Errorf("the offset is %s", w.offset())
	}
}

func TestRunsOutOfTimeMakeProgress(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	rows, files := w.history()
	for runs := 1; runs <= files; runs++ {
		if _, err := w.run(overdue{t.Context()}, direct); err != nil || w.count() != runs || (w.offset() != "") != (runs == files) {
			t.Fatalf("run %d: %v, with %d files and the offset %q", runs, err, w.count(), w.offset())
		}
	}
	w.want(rows)
}

// overdue is past its deadline, and is never cancelled.
type overdue struct{ context.Context }

func (overdue) Deadline() (time.Time, bool) { return time.Unix(1, 0), true }

func TestMaintenanceWaits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	orders := w.Table("orders", targettest.Plain("id"), w.Row(change.Insert, "1"))
	want := "CREATE 1"
	for id := 2; id < 30; id++ {
		orders.Commit(w.Row(change.Insert, fmt.Sprint(id)))
		want += fmt.Sprint(", CREATE ", id)
	}
	if removed := w.maintain(&w.Config); removed > 0 {
		t.Fatalf("%d files were taken from under a target that has never run", removed)
	}
	w.load()
	if w.maintain(&w.Config) == 0 {
		t.Fatal("nothing was compacted")
	}
	w.load()
	w.want(want)

	w.Config.ID = "another"
	if _, err := w.run(t.Context(), direct); err == nil || !strings.Contains(err.Error(), "a new lake") {
		t.Errorf("a new cursor on compacted files gives %v", err)
	}
	w.want(want)
}

func TestRetentionWaits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	orders := w.Table("orders", targettest.Plain("id"), w.Row(change.Insert, "1"))
	w.load()
	orders.Commit(w.Row(change.Insert, "2"))
	orders.Version(targettest.Plain("value"), w.Row(change.Insert, "3", "x"))
	w.maintain(&w.Config)
	w.load()
	w.want("CREATE 1, CREATE 2, CREATE 3")
	if w.maintain(&w.Config) == 0 {
		t.Error("the old version stays after the target has taken it")
	}
}

func TestErasureBeforeALoad(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	orders := w.Table("orders", targettest.Plain("id"), w.Row(change.Insert, "1"))
	w.load()
	orders.Commit(w.Row(change.Insert, "2"), w.Row(change.Insert, "3"))
	orders.Commit(w.Row(change.Update, "2"))
	orders.Erase("2")
	w.load()
	w.want("DELETE 2, CREATE 1, CREATE 3")
}

func TestFilesKeepTheirOwnColumns(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	orders := w.Table("orders", targettest.Plain("id"), w.Row(change.Insert, "1", "kept"))
	schema := targettest.Plain("id")
	schema.Fields[1].Name = "_OP"
	orders.Evolve(schema, w.Row(change.Insert, "2", "own"))
	w.load()
	got := rig.DuckDB(t, "SELECT value, _OP_, _op FROM read_parquet('"+w.sink+"/erp_shop__orders/*/*', union_by_name = true) ORDER BY id").Text()
	if want := "[[kept NULL CREATE] [NULL own CREATE]]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestDocuments(t *testing.T) {
	for relaxed, want := range map[string]string{
		`{"_id":1}`: `{}`,
		`{"_id":{"a":1},"a-b":"x,\"}:\\","n":null,"e":[],"o":{}}`:                                 `{"a_b":"x,\"}:\\","e":[],"o":{}}`,
		`{"a-b":1,"a_b":2,"c":{"d-e":[null,{"f":null}]}}`:                                         `{"a-b":1,"a_b":2,"c":{"d-e":[null,{}]}}`,
		`{"d":{"$date":{"$numberLong":"-5"}},"l":[{"$date":"1970-01-01T00:00:01.5Z"}]}`:           `{"d":-5,"l":[{"$date":1500}]}`,
		`{"t":{"$timestamp":{"t":1,"i":2}},"m":{"$numberDecimal":"1.50"},"k":{"$minKey":1}}`:      `{"t":{"t":1,"i":2},"m":"1.50","k":{"$minKey":1}}`,
		`{"b":{"$binary":{"base64":"AQ==","subType":"8a"}},"r":{"$ref":"c","$id":{"$oid":"ab"}}}`: `{"b":{"$binary":"AQ==","$type":"8A"},"r":{"$ref":"c","$id":{"$oid":"ab"}}}`,
		`{"r":{"$regularExpression":{"pattern":"a,b","options":"i"}}}`:                            `{"r":{"$regex":"a,b","$options":"i"}}`,
	} {
		if got := string(appendObject([]byte("before"), []byte(relaxed), true)); got != "before"+want {
			t.Errorf("%s\ngot  %s\nwant %s", relaxed, got, want)
		}
	}
}
