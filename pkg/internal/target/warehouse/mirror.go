package warehouse

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
)

// mirror is the target.Copy of one table.
type mirror struct {
	target *Target
	site   Site
	table  target.Table
	copy   Copy
}

func (m *mirror) ID() string { return m.copy.ID }

func (m *mirror) Place() target.Place { return m.copy.Place }

func (m *mirror) Due() time.Time { return m.copy.Due }

// widen gives the copy the columns that it lacks.
func (m *mirror) widen(ctx context.Context) error {
	var lacking []Column
	for _, want := range m.site.Columns() {
		i := slices.IndexFunc(m.copy.Columns, func(c Column) bool { return c.Name == want.Name })
		if i < 0 {
			lacking = append(lacking, want)
		} else if has := m.copy.Columns[i].Type; want.Type != "" && has != want.Type {
			return fmt.Errorf("its column %q in the target is of type %s, and must be %s; change it back, or drop the table to have it loaded again", want.Name, has, want.Type)
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	if err := m.site.Widen(ctx, &m.copy, lacking); err != nil {
		return err
	}
	_, err := m.refresh(ctx)
	return err
}

// refresh reads the copy again, and returns the others.
func (m *mirror) refresh(ctx context.Context) ([]Copy, error) {
	copies, err := m.copies(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(copies, func(c Copy) bool { return c.ID == m.copy.ID })
	if i < 0 {
		return nil, lake.ErrSuperseded
	}
	m.copy = copies[i]
	return slices.Delete(copies, i, i+1), nil
}

func (m *mirror) Add(ctx context.Context, step target.Step) error {
	files := slices.SortedFunc(slices.Values(step.Files), lake.Entry.Compare)
	for done := false; !done; {
		err := m.target.retry(ctx, func(ctx context.Context, again bool) error {
			if again {
				if _, err := m.refresh(ctx); err != nil {
					return err
				}
			}
			at := m.copy.Place
			if at == step.To {
				done = true
				return nil
			} else if at.Manifest < step.From.Manifest || at.Path != "" && at.Listed != step.From.Listed {
				// It has been set back, or another loader went by other files than these.
				return lake.ErrSuperseded
			}
			lacking := slices.DeleteFunc(slices.Clone(files), at.Has)
			if done = len(lacking) == 0; done {
				return nil
			}
			return m.load(ctx, m.target.Limits().cut(lacking, step))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *mirror) load(ctx context.Context, b Batch) error {
	err := m.site.Load(ctx, &m.copy, b)
	if err == nil {
		m.copy.Place = b.To
	}
	return err
}

// cut returns the batch of the first of the files that are left of a step.
func (l Limits) cut(files []lake.Entry, step target.Step) Batch {
	n := 1
	for bytes := files[0].Bytes; n < len(files) && n < l.Files && bytes+files[n].Bytes <= l.Bytes; n++ {
		bytes += files[n].Bytes
	}
	if n == len(files) {
		return Batch{Files: files, To: step.To}
	}
	to := step.From
	to.Manifest, to.Path = files[n-1].Manifest, files[n-1].Path
	return Batch{Files: files[:n], To: to}
}

func (m *mirror) Show(ctx context.Context) error {
	return m.target.retry(ctx, func(ctx context.Context, _ bool) error {
		others, err := m.refresh(ctx)
		if err != nil {
			return err
		}
		for _, c := range others {
			if c.Live && c.fits(m.table) {
				// Another loader has swapped its own in, which may have more.
				return lake.ErrSuperseded
			}
		}
		for _, c := range others {
			if !c.Live {
				if err := m.site.Drop(ctx, &c); err != nil {
					return err
				}
			}
		}
		return m.site.Show(ctx, &m.copy)
	})
}
