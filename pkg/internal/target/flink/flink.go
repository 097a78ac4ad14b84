// Package flink writes the directories, the offset file and the status file of
// a flink-cdc-multi job, and finds where such a job left off.
//
// The directories are a log of every version's rows, and the offset file speaks
// for all of them. So it does not use target.Follower, which lets each table go
// its own way to its newest version, but takes the manifests whole and in order.
// These rules put each row there once, whatever fails, repeats or overlaps:
//
//  1. Each file of the lake's becomes one file for each day that it has rows of,
//     whose name and content depend on it alone. A repeat replaces it by its like.
//  2. The cursor moves only after those are in place.
//  3. Maintenance rewrites no file that the cursor has not passed, and rewritten
//     files are passed over.
//  4. The offset file is written last, and only with a position up to which
//     every table's rows are in the directories.
//  5. Nothing is ever deleted there, since the directories also hold the earlier job's files.
package flink

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// saveEvery bounds the work that a crash repeats.
const saveEvery = 20 * time.Second

// opener returns the store at a location.
type opener = func(ctx context.Context, location string) (store.Store, error)

// Loader makes one run for the source that a flink-cdc-multi target follows.
type Loader struct {
	// Follower has the lake, the target's config and the logger. Only its lease is used.
	Follower *target.Follower
	Source   *config.Source
	Open     opener
}

// run is one turn of the lease holder.
type run struct {
	names
	open   opener
	lake   *lake.Lake
	config *config.Target
	logger *slog.Logger
	// stop is when to start nothing more; zero for never.
	stop time.Time

	cursor *lake.Cursor
	offset *lake.Offset
	// sink is nil until there is a manifest to take.
	sink  store.Store
	saved time.Time
	// unsaved means that cursor differs from the stored one.
	unsaved bool
	files   int64
}

// Run loads until the directories have all that is published, or until shortly before
// ctx's deadline. The report, which lacks the names, also comes with an error.
func (l Loader) Run(ctx context.Context) (job.Load, error) {
	f := l.Follower
	r := &run{names: names{f.Config.Flink, l.Source}, open: l.Open, lake: f.Lake, config: f.Config, logger: f.Logger, stop: change.Cutoff(ctx)}
	busy, err := f.Alone(ctx, r.attempt)
	report := job.Load{Pending: []string{}, Failed: []job.Failure{}}
	if r.offset != nil {
		// The stored cursor tells what a failed run has achieved.
		standing, failure := r.stand(ctx)
		if failure == nil {
			report = standing.Load
		} else if err == nil {
			err = failure
		}
	}
	report.Busy, report.Files = busy, r.files
	return report, err
}

func (r *run) stand(ctx context.Context) (target.Standing, error) {
	ctx, cancel := store.Afterwards(ctx)
	defer cancel()
	c, err := r.lake.Cursor(ctx, r.config.ID)
	if err != nil {
		return target.Standing{}, err
	}
	c.Seen = min(c.Seen, r.offset.Manifests)
	return target.Stand(ctx, r.lake, r.config, c, r.offset)
}

func (r *run) attempt(ctx context.Context) error {
	// In this order, the offset file is no older than the one that the cursor was made from.
	c, err := r.lake.Cursor(ctx, r.config.ID)
	if err != nil {
		return err
	}
	o, err := r.lake.Read(ctx)
	if err != nil {
		return err
	} else if c.Seen > o.Manifests {
		return fmt.Errorf("the cursor has seen manifest %d, and the lake's offset file ends at %d; restore that file's latest version", c.Seen, o.Manifests)
	}
	if r.cursor, r.offset, r.saved, r.unsaved = c, o, time.Now(), false; o.Batch == 0 {
		return nil
	}
	if destination := fmt.Sprintf("%s in %s", config.Flink, r.Path); c.Destination != destination {
		if err := r.begin(ctx, destination); err != nil {
			return err
		}
	}
	head, err := r.lake.LastPublished(ctx, o, r.cursor.Seen)
	if err != nil {
		return err
	}
	r.listTables()
	if err = r.catchUp(ctx, head); errors.Is(err, change.ErrOutOfTime) {
		err = nil
	}
	if failure := r.save(ctx); err == nil {
		err = failure
	}
	if err != nil || r.cursor.Seen < o.Manifests {
		return err
	} else if err := r.writeOffset(ctx); err != nil {
		return err
	}
	return r.writeStatus(ctx)
}

// begin starts from the first manifest. Rewritten files cannot stand in for the first ones, since they mix rows that the directories may have with others.
func (r *run) begin(ctx context.Context, destination string) error {
	inventory, err := r.lake.Inventory(ctx)
	if err != nil {
		return err
	} else if inventory.Pruned > 0 || r.offset.Rewrite != "" {
		return errors.New("the target is new, or has lost its cursor or changed its path, and maintenance has rewritten the lake's files;" +
			" put back what changed, or give the config a new lake, which takes over from the offset file")
	}
	r.cursor, r.unsaved = r.cursor.Afresh(destination), true
	return r.save(ctx)
}

// listTables keeps the cursor's list, which is only for status and erase to tell of.
func (r *run) listTables() {
	for _, t := range r.offset.All() {
		listed := slices.ContainsFunc(r.cursor.Tables, func(p *lake.Progress) bool { return p.Name == t.Name })
		if v := t.Current(); !listed && v != nil && v.Directory != "" && r.takes(t.Name, r.offset.Table(t.Name) != t) {
			r.cursor.Tables, r.unsaved = append(r.cursor.Tables, &lake.Progress{As: r.directoryOf(t), Name: t.Name, Directory: v.Directory}), true
		}
	}
}

func (r *run) catchUp(ctx context.Context, head int64) error {
	for r.cursor.Seen < head {
		if err := r.connect(ctx); err != nil {
			return err
		}
		manifests, err := r.lake.Manifests(ctx, r.cursor.Seen, head)
		if err != nil {
			return err
		}
		for _, m := range manifests {
			if err := r.take(ctx, m); err != nil {
				return err
			} else if err := r.reach(ctx, m.Number, ""); err != nil {
				return err
			}
		}
	}
	return nil
}

// connect also deletes what earlier runs staged in vain. One of those that is still alive then fails, and harms nothing.
func (r *run) connect(ctx context.Context) error {
	if r.sink != nil {
		return nil
	}
	sink, err := r.open(ctx, r.Path)
	if err != nil {
		return fmt.Errorf("open the target's path: %w", err)
	}
	objects, err := sink.List(ctx, r.stagedFolder(), 0)
	for i := 0; err == nil && i < len(objects); i++ {
		err = sink.Delete(ctx, objects[i].Key)
	}
	if err != nil {
		return fmt.Errorf("open the target's path: %w", err)
	}
	r.sink = sink
	return nil
}

// stagedFolder is this cursor's own, since jobs may share a path.
func (r *run) stagedFolder() string { return "_freshet/staged/" + r.cursor.ID + "/" }

// reach moves the cursor, and returns change.ErrOutOfTime if that is to be all.
func (r *run) reach(ctx context.Context, manifest int64, within string) error {
	r.cursor.Seen, r.cursor.Within, r.unsaved = manifest, within, true
	if change.Late(r.stop) {
		return change.ErrOutOfTime
	} else if time.Since(r.saved) < saveEvery {
		return nil
	}
	return r.save(ctx)
}

func (r *run) save(ctx context.Context) error {
	if !r.unsaved {
		return nil
	}
	ctx, cancel := store.Afterwards(ctx)
	defer cancel()
	r.saved, r.unsaved = time.Now(), false
	return r.lake.SaveCursor(ctx, r.config.ID, r.cursor)
}
