package reports_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/ledger"
	"github.com/freshet-cdc/freshet/pkg/internal/quality"
	"github.com/freshet-cdc/freshet/pkg/internal/reports"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/job"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is a lake whose source erp has the table shop.t, with the key id and the number v.
type fixture struct {
	audit.Lake
	t      *testing.T
	store  store.Store
	config *config.Config
}

func open(t *testing.T, dir, checks string) *fixture {
	t.Helper()
	s, err := store.Open(t.Context(), dir)
	must(t, err)
	cfg, err := config.Parse(fmt.Appendf(nil, "{lake: %q, sources: {erp: {url: 'mysql://u@db/shop', table_options: {t: {checks: {%s}}}}}}", dir, checks), "freshet.yaml")
	must(t, err)
	return &fixture{Lake: audit.Lake{Dir: dir, Source: "erp"}, t: t, store: s, config: cfg}
}

func (f *fixture) lake() *lake.Lake { return lake.New(f.store, "erp") }

// commit adds a file with a row for each of the ids first to last, whose v is id % modulus.
func (f *fixture) commit(op change.Op, first, last, modulus uint64) {
	t, ctx := f.t, f.t.Context()
	t.Helper()
	o, err := f.lake().Open(ctx)
	must(t, err)
	state := o.Notice(change.Name{Database: "shop", Table: "t"})
	if state.Last() == nil {
		number := change.Type{Kind: change.Int64}
		schema := change.Schema{Fields: []change.Field{{Name: "id", Type: number}, {Name: "v", Type: number}}, Key: []string{"id"}}
		layout, err := table.NewLayout(schema, table.RulesFor(f.config.Sources[0], state.Name))
		must(t, err)
		state.State, state.Versions = table.Live, []*table.Version{{ID: 1, Layout: layout}}
	}
	// Snapshot rows leave the snapshot under way.
	state.Last().Complete = op != change.Read
	writer := f.lake().NewWriter(ctx, o, lake.Writing{Compression: f.config.Compression, Memory: 8 << 20})
	intake := writer.Intake(o.Target(state, state.Last(), state.Last().Layout))
	for id := first; id <= last; id++ {
		rows := intake.Rows()
		rows.Columns[0].AddWord(id)
		rows.Columns[1].AddWord(id % modulus)
		o.Seq++
		rows.End(op, change.Stamp{Seq: o.Seq, Time: time.Now().UnixMicro()})
		must(t, intake.Filled())
	}
	files, err := writer.Finish()
	must(t, err)
	_, err = f.lake().Commit(ctx, o, files)
	must(t, err)
}

// ran enters a run that began and ended so long ago.
func (f *fixture) ran(name string, began, ended time.Duration) {
	f.t.Helper()
	run := ledger.Run{Source: "erp", ID: name, Job: name, Started: time.Now().Add(-began), Ended: time.Now().Add(-ended)}
	must(f.t, ledger.NewFiles(f.store).PutRun(f.t.Context(), run))
}

// step is a scheduled run that is out of time from the start, and has little memory.
func (f *fixture) step() (job.Maintenance, error) {
	report := job.Maintenance{Finished: true}
	checker := quality.Checker{
		Lake: f.lake(), Source: f.config.Sources[0], Logger: slog.New(slog.DiscardHandler), Scheduled: true, Stop: time.Unix(1, 0), Memory: 48 << 10,
	}
	err := checker.Run(f.t.Context(), &report)
	return report, err
}

func (f *fixture) report() error {
	return (&reports.Reporter{Store: f.store, Config: f.config, Logger: slog.New(slog.DiscardHandler)}).Run(f.t.Context())
}

// finish takes steps until the checks are done, and reports them.
func (f *fixture) finish() (job.Maintenance, error) {
	for {
		if report, err := f.step(); err != nil {
			return report, err
		} else if report.Finished {
			return report, f.report()
		}
	}
}

func (f *fixture) want(query, want string) {
	f.t.Helper()
	if got := ask(f.t, query); got != want {
		f.t.Errorf("%s\ngave %q, want %q", query, got, want)
	}
}

func ask(t *testing.T, query string) string {
	t.Helper()
	lines := rig.DuckDB(t, query).Lines()
	return strings.Join(lines, ", ")
}
