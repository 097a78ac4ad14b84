package warehouse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
)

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
