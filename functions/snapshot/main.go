// Command snapshot is the Lambda function behind the snapshot state machine.
// It also verifies, since that too reads whole tables. docs/lambda.md is its manual.
package main

import (
	"context"
	"encoding/json"
	"os"

	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/internal/deployed"
	"github.com/freshet-cdc/freshet/internal/function"
	"github.com/freshet-cdc/freshet/internal/machine"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/snapshot"
)

func main() { function.Start(handle) }

func handle(ctx context.Context, call function.Invocation, payload json.RawMessage) (json.RawMessage, error) {
	ctx, cancel := function.Early(ctx)
	defer cancel()
	var task machine.Task
	if err := json.Unmarshal(payload, &task); err != nil || task.Execution == "" {
		return function.Reply(check(ctx, call, payload))
	}
	cfg, err := function.Config(ctx)
	if err != nil {
		return nil, err
	}
	options := snapshot.StepOptions{
		Options: job.Options{Source: os.Getenv(deployed.EnvSource), Logger: call.Logger},
		Signals: os.Getenv(deployed.EnvAsk),
	}
	reply, report, err := snapshot.Step(ctx, public.Of(cfg), options, payload)
	if report.Source == "" {
		return reply, err
	}
	// Planning captures too, and its changes count with those of the ticks.
	call.Measure(deployed.DimensionSource, report.Source, function.Metrics{deployed.Changes: float64(report.Changes)})
	if logger := call.Logger.With("source", report.Source); report.Error != "" {
		logger.Error("planning failed", "error", report.Error)
	} else {
		logger.Info("planned", "snapshot_rows", report.SnapshotRows, "changes", report.Changes, "pending", len(report.Pending))
	}
	return reply, err
}
