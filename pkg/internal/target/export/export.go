// Package export writes each table's changes to files in another store: as
// Debezium's envelopes in Parquet, or as gzipped JSON lines.
//
// These rules put each change there once, whatever fails, repeats or overlaps:
//
//  1. A file is staged under a name that nobody else uses and no reader looks at.
//  2. The table's state is replaced, on condition that it is the one that was
//     read. That one write commits the file and the place that it leads to.
//  3. The file is copied to the name that the state gives it. Any loader can
//     repeat that, and each does before it builds on the state.
//  4. The staged file is deleted, so a copy that is late finds no source.
//  5. Whatever calls for taking rows out begins a new series of files. The last
//     one's are deleted before the first is written.
//  6. The files may be somebody's only archive. A table that is no longer
//     followed keeps them, unless it is purged, and goes on if it comes back.
//     A new cursor is refused the folder.
package export

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
)

// Setup is what a Target is made of.
type Setup struct {
	// Config is of an envelope or ndjson target, and Source is the one whose tables it is given.
	Config *config.Target
	Source *config.Source
	// Open returns the store at the target's path.
	Open   func(context.Context) (store.Store, error)
	Budget *target.Budget
	Logger *slog.Logger
}

// Target implements target.Target. It serves one run.
type Target struct {
	// FileBytes is the size at which a file ends.
	FileBytes int64

	setup Setup
	store store.Store
	// stop is when to end a file early; zero for never.
	stop time.Time
	// check proves, once, that the store honours conditions.
	check func() error
}

// New sends no request.
func New(setup Setup) *Target { return &Target{FileBytes: 128 << 20, setup: setup} }

// Destination implements target.Target.
func (x *Target) Destination() string {
	return fmt.Sprintf("%s in %s", x.setup.Config.Type, x.setup.Config.Export.Path)
}

// Connect implements target.Target.
func (x *Target) Connect(ctx context.Context) error {
	if x.store != nil {
		return nil
	}
	s, err := x.setup.Open(ctx)
	if err == nil {
		_, err = s.List(ctx, stateFolder, 1)
	}
	if err != nil {
		return fmt.Errorf("open the target's path: %w", err)
	}
	x.store, x.stop = s, change.Cutoff(ctx)
	x.check = sync.OnceValue(func() error { return store.CheckConditionalWrites(ctx, s, stateFolder+".check") })
	return nil
}

// Open implements target.Target.
func (x *Target) Open(ctx context.Context, t target.Table) (target.Copy, error) {
	f, err := x.read(ctx, t)
	if err != nil {
		return nil, err
	}
	s := &f.state
	ours := s.Cursor == t.Cursor
	intact := ours && !s.Left && s.Erasures == t.Erasures && s.Losses == t.Losses
	goesOn := intact && s.Round == t.Round
	ahead := cmp.Or(cmp.Compare(s.Batch, t.Batch), cmp.Compare(s.Round, t.Round)) > 0
	switch {
	// The cursor has forgotten the table or cannot build on its place, or a run ended while it was catching up.
	case intact && s.Batch <= t.Batch && (t.Copy == "" || !goesOn && !ahead || s.Directory == t.Directory && s.Closing != nil):
		return f, f.rejoin(ctx)
	case goesOn && s.Directory == t.Directory && s.Closing == nil:
		return f, f.settle(ctx)
	case ours && (ahead || goesOn && s.Directory == t.Directory):
		return nil, lake.ErrSuperseded
	case !ours && s.Series != "" && !s.Left:
		return nil, fmt.Errorf("its folder was written by another lake or target, or by this one under another id, type, path or cursor;"+
			" give the target a new path, or delete %s in this one to have the files replaced", f.key())
	case t.Unpublished:
		// Its files may still have rows that were erased.
		return nil, target.ErrNotYet
	case goesOn:
		if err := f.settle(ctx); err != nil {
			return nil, err
		}
		return f, f.followVersions(ctx)
	}
	if s.Series != "" && !s.Left {
		f.warn("the table's exported files are deleted, and its present version is written anew")
	} else if t.Directory != t.Name {
		f.warn("the export begins with the table's present version, and lacks the changes of earlier ones")
	}
	return f, f.begin(ctx, false)
}

// Leave implements target.Target.
func (x *Target) Leave(ctx context.Context, t target.Table) error {
	f, err := x.read(ctx, t)
	switch {
	case err != nil, f.state.Cursor != t.Cursor:
		return err
	case f.state.Batch > t.Batch:
		return lake.ErrSuperseded
	}
	o, err := t.Lake.Read(ctx)
	if err != nil {
		return err
	} else if known := o.Table(t.Source); f.state.Left || known != nil && known.Purged {
		return f.begin(ctx, true)
	}
	f.warn("the table is no longer exported to this folder; its files stay, without any changes that were not yet loaded, and erasure no longer reaches them")
	return f.settle(ctx)
}

// begin starts a series. That of a purged table stays empty, since a late delete of its state could hit a later one's.
func (f *feed) begin(ctx context.Context, left bool) error {
	if f.version == store.Absent {
		if err := f.target.check(); err != nil {
			return err
		}
	}
	t := f.table
	return f.commit(ctx, state{
		Cursor: t.Cursor, Batch: t.Batch, Round: t.Round, Erasures: t.Erasures, Losses: t.Losses,
		Series: lake.NewID(), Left: left, Uncleared: true, Directory: t.Directory,
	})
}
