// Command maintain is the Lambda function that compacts the lake, applies
// retention and checks data quality. docs/lambda.md is its manual.
package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"

	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/internal/deployed"
	"github.com/freshet-cdc/freshet/internal/function"
	"github.com/freshet-cdc/freshet/pkg/maintain"
)

func main() { function.Start(handle) }

// event is an invocation's payload.
type event struct {
	// Source is a source's id; empty for all.
	Source string `json:"source"`
}

func handle(ctx context.Context, call function.Invocation, payload json.RawMessage) ([]maintain.Report, error) {
	e, err := function.Decode[event](payload, `{}, or {"source": "erp"}`)
	if err != nil {
		return nil, err
	}
	source, err := function.Source(e.Source)
	if err != nil {
		return nil, err
	}
	ctx, cancel := function.Early(ctx)
	defer cancel()
	cfg, err := function.Config(ctx)
	if err != nil {
		return nil, err
	}
	reports, err := maintain.Run(ctx, public.Of(cfg), maintain.Options{Source: source, Logger: call.Logger, Scheduled: true})
	// What fails outside any source's turn, such as the lake's own tables, would otherwise raise no alarm.
	unexplained := err != nil && !slices.ContainsFunc(reports, failed)
	for _, r := range reports {
		if configured, err := cfg.Source(r.Source); err == nil {
			log(call.Logger.With("source", r.Source), r)
			call.Measure(deployed.DimensionSource, r.Source, metricsOf(r, deployed.HasChecks(configured), unexplained))
		}
	}
	return reports, err
}

func log(logger *slog.Logger, r maintain.Report) {
	switch {
	case r.Busy:
		logger.Info("another run has the source")
	case r.Error == "":
		logger.Info("maintained", "finished", r.Finished, "files_removed", r.FilesRemoved, "files_written", r.FilesWritten, "rows_dropped", r.RowsDropped)
	}
	for _, t := range r.Targets {
		if t.Busy {
			logger.Warn("a load had the target until time ran out, so it was not tidied", "target", t.Target)
		}
	}
	for _, path := range r.Lost {
		logger.Warn("a file is lost", "file", path)
	}
	for _, q := range r.Quality {
		if !q.Valid {
			logger.Warn("a check failed", "table", q.Table, "checks", q.Message)
		}
	}
}
