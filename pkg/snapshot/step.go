package snapshot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/machine"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// StepOptions adjusts a Step. Its Source is the only one that the caller can reach; empty for all.
type StepOptions struct {
	job.Options
	// Signals is as for capture. An execution that nears its limits asks there for the next.
	Signals string
}

// Step carries out one task of a deployment's state machine, before ctx's
// deadline. The payload and the reply are the machine's own affair. The report
// has no Source unless the step may have committed.
func Step(ctx context.Context, c *config.Config, options StepOptions, payload json.RawMessage) (reply json.RawMessage, report job.Report, err error) {
	cfg := settings.Open(c)
	var task machine.Task
	if err := json.Unmarshal(payload, &task); err != nil || task.Execution == "" {
		return nil, report, errors.New("this payload is not from the snapshot state machine; start an execution of that, and it calls this function")
	}
	if task.Span != nil {
		reply, err = read(ctx, cfg, options, task)
		return reply, report, err
	}
	var round machine.Round
	if err := json.Unmarshal(payload, &round); err != nil {
		return nil, report, fmt.Errorf("the state machine's payload is damaged: %w", err)
	}
	if report, err = plan(ctx, cfg, options, &round); err != nil {
		return nil, report, err
	}
	if round.Events += machine.PlanEvents; round.Next == machine.Read {
		round.Events += machine.ReadEvents(len(round.Spans))
	}
	if round.Next == machine.Done && round.Cause != "" {
		round.Next = machine.Failed
	}
	reply, err = json.Marshal(round)
	return reply, report, err
}

func read(ctx context.Context, cfg *settings.Config, options StepOptions, task machine.Task) (json.RawMessage, error) {
	var result machine.Result
	options.Source = task.Source
	err := engine.Each(ctx, cfg, options.Options, func(e *engine.Engine) (err error) {
		result, err = e.ReadSpan(ctx, task.Execution, *task.Span)
		return err
	})
	if err != nil {
		return nil, err
	}
	return json.Marshal(result)
}

// plan takes the sources in turn. What goes wrong with one is put in the round, so that the others still get theirs.
func plan(ctx context.Context, cfg *settings.Config, options StepOptions, round *machine.Round) (report job.Report, _ error) {
	input, sources, err := chosen(cfg, round.Input)
	if err != nil {
		round.Fail(err.Error())
		round.Next = machine.Done
		return report, nil
	}
	if round.Source == "" || round.Crash != nil {
		round.Source, round.Next = cmp.Or(round.Source, sources[0]), machine.Plan
		if round.Crash != nil {
			round.Fail(fmt.Sprintf("source %s: its snapshot function does not answer (%s); see that function's log", round.Source, round.Crash.Error))
			round.Events += machine.PlanEvents
			moveOn(round, sources)
		}
		if round.Next == machine.Done || options.Source != "" && options.Source != round.Source {
			return report, nil
		}
	}
	if options.Source != "" && options.Source != round.Source {
		return report, fmt.Errorf("the function of source %s was called for %s, so the stack has changed under this execution; start another", options.Source, round.Source)
	}
	options.Source = round.Source
	err = engine.Each(ctx, cfg, options.Options, func(e *engine.Engine) error {
		if e.Config.URL.Scheme == settings.Snowplow {
			if round.Next = machine.Done; !input.Automatic && (input.Source != "" || len(sources) == 1) {
				round.Fail(fmt.Sprintf("source %s: %v", e.Config.ID, errArchive()))
			}
			return nil
		}
		// The round has the error, and the report its text.
		report, _ = e.Record(ctx, "snapshot", func(ctx context.Context, e *engine.Engine) error {
			return e.PlanRound(ctx, round, input, options.Signals)
		})
		return nil
	})
	if round.Next == machine.Done {
		moveOn(round, sources)
	}
	return report, err
}

// moveOn leaves a source for the next, if there is one.
func moveOn(round *machine.Round, sources []string) {
	*round = machine.Round{
		Execution: round.Execution, Input: round.Input, Source: round.Source, Events: round.Events, Next: machine.Done,
		HandedOver: round.HandedOver, Cause: round.Cause,
	}
	if i := slices.Index(sources, round.Source) + 1; i < len(sources) {
		round.Source, round.Next = sources[i], machine.Plan
	}
}

// chosen returns an execution's input, and the ids of the sources that it is about.
func chosen(cfg *settings.Config, text json.RawMessage) (input machine.Input, ids []string, err error) {
	if input, err = machine.ParseInput(text); err != nil {
		return input, nil, err
	}
	switch {
	case input.Source != "":
		source, err := cfg.Source(input.Source)
		if err != nil {
			return input, nil, err
		}
		return input, []string{source.ID}, nil
	case len(cfg.Sources) > 1 && (len(input.Tables) > 0 || input.Where != ""):
		return input, nil, errors.New(`the config has several sources; add "source" to say whose tables are meant`)
	}
	for _, source := range cfg.Sources {
		ids = append(ids, source.ID)
	}
	return input, ids, nil
}
