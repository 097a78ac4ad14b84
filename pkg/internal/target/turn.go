package target

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/delay"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

// Alone is for a target that follows the manifests by itself. It makes an attempt under
// the target's lease, and again while that is overtaken, unless another run has the lease.
func (f *Follower) Alone(ctx context.Context, attempt func(context.Context) error) (busy bool, _ error) {
	f.stop = change.Cutoff(ctx)
	err := f.leased(ctx, func() error { return untilFirst(ctx, attempt) })
	if _, busy = errors.AsType[*store.HeldError](err); busy {
		return true, nil
	}
	return false, err
}

func (f *Follower) lease(ctx context.Context) (store.Lease, error) {
	for told := false; ; told = true {
		lease, err := f.Lake.TargetLease(ctx, f.Config.ID)
		held, isHeld := errors.AsType[*store.HeldError](err)
		if !isHeld || !f.Wait || f.late() {
			return lease, err
		}
		if !told {
			f.Logger.Info("waiting for another run", "holder", held.Holder)
		}
		if err := delay.For(ctx, time.Second); err != nil {
			return nil, err
		}
	}
}

func (f *Follower) leased(ctx context.Context, do func() error) error {
	lease, err := f.lease(ctx)
	if err != nil {
		return err
	}
	defer func() {
		if err := store.Release(ctx, lease); err != nil {
			f.Logger.Warn("the lease was not released, and will expire", "error", err)
		}
	}()
	return do()
}

// untilFirst repeats an attempt while another run commits before it.
func untilFirst(ctx context.Context, attempt func(context.Context) error) (err error) {
	for range mostRaces {
		if err = attempt(ctx); !errors.Is(err, lake.ErrSuperseded) {
			return err
		}
	}
	return fmt.Errorf("%w, %d times over; nothing is lost, and the next run goes on", err, mostRaces)
}
