package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"

	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/internal/deployed"
	"github.com/freshet-cdc/freshet/internal/function"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/verify"
)

// event is the payload of an invocation that is not the state machine's.
type event struct {
	// Source is a source's id; empty for all.
	Source string        `json:"source"`
	Verify *verification `json:"verify"`
}

// verification has the arguments of freshet verify, or says that the schedule asks.
type verification struct {
	Table     string `json:"table"`
	Repair    bool   `json:"repair"`
	Scheduled bool   `json:"scheduled"`
}

func check(ctx context.Context, call function.Invocation, payload json.RawMessage) ([]verify.Report, error) {
	const examples = `{"verify": {}} or {"verify": {"table": "shop.orders", "repair": true}}; for a snapshot, start the state machine`
	e, err := function.Decode[event](payload, examples)
	switch {
	case err != nil:
		return nil, err
	case e.Verify == nil:
		return nil, errors.New("the payload asks for nothing; give " + examples)
	case e.Verify.Scheduled && *e.Verify != verification{Scheduled: true}:
		return nil, errors.New(`a scheduled verify follows the config; leave out "scheduled" to choose a table or a repair`)
	}
	source, err := function.Source(e.Source)
	if err != nil {
		return nil, err
	}
	cfg, err := function.Config(ctx)
	var reports []verify.Report
	if err == nil {
		reports, err = verify.Run(ctx, public.Of(cfg), verify.Options{
			Options: job.Options{Source: source, Logger: call.Logger}, Table: e.Verify.Table, Repair: e.Verify.Repair, Scheduled: e.Verify.Scheduled,
		})
	}
	for _, id := range function.Chosen(cfg, source) {
		report := verify.Report{Source: id, Error: "the source was not reached"}
		if i := slices.IndexFunc(reports, func(r verify.Report) bool { return r.Source == id }); i >= 0 {
			report = reports[i]
		}
		log(call.Logger.With("source", id), report)
		call.Measure(deployed.DimensionSource, id, metricsOf(report, *e.Verify))
	}
	return reports, err
}

// log leaves out the sample keys, which are the source's data.
func log(logger *slog.Logger, r verify.Report) {
	switch {
	case r.Busy:
		logger.Info("another run is verifying the source")
	case r.Error == "":
		logger.Info("verified", "finished", r.Finished, "differences", r.Differences(), "changes", r.Changes)
	}
	for _, c := range r.Tables {
		if c.Error != "" {
			logger.Error("a table was not verified", "table", c.Table, "cause", c.Error)
		}
		if c.Found() > 0 {
			logger.Warn("a table differs", "table", c.Table, "checked", c.Ended, "repaired", c.Repaired,
				"missing", c.Missing.Count, "extra", c.Extra.Count, "different", c.Different.Count, "lost_files", len(c.LostFiles))
		}
	}
}

func metricsOf(r verify.Report, asked verification) function.Metrics {
	m := function.Metrics{deployed.Changes: float64(r.Changes)}
	// A table that failed is not tried again for a day, and the runs in between must not clear the alarm.
	failed := r.Error != "" || slices.ContainsFunc(r.Tables, func(c job.Check) bool { return c.Error != "" })
	if asked.Scheduled && (failed || !r.Busy) {
		m.Flag(deployed.VerifySucceeded, !failed)
	}
	// Only a report on every table may clear the alarm.
	whole := asked.Table == "" && !r.Busy && (r.Error == "" || len(r.Tables) > 0)
	if count := r.Differences(); count > 0 || whole {
		m[deployed.Differences] = float64(count)
	}
	return m
}
