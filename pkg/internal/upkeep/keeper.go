// Package upkeep rewrites a lake's files: it compacts them, drops what
// retention lets go, and erases rows. It needs no database.
package upkeep

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/scan"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/job"
)

const (
	// Lease names the one that all upkeep of a source shares.
	Lease = "maintain"
	// mostRaces ends a run that keeps being overtaken.
	mostRaces = 5
)

// Keeper makes one run for one source.
type Keeper struct {
	Lake   *lake.Lake
	Config *config.Config
	Source *config.Source
	Logger *slog.Logger
	// MinAge is the grace period: no younger file or manifest is touched.
	MinAge time.Duration
	// Wait makes a run wait for another that has the lease, instead of reporting Busy.
	Wait bool
	// Scheduled makes retention pass over a table that it has been through within a day.
	Scheduled bool

	// stop is when to start nothing more; zero for never.
	stop time.Time
	// The lists of inventory show every rewrite up to the epoch of o, but for this run's own.
	o         *lake.Offset
	inventory *lake.Inventory
	holds     target.Holds
	job       *scan.Job[progress]
	// next is the rewrite that is being prepared, and dropped counts the rows that it drops.
	next    lake.Rewrite
	dropped int64
	report  job.Maintenance
	// refusals are by table. Such a table counts as done for the day, so they must be told however the run ends.
	refusals map[string]error
}

// progress is what a run leaves for the next.
type progress struct {
	// Done has when each table's retention was last finished.
	Done map[string]time.Time `json:"done,omitempty"`
	Pace pace                 `json:"pace,omitzero"`
	thinning
}

// with returns the progress with another thinning.
func (p progress) with(th thinning) progress {
	p.thinning = th
	return p
}

// Maintain does all that is due, or stops shortly before ctx's deadline. The report also comes with an error.
func (k *Keeper) Maintain(ctx context.Context) (job.Maintenance, error) {
	k.report, k.refusals = job.Maintenance{Source: k.Source.ID, Lost: []string{}}, map[string]error{}
	err := k.leased(ctx, k.maintain)
	_, k.report.Busy = errors.AsType[*store.HeldError](err)
	if k.report.Finished = err == nil && len(k.refusals) == 0; k.report.Busy || errors.Is(err, change.ErrOutOfTime) {
		err = nil
	}
	for _, name := range slices.Sorted(maps.Keys(k.refusals)) {
		err = errors.Join(err, k.refusals[name])
	}
	return k.report, err
}

// leased does work on the state as it is, and again whenever another rewrite comes first.
func (k *Keeper) leased(ctx context.Context, do func(context.Context) error) error {
	k.stop = change.Cutoff(ctx)
	if o, err := k.Lake.Read(ctx); err != nil || o.Batch == 0 {
		return err
	}
	return scan.Leased(ctx, k.Lake, Lease, k.Wait, func() (err error) {
		for range mostRaces {
			k.next, k.dropped = lake.Rewrite{}, 0
			if k.o, err = k.Lake.Open(ctx); err == nil {
				err = k.takeStock(ctx)
			}
			if err == nil {
				err = do(ctx)
			}
			if !errors.Is(err, lake.ErrSuperseded) {
				return err
			}
		}
		return fmt.Errorf("%w, %d times over; nothing is lost, and the next run goes on", err, mostRaces)
	})
}

func (k *Keeper) takeStock(ctx context.Context) (err error) {
	if k.inventory, err = k.Lake.TakeStock(ctx, k.o); err == nil {
		k.holds, err = target.HoldsOf(ctx, k.Lake, k.Config.Targets)
	}
	return err
}

// grace returns when the grace period began.
func (k *Keeper) grace() time.Time { return time.Now().Add(-k.MinAge) }

func (k *Keeper) maintain(ctx context.Context) (err error) {
	if abandoned, err := k.Lake.Abandoned(ctx, k.grace()); err != nil {
		return err
	} else if abandoned {
		if k.o, err = k.Lake.Rewrite(ctx, k.o, lake.Rewrite{}); err != nil {
			return err
		} else if err := k.takeStock(ctx); err != nil {
			return err
		}
	}
	if k.job, err = scan.Open[progress](ctx, k.Lake, "retention"); err != nil {
		return err
	}
	if err := k.compact(ctx, k.grace()); err != nil {
		return err
	}
	if err := k.takeStock(ctx); err != nil {
		return err
	}
	pruned, err := k.Lake.Prune(ctx, k.inventory, k.holds.Least(k.o.Manifests), k.grace())
	if k.report.ManifestsPruned += pruned; err != nil {
		return err
	}
	return k.retain(ctx, k.job, k.grace())
}
