package lake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/freshet-cdc/freshet/pkg/internal/delay"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

// A step reads manifests until it has either many, which bounds memory and the work that a crash repeats.
const stepManifests, stepFiles = 128, 10_000

// Inventory says how far the directories' lists sum up the manifests. It is
// written after the lists, so a list that is read after it has all up to Through.
type Inventory struct {
	Header
	Through int64 `json:"through"`
	// Manifests up to Pruned may have been deleted.
	Pruned int64 `json:"pruned,omitempty"`
	// Unsettled has the directories that compaction is not done with, and the last manifest that changed each.
	Unsettled map[string]int64 `json:"unsettled,omitempty"`

	version store.Version
}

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

func (l *Lake) inventoryKey() string { return l.key("inventory.json") }

func (l *Lake) listKey(directory string) string { return l.key("lists/" + directory + ".json") }

// Inventory returns the stored one, which is empty if there is none yet.
func (l *Lake) Inventory(ctx context.Context) (*Inventory, error) {
	inventory, version, err := get[Inventory](ctx, l, l.inventoryKey())
	if errors.Is(err, store.ErrNotFound) {
		inventory = &Inventory{Header: header()}
	} else if err != nil {
		return nil, err
	}
	if inventory.version = version; inventory.Unsettled == nil {
		inventory.Unsettled = map[string]int64{}
	}
	return inventory, nil
}

// changeInventory stores a change, which it makes again if another came first.
func (l *Lake) changeInventory(ctx context.Context, change func(*Inventory)) (*Inventory, error) {
	for {
		inventory, err := l.Inventory(ctx)
		if err != nil {
			return nil, err
		}
		change(inventory)
		if _, err := put(ctx, l, l.inventoryKey(), inventory, inventory.version); !errors.Is(err, store.ErrConflict) {
			return inventory, err
		}
	}
}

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

func (l *Lake) prunedSince(ctx context.Context, inventory *Inventory) bool {
	now, err := l.Inventory(ctx)
	return err == nil && now.Pruned > inventory.Pruned
}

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

// TakeStock brings the lists up to o, whose last manifest must be published. Any run may, at any time.
func (l *Lake) TakeStock(ctx context.Context, o *Offset) (*Inventory, error) {
	inventory, err := l.Inventory(ctx)
	for err == nil && inventory.Through < o.Manifests {
		before := inventory
		if inventory, err = l.stockStep(ctx, before, o.Manifests); err != nil && l.prunedSince(ctx, before) {
			inventory, err = l.Inventory(ctx)
		}
	}
	return inventory, err
}

func (l *Lake) stockStep(ctx context.Context, inventory *Inventory, head int64) (*Inventory, error) {
	manifests, err := l.Manifests(ctx, inventory.Through, head)
	if err != nil {
		return nil, err
	}
	changes, through := deltas(manifests), manifests[len(manifests)-1].Number
	group, writing := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for directory, d := range changes {
		group.Go(func() error {
			for {
				list, err := l.List(writing, inventory, directory)
				if err != nil || list.Through >= through {
					return err
				}
				list.apply(d, through)
				if _, err := put(writing, l, l.listKey(directory), list, list.version); !errors.Is(err, store.ErrConflict) {
					return err
				}
			}
		})
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("list the tables' files: %w", err)
	}
	return l.changeInventory(ctx, func(now *Inventory) {
		if now.Through < through {
			now.Through = through
			for directory := range changes {
				now.Unsettled[directory] = through
			}
		}
	})
}

// Settle notes that compaction is done with some directories, each as of a manifest.
func (l *Lake) Settle(ctx context.Context, done map[string]int64) error {
	_, err := l.changeInventory(ctx, func(now *Inventory) {
		maps.DeleteFunc(now.Unsettled, func(directory string, changed int64) bool { return changed <= done[directory] })
	})
	return err
}

// Prune deletes the manifests up to a number that the lists sum up, and that
// were written before a time. The last always stays. It returns how many went.
func (l *Lake) Prune(ctx context.Context, inventory *Inventory, through int64, before time.Time) (count int64, _ error) {
	const page = 1000
	last := l.manifestKey(&Manifest{Number: min(through, inventory.Through-1)})
	for {
		objects, err := l.store.List(ctx, l.key("manifests/"), page)
		if err != nil {
			return count, err
		}
		var keys []string
		for _, object := range objects {
			if through < 1 || object.Key > last || !object.Modified.Before(before) {
				break
			}
			keys = append(keys, object.Key)
		}
		if len(keys) == 0 {
			return count, nil
		}
		var pruned int64
		if _, err := fmt.Sscanf(strings.TrimPrefix(keys[len(keys)-1], l.key("manifests/")), "%d.json", &pruned); err != nil {
			return count, fmt.Errorf("%s is no file of Freshet's; remove it", keys[len(keys)-1])
		}
		if _, err := l.changeInventory(ctx, func(now *Inventory) { now.Pruned = max(now.Pruned, pruned) }); err != nil {
			return count, err
		}
		if err := l.store.Delete(ctx, keys...); err != nil {
			return count, err
		}
		if count += int64(len(keys)); len(keys) < page {
			return count, nil
		}
	}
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
