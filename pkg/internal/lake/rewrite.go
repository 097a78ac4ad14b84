package lake

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/delay"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// Rewrite is a change to the tables' files that does not come from the log: a
// compaction, a repair or an erasure.
//
// It is prepared without the lease, for the epoch of the offset file that it
// started from. The first request of an epoch is the only one, and committing
// it ends the epoch. So a rewrite is applied once, and never to files that
// another has replaced; and what was staged in a past epoch is known to be garbage.
type Rewrite struct {
	Header
	ID      string    `json:"id"`
	Files   []File    `json:"files,omitempty"`
	Removed []Removal `json:"removed,omitempty"`
	// Columns counts those of the widest file, if it found any in documents.
	Columns int `json:"columns,omitempty"`
	// Erase names a table that some key's rows are erased from.
	Erase *change.Name `json:"erase,omitempty"`
	// Lost names a table whose removed files are lost, and not replaced.
	Lost *change.Name `json:"lost,omitempty"`
	// Purge names a table that must be retired, and is noted as purged.
	Purge *change.Name `json:"purge,omitempty"`
}

// Removal is a file on its way out of a table.
type Removal struct {
	change.Name
	DDL   bool   `json:"ddl,omitempty"`
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// Remove adds files of a target to those that go.
func (r *Rewrite) Remove(target Target, files ...Entry) {
	for _, f := range files {
		r.Removed = append(r.Removed, Removal{Name: target.Name, DDL: target.DDL, Path: f.Path, Bytes: f.Bytes})
	}
}

// Replace adds files that have only rows of those that go.
func (r *Rewrite) Replace(files []File) {
	for _, f := range files {
		f.Rewritten, f.Counts = true, table.Totals{Files: 1, Bytes: f.Bytes}
		r.Files = append(r.Files, f)
	}
}

func rewriteFolder(epoch int64) string { return rewritesFolder + number(epoch) + "/" }

func (l *Lake) rewriteKey(o *Offset) string { return l.key(rewriteFolder(o.Epoch) + "request.json") }

// NewRewriter starts staging files for a Rewrite of o.
func (l *Lake) NewRewriter(ctx context.Context, o *Offset, writing Writing) *Writer {
	return l.newWriter(ctx, rewriteFolder(o.Epoch)+"staged-", writing)
}

// Rewrite has a change to o committed, and returns the state after it. With
// ErrSuperseded another may have come first, and the caller starts again from
// the files as they are. After any other error it may still be committed.
func (l *Lake) Rewrite(ctx context.Context, o *Offset, r Rewrite) (*Offset, error) {
	r.Header, r.ID = header(), NewID()
	if _, err := create(ctx, l, l.rewriteKey(o), r); err != nil {
		return nil, err
	}
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		now, err := l.Attend(ctx)
		switch {
		case errors.Is(err, ErrSuperseded):
		case err != nil:
			return nil, err
		case now.Rewrite == r.ID:
			return now, nil
		case now.Epoch != o.Epoch:
			return nil, ErrSuperseded
		}
		if err := delay.For(ctx, pause); err != nil {
			return nil, err
		}
	}
}

// Attend commits any rewrite that waits, and sweeps, if the lease is free. It
// returns the state, with its last manifest published.
func (l *Lake) Attend(ctx context.Context) (*Offset, error) {
	lease, err := l.Lease(ctx)
	if _, held := errors.AsType[*store.HeldError](err); held {
		return l.Open(ctx)
	} else if err != nil {
		return nil, err
	}
	// A lease that is not released expires.
	defer func() { _ = store.Release(ctx, lease) }()
	o, work, err := l.Begin(ctx)
	if err != nil {
		return nil, err
	}
	return o, work.Sweep(ctx, o, nil)
}

// Abandoned reports whether files were staged for a rewrite before a time. An empty Rewrite has them swept.
func (l *Lake) Abandoned(ctx context.Context, before time.Time) (bool, error) {
	objects, err := l.store.List(ctx, l.key(rewritesFolder), 0)
	return slices.ContainsFunc(objects, func(object store.Object) bool { return object.Modified.Before(before) }), err
}

// rewrite commits the one that waits, in a batch of its own.
func (w *Work) rewrite(ctx context.Context, o *Offset) error {
	l := w.lake
	if !w.has(l.rewriteKey(o)) {
		return nil
	}
	r, _, err := get[Rewrite](ctx, l, l.rewriteKey(o))
	if err != nil {
		return l.unless(ctx, o, err)
	}
	if o.Epoch++; !r.fits(o) {
		_, err := l.commit(ctx, o, nil, nil)
		return err
	}
	o.Rewrite = r.ID
	for _, f := range r.Files {
		version := o.find(f.Name, f.DDL).Version(f.Version)
		if version.Layout, err = l.CatchUp(ctx, f.Name, version.Layout, r.Columns); err != nil {
			return err
		}
	}
	for _, gone := range r.Removed {
		o.find(gone.Name, gone.DDL).Totals.Add(table.Totals{Files: -1, Bytes: -gone.Bytes})
	}
	if r.Erase != nil {
		o.Table(*r.Erase).Erasures++
	}
	if r.Lost != nil {
		o.Table(*r.Lost).Losses++
	}
	if r.Purge != nil {
		o.Table(*r.Purge).Purge()
	}
	_, err = l.commit(ctx, o, r.Files, r.Removed)
	return err
}

func (r *Rewrite) fits(o *Offset) bool {
	for _, f := range r.Files {
		if t := o.find(f.Name, f.DDL); t == nil || t.Version(f.Version) == nil {
			return false
		}
	}
	if slices.ContainsFunc(r.Removed, func(gone Removal) bool { return o.find(gone.Name, gone.DDL) == nil }) {
		return false
	}
	return r.Purge == nil || o.Table(*r.Purge) != nil && o.Table(*r.Purge).State == table.Retired
}
