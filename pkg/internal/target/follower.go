package target

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// mostRaces ends a run that keeps being overtaken, lease or no lease.
const mostRaces = 5

// Follower makes one run for one source and one target.
//
// These rules keep the target right, whatever fails, repeats or overlaps:
//
//  1. The cursor moves only after the target has what it says, and only from
//     the content that was read. So a crash repeats work and never skips any.
//  2. Each table has its own place in the manifests. One that fails stays
//     behind, and the others go on.
//  3. A version is loaded once its snapshot is complete, and shown once the
//     target has every file that the offset file which said so had committed.
//  4. A loader that was overtaken may have written to a table after its version
//     was swapped. It learns that when it saves, and goes over its tables again.
//     In case it died first, every swap is gone over again after recheckAfter.
//  5. A table starts from its directory's list of files, and from then on passes
//     over rewritten ones. Compaction waits for the cursor; if a file is taken
//     from under the target all the same, the table starts again.
type Follower struct {
	Lake   *lake.Lake
	Config *config.Target
	Target Target
	Logger *slog.Logger
	// Wait makes a run wait for another that has the lease, instead of reporting Busy.
	Wait bool
	// Tidy, if set, also has a Tidier do its maintenance.
	Tidy *Tidying

	// stop is when to start nothing more; zero for never.
	stop time.Time
	// doubted has the tables that this run touched before it was overtaken.
	doubted map[string]bool
	// last is the latest plan, with the progress made on it.
	last  *plan
	files atomic.Int64
}

// Run loads until the target has all that is published, or until shortly before
// ctx's deadline. The report, which lacks the names, also comes with an error.
func (f *Follower) Run(ctx context.Context) (job.Load, error) {
	f.stop, f.doubted = change.Cutoff(ctx), map[string]bool{}
	err := f.inTurn(ctx)
	_, busy := errors.AsType[*store.HeldError](err)
	if busy {
		err = nil
	}
	report := job.Load{Busy: busy, Files: f.files.Load(), Pending: []string{}, Failed: []job.Failure{}}
	if f.last == nil {
		return report, err
	}
	if failure := f.describe(ctx, &report); err == nil {
		err = failure
	}
	return report, err
}

func (f *Follower) inTurn(ctx context.Context) (err error) {
	// An idle run ends here, having written nothing and called no target.
	if f.last, err = f.plan(ctx); err != nil || !f.last.changed && !f.last.due() && !f.tidies(f.last) {
		return err
	}
	return f.leased(ctx, func() error {
		if closer, has := f.Target.(Closer); has {
			defer func() {
				ctx, cancel := store.Afterwards(ctx)
				defer cancel()
				closer.Close(ctx)
			}()
		}
		return untilFirst(ctx, func(ctx context.Context) error {
			err := f.attempt(ctx)
			if errors.Is(err, lake.ErrSuperseded) {
				for _, t := range f.last.tasks {
					f.doubted[t.As] = f.doubted[t.As] || t.touched
				}
			}
			return err
		})
	})
}

func (f *Follower) attempt(ctx context.Context) error {
	p, err := f.plan(ctx)
	if err != nil {
		return err
	}
	if f.last = p; p.due() || f.tidies(p) {
		if err := f.Target.Connect(ctx); err != nil {
			return err
		}
	}
	// The cursor's ID and doubts must be stored before the target is touched.
	if err := f.save(ctx, p); err != nil {
		return err
	}
	// Neither a long first load nor a table that hangs may hold up those that are only a little behind.
	var steady, loading, failing []*task
	for _, t := range p.tasks {
		switch {
		case !t.due(p.head):
		case t.Error != "":
			failing = append(failing, t)
		case t.shown():
			steady = append(steady, t)
		default:
			loading = append(loading, t)
		}
	}
	for _, tasks := range [][]*task{steady, loading, failing} {
		if err := f.sweep(ctx, p, tasks); err != nil {
			return err
		}
	}
	if err := f.leave(ctx, p); err != nil {
		return err
	}
	return f.tidy(ctx, p)
}

func (f *Follower) late() bool { return change.Late(f.stop) }

func (f *Follower) save(ctx context.Context, p *plan) error {
	if !p.changed {
		return nil
	}
	ctx, cancel := store.Afterwards(ctx)
	defer cancel()
	p.changed = false
	return f.Lake.SaveCursor(ctx, f.Config.ID, p.cursor)
}

// describe fills in where the target stands, and fails if any table does.
func (f *Follower) describe(ctx context.Context, report *job.Load) error {
	p := f.last
	for _, progress := range p.cursor.Tables {
		left := slices.ContainsFunc(p.left, func(t *task) bool { return t.Progress == progress })
		switch {
		case progress.Error != "":
			report.Failed = append(report.Failed, job.Failure{Table: progress.String(), Cause: progress.Error})
		case progress.Directory == "" && !left:
			report.Pending = append(report.Pending, progress.String())
		}
	}
	report.Tables, report.CaughtUp = len(p.tasks), !p.due()
	lag, err := f.lag(ctx, p)
	if err == nil {
		report.LagSeconds = new(lag.Seconds())
	}
	switch failed := report.Failed; len(failed) {
	case 0:
		return err
	case 1:
		return fmt.Errorf("table %s: %s", failed[0].Table, failed[0].Cause)
	default:
		return fmt.Errorf("%d tables failed, of which %s: %s", len(failed), failed[0].Table, failed[0].Cause)
	}
}

// lag returns the age of the oldest manifest that some table lacks.
func (f *Follower) lag(ctx context.Context, p *plan) (time.Duration, error) {
	applied := p.applied(p.tasks)
	if applied == p.head {
		return 0, nil
	}
	ctx, cancel := store.Afterwards(ctx)
	defer cancel()
	inventory, err := f.Lake.Inventory(ctx)
	if err != nil {
		return 0, err
	}
	m, err := f.Lake.Manifest(ctx, max(applied, inventory.Pruned)+1)
	if err != nil {
		return 0, err
	}
	return max(0, time.Since(m.Committed)), nil
}
