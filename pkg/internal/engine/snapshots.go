package engine

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// Capture goes on beside long snapshots, so that the log does not expire under them.
const besideEvery, mostBesideFailures = 20 * time.Second, 3

// task is one snapshot, being read.
type task struct {
	target   lake.Target
	snapshot table.Snapshot
	where    change.Condition
	plan     *lake.Plan
	// ended is set once nothing more should be read, with err if that is why.
	ended atomic.Bool
	once  sync.Once
	err   error
}

func (t *task) fail(err error) {
	if err != nil {
		t.once.Do(func() { t.err = err })
		t.ended.Store(true)
	}
}

// ranges is zero until the task has been planned.
func (t *task) ranges() int {
	if t.plan == nil {
		return 0
	}
	return len(t.plan.Bounds) + 1
}

func (e *Engine) tasks(o *lake.Offset) (tasks []*task) {
	for _, t := range pending(o) {
		for _, s := range t.Snapshots {
			tasks = append(tasks, &task{
				target: lake.Target{Name: t.Name, Version: t.Last().ID, Layout: t.Last().Layout}, snapshot: *s,
				where: change.Where(e.Config.Options(t.Database, t.Table).Where, s.Refill),
			})
		}
	}
	return tasks
}

// crew reads snapshots on a bounded number of connections.
type crew struct {
	*Engine
	at change.Checkpoint
	// idle has a place for each connection, which is nil until it is first needed.
	idle    chan change.Reader
	limiter *rate.Limiter
	// rows counts those read now, found those of chunks recorded before, and total all that are expected.
	rows, found, total atomic.Int64
	chunks             atomic.Int64
	// cutoff is when it begins no more work; zero for never.
	cutoff time.Time
}

// newCrew returns one that has its share, among so many crews, of the cap on the read rate.
func (e *Engine) newCrew(ctx context.Context, connections, crews int) *crew {
	c := &crew{Engine: e, at: e.state.Checkpoint(), idle: make(chan change.Reader, connections), cutoff: change.Cutoff(ctx)}
	if limit := float64(e.Config.Snapshot.MaxRowsPerSecond) / float64(crews); limit > 0 {
		c.limiter = rate.NewLimiter(rate.Limit(limit), int(limit/10+1))
	}
	for range connections {
		c.idle <- nil
	}
	return c
}

func (c *crew) late() bool { return change.Late(c.cutoff) }

// readSnapshots records every chunk of the tasks, or the error that each met.
func (e *Engine) readSnapshots(ctx context.Context, tasks []*task) error {
	if len(tasks) == 0 {
		return nil
	}
	c := e.newCrew(ctx, e.Config.Snapshot.Parallel, 1)
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	done := make(chan error, 1)
	go func() { done <- c.run(ctx, tasks) }()
	beside := time.NewTimer(besideEvery)
	defer beside.Stop()
	for failures := 0; ; {
		select {
		case err := <-done:
			return err
		case <-beside.C:
			// A server that no longer answers would leave the readers waiting for hours.
			if err := c.captureBeside(ctx, tasks); err == nil || errors.Is(err, errBusy) {
				failures = 0
			} else if failures++; failures >= mostBesideFailures {
				giveUp(err)
			} else if ctx.Err() == nil {
				c.logger.Warn("capture failed beside the snapshots, which go on", "error", err)
			}
			beside.Reset(besideEvery)
		}
	}
}

// captureBeside also calls off the tasks that the log has overtaken.
func (c *crew) captureBeside(ctx context.Context, tasks []*task) error {
	if err := c.leased(ctx, false, (*pass).capture); err != nil {
		return err
	}
	open := map[int64]bool{}
	for _, t := range c.tasks(c.state) {
		open[t.snapshot.Seq] = true
	}
	for _, t := range tasks {
		if !open[t.snapshot.Seq] {
			t.ended.Store(true)
		}
	}
	return nil
}

func (c *crew) run(ctx context.Context, tasks []*task) error {
	defer c.hangUp()
	defer c.watch()()
	if err := c.planAll(ctx, tasks); err != nil {
		return err
	}
	var steps []step
	for _, t := range tasks {
		for i := range t.ranges() {
			steps = append(steps, step{t, func(ctx context.Context, l *line) error { return c.readRange(ctx, l, t, i) }})
		}
	}
	return c.share(ctx, steps)
}

func (c *crew) planAll(ctx context.Context, tasks []*task) error {
	var steps []step
	for _, t := range tasks {
		steps = append(steps, step{t, func(ctx context.Context, l *line) error { return c.plan(ctx, l, t) }})
	}
	return c.share(ctx, steps)
}

// watch shows progress until the function that it returns is called.
func (c *crew) watch() func() {
	show := func(ended bool) {
		done := c.rows.Load() + c.found.Load()
		c.Tell(job.Progress{Task: job.TaskSnapshot, Rows: c.rows.Load(), Done: done, Total: max(done, c.total.Load()), Ended: ended})
	}
	stop := make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		for {
			select {
			case <-stop:
				show(true)
				return
			case <-time.After(progressEvery):
				show(false)
			}
		}
	})
	return func() {
		close(stop)
		showing.Wait()
	}
}
