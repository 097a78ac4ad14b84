package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/delay"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

// errBusy means that another run has the source, and the caller would not wait.
var errBusy = errors.New("another run has the source")

// leased runs a pass under the lease. If another run has that, or commits in
// spite of it, leased tries again or returns errBusy.
func (e *Engine) leased(ctx context.Context, wait bool, do func(*pass) error) error {
	return e.inTurn(ctx, wait, func() error { return e.attempt(ctx, do) })
}

// inTurn repeats an attempt for as long as another run is in its way.
func (e *Engine) inTurn(ctx context.Context, wait bool, attempt func() error) error {
	told := false
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := attempt()
		held, isHeld := errors.AsType[*store.HeldError](err)
		switch {
		case !isHeld && !errors.Is(err, lake.ErrSuperseded):
			return err
		case !wait:
			return errBusy
		case isHeld && !told:
			told = true
			e.logger.Info("waiting for another run", "holder", held.Holder)
		}
		if err := delay.For(ctx, pause); err != nil {
			return err
		}
	}
}

func (e *Engine) attempt(ctx context.Context, do func(*pass) error) error {
	lease, err := e.Lake.Lease(ctx)
	if err != nil {
		return err
	}
	p, err := e.begin(ctx)
	if err != nil {
		e.release(ctx, lease)
		return err
	}
	err = do(p)
	p.close()
	// What is left is of no concern to the next holder.
	var releasing sync.WaitGroup
	releasing.Go(func() { e.release(ctx, lease) })
	p.end()
	releasing.Wait()
	if busy, ok := errors.AsType[*change.BusyError](err); ok {
		e.warn("", busy.Error())
		return &store.HeldError{Holder: busy.Holder}
	}
	return err
}

func (e *Engine) release(ctx context.Context, lease store.Lease) {
	if err := store.Release(ctx, lease); err != nil {
		e.logger.Warn("the lease was not released, and will expire", "error", err)
	}
}
