package engine

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// stepsAside is how many steps may wait for the lake while others use the connections.
// A small table spends far longer on its plan, its file and its record than on its rows.
const stepsAside = 28

// errCalledOff ends a step whose turn at a connection came too late.
var errCalledOff = errors.New("the step was called off")

// step is work on a task that may need a connection.
type step struct {
	task *task
	do   func(context.Context, *line) error
}

// line is a step's hold on one of the crew's connections.
type line struct {
	crew *crew
	task *task
	// lasting is the context of the connections, which outlive the step's.
	lasting context.Context
	held    bool
	reader  change.Reader
	// fault is a failure to connect.
	fault error
}

func (l *line) calledOff(ctx context.Context) bool {
	return l.task.ended.Load() || ctx.Err() != nil || l.crew.late()
}

// take waits for a connection, unless the step has one.
func (l *line) take(ctx context.Context) (change.Reader, error) {
	if !l.held {
		l.reader, l.held = <-l.crew.idle, true
	}
	if l.calledOff(ctx) {
		return nil, errCalledOff
	}
	if l.reader == nil {
		l.reader, l.fault = l.crew.Source.Reader(l.lasting, l.crew.at)
	}
	return l.reader, l.fault
}

// yield lets another step have the connection.
func (l *line) yield() {
	if l.held {
		l.crew.idle <- l.reader
		l.reader, l.held = nil, false
	}
}

// share deals the connections out to steps. A step's error is its task's
// alone; only failing to connect is everyone's.
func (c *crew) share(ctx context.Context, steps []step) error {
	shared, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	var group errgroup.Group
	group.SetLimit(cap(c.idle) + stepsAside)
	for _, s := range steps {
		group.Go(func() error {
			l := &line{crew: c, task: s.task, lasting: ctx}
			defer l.yield()
			if l.calledOff(shared) {
				return nil
			}
			if err := s.do(shared, l); l.fault != nil {
				// Before yielding, so that those who wait do not each try again.
				giveUp(l.fault)
			} else if !errors.Is(err, errCalledOff) {
				s.task.fail(err)
			}
			return l.fault
		})
	}
	return cmp.Or(group.Wait(), context.Cause(ctx))
}

func (c *crew) hangUp() {
	for range cap(c.idle) {
		if reader := <-c.idle; reader != nil {
			reader.Close()
		}
	}
}
