package upkeep

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// A file above smallBytes is merged only with smaller ones that amount to a
// quarter of it. So a row is rewritten a few times, and not in every run.
const smallBytes, growth = 8 << 20, 4

// groups returns the sets of one partition's files that are worth merging.
func groups(files []lake.Entry, most reach) (all [][]lake.Entry) {
	slices.SortStableFunc(files, func(a, b lake.Entry) int { return cmp.Compare(a.Bytes, b.Bytes) })
	for len(files) > 0 {
		n, sum := 1, files[0].Bytes
		for ; n < min(len(files), most.files) && sum+files[n].Bytes <= most.bytes && files[n].Bytes <= max(smallBytes, growth*sum); n++ {
			sum += files[n].Bytes
		}
		if n > 1 {
			// In order of _seq, row groups keep narrow bounds on it.
			all = append(all, slices.SortedStableFunc(slices.Values(files[:n]), func(a, b lake.Entry) int { return cmp.Compare(a.MinSeq, b.MinSeq) }))
		}
		files = files[n:]
	}
	return all
}

// compact looks only at the directories that have had new files since it was last done with them.
func (k *Keeper) compact(ctx context.Context, before time.Time) error {
	settled := map[string]int64{}
	err := k.compactAll(ctx, before, settled)
	if err == nil {
		err = k.commit(ctx)
	}
	if err != nil && !errors.Is(err, change.ErrOutOfTime) || len(settled) == 0 {
		return err
	}
	return cmp.Or(k.Lake.Settle(ctx, settled), err)
}

func (k *Keeper) compactAll(ctx context.Context, before time.Time, settled map[string]int64) error {
	// Retention counts on a directory's files staying as they are while it works.
	o, except := k.o, k.job.State.Directory
	k.report.Young, k.report.Unloaded = 0, 0
	for _, t := range o.All() {
		for _, v := range t.Versions {
			if _, unsettled := k.inventory.Unsettled[v.Directory]; !unsettled || v.Directory == except {
				continue
			}
			if err := k.compactVersion(ctx, o.Target(t, v, v.Stored()), v, before, settled); err != nil {
				return err
			}
		}
	}
	return nil
}

func (k *Keeper) compactVersion(ctx context.Context, target lake.Target, v *table.Version, before time.Time, settled map[string]int64) error {
	list, err := k.Lake.List(ctx, k.inventory, v.Directory)
	if err != nil {
		return err
	}
	partitions, waiting := map[string][]lake.Entry{}, k.report.Young+k.report.Unloaded
	for _, f := range list.Files {
		switch {
		case !f.Added.Before(before):
			k.report.Young++
		case !k.holds.Frees(v.Directory, f):
			k.report.Unloaded++
		default:
			partitions[f.Partition()] = append(partitions[f.Partition()], f)
		}
	}
	most := k.job.State.Pace.until(k.stop)
	for _, target.Partition = range slices.Sorted(maps.Keys(partitions)) {
		for _, group := range groups(partitions[target.Partition], most) {
			if err := k.merge(ctx, target, group); err != nil {
				return err
			}
		}
	}
	if waiting == k.report.Young+k.report.Unloaded && most == fullReach() {
		settled[v.Directory] = list.Through
	}
	return nil
}

// merge leaves a lost file in the list, where verify finds it, and merges the rest.
func (k *Keeper) merge(ctx context.Context, target lake.Target, group []lake.Entry) error {
	first := len(k.next.Removed) == 0 && k.report.FilesRemoved == 0
	for len(group) > 1 {
		began, read := time.Now(), int64(0)
		err := k.replace(ctx, target, group, k.stop, func(to, from *change.Rows) {
			read += int64(from.Len())
			to.AddRange(from, 0, from.Len())
		})
		if errors.Is(err, change.ErrOutOfTime) && first && began.Before(k.stop) {
			// The next run would do no better with this group.
			k.job.State.Pace = paceOf(group, read, began)
			return cmp.Or(k.job.Save(ctx), err)
		}
		if large, is := errors.AsType[*largeError](err); is {
			k.Logger.Warn("a file is not compacted: " + large.Error())
			group = slices.DeleteFunc(group, func(f lake.Entry) bool { return f.Path == large.path })
			continue
		}
		lost, isLost := errors.AsType[*lostError](err)
		if err == nil || errors.Is(err, change.ErrOutOfTime) {
			return k.step(ctx)
		} else if !isLost {
			return err
		}
		if err := k.noteLost(ctx, lost.path); err != nil {
			return err
		}
		group = slices.DeleteFunc(group, func(f lake.Entry) bool { return f.Path == lost.path })
	}
	return nil
}

// noteLost returns lake.ErrSuperseded if another rewrite may have taken the file.
func (k *Keeper) noteLost(ctx context.Context, path string) error {
	now, err := k.Lake.Read(ctx)
	if err != nil {
		return err
	} else if now.Epoch != k.o.Epoch {
		return lake.ErrSuperseded
	}
	if !slices.Contains(k.report.Lost, path) {
		k.report.Lost = append(k.report.Lost, path)
	}
	return nil
}
