// Package maintain keeps the lake quick to read and cheap to store. It needs no database of a source's.
package maintain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/quality"
	"github.com/freshet-cdc/freshet/pkg/internal/reports"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/cataloged"
	"github.com/freshet-cdc/freshet/pkg/internal/upkeep"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// DefaultMinAge is the grace period, which lets a query finish with the files that it has listed.
const DefaultMinAge = time.Hour

// Options adjusts a run. The zero value maintains every source, silently.
type Options struct {
	// Source is the id of the only one to maintain; empty for all.
	Source string
	Logger *slog.Logger
	// MinAge replaces DefaultMinAge.
	MinAge *time.Duration
	// Scheduled does daily work only when it is due, and reports Busy instead of waiting for another run of its own kind.
	Scheduled bool
}

// Report is what a run did for one source.
type Report = job.Maintenance

// Run compacts small files, applies retention, deletes what is no longer needed,
// evaluates the data quality checks and adds to the lake's own tables; or stops
// shortly before ctx's deadline and leaves the rest to the next run. It returns
// a report for each source, also with an error. A failed check is no error.
func Run(ctx context.Context, c *config.Config, options Options) ([]Report, error) {
	cfg := settings.Open(c)
	sources, err := cfg.ChosenSources(options.Source)
	if err != nil {
		return nil, err
	}
	chosen := *cfg
	chosen.Sources = sources
	s, err := store.Open(ctx, cfg.Lake)
	if err != nil {
		return nil, err
	}
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	r := &run{Options: options, config: &chosen, store: s}
	all := make([]Report, len(chosen.Sources))
	var failures []error
	for _, i := range turns(len(all), options.Scheduled) {
		if all[i], err = r.maintain(ctx, chosen.Sources[i]); err != nil {
			failures = append(failures, fmt.Errorf("source %s: %w", all[i].Source, err))
		}
	}
	if err := r.report(ctx); err != nil {
		failures = append(failures, fmt.Errorf("the history and quality tables: %w", err))
	}
	// The others have nothing to tidy, and may be where the function cannot reach.
	chosen.Targets = slices.DeleteFunc(slices.Clone(cfg.Targets), func(t *settings.Target) bool { return !t.InGlue() })
	if len(chosen.Targets) > 0 {
		loads, err := r.tidy(ctx)
		for i := range all {
			all[i].Targets = slices.DeleteFunc(slices.Clone(loads), func(l job.Load) bool { return l.Source != all[i].Source })
		}
		failures = append(failures, err)
	}
	return all, errors.Join(failures...)
}

type run struct {
	Options
	// config has only the chosen sources.
	config *settings.Config
	store  store.Store
	// begun means that some source has committed. Until then nothing is written.
	begun bool
}

func (r *run) keep(ctx context.Context, source *settings.Source) (Report, error) {
	ctx, cancel := share(ctx, r.Scheduled)
	defer cancel()
	keeper := upkeep.Keeper{
		Lake: lake.New(r.store, source.ID), Config: r.config, Source: source, Logger: r.Logger.With("source", source.ID),
		MinAge: *cmp.Or(r.MinAge, new(DefaultMinAge)), Wait: !r.Scheduled, Scheduled: r.Scheduled,
	}
	return keeper.Maintain(ctx)
}

func (r *run) maintain(ctx context.Context, source *settings.Source) (Report, error) {
	l, started := lake.New(r.store, source.ID), time.Now()
	report, err := r.keep(ctx, source)

	turn, cancel := share(ctx, r.Scheduled)
	defer cancel()
	checker := quality.Checker{Lake: l, Source: source, Logger: r.Logger.With("source", source.ID), Scheduled: r.Scheduled}
	if err = cmp.Or(err, checker.Run(turn, &report)); err != nil {
		report.Error = err.Error()
	}

	ctx, done := store.Afterwards(ctx)
	defer done()
	o, failure := l.Read(ctx)
	if failure == nil && o.Batch > 0 && !report.Busy {
		r.begun, failure = true, reports.Record(ctx, r.store, started, report)
	}
	if err = cmp.Or(err, failure); err != nil {
		report.Error = err.Error()
	}
	return report, err
}

// tidy loads the targets, and has each do its own maintenance.
func (r *run) tidy(ctx context.Context) ([]job.Load, error) {
	// Even a scheduled run waits, since it may meet the scheduled load every time, and that does not tidy.
	all := target.All{
		Config: r.config, Logger: r.Logger, Wait: true,
		Tidy: &target.Tidying{Grace: *cmp.Or(r.MinAge, new(DefaultMinAge)), Scheduled: r.Scheduled},
	}
	return all.Run(ctx, func(s store.Store) target.Load {
		budget := target.NewBudget()
		return func(ctx context.Context, f *target.Follower, _ *settings.Source) (_ job.Load, err error) {
			if f.Target, err = cataloged.Open(ctx, f.Config, s, r.config.Lake, budget, f.Logger); err != nil {
				return job.Load{}, err
			}
			return f.Run(ctx)
		}
	})
}

// report adds to the lake's own tables, and compacts them like a source's.
func (r *run) report(ctx context.Context) error {
	if !r.begun {
		return nil
	}
	reporter := reports.Reporter{Store: r.store, Config: r.config, Logger: r.Logger, Wait: !r.Scheduled}
	err := reporter.Run(ctx)
	kept, failure := r.keep(ctx, &settings.Source{ID: lake.Reports})
	for _, path := range kept.Lost {
		r.Logger.Warn("a file of the history and quality tables is missing or damaged; restore it", "file", path)
	}
	return cmp.Or(err, failure)
}
