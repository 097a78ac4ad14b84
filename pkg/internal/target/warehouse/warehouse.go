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
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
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

func originOf(t target.Table) Origin {
	return Origin{Table: t.Name, Cursor: t.Cursor, Directory: t.Directory, Batch: t.Batch, Round: t.Round, Erasures: t.Erasures, Losses: t.Losses}
}

// fits reports whether a copy is of the rows that t has.
func (o Origin) fits(t target.Table) bool {
	o.ID, o.Batch = "", t.Batch
	return o == originOf(t)
}

// newer reports whether a copy was made by a loader that knew more.
func (o Origin) newer(t target.Table) bool {
	return o.Cursor == t.Cursor && !o.fits(t) && cmp.Or(cmp.Compare(o.Batch, t.Batch), cmp.Compare(o.Round, t.Round)) > 0
}

// choose finds the copy to load, or makes it.
func (m *mirror) choose(ctx context.Context, fresh Origin) error {
	for made := false; ; made = true {
		copies, err := m.copies(ctx)
		if err != nil {
			return err
		}
		t := m.table
		if fit := slices.DeleteFunc(slices.Clone(copies), func(c Copy) bool { return !c.fits(t) }); len(fit) > 0 {
			// Two loaders that each made one agree on the same.
			m.copy = slices.MinFunc(fit, func(a, b Copy) int {
				return cmp.Or(first(a.Live, b.Live), first(a.ID == t.Copy, b.ID == t.Copy), cmp.Compare(a.ID, b.ID))
			})
			return nil
		}
		taken := slices.ContainsFunc(copies, func(c Copy) bool { return c.Live && c.Cursor != t.Cursor })
		switch {
		case made:
			return ErrMoved
		case taken && t.Copy != "" && !slices.ContainsFunc(copies, func(c Copy) bool { return c.Cursor == t.Cursor }):
			return errors.New("another lake or target has taken the table over; give each its own tables, or delete this target's cursor to take it back")
		case t.Unpublished:
			// Its files may still have rows that were erased.
			return target.ErrNotYet
		}
		if err := m.site.Create(ctx, fresh); err != nil {
			return err
		}
	}
}

// first orders what is true before what is false.
func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// copies lists the site's, unless it is another table's or this loader is late.
func (m *mirror) copies(ctx context.Context) ([]Copy, error) {
	copies, err := m.site.Copies(ctx)
	for _, c := range copies {
		if c.Table != m.table.Name {
			return nil, fmt.Errorf("its name in the target is taken by the lake's table %s; set the target's table to a pattern that tells them apart,"+
				" as ${source}_${database_name}__${table_name} does, or give one of them a name in its table_options", c.Table)
		} else if c.newer(m.table) {
			return nil, lake.ErrSuperseded
		}
	}
	return copies, err
}
