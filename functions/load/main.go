// Command load is the Lambda function that brings targets up to date with the
// lake. docs/targets.md is its manual.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"slices"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/internal/deployed"
	"github.com/freshet-cdc/freshet/internal/function"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/load"
)

func main() { function.Start(handle) }

// payload names a target, or none for all. A raw EventBridge event names none.
type payload struct {
	Target string `json:"target"`
	// Doctor asks for checks in the place of a load. It takes no options yet.
	Doctor *struct{} `json:"doctor"`
}

func handle(ctx context.Context, call function.Invocation, event payload) (json.RawMessage, error) {
	if event.Doctor != nil {
		return function.Reply(doctor(ctx, event.Target))
	}
	return function.Reply(invoke(ctx, call, event))
}

// doctor prints no metrics, since a check that passes is no load that succeeded.
func doctor(ctx context.Context, asked string) ([]job.Finding, error) {
	ctx, cancel := function.Early(ctx)
	defer cancel()
	own := os.Getenv(deployed.EnvTarget)
	cfg, err := function.Config(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := choose(cfg, own, asked); err != nil {
		return nil, err
	}
	return load.Doctor(ctx, public.Of(cfg), load.DoctorOptions{Target: cmp.Or(own, asked)})
}

func invoke(ctx context.Context, call function.Invocation, event payload) ([]load.Report, error) {
	ctx, cancel := function.Early(ctx)
	defer cancel()
	own := os.Getenv(deployed.EnvTarget)
	cfg, err := function.Config(ctx)
	var targets []*config.Target
	if err == nil {
		targets, err = choose(cfg, own, event.Target)
	}
	if err != nil {
		if id := cmp.Or(own, event.Target); id != "" {
			measure(call, id, nil)
		}
		return nil, err
	}
	reports, err := load.Run(ctx, public.Of(cfg), load.Options{Target: cmp.Or(own, event.Target), Logger: call.Logger})
	for _, t := range targets {
		measure(call, t.ID, reports)
	}
	return reports, err
}

func choose(cfg *config.Config, own, asked string) ([]*config.Target, error) {
	if own == "" && asked == "" {
		return cfg.Targets, nil
	}
	t, err := cfg.Target(cmp.Or(asked, own))
	if err == nil && own != "" && t.ID != own {
		err = &config.Error{Cause: "this function loads only the target " + own, Remedy: "invoke the function of " + t.ID}
	}
	return []*config.Target{t}, err
}

// measure logs a target's reports, and prints its metrics.
func measure(call function.Invocation, id string, all []load.Report) {
	reports := slices.DeleteFunc(slices.Clone(all), func(r load.Report) bool { return r.Target != id })
	for _, r := range reports {
		logger := call.Logger.With("target", id, "source", r.Source)
		if r.Error == "" {
			logger.Info("loaded", "files", r.Files, "tables", r.Tables, "caught_up", r.CaughtUp, "busy", r.Busy)
		}
		for _, failure := range r.Failed {
			logger.Error("a table was not loaded", "table", failure.Table, "cause", failure.Cause)
		}
	}
	call.Measure(deployed.DimensionTarget, id, metricsOf(reports))
}

// metricsOf takes one target's reports. Its lag is that of the source furthest behind.
func metricsOf(reports []load.Report) function.Metrics {
	ran := len(reports) > 0
	metrics, failed, busy, lag, unknown := function.Metrics{}, !ran, false, 0.0, false
	for _, r := range reports {
		failed, busy = failed || r.Error != "", busy || r.Busy
		if unknown = unknown || r.LagSeconds == nil; r.LagSeconds != nil {
			lag = max(lag, *r.LagSeconds)
		}
	}
	// The run that has the lease may be hanging, and a success here would hide that from the alarm.
	if failed || !busy {
		metrics.Flag(deployed.Succeeded, !failed)
	}
	if ran && (!unknown || lag > 0) {
		metrics[deployed.LagSeconds] = lag
	}
	return metrics
}
