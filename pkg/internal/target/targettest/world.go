package targettest

import (
	"context"
	"log/slog"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/upkeep"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// World is a lake that is written by hand, and a system that follows it. Its methods fail the test.
type World struct {
	Subject  Subject
	Location string
	Store    store.Store
	Lake     *lake.Lake
	// Config is what the follower is given. Its ID is "subject".
	Config config.Target

	t      *testing.T
	suite  Suite
	tables []*Table
	seq    int64
	// configuredKeys makes a schema's key one that the config names, and not the source's own.
	configuredKeys bool
}

// NewWorld returns one with no tables.
func (s Suite) NewWorld(t *testing.T) *World {
	t.Helper()
	w := &World{t: t, suite: s, Location: t.TempDir(), Config: config.Target{ID: "subject"}}
	if s.Lake != nil {
		w.Location = s.Lake(t)
	}
	var err error
	w.Store, err = store.Open(t.Context(), w.Location)
	w.must(err)
	w.Lake, w.Subject = lake.New(w.Store, Source), s.New(t, w.Location)
	return w
}

func (w *World) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// Seq returns a _seq above all that it has returned.
func (w *World) Seq() int64 {
	w.seq++
	return w.seq
}

// Run makes one run.
func (w *World) Run(ctx context.Context) (job.Load, error) { return w.run(ctx, direct) }

func (w *World) run(ctx context.Context, h hook) (job.Load, error) {
	wrap := func(s store.Store) store.Store { return hookedStore{s, h} }
	wiring := Wiring{
		Transport: hookedTransport{h, w.suite.Reads}, Store: wrap(w.Store), Wrap: wrap,
		Call: func(name string, do func() error) error { return h(call{name: name}, do) },
	}
	f := &target.Follower{Lake: lake.New(wiring.Store, Source), Config: &w.Config, Target: w.Subject.Target(wiring), Logger: slog.New(slog.DiscardHandler)}
	return f.Run(ctx)
}

// CatchUp runs until nothing is left, and fails if any run does.
func (w *World) CatchUp() {
	w.t.Helper()
	for runs := 1; ; runs++ {
		report, err := w.Run(w.t.Context())
		if w.must(err); report.CaughtUp {
			return
		} else if runs == 5 {
			w.t.Fatalf("not caught up after %d runs: %+v", runs, report)
		}
	}
}

// Load catches up, and compares every table with what was written.
func (w *World) Load() {
	w.t.Helper()
	w.CatchUp()
	for _, t := range w.tables {
		t.Want()
	}
}

// keeper knows of no target, and so takes files and manifests from under this one.
func (w *World) keeper() *upkeep.Keeper {
	return &upkeep.Keeper{Lake: w.Lake, Config: &config.Config{}, Source: &config.Source{ID: Source}, Logger: slog.New(slog.DiscardHandler)}
}

// Compact merges files, whether or not the target has taken them.
func (w *World) Compact() {
	w.t.Helper()
	report, err := w.keeper().Maintain(w.t.Context())
	if w.must(err); report.FilesRemoved == 0 {
		w.t.Fatal("there was nothing to compact")
	}
}
