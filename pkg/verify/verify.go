// Package verify compares the lake's tables with their live sources, and mends what differs.
package verify

import (
	"context"
	"time"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/internal/compare"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// Options adjusts a run. The zero value checks every table of every source, and mends nothing.
type Options struct {
	job.Options
	// Table names the only one to check, as "database.table" or without the database.
	Table  string
	Repair bool
	// Scheduled follows each source's verify settings: it checks only the tables
	// that are due, and reports Busy instead of waiting for another run.
	Scheduled bool
}

// Report is what a run found for one source.
type Report = job.Verification

// Run checks the tables, or stops shortly before ctx's deadline and leaves the rest
// to the next run. It captures as it goes. Finding a difference is no error.
func Run(ctx context.Context, c *config.Config, options Options) ([]Report, error) {
	reports := []Report{}
	if options.DryRun != nil {
		return reports, &settings.Error{Cause: "verify has to capture, and so has no dry run", Remedy: "leave out the repair, and it mends nothing"}
	}
	err := engine.Each(ctx, settings.Open(c), options.Options, func(e *engine.Engine) error {
		if e.Config.URL.Scheme == settings.Snowplow {
			report, err := passOver(ctx, e, options)
			reports = append(reports, report)
			return err
		}
		checker := compare.Checker{
			Engine: e, Logger: e.Logger(), Table: options.Table, Scheduled: options.Scheduled,
			Repair: options.Repair || options.Scheduled && e.Config.Verify.Repair,
		}
		report := Report{Source: e.Config.ID, Tables: []job.Check{}, Stopped: []job.Stop{}}
		captured, err := e.Record(ctx, "verify", func(ctx context.Context, e *engine.Engine) (err error) {
			if err = e.Unlock(ctx); err == nil {
				report, err = checker.Run(ctx)
			}
			return err
		})
		if report.Changes = captured.Changes; err != nil {
			report.Error = err.Error()
		}
		reports = append(reports, report)
		return err
	})
	return reports, err
}

// passOver reports on an archive of events, which has no present rows to compare.
func passOver(ctx context.Context, e *engine.Engine, options Options) (Report, error) {
	report := Report{Source: e.Config.ID, Finished: true, Tables: []job.Check{}, Stopped: []job.Stop{}}
	if options.Scheduled {
		return report, nil
	}
	o, err := e.Lake.Read(ctx)
	var tables []*table.Table
	if err == nil {
		tables, err = e.Choose(o, options.Table)
	}
	if err != nil {
		report.Finished, report.Error = false, err.Error()
		return report, err
	}
	for _, t := range tables {
		report.Tables = append(report.Tables, job.Check{
			Table: t.String(), Ended: time.Now().UTC(), Skipped: "its source is an archive of events, which has no tables to compare with",
		})
	}
	return report, nil
}
