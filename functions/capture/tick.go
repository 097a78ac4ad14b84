package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/internal/deployed"
	"github.com/freshet-cdc/freshet/internal/function"
	"github.com/freshet-cdc/freshet/pkg/capture"
	"github.com/freshet-cdc/freshet/pkg/job"
)

func tick(ctx context.Context, call function.Invocation, source string) ([]job.Report, error) {
	cfg, reports, err := run(ctx, call, source)
	for _, id := range function.Chosen(cfg, source) {
		// A failure may come before a source has its turn.
		report := job.Report{Source: id, Error: "the source was not reached"}
		if i := slices.IndexFunc(reports, func(r job.Report) bool { return r.Source == id }); i >= 0 {
			report = reports[i]
		} else if err == nil {
			err = errors.New("time ran out before source " + id + " had its turn; give each source a schedule of its own")
		}
		log(call.Logger.With("source", id), report)
		call.Measure(deployed.DimensionSource, id, measure(ctx, call, cfg, report))
	}
	return reports, err
}

// run returns a nil config if that did not load.
func run(ctx context.Context, call function.Invocation, source string) (*config.Config, []job.Report, error) {
	ctx, cancel := function.Early(ctx)
	defer cancel()
	cfg, err := function.Config(ctx)
	if err != nil {
		return nil, nil, err
	}
	reports, err := capture.Run(ctx, public.Of(cfg), capture.Options{
		Options: job.Options{Source: source, Logger: call.Logger}, Signals: os.Getenv(deployed.EnvAsk),
	})
	return cfg, reports, err
}

func log(logger *slog.Logger, r job.Report) {
	switch {
	case r.Error != "":
		return
	case r.Busy:
		logger.Info("another run has the source")
	default:
		logger.Info("captured", "changes", r.Changes, "files", r.Files, "position", r.Position, "caught_up", r.CaughtUp, "pending", len(r.Pending))
	}
	// A lost log stops every table for one cause.
	seen := map[string]bool{}
	for _, stop := range r.Stopped {
		if !seen[stop.Cause] {
			seen[stop.Cause] = true
			logger.Warn("needs a person", "table", stop.Table, "state", stop.State, "cause", stop.Cause, "command", stop.Command)
		}
	}
}
