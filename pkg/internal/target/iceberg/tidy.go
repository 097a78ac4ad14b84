package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/iceberg-go"
	"golang.org/x/sync/errgroup"

	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
)

const (
	// A table with no delete files is folded once so many commits have added to it.
	foldManifests = 16
	parallelReads = 8
)

// Tidy folds a table's delete files away, expires its snapshots, and deletes the files that no snapshot has.
func (g *Target) Tidy(ctx context.Context, t target.Table, how target.Tidying) error {
	m := &mirror{Target: g, table: t}
	var failure error
	err := m.update(ctx, func(c *current) *pass {
		fold := !m.fits(c)
		if !fold && (!how.Scheduled || time.Since(c.Folded) >= g.config.FoldEvery) {
			var manifests []iceberg.ManifestFile
			manifests, failure = m.manifests(ctx, c.metadata.current())
			fold = len(manifests) >= foldManifests ||
				slices.ContainsFunc(manifests, func(f iceberg.ManifestFile) bool { return f.ManifestContent() == iceberg.ManifestContentDeletes })
		}
		if !fold {
			return nil
		}
		return m.rewrite(c)
	})
	if err = cmp.Or(err, failure); err != nil {
		return err
	} else if err := m.expire(ctx, time.Now().Add(-how.Grace)); err != nil {
		return err
	}
	return m.sweep(ctx, how.Grace)
}

// expirable returns, oldest first, the snapshots that no branch or tag names, and that the next had replaced by some time.
func (c *current) expirable(by time.Time) (ids []int64) {
	named := map[int64]bool{}
	for _, ref := range c.metadata.Refs {
		named[ref.SnapshotID] = true
	}
	snapshots := slices.SortedFunc(slices.Values(c.metadata.Snapshots), func(a, b *snapshot) int { return cmp.Compare(a.SequenceNumber, b.SequenceNumber) })
	for i := 1; i < len(snapshots); i++ {
		if id := snapshots[i-1].ID; !named[id] && snapshots[i].TimestampMs <= by.UnixMilli() {
			ids = append(ids, id)
		}
	}
	return ids
}

func (m *mirror) expire(ctx context.Context, by time.Time) error {
	c, err := m.load(ctx)
	if err != nil || !m.fits(c) {
		return err
	}
	expired := c.expirable(by)
	if len(expired) == 0 {
		return nil
	}
	next, err := m.successor(c)
	if err != nil {
		return err
	}
	next.expire(expired)
	c.Snapshot = c.metadata.CurrentSnapshotID
	return m.publish(ctx, c, next, c.state)
}

// sweep deletes the files that the table does not refer to, and never will. The grace is for other engines' unfinished commits.
func (m *mirror) sweep(ctx context.Context, grace time.Duration) error {
	// In this order, no file that is listed belongs to a commit after the next.
	objects, err := m.store.List(ctx, m.folder(), 0)
	if err != nil {
		return err
	}
	c, err := m.load(ctx)
	if err != nil || c.metadata == nil {
		return err
	}
	used, err := m.used(ctx, c)
	if err != nil {
		return err
	}
	return m.delete(ctx, slices.DeleteFunc(objects, func(o store.Object) bool {
		return used[m.lake+o.Key] || strings.Contains(o.Key, c.ticket()) || grace > 0 && time.Since(o.Modified) < grace
	}))
}

// used returns the locations of all the files that the metadata leads to.
func (m *mirror) used(ctx context.Context, c *current) (map[string]bool, error) {
	used := map[string]bool{c.location: true}
	for _, previous := range c.metadata.MetadataLog {
		used[previous.MetadataFile] = true
	}
	for _, file := range slices.Concat(c.metadata.Statistics, c.metadata.PartitionStatistics) {
		used[file.Path] = true
	}
	all := map[string]iceberg.ManifestFile{}
	for _, s := range c.metadata.Snapshots {
		manifests, err := m.manifests(ctx, s)
		if err != nil {
			return nil, err
		}
		used[s.ManifestList] = true
		for _, manifest := range manifests {
			used[manifest.FilePath()], all[manifest.FilePath()] = true, manifest
		}
	}
	var turn sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for location, manifest := range all {
		group.Go(func() error {
			body, err := m.get(ctx, location)
			if err != nil {
				return err
			}
			entries, err := iceberg.ReadManifest(manifest, bytes.NewReader(body), true)
			if err != nil {
				return m.damaged(location, err.Error())
			}
			turn.Lock()
			defer turn.Unlock()
			for _, entry := range entries {
				used[entry.DataFile().FilePath()] = true
			}
			return nil
		})
	}
	return used, group.Wait()
}
