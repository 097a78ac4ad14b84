package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/internal/machine"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
)

// rangeOverhead is what the requests for a range cost, in rows.
const rangeOverhead = 20000

// openTasks returns, in the order of spans, those that an execution has not given up.
func (e *Engine) openTasks(turn *lake.Turn) []*task {
	tasks := slices.DeleteFunc(e.tasks(e.state), func(t *task) bool { return turn.GivenUp(t.snapshot.Seq) })
	slices.SortFunc(tasks, func(a, b *task) int { return cmp.Compare(a.snapshot.Seq, b.snapshot.Seq) })
	return tasks
}

// cut deals the unfinished ranges of the planned tasks into spans of about equal work.
func cut(tasks []*task, parallel int) (spans []machine.Span) {
	type unit struct {
		machine.Place
		part   int
		weight int64
	}
	var units []unit
	var left int64
	for _, t := range tasks {
		for i := range t.ranges() {
			if part, open := t.snapshot.NextPart(i); open {
				u := unit{machine.Place{Seq: t.snapshot.Seq, Range: i}, part, rangeOverhead + t.plan.Estimate/int64(t.ranges())}
				units, left = append(units, u), left+u.weight
			}
		}
	}
	for count := int64(machine.Spans(parallel)); len(units) > 0; count-- {
		n, weight := 1, units[0].weight
		for ; n < len(units) && weight+units[n].weight/2 <= left/count; n++ {
			weight += units[n].weight
		}
		spans = append(spans, machine.Span{From: units[0].Place, Through: units[n-1].Place, Part: units[0].part})
		units, left = units[n:], left-weight
	}
	for i := range spans {
		spans[i].Lanes = min(len(spans), machine.Lanes(parallel))
	}
	return spans
}

// ReadSpan records chunks on one connection, until the span ends or the deadline nears.
// It returns an error only if it cannot tell the next planning of it.
func (e *Engine) ReadSpan(ctx context.Context, execution string, span machine.Span) (machine.Result, error) {
	turn, err := e.holdTurn(ctx, execution)
	if isHeld(err) {
		e.logger.Info("another run is reading the tables", "error", err)
		return machine.Result{Error: machine.Blameless}, nil
	} else if err != nil {
		return machine.Result{}, err
	}
	result, tasks, fault := e.readSpan(ctx, turn, span)
	if err := e.noteTroubles(ctx, turn, tasks); err != nil || fault == nil {
		return result, err
	}
	e.logger.Warn("the tables could not be read", "error", fault)
	result.Error = machine.Blameless
	_, err = e.amendTurn(ctx, execution, func(turn *lake.Turn) { turn.Fault = machine.Clip(fault.Error(), 1000) })
	return result, err
}

func (e *Engine) readSpan(ctx context.Context, turn *lake.Turn, span machine.Span) (_ machine.Result, tasks []*task, err error) {
	ctx, cancel := sparing(ctx)
	defer cancel()
	if err := e.Unlock(ctx); err != nil {
		return machine.Result{}, nil, err
	}
	if e.state, err = e.Lake.Read(ctx); err != nil {
		return machine.Result{}, nil, err
	}
	c := e.newCrew(ctx, 1, max(1, span.Lanes))
	defer c.hangUp()
	for _, t := range e.openTasks(turn) {
		if seq := t.snapshot.Seq; seq < span.From.Seq || seq > span.Through.Seq || c.late() || err != nil {
			continue
		}
		tasks = append(tasks, t)
		before := c.chunks.Load()
		err = c.share(ctx, []step{{t, func(ctx context.Context, l *line) error { return c.readPart(ctx, l, t, span) }}})
		if t.err == nil || !errors.Is(t.err, change.ErrOutOfTime) && ctx.Err() == nil {
			continue
		}
		// Only a table that had all the time to itself is too slow.
		if t.err, err = nil, nil; len(tasks) == 1 && c.chunks.Load() == before {
			t.err = fmt.Errorf("%w: one chunk takes longer than an invocation; raise the function's timeout, or run freshet snapshot %s from the command line",
				change.ErrOutOfTime, e.Config.ID)
		}
		break
	}
	return machine.Result{Chunks: int(c.chunks.Load())}, tasks, err
}

// readPart reads those ranges of a task that lie in a span.
func (c *crew) readPart(ctx context.Context, l *line, t *task, span machine.Span) error {
	if err := c.plan(ctx, l, t); err != nil {
		return err
	}
	from, to := 0, t.ranges()
	if t.snapshot.Seq == span.From.Seq {
		from = span.From.Range
	}
	if t.snapshot.Seq == span.Through.Seq {
		to = min(to, span.Through.Range+1)
	}
	for i := from; i < to; i++ {
		if err := c.readRange(ctx, l, t, i); err != nil {
			return err
		}
	}
	return nil
}

// sparing returns a context that leaves time to store how the work went.
func sparing(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline.Add(-min(time.Until(deadline)/8, 20*time.Second)))
}
