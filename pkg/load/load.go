// Package load brings targets up to date with the lake. It needs no database of a source's.
package load

import (
	"context"
	"log/slog"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/flink"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// Options adjusts a run. The zero value loads every source into every target, silently.
type Options struct {
	// Target and Source are the ids of the only ones to load; empty for all.
	Target, Source string
	Logger         *slog.Logger
	// Wait makes a run wait for another that is loading the same, instead of reporting Busy.
	Wait bool
}

// Report is what a run did for one target, with one source's tables.
type Report = job.Load

// Run loads what the lake has published, or stops shortly before ctx's deadline
// and leaves the rest to the next run. It returns a report for each target and
// source, also with an error. One's failure does not hold up another.
func Run(ctx context.Context, c *config.Config, options Options) ([]Report, error) {
	cfg := settings.Open(c)
	all := target.All{Config: cfg, Target: options.Target, Source: options.Source, Logger: options.Logger, Wait: options.Wait}
	return all.Run(ctx, func(s store.Store) target.Load { return newOpener(cfg, s).load })
}

func (o *opener) load(ctx context.Context, f *target.Follower, source *settings.Source) (_ Report, err error) {
	if f.Config.Flink != nil {
		open := func(ctx context.Context, location string) (store.Store, error) { return store.Open(ctx, location) }
		return flink.Loader{Follower: f, Source: source, Open: open}.Run(ctx)
	}
	if f.Target, err = o.open(ctx, f.Config, source, f.Logger); err != nil {
		return Report{}, err
	}
	return f.Run(ctx)
}
