package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// parallelSources bounds the sources that one target loads at once.
const parallelSources = 4

// All runs a follower for each target and source of a config. Its caller brings the drivers, and so links only those it needs.
type All struct {
	Config *config.Config
	// Target and Source are the ids of the only ones to load; empty for all.
	Target, Source string
	Logger         *slog.Logger
	// Wait and Tidy are each follower's.
	Wait bool
	Tidy *Tidying
}

// Load gives a follower its Target, and runs it. The lake's own tables are a source with only an ID.
type Load func(context.Context, *Follower, *config.Source) (job.Load, error)

// Run calls prepare once for each target, with the lake's store. It returns a
// report for each target and source, also with an error. One's failure does not hold up another.
func (a All) Run(ctx context.Context, prepare func(store.Store) Load) ([]job.Load, error) {
	targets, err := a.Config.ChosenTargets(a.Target)
	if err != nil {
		return nil, err
	}
	sources, err := a.Config.ChosenSources(a.Source)
	if err != nil {
		return nil, err
	}
	s, err := store.Open(ctx, a.Config.Lake)
	if err != nil {
		return nil, err
	}
	if a.Source == "" && len(targets) > 0 {
		// Only once maintain has made the lake's own tables.
		if o, err := lake.New(s, lake.Reports).Read(ctx); err != nil {
			return nil, err
		} else if o.Batch > 0 {
			sources = append(slices.Clone(sources), &config.Source{ID: lake.Reports})
		}
	}
	logger := cmp.Or(a.Logger, slog.New(slog.DiscardHandler))
	reports, failures := make([]job.Load, len(targets)*len(sources)), make([]error, len(targets)*len(sources))
	var all sync.WaitGroup
	for i, t := range targets {
		load, turns := prepare(s), make(chan struct{}, parallelSources)
		for j, source := range sources {
			if !t.Follows(source.ID) {
				continue
			}
			all.Go(func() {
				turns <- struct{}{}
				defer func() { <-turns }()
				f := &Follower{Lake: lake.New(s, source.ID), Config: t, Logger: logger.With("target", t.ID, "source", source.ID), Wait: a.Wait, Tidy: a.Tidy}
				n := i*len(sources) + j
				reports[n], failures[n] = load.reported(ctx, f, source)
			})
		}
	}
	all.Wait()
	return slices.DeleteFunc(reports, func(r job.Load) bool { return r.Target == "" }), errors.Join(failures...)
}

func (load Load) reported(ctx context.Context, f *Follower, source *config.Source) (job.Load, error) {
	report, err := load(ctx, f, source)
	f.NoteFailure(ctx, err)
	if report.Pending == nil {
		report.Pending, report.Failed = []string{}, []job.Failure{}
	}
	if report.Target, report.Source = f.Config.ID, source.ID; err != nil {
		report.Error, err = err.Error(), fmt.Errorf("target %s, source %s: %w", f.Config.ID, source.ID, err)
	}
	return report, err
}
