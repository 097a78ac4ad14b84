package target

import (
	"context"
	"slices"

	"github.com/freshet-cdc/freshet/pkg/internal/lake"
)

// A step takes listed files until it has either many, and then the rest of their manifest.
const listedFiles, listedBytes = 10_000, 1 << 30

// needsList reports whether the manifests alone would not do: some are gone, or name files that may be.
func (t *task) needsList(inventory *lake.Inventory) bool {
	rewritten := t.Start < inventory.Through || t.Start < t.table.Head && t.table.Erasures+t.table.Losses > 0
	return t.Listed != nil || t.Applied < inventory.Pruned || t.Applied == t.Start && rewritten
}

// addListed applies a step of the files that the version had as of one manifest.
func (f *Follower) addListed(ctx context.Context, t *task) error {
	before := t.place()
	if err := f.open(ctx, t); err != nil || t.Applied != before.Applied {
		return err
	}
	if t.Listed == nil || t.listed == nil {
		if err := f.list(ctx, t); err != nil {
			return err
		}
	}
	n, to := 0, Place{Applied: t.Listed.Through}
	for bytes := int64(0); n < len(t.listed); n++ {
		if n > 0 && t.listed[n].Manifest != t.listed[n-1].Manifest && (n >= listedFiles || bytes >= listedBytes) {
			to = Place{Applied: t.listed[n-1].Manifest, Listed: lake.Listed{Through: t.Listed.Through, Left: len(t.listed) - n}}
			break
		}
		bytes += t.listed[n].Bytes
	}
	if err := f.add(ctx, t, t.listed[:n], to); err != nil {
		return err
	}
	if t.listed = t.listed[n:]; len(t.listed) == 0 {
		t.listed = nil
	}
	return nil
}

// list finds the files that are left. The files of past manifests can only leave
// a list, so their number tells whether they are still the ones that it began with.
func (f *Follower) list(ctx context.Context, t *task) error {
	list, err := f.Lake.ListAt(ctx, t.Directory, t.table.Head)
	if err != nil {
		return err
	}
	if begun := t.Listed; begun != nil {
		t.listed = slices.DeleteFunc(slices.Clone(list.Files), func(e lake.Entry) bool { return e.Manifest <= t.Applied || e.Manifest > begun.Through })
		if len(t.listed) == begun.Left {
			return nil
		}
	}
	if list.Through > t.table.Head || t.restart() {
		return lake.ErrSuperseded
	}
	t.listed, t.Listed = list.Files, &lake.Listed{Through: list.Through, Left: len(list.Files)}
	return nil
}

// overtaken starts a table again if a file that it could not read has been replaced.
func (f *Follower) overtaken(ctx context.Context, t *task, files []lake.Entry, missing error) error {
	replaced, _, err := f.Lake.Replaced(ctx, t.Directory, files)
	if err != nil {
		return err
	} else if !replaced {
		return t.table.Lost(missing)
	}
	t.restart()
	return lake.ErrSuperseded
}

// restart rewinds a table, and reports whether that takes a new copy.
func (t *task) restart() bool {
	t.Rewind()
	placed, keeps := t.copy.(Placed)
	if !keeps || placed.Place() == (Place{}) {
		return false
	}
	t.Round++
	return true
}
