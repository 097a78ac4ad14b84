package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/machine"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// An execution gives up a table after so many bad rounds, and a source after so many that got nowhere.
const mostStrikes, mostStumbles = 3, 5

// planner makes one planning of the state machine, for one source.
type planner struct {
	*Engine
	round *machine.Round
	input machine.Input
	// began and span give the invocation's time, in proportion to which it waits.
	began time.Time
	span  time.Duration
}

// PlanRound takes stock of the last round and sets up the next. When it is done
// with the source, for better or worse, round.Next is machine.Done. Signals is where to ask for a further execution.
func (e *Engine) PlanRound(ctx context.Context, round *machine.Round, input machine.Input, signals string) error {
	deadline, _ := ctx.Deadline()
	p := &planner{Engine: e, round: round, input: input, began: time.Now(), span: max(0, time.Until(deadline))}
	next, err := p.plan(ctx)
	_, refused := errors.AsType[*config.Error](err)
	switch {
	case isHeld(err) && input.Automatic:
		e.logger.Info("another run is reading the tables, and will find these too")
		next, err = machine.Done, nil
	case isHeld(err), errors.Is(err, errBusy):
		e.logger.Info("waiting for another run", "error", err)
		next, err = p.wait(0), nil
	case err != nil:
		if round.Stumbles++; refused || round.Stumbles >= mostStumbles {
			round.Fail(fmt.Sprintf("source %s: %v", e.Config.ID, err))
			next = machine.Done
		} else {
			next = p.wait(round.Stumbles - 1)
		}
	}
	if next != machine.Done && !round.Affords(e.Config.Snapshot.Parallel) {
		p.finish(ctx)
		p.handOver(ctx, signals)
		next = machine.Done
	} else if next == machine.Done {
		p.finish(ctx)
	}
	round.Next = next
	return err
}

// wait is 30 seconds for the longest timeout, doubled so many times.
func (p *planner) wait(doublings int) machine.Next {
	p.round.Seconds = max(1, int(p.span.Seconds()/30+0.5)) << doublings
	return machine.Wait
}

func (p *planner) plan(ctx context.Context) (machine.Next, error) {
	if err := p.Unlock(ctx); err != nil {
		return "", err
	}
	if !p.round.Asked {
		if caughtUp, err := p.request(ctx); err != nil || !caughtUp {
			return machine.Plan, err
		}
	}
	turn, err := p.holdTurn(ctx, p.round.Execution)
	if err != nil {
		return "", err
	}
	// Only at the log's head has every recorded chunk been admitted.
	if caughtUp, err := p.capture(ctx); err != nil || !caughtUp || time.Since(p.began) > p.span*3/4 && p.span > 0 {
		return machine.Plan, err
	}
	if len(p.round.Spans) > 0 {
		var progressed bool
		if turn, progressed, err = p.review(ctx); err != nil {
			return "", err
		} else if !progressed && len(p.openTasks(turn)) > 0 {
			return p.wait(0), nil
		}
	}
	return p.deal(ctx, turn)
}

// capture makes a pass, and waits for the lease for a third of the time.
func (p *planner) capture(ctx context.Context) (caughtUp bool, _ error) {
	patience, cancel := context.WithTimeoutCause(ctx, max(p.span/3, time.Second), errBusy)
	defer cancel()
	switch err := p.inTurn(patience, true, func() error { return p.attempt(ctx, (*pass).capture) }); {
	case errors.Is(err, errBrokenOff):
		return false, nil
	case err != nil:
		return false, err
	case p.state.Lost != "":
		return false, &config.Error{Cause: p.state.Lost, Remedy: "run freshet resume " + p.Config.ID}
	}
	return p.state.CaughtUp, nil
}

// request leaves what the execution's input asks for. Leaving it twice before any reading does no harm.
func (p *planner) request(ctx context.Context) (bool, error) {
	if !p.input.Automatic {
		before, err := p.Lake.Read(ctx)
		if err != nil {
			return false, err
		}
		if caughtUp, err := p.capture(ctx); err != nil || !caughtUp {
			return false, err
		}
		if _, err := p.requestSnapshots(ctx, before, p.input.Tables, p.input.Where); err != nil {
			return false, err
		}
	}
	p.round.Asked = true
	return true, nil
}

// review holds the last round against the tables that it went wrong for.
func (p *planner) review(ctx context.Context) (turn *lake.Turn, progressed bool, err error) {
	open := bySeq(p.tasks(p.state))
	// A function that died has told nothing, so the range that it began with is blamed.
	blamed, unbegun := map[*task]string{}, ""
	for i, span := range p.round.Spans[:min(len(p.round.Spans), len(p.round.Results))] {
		result, t := p.round.Results[i], open[span.From.Seq]
		switch {
		case result.Chunks > 0 || t == nil || !t.standsAt(span):
			progressed = true
		case !result.Begun():
			unbegun = result.Error
		default:
			blamed[t] = fmt.Sprintf("the function got nowhere with it (%s); see its log, and raise its memory or timeout", cmp.Or(result.Error, "no time to read"))
		}
	}
	var fault string
	turn, err = p.amendTurn(ctx, p.round.Execution, func(turn *lake.Turn) {
		fault, turn.Fault = cmp.Or(turn.Fault, fault), ""
		for t, cause := range blamed {
			if trouble := turn.Trouble(t.snapshot.Seq, t.target.String()); !trouble.Fresh && !trouble.Final {
				trouble.Cause, trouble.Fresh = cause, true
			}
		}
		strike(turn, open)
		countRestarts(turn, open)
	})
	if err != nil {
		return nil, false, err
	}
	if p.round.Spans, p.round.Results, p.round.Dealt = nil, nil, true; progressed {
		p.round.Stumbles, p.round.Moved = 0, true
	} else if unbegun != "" {
		err = errors.New(cmp.Or(fault, "the snapshot function could not be run: "+unbegun+"; lower snapshot.parallel, or raise the account's concurrency"))
	}
	return turn, progressed, err
}

func bySeq(tasks []*task) map[int64]*task {
	index := map[int64]*task{}
	for _, t := range tasks {
		index[t.snapshot.Seq] = t
	}
	return index
}

// countRestarts gives up the tables that are rebuilt faster than they can be read.
func countRestarts(turn *lake.Turn, open map[int64]*task) {
	for seq, t := range open {
		name, restarts := t.target.String(), t.snapshot.Restarts
		switch first, seen := turn.Restarts[name]; {
		case restarts > 0 && !seen:
			if turn.Restarts == nil {
				turn.Restarts = map[string]int{}
			}
			turn.Restarts[name] = restarts
		case restarts-first >= mostStrikes:
			trouble := turn.Trouble(seq, name)
			trouble.Cause, trouble.Final = "it keeps changing under its snapshot; exclude it, or set resnapshot: false", true
		}
	}
}

func (t *task) standsAt(span machine.Span) bool {
	part, open := t.snapshot.NextPart(span.From.Range)
	return open && part == span.Part
}

// strike counts the fresh troubles. A snapshot that has moved on since its last one starts afresh.
func strike(turn *lake.Turn, open map[int64]*task) {
	for seq, trouble := range turn.Troubles {
		if t := open[seq]; t != nil && trouble.Fresh {
			if progress := t.snapshot.Progress(); progress != trouble.Progress {
				trouble.Strikes, trouble.Progress = 0, progress
			}
			trouble.Strikes++
			trouble.Final = trouble.Final || trouble.Strikes >= mostStrikes
		}
		trouble.Fresh = false
	}
}

// deal plans the tables that there is time for, and cuts spans.
func (p *planner) deal(ctx context.Context, turn *lake.Turn) (machine.Next, error) {
	tasks := p.openTasks(turn)
	if len(tasks) == 0 {
		if i := slices.IndexFunc(p.state.Tables, func(t *table.Table) bool { return t.State == table.Waiting }); i >= 0 {
			return "", fmt.Errorf("%s keeps changing under its snapshot; nothing is lost, and the next execution goes on", p.state.Tables[i])
		}
		return machine.Done, nil
	}
	if err := p.planTables(ctx, tasks); err != nil {
		return "", err
	}
	if err := p.noteTroubles(ctx, turn, tasks); err != nil {
		return "", err
	}
	if p.round.Spans = cut(tasks, p.Config.Snapshot.Parallel); len(p.round.Spans) > 0 {
		return machine.Read, nil
	}
	_, err := p.amendTurn(ctx, p.round.Execution, func(turn *lake.Turn) { strike(turn, bySeq(tasks)) })
	return p.wait(0), err
}

func (p *planner) planTables(ctx context.Context, tasks []*task) error {
	limited, cancel := sparing(ctx)
	defer cancel()
	c := p.newCrew(limited, machine.Lanes(p.Config.Snapshot.Parallel), 1)
	defer c.hangUp()
	// A table begun later would have no time to be split well.
	if !c.cutoff.IsZero() {
		c.cutoff = time.Now().Add(time.Until(c.cutoff) / 2)
	}
	if err := c.planAll(limited, tasks); err != nil && limited.Err() == nil {
		return err
	}
	return nil
}
