// Package pipeline has the jobs that take in both the sources and the targets, on one machine.
package pipeline

import (
	"context"
	"errors"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/load"
)

// Sync snapshots the tables that need it, captures each source's log to its
// head, and then loads the targets, unless it is a dry run. It returns a report
// for each source, also with an error.
func Sync(ctx context.Context, c *config.Config, options job.Options) ([]job.Report, error) {
	cfg := settings.Open(c)
	reports, err := engine.Run(ctx, cfg, options, "sync", func(ctx context.Context, e *engine.Engine) error { return e.Sync(ctx) })
	if len(cfg.Targets) == 0 || len(reports) == 0 || options.DryRun != nil {
		return reports, err
	}
	// A source that failed may still have committed something.
	loads, failure := load.Run(ctx, c, load.Options{Source: options.Source, Logger: options.Logger, Wait: true})
	for i := range reports {
		for _, l := range loads {
			if l.Source == reports[i].Source {
				reports[i].Targets = append(reports[i].Targets, l)
			}
		}
	}
	return reports, errors.Join(err, failure)
}
