package main

import (
	"context"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/internal/deployed"
	"github.com/freshet-cdc/freshet/internal/function"
	"github.com/freshet-cdc/freshet/pkg/admin"
	"github.com/freshet-cdc/freshet/pkg/job"
)

func measure(ctx context.Context, call function.Invocation, cfg *config.Config, r job.Report) function.Metrics {
	m := function.Metrics{deployed.Changes: float64(r.Changes)}
	if r.LogSecondsLeft != nil {
		m[deployed.LogSecondsLeft] = *r.LogSecondsLeft
	}
	if r.RetainedLogBytes != nil {
		m[deployed.RetainedLogBytes] = float64(*r.RetainedLogBytes)
	}
	succeeded := r.Error == "" && !r.Busy
	if succeeded || r.Error != "" {
		m.Flag(deployed.Succeeded, succeeded)
	}
	if succeeded {
		m[deployed.HaltedTables], m[deployed.PendingSnapshots] = float64(len(r.Stopped)), float64(len(r.Pending))
		m[deployed.LagSeconds] = r.LagSeconds
		m.Flag(deployed.SnapshotStalled, r.SnapshotStalled)
	} else if cfg != nil {
		if err := readLake(ctx, cfg, r.Source, m); err != nil {
			call.Logger.Warn("the state of the tables is unknown", "source", r.Source, "error", err)
		}
	}
	return m
}

// readLake fills in from the last commit what a busy or failed run cannot tell.
func readLake(ctx context.Context, cfg *config.Config, source string, m function.Metrics) error {
	patience := 5 * time.Second
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// The function's role cannot read the targets' cursors.
	sources := *cfg
	sources.Targets = nil
	// A status can come with an error, as when only the run history is out of reach.
	statuses, err := admin.Status(ctx, public.Of(&sources), admin.StatusOptions{Source: source})
	if len(statuses) == 0 {
		return err
	}
	status := statuses[0]
	m[deployed.HaltedTables], m[deployed.PendingSnapshots], m[deployed.LagSeconds] = float64(len(status.Stopped)), 0, 0
	for _, t := range status.Tables {
		if t.State == "waiting" || t.State == "snapshotting" {
			m[deployed.PendingSnapshots]++
		}
	}
	if !status.CaughtUp && !status.PositionTime.IsZero() {
		m[deployed.LagSeconds] = max(0, time.Since(status.PositionTime).Seconds())
	}
	return nil
}
