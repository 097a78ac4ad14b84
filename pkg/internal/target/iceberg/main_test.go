package iceberg_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	iceio "github.com/apache/iceberg-go/io"
	ice "github.com/apache/iceberg-go/table"
	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/glue"
	"github.com/freshet-cdc/freshet/pkg/internal/target/iceberg"
	"github.com/freshet-cdc/freshet/pkg/internal/target/targettest"
	"github.com/freshet-cdc/freshet/pkg/internal/upkeep"
)

var moto = rig.SharedAWS()

func TestMain(m *testing.M) {
	defer moto.Close()
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const (
	name   = "erp_shop__orders"
	folder = "_iceberg/ice/" + name + "/"
)

func orders() change.Name { return change.Name{Database: "shop", Table: "orders"} }

// row is one of the lake's.
type row struct {
	op             change.Op
	seq, id, value int64
}

// world is a lake of one table in a directory, and a database in moto's Glue.
type world struct {
	t       *testing.T
	dir     string
	store   store.Store
	lake    *lake.Lake
	config  config.Target
	keyless bool
	// log has the rows of the table's last version.
	log []row
}

func newWorld(t *testing.T) *world {
	t.Helper()
	dir := t.TempDir()
	s, err := store.Open(t.Context(), dir)
	must(t, err)
	return &world{t: t, dir: dir, store: s, lake: lake.New(s, "erp"), config: config.Target{ID: "ice", Database: strings.ToLower(rand.Text()), FoldEvery: time.Hour}}
}

// version begins a complete one, with a first file.
func (w *world) version(rows ...row) {
	w.t.Helper()
	schema := change.Schema{Key: []string{"id"}}
	for _, column := range []string{"id", "value"} {
		schema.Fields = append(schema.Fields, change.Field{Name: column, Type: change.Type{Kind: change.Int64}})
	}
	if w.log = nil; w.keyless {
		schema.Key = nil
	}
	layout, err := table.NewLayout(schema, table.Rules{TableOptions: config.TableOptions{Name: "orders"}})
	must(w.t, err)
	must(w.t, w.commitTo(w.lake, rows, func(t *table.Table) {
		t.State, t.Versions = table.Live, append(t.Versions, &table.Version{ID: len(t.Versions) + 1, Since: time.Now(), Layout: layout, Complete: true})
	}))
}

func (w *world) commit(rows ...row) {
	w.t.Helper()
	must(w.t, w.commitTo(w.lake, rows, func(*table.Table) {}))
}

func (w *world) commitTo(l *lake.Lake, rows []row, edit func(*table.Table)) error {
	w.t.Helper()
	o, err := l.Open(w.t.Context())
	must(w.t, err)
	t := o.Notice(orders())
	edit(t)
	writer := l.NewWriter(w.t.Context(), o, lake.Writing{Memory: 1 << 20})
	batch := writer.Intake(o.Target(t, t.Last(), t.Last().Layout)).Rows()
	for _, r := range rows {
		if o.Seq = max(o.Seq, r.seq); r.op == change.Reset {
			batch.AddReset(change.Stamp{Seq: r.seq})
			continue
		}
		batch.Columns[0].AddWord(uint64(r.id))
		batch.Columns[1].AddWord(uint64(r.value))
		batch.End(r.op, change.Stamp{Seq: r.seq})
	}
	files, err := writer.Finish()
	must(w.t, err)
	w.log = append(w.log, rows...)
	_, err = l.Commit(w.t.Context(), o, files)
	return err
}

// keeper knows of no target, and so takes files and manifests from under this one.
func (w *world) keeper() *upkeep.Keeper {
	return &upkeep.Keeper{Lake: w.lake, Config: &config.Config{}, Source: &config.Source{ID: "erp"}, Logger: slog.New(slog.DiscardHandler)}
}

func (w *world) compact() {
	w.t.Helper()
	_, err := w.keeper().Maintain(w.t.Context())
	must(w.t, err)
}

func (w *world) erase(id, seq int64) {
	w.t.Helper()
	_, err := w.keeper().Erase(w.t.Context(), upkeep.Erasure{Table: orders(), Key: []string{fmt.Sprint(id)}, Seq: seq})
	must(w.t, err)
	w.log = append(w.log, row{change.Delete, seq, id, 0})
}

// expected is the log's current state, as sorted "id=value", or without a key all its rows.
func (w *world) expected() (rows []string) {
	latest := map[int64]row{}
	for _, r := range slices.SortedFunc(slices.Values(w.log), func(a, b row) int { return int(a.seq - b.seq) }) {
		switch {
		case w.keyless:
			latest[int64(len(latest))] = r
		case r.op == change.Reset:
			clear(latest)
		case r.op == change.Delete:
			delete(latest, r.id)
		default:
			latest[r.id] = r
		}
	}
	for r := range maps.Values(latest) {
		rows = append(rows, fmt.Sprintf("%d=%d", r.id, r.value))
	}
	slices.Sort(rows)
	return rows
}

func (w *world) database() *glue.Database {
	return glue.NewDatabase(moto.Get(w.t).Config(), w.config.Database)
}

func (w *world) table() *ice.Table { return w.named(name) }

// named returns nil if the catalog has none.
func (w *world) named(name string) *ice.Table {
	w.t.Helper()
	found, err := w.database().Find(w.t.Context(), name)
	if must(w.t, err); found == nil {
		return nil
	}
	location := found.Parameters["metadata_location"]
	t, err := ice.NewFromLocation(w.t.Context(), []string{name}, location, iceio.LoadFSFunc(nil, location), nil)
	must(w.t, err)
	return t
}

// read is expected for the Iceberg table, through iceberg-go's scanner, which the target does not use.
func (w *world) read() (rows []string) {
	w.t.Helper()
	t := w.table()
	if t == nil {
		return nil
	}
	_, batches, err := t.Scan().ToArrowRecords(w.t.Context())
	must(w.t, err)
	for batch, err := range batches {
		must(w.t, err)
		for i := range int(batch.NumRows()) {
			// Only a t row has nulls.
			rows = append(rows, strings.ReplaceAll(batch.Column(0).ValueStr(i)+"="+batch.Column(1).ValueStr(i), "(null)", "0"))
		}
	}
	slices.Sort(rows)
	return rows
}

func (w *world) want() {
	w.t.Helper()
	if got, want := w.read(), w.expected(); !slices.Equal(got, want) {
		w.t.Fatalf("the table has %d rows, %.300s; want %d, %.300s", len(got), strings.Join(got, " "), len(want), strings.Join(want, " "))
	}
}

// count returns how many keys have a prefix and a suffix.
func (w *world) count(prefix, suffix string) int {
	w.t.Helper()
	objects, err := w.store.List(w.t.Context(), prefix, 0)
	must(w.t, err)
	return len(slices.DeleteFunc(objects, func(o store.Object) bool { return !strings.HasSuffix(o.Key, suffix) }))
}

func (w *world) follower(h hook, tidy *target.Tidying) *target.Follower {
	cfg, s := moto.Get(w.t).Config(), targettest.HookStore(w.store, h)
	cfg.HTTPClient, cfg.Retryer = h, func() aws.Retryer { return aws.NopRetryer{} }
	return &target.Follower{
		Lake: lake.New(s, "erp"), Config: &w.config, Logger: slog.New(slog.DiscardHandler), Tidy: tidy,
		Target: iceberg.New(cfg, &w.config, s, w.dir, target.NewBudget()),
	}
}

// load must catch up, with the rows that are expected.
func (w *world) load(tidy *target.Tidying) {
	w.t.Helper()
	report, err := w.follower(direct, tidy).Run(w.t.Context())
	if must(w.t, err); !report.CaughtUp {
		w.t.Fatalf("not caught up: %+v", report)
	}
	w.want()
}

// hook stands between a loader and each call that it makes to the store or to Glue.
type hook func(call string, do func() error) error

func direct(_ string, do func() error) error { return do() }

func (h hook) Do(request *http.Request) (reply *http.Response, err error) {
	err = h(request.Header.Get("X-Amz-Target"), func() (err error) {
		//nolint:bodyclose // The SDK does, and a lost reply's connection is not kept.
		reply, err = (&http.Transport{DisableKeepAlives: true}).RoundTrip(request.WithContext(context.WithoutCancel(request.Context())))
		return err
	})
	return reply, err
}
