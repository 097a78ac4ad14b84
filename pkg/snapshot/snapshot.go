// Package snapshot reads tables' present rows into the lake.
package snapshot

import (
	"context"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// Options says what to read.
type Options struct {
	job.Options
	// Table, as "database.table" or a bare name, is read again even if it needs no snapshot.
	Table string
	// Where makes a refill: only rows that meet this SQL condition are read, and none is voided.
	Where string
}

// Run finishes the snapshots that are outstanding, and those that options ask
// for. With none outstanding or asked for, it reads every table of a source in
// snapshot mode, and in cdc mode those never read. It captures the log as it
// goes, since only that admits a snapshot's rows to the lake.
func Run(ctx context.Context, c *config.Config, options Options) ([]job.Report, error) {
	cfg := settings.Open(c)
	return engine.Run(ctx, cfg, options.Options, "snapshot", func(ctx context.Context, e *engine.Engine) error {
		if e.Config.URL.Scheme != settings.Snowplow {
			return e.Snapshot(ctx, options.Table, options.Where)
		}
		if options.Source != "" || options.Table != "" || len(cfg.Sources) == 1 {
			return errArchive()
		}
		e.Logger().Warn("passed over: " + errArchive().Error())
		return nil
	})
}

func errArchive() error {
	return &settings.Error{Cause: "an archive of Snowplow events has no tables to take a snapshot of", Remedy: "sync and capture read all of it"}
}
