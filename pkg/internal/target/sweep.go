package target

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
)

const (
	parallelTables = 8
	// recheckAfter is longer than any Lambda can run.
	recheckAfter = 20 * time.Minute
)

// sweep brings tables to the head and shows them. Those furthest behind go
// first and the others join in, so that each manifest is read once.
func (f *Follower) sweep(ctx context.Context, p *plan, tasks []*task) error {
	if len(tasks) == 0 {
		return nil
	}
	inventory, err := f.Lake.Inventory(ctx)
	if err != nil {
		return err
	}
	// Opening can send a table back to its start, and one that cannot be opened is not worth reading for.
	unsure := func(t *task) bool { return !t.shown() || t.Error != "" }
	if err := f.each(ctx, p, only(tasks, unsure), func(t *task) error { return f.open(ctx, t) }); err != nil {
		return err
	}
	for !f.late() {
		tasks = only(tasks, func(t *task) bool { return !t.failed })
		if starting := only(tasks, func(t *task) bool { return t.needsList(inventory) }); len(starting) > 0 {
			if err := f.each(ctx, p, starting, func(t *task) error { return f.addListed(ctx, t) }); err != nil {
				return err
			}
			continue
		}
		from := p.applied(tasks)
		if from == p.head {
			break
		}
		files, to, err := f.read(ctx, from, p.head)
		if err != nil {
			return err
		}
		behind := only(tasks, func(t *task) bool { return t.Applied < to })
		if err := f.each(ctx, p, behind, func(t *task) error { return f.add(ctx, t, files[t.Directory], Place{Applied: to}) }); err != nil {
			return err
		}
	}
	ready := func(t *task) bool {
		return !t.failed && t.Applied == p.head && t.Listed == nil && !t.shown() && !t.table.Unpublished
	}
	return f.each(ctx, p, only(tasks, ready), func(t *task) error { return f.show(ctx, t) })
}

func only(tasks []*task, keep func(*task) bool) []*task {
	return slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return !keep(t) })
}

// each does a step for as many tables as there is time for, and saves the
// outcome. A table's failure is kept in its progress, and is not returned.
func (f *Follower) each(ctx context.Context, p *plan, tasks []*task, do func(*task) error) error {
	var group errgroup.Group
	group.SetLimit(parallelTables)
	for _, t := range tasks {
		p.changed = true
		group.Go(func() error {
			if f.late() || ctx.Err() != nil {
				return ctx.Err()
			}
			switch err := do(t); {
			case err == nil:
				t.Error = ""
			case errors.Is(err, change.ErrOutOfTime):
			case errors.Is(err, ErrNotYet):
				t.failed = true
			case errors.Is(err, lake.ErrSuperseded), errors.Is(ctx.Err(), context.Canceled):
				return err
			default:
				t.failed, t.Error, t.Shown = true, err.Error(), ""
			}
			return nil
		})
	}
	err := group.Wait()
	return cmp.Or(f.save(ctx, p), err, context.Cause(ctx))
}

func (f *Follower) open(ctx context.Context, t *task) error {
	if t.copy != nil {
		return nil
	}
	t.touched, t.table.Copy, t.table.Shown = true, t.Copy, t.shown()
	opened, err := f.Target.Open(ctx, t.table)
	if err != nil {
		return err
	}
	placed, keeps := opened.(Placed)
	if keeps && placed.Place().beyond(t.table.Head) {
		return lake.ErrSuperseded
	}
	other := opened.ID() != t.Copy
	if other || t.Doubted && !keeps {
		t.Rewind()
	}
	if t.copy, t.Copy, t.Doubted = opened, opened.ID(), false; keeps {
		t.heed()
		t.adopt(placed.Place())
	}
	return nil
}

// adopt goes on from where a copy is. The cursor alone knows of the manifests that had nothing for it.
func (t *task) adopt(at Place) {
	if at.Manifest < t.Added || at.Applied > t.Applied || at.Listed != t.place().Listed {
		t.Rewind()
		if t.Applied = max(t.Start, at.Applied); at.Listed != (lake.Listed{}) {
			t.Listed = &at.Listed
		}
	}
	t.Added = at.Manifest
}

func (t *task) place() Place {
	at := Place{Applied: t.Applied, Manifest: t.Added}
	if t.Listed != nil {
		at.Listed = *t.Listed
	}
	return at
}

// heed notes when the copy wants to be shown again.
func (t *task) heed() {
	if placed, keeps := t.copy.(Placed); keeps {
		t.Due = placed.Due().UTC()
	}
}

// read returns the new files of some manifests after from, by directory, and the last one's number.
func (f *Follower) read(ctx context.Context, from, head int64) (map[string][]lake.Entry, int64, error) {
	mostManifests, mostFiles := int64(0), 0
	if batcher, is := f.Target.(Batcher); is {
		mostManifests, mostFiles = batcher.LongestStep()
	}
	files, count := map[string][]lake.Entry{}, 0
	for to := from; ; {
		manifests, err := f.Lake.Manifests(ctx, to, head)
		for _, m := range manifests {
			for _, file := range m.Files {
				if !file.Rewritten {
					files[file.Directory()] = append(files[file.Directory()], file.Entry(m))
					count++
				}
			}
		}
		if to += int64(len(manifests)); err != nil || to == head || to-from >= mostManifests || count >= mostFiles {
			return files, to, err
		}
	}
}

// add applies those of a step's files that the table lacks.
func (f *Follower) add(ctx context.Context, t *task, files []lake.Entry, to Place) error {
	from := t.place()
	if first := slices.IndexFunc(files, func(file lake.Entry) bool { return file.Manifest > from.Applied }); first >= 0 {
		if err := f.open(ctx, t); err != nil || t.Applied != from.Applied || t.place().Listed != from.Listed {
			return err
		}
		for _, file := range files[first:] {
			if !to.Has(file) {
				to.Manifest, to.Path = file.Manifest, file.Path
			}
		}
		err := t.copy.Add(ctx, Step{Files: files[first:], From: t.place(), To: to})
		if t.heed(); lake.Lost(err) {
			return f.overtaken(ctx, t, files[first:], err)
		} else if err != nil {
			return err
		}
		t.Added = max(t.Added, to.Manifest)
		f.files.Add(int64(len(files) - first))
	}
	if t.Applied, t.Listed = to.Applied, nil; to.Listed.Left > 0 {
		t.Listed = &to.Listed
	}
	return nil
}

func (f *Follower) show(ctx context.Context, t *task) error {
	if err := t.copy.Show(ctx); err != nil {
		return err
	}
	t.heed()
	if t.Shown, t.Erasures = t.definition, t.table.Erasures; !t.Recheck.IsZero() {
		t.Recheck = time.Now().UTC().Add(recheckAfter)
	}
	f.Logger.Debug("shown", "table", t.String(), "directory", t.Directory)
	return nil
}

// tidy has the target do its maintenance, on the tables that are in order.
func (f *Follower) tidy(ctx context.Context, p *plan) error {
	if !f.tidies(p) {
		return nil
	}
	ready := only(p.tasks, func(t *task) bool { return t.shown() && !t.due(p.head) })
	return f.each(ctx, p, ready, func(t *task) error { return f.Target.(Tidier).Tidy(ctx, t.table, *f.Tidy) })
}

func (f *Follower) tidies(p *plan) bool {
	_, can := f.Target.(Tidier)
	return can && f.Tidy != nil && len(p.tasks) > 0
}

// leave tells the target of the tables that are no longer followed, and then forgets them.
func (f *Follower) leave(ctx context.Context, p *plan) error {
	err := f.each(ctx, p, p.left, func(t *task) error {
		err := f.Target.Leave(ctx, t.table)
		t.gone = err == nil
		return err
	})
	if err != nil {
		return err
	}
	p.left = slices.DeleteFunc(p.left, func(t *task) bool {
		if !t.gone {
			return false
		}
		p.cursor.Tables = slices.DeleteFunc(p.cursor.Tables, func(progress *lake.Progress) bool { return progress == t.Progress })
		p.changed = true
		return true
	})
	return f.save(ctx, p)
}
