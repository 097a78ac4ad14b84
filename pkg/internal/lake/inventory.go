package lake

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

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

func (l *Lake) inventoryKey() string { return l.key("inventory.json") }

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

func (l *Lake) prunedSince(ctx context.Context, inventory *Inventory) bool {
	now, err := l.Inventory(ctx)
	return err == nil && now.Pruned > inventory.Pruned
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
