// Package warehouse follows the lake for every system that keeps its own copy
// of the rows, so that such a target is only a Dialect.
//
// These rules keep a table right, whatever fails, repeats or overlaps:
//
//  1. A copy stores its place with its rows, and takes a batch only from that
//     place. The cursor in the lake follows the copy, never the other way round.
//  2. A copy only grows. Whatever calls for taking rows again, or for taking
//     them out, makes a new copy aside, which is swapped in once it is whole.
//  3. Before a swap, all other copies aside are dropped, so that a late loader has none to swap in.
package warehouse

import (
	"context"
	"errors"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/delay"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
)

// Target is the target.Target of a Dialect. It serves one run.
type Target struct {
	Dialect
	// Pause is the wait before the first retry of a call. Each further one waits twice as long.
	Pause time.Duration

	// stop is when to give calls up; zero for never.
	stop time.Time
}

// New sends no request.
func New(d Dialect) *Target { return &Target{Dialect: d, Pause: time.Second} }

// LongestStep implements target.Batcher.
func (*Target) LongestStep() (manifests int64, files int) { return 2048, 200_000 }

// Connect implements target.Target.
func (w *Target) Connect(ctx context.Context) error {
	if w.stop.IsZero() {
		w.stop = change.Cutoff(ctx)
	}
	err := w.retry(ctx, func(ctx context.Context, _ bool) error { return w.Dialect.Connect(ctx) })
	if errors.Is(err, change.ErrOutOfTime) {
		return errors.New("the target did not answer before the run's end; check its address, and that the network lets this machine or function reach it")
	}
	return err
}

// Open implements target.Target.
func (w *Target) Open(ctx context.Context, t target.Table) (target.Copy, error) {
	site, err := w.Site(t)
	if err != nil {
		return nil, err
	}
	m := &mirror{target: w, site: site, table: t}
	fresh := originOf(t)
	fresh.ID = lake.NewID()
	return m, w.retry(ctx, func(ctx context.Context, _ bool) error {
		if err := m.choose(ctx, fresh); err != nil {
			return err
		}
		return m.widen(ctx)
	})
}

// Leave implements target.Target.
func (w *Target) Leave(ctx context.Context, t target.Table) error {
	site, err := w.Site(t)
	if err != nil {
		return err
	}
	return w.retry(ctx, func(ctx context.Context, _ bool) error {
		copies, err := site.Copies(ctx)
		if err != nil {
			return err
		}
		for _, c := range copies {
			if c.Table != t.Name {
				continue
			} else if c.Cursor == t.Cursor && c.Batch > t.Batch {
				return lake.ErrSuperseded
			} else if err := site.Drop(ctx, &c); err != nil {
				return err
			}
		}
		return nil
	})
}

// tries is how often a call is made in one run.
const tries = 4

// retry makes a call until it succeeds or fails for good. It returns change.ErrOutOfTime at the run's cutoff.
func (w *Target) retry(ctx context.Context, call func(ctx context.Context, again bool) error) error {
	if !w.stop.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, w.stop, change.ErrOutOfTime)
		defer cancel()
	}
	for try, pause := 1, w.Pause; ; try, pause = try+1, 2*pause {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		err := call(ctx, try > 1)
		switch moved := errors.Is(err, ErrMoved); {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case try == tries, !moved && !w.Transient(err):
			return err
		case !moved:
			if err := delay.For(ctx, pause); err != nil {
				return err
			}
		}
	}
}
