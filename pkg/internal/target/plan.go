package target

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// plan is a cursor brought up to date with one reading of the offset file.
type plan struct {
	cursor *lake.Cursor
	// head is the last published manifest.
	head int64
	// changed means that cursor differs from the stored one.
	changed bool
	tasks   []*task
	// left are the tables that the cursor has, and that are no longer followed.
	left []*task
}

// task is one table's share of a plan. One goroutine has it at a time.
type task struct {
	*lake.Progress
	table Table
	// definition is what Shown should be.
	definition string

	copy Copy
	// listed are the files that are left of Listed, once they have been read.
	listed []lake.Entry
	// touched means that the target was called, and failed that it is not to be called again.
	touched, failed bool
	// gone means that the target has left the table.
	gone bool
}

func (f *Follower) plan(ctx context.Context) (*plan, error) {
	// In this order, the offset file is no older than the one that the cursor was made from.
	c, err := f.Lake.Cursor(ctx, f.Config.ID)
	if err != nil {
		return nil, err
	}
	o, err := f.Lake.Read(ctx)
	if err != nil {
		return nil, err
	}
	if c.Seen > o.Manifests {
		return nil, fmt.Errorf("the cursor has seen manifest %d, and the offset file ends at %d; restore the offset file's latest version,"+
			" or delete targets/%s.json beside it to load everything again", c.Seen, o.Manifests, f.Config.ID)
	}
	if o.Batch == 0 {
		return &plan{cursor: c}, nil
	}
	stored := digest(c)
	if destination := f.Target.Destination(); c.Destination != destination {
		c = c.Afresh(destination)
	}
	p := &plan{cursor: c}
	if p.head, err = f.Lake.LastPublished(ctx, o, c.Seen); err != nil {
		return nil, err
	}
	f.drawUp(p, o)
	p.changed = digest(c) != stored
	return p, nil
}

func (f *Follower) drawUp(p *plan, o *lake.Offset) {
	c, known := p.cursor, map[string]*lake.Progress{}
	for _, progress := range c.Tables {
		known[progress.As] = progress
	}
	selection := digest([][]string{f.Config.Tables, f.Config.Exclude})
	c.Tables = nil
	for _, t := range o.All() {
		version := followed(t)
		if version == nil || !f.Config.Selects(t.Database, t.Table) {
			continue
		}
		name := unversioned(t, version)
		progress := known[name]
		if delete(known, name); progress == nil {
			progress = &lake.Progress{As: name, Name: t.Name, Next: new(c.Seen)}
			// Only a table that is new to the lake is known to have nothing in earlier manifests.
			if c.Selection != selection || len(t.Versions) > 1 {
				progress.Next = new(int64(0))
			}
		}
		c.Tables = append(c.Tables, progress)
		if advance(progress, t, version, c.Seen); version.Complete {
			p.tasks = append(p.tasks, f.task(p, o, progress, t, version))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(known)) {
		// Should it be selected again before it has been left, it starts over.
		progress := known[name]
		*progress = lake.Progress{As: name, Name: progress.Name, Next: new(int64(0)), Round: progress.Round, Error: progress.Error}
		c.Tables = append(c.Tables, progress)
		p.left = append(p.left, &task{Progress: progress, table: Table{
			Name: name, Parts: f.parts(o, progress), Source: progress.Name, Others: directories(o.Table(progress.Name), ""),
			Cursor: c.ID, Batch: o.Batch, Lake: f.Lake,
		}})
	}
	c.Seen, c.Selection = p.head, selection
}

// advance moves progress to a version that has become complete. Versions are
// told apart by directory, since releasing held rows gives one a new ID.
func advance(progress *lake.Progress, t *table.Table, version *table.Version, seen int64) {
	if progress.Next == nil {
		progress.Next = &seen
	}
	if !version.Complete {
		return
	}
	if progress.Directory != version.Directory {
		if progress.Directory != "" {
			progress.Recheck = time.Now().UTC()
		}
		progress.Directory, progress.Start = version.Directory, *progress.Next
		progress.Rewind()
	}
	if version == t.Last() {
		progress.Next = nil
	}
}

func (f *Follower) task(p *plan, o *lake.Offset, progress *lake.Progress, t *table.Table, version *table.Version) *task {
	others := directories(t, version.Directory)
	if progress.Shown != "" && !progress.Recheck.IsZero() && time.Now().After(progress.Recheck) {
		progress.Shown, progress.Doubted, progress.Recheck = "", true, time.Time{}
	}
	if f.doubted[progress.As] {
		progress.Shown, progress.Doubted = "", progress.Doubted || len(others) > 0
	}
	if !progress.Due.IsZero() && time.Now().After(progress.Due) {
		progress.Shown = ""
	}
	return &task{
		Progress: progress,
		table: Table{
			Name: progress.As, Parts: f.parts(o, progress), Source: t.Name, Directory: version.Directory, Others: others, Layout: version.Layout,
			Cursor: p.cursor.ID, Batch: o.Batch, Lake: f.Lake, Head: p.head, Added: progress.Added, Round: progress.Round,
			Erasures: t.Erasures, Erasing: t.Erasures != progress.Erasures, Losses: t.Losses,
			Unpublished: p.head < o.Manifests &&
				slices.ContainsFunc(o.Manifest.Files, func(file lake.File) bool { return file.Directory() == version.Directory }),
		},
		// An erasure or a loss need add no file, and the target must hear of it all the same.
		definition: fmt.Sprint(digest(version.Layout), "-", t.Erasures, "-", t.Losses),
	}
}

func (t *task) shown() bool { return t.Shown == t.definition }

// due reports whether anything can be done for the table now.
func (t *task) due(head int64) bool {
	return t.Applied < head || t.Error != "" || !t.shown() && !t.table.Unpublished
}

func (p *plan) due() bool {
	return len(p.left) > 0 || slices.ContainsFunc(p.tasks, func(t *task) bool { return t.due(p.head) })
}

// applied returns the last manifest that all these tables have.
func (p *plan) applied(tasks []*task) int64 {
	least := p.head
	for _, t := range tasks {
		least = min(least, t.Applied)
	}
	return least
}

func digest[T *lake.Cursor | *table.Layout | [][]string](value T) string {
	body, _ := json.Marshal(value) // None of these types can fail.
	sum := sha256.Sum256(body)
	return fmt.Sprintf("%x", sum[:12])
}
