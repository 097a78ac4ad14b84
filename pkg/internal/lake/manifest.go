package lake

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// Manifest lists the files that one batch adds and removes. Manifests are numbered without gaps.
type Manifest struct {
	Header
	Number    int64     `json:"number"`
	Batch     int64     `json:"batch"`
	Committed time.Time `json:"committed"`
	Schemas   string    `json:"schemas"`
	Files     []File    `json:"files"`
	Removed   []Removal `json:"removed,omitempty"`
}

// File is a Parquet file on its way into a table.
type File struct {
	change.Name
	// DDL marks a file of a database's DDL table.
	DDL     bool `json:"ddl,omitempty"`
	Version int  `json:"version"`
	// Staged is where it was written, and Path where it is published.
	Staged    string `json:"staged"`
	Path      string `json:"path,omitempty"`
	Partition string `json:"partition"`
	// Held files go to no table yet. A later manifest lists them again.
	Held bool `json:"held,omitempty"`
	// Rewritten files have only rows of the files that their manifest removes.
	Rewritten bool  `json:"rewritten,omitempty"`
	Rows      int64 `json:"rows"`
	Bytes     int64 `json:"bytes"`
	MinSeq    int64 `json:"min_seq"`
	MaxSeq    int64 `json:"max_seq"`
	// Counts are added to the table's totals when the file is first committed.
	Counts table.Totals `json:"counts,omitzero"`
}

// Directory returns the table directory that a manifest puts the file in, or "" if it is held.
func (f File) Directory() string {
	if f.Held {
		return ""
	}
	return directoryOf(f.Path)
}

func directoryOf(path string) string {
	directory, _, _ := strings.Cut(path, "/")
	return directory
}

func (l *Lake) manifestKey(m *Manifest) string {
	return l.key("manifests/" + number(m.Number) + ".json")
}

func (l *Lake) published(ctx context.Context, m *Manifest) (bool, error) {
	_, _, err := l.store.Get(ctx, l.manifestKey(m))
	if !errors.Is(err, store.ErrNotFound) {
		return err == nil, err
	}
	// It may have been pruned since.
	inventory, err := l.Inventory(ctx)
	return err == nil && inventory.Through >= m.Number, err
}

// Manifest returns a manifest that has been published.
func (l *Lake) Manifest(ctx context.Context, n int64) (*Manifest, error) {
	m, _, err := get[Manifest](ctx, l, l.manifestKey(&Manifest{Number: n}))
	if errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("manifest %d is missing (%w); restore it, and let nothing but Freshet delete under %s", n, err, l.key(""))
	} else if err == nil && m.Number != n {
		return nil, fmt.Errorf("manifest %d under %s has the number %d; restore the version of it that Freshet wrote", n, l.key(""), m.Number)
	}
	return m, err
}

// LastPublished returns the number of the last manifest of o whose files are
// all in place. The caller knows that of those up to known.
func (l *Lake) LastPublished(ctx context.Context, o *Offset, known int64) (int64, error) {
	if o.Manifest == nil || o.Manifests <= known {
		return o.Manifests, nil
	}
	if done, err := l.published(ctx, o.Manifest); !done {
		return o.Manifests - 1, err
	}
	return o.Manifests, nil
}

// A step reads manifests until it has either many, which bounds memory and the work that a crash repeats.
const stepManifests, stepFiles = 128, 10_000

// Manifests returns one step's worth of those after from, up to a published head that is later.
func (l *Lake) Manifests(ctx context.Context, from, head int64) (all []*Manifest, _ error) {
	for count := 0; from < head && len(all) < stepManifests && count < stepFiles; {
		some := make([]*Manifest, min(parallel, head-from))
		group, ctx := errgroup.WithContext(ctx)
		for i := range some {
			group.Go(func() (err error) {
				some[i], err = l.Manifest(ctx, from+1+int64(i))
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		for _, m := range some {
			from, count, all = from+1, count+len(m.Files), append(all, m)
		}
	}
	return all, nil
}
