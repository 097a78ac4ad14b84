package lake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/delay"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

// List has a directory's files as of a manifest, in the order of their manifests and then of their paths.
type List struct {
	Header
	Through int64   `json:"through"`
	Files   []Entry `json:"files"`

	version store.Version
}

// Entry is a file in a table.
type Entry struct {
	Path   string `json:"path"`
	Rows   int64  `json:"rows"`
	Bytes  int64  `json:"bytes"`
	MinSeq int64  `json:"min_seq"`
	MaxSeq int64  `json:"max_seq"`
	// Manifest is the one that added it, and Added when that was committed.
	Manifest int64     `json:"manifest"`
	Added    time.Time `json:"added"`
	// Rewritten is as in File.
	Rewritten bool `json:"rewritten,omitempty"`
}

// Entry returns a published file as a list has it.
func (f File) Entry(m *Manifest) Entry {
	return Entry{Path: f.Path, Rows: f.Rows, Bytes: f.Bytes, MinSeq: f.MinSeq, MaxSeq: f.MaxSeq, Manifest: m.Number, Added: m.Committed, Rewritten: f.Rewritten}
}

// Compare orders files as jobs and targets take them: by manifest, and then by path.
func (e Entry) Compare(other Entry) int {
	return cmp.Or(cmp.Compare(e.Manifest, other.Manifest), cmp.Compare(e.Path, other.Path))
}

// After reports whether the file comes later than one of that manifest and path.
func (e Entry) After(manifest int64, path string) bool {
	return e.Compare(Entry{Manifest: manifest, Path: path}) > 0
}

// Partition returns the folders between the directory and the file.
func (e Entry) Partition() string {
	return e.Path[strings.IndexByte(e.Path, '/')+1 : strings.LastIndexByte(e.Path, '/')]
}

func (l *Lake) listKey(directory string) string { return l.key("lists/" + directory + ".json") }

// List returns a directory's files as of the inventory's manifest, or a later one.
func (l *Lake) List(ctx context.Context, inventory *Inventory, directory string) (*List, error) {
	list, version, err := get[List](ctx, l, l.listKey(directory))
	if errors.Is(err, store.ErrNotFound) {
		list = &List{Header: header()}
	} else if err != nil {
		return nil, err
	}
	list.version, list.Through = version, max(list.Through, inventory.Through)
	return list, nil
}

// ListAt returns a directory's files as of a published manifest, or a later one. It writes nothing.
func (l *Lake) ListAt(ctx context.Context, directory string, head int64) (*List, error) {
	for {
		inventory, err := l.Inventory(ctx)
		if err != nil {
			return nil, err
		}
		list, err := l.List(ctx, inventory, directory)
		for err == nil && list.Through < head {
			var manifests []*Manifest
			if manifests, err = l.Manifests(ctx, list.Through, head); err == nil {
				list.apply(deltas(manifests)[directory], manifests[len(manifests)-1].Number)
			}
		}
		if err == nil || !l.prunedSince(ctx, inventory) {
			return list, err
		}
	}
}

// delta is what some manifests do to one directory.
type delta struct {
	added   []Entry
	removed map[string]bool
}

func deltas(manifests []*Manifest) map[string]delta {
	all := map[string]delta{}
	for _, m := range manifests {
		for _, f := range slices.SortedFunc(slices.Values(m.Files), func(a, b File) int { return strings.Compare(a.Path, b.Path) }) {
			d := all[directoryOf(f.Path)]
			d.added = append(d.added, f.Entry(m))
			all[directoryOf(f.Path)] = d
		}
		for _, r := range m.Removed {
			d := all[directoryOf(r.Path)]
			if d.removed == nil {
				d.removed = map[string]bool{}
			}
			d.removed[r.Path], all[directoryOf(r.Path)] = true, d
		}
	}
	// Held files are in no table.
	delete(all, metaDirectory)
	return all
}

// apply passes over what the list has already. No path is ever used twice, so removals need no order.
func (list *List) apply(d delta, through int64) {
	for _, entry := range d.added {
		if entry.Manifest > list.Through {
			list.Files = append(list.Files, entry)
		}
	}
	list.Files = slices.DeleteFunc(list.Files, func(entry Entry) bool { return d.removed[entry.Path] })
	list.Through = through
}

// Replaced reports whether a rewrite has taken any of some files out of a
// directory, and returns the published manifest as of which that holds.
func (l *Lake) Replaced(ctx context.Context, directory string, files []Entry) (bool, int64, error) {
	for pause := 20 * time.Millisecond; ; pause *= 2 {
		o, err := l.Read(ctx)
		if err != nil {
			return false, 0, err
		}
		head, err := l.LastPublished(ctx, o, 0)
		if err != nil {
			return false, 0, err
		}
		if head == o.Manifests || len(o.Manifest.Removed) == 0 {
			list, err := l.ListAt(ctx, directory, head)
			if err != nil {
				return false, 0, err
			}
			gone := func(f Entry) bool {
				return !slices.ContainsFunc(list.Files, func(e Entry) bool { return e.Path == f.Path })
			}
			return slices.ContainsFunc(files, gone), head, nil
		} else if pause > 5*time.Second {
			return false, 0, fmt.Errorf("manifest %d replaces files and is not published yet; the next capture finishes that", o.Manifests)
		}
		if err := delay.For(ctx, pause); err != nil {
			return false, 0, err
		}
	}
}
