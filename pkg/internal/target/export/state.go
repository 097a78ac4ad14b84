package export

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
)

// stateFolder has each table's state, and a folder of its staged files.
const stateFolder = "_freshet/exports/"

// state is how far a table's export is.
type state struct {
	lake.Header
	// Attempt identifies the writer of this content.
	Attempt string `json:"attempt"`
	// These are the target.Table's.
	Cursor   string `json:"cursor"`
	Batch    int64  `json:"batch"`
	Round    int64  `json:"round,omitempty"`
	Erasures int64  `json:"erasures,omitempty"`
	Losses   int64  `json:"losses,omitempty"`

	// Series is in the name of each of its files, and Files counts those.
	Series string `json:"series"`
	Files  int64  `json:"files"`
	// Left means that the table was purged, and Uncleared that earlier series may still have files.
	Left      bool `json:"left,omitempty"`
	Uncleared bool `json:"uncleared,omitempty"`
	// Pending is the last file, until it is known to be in place.
	Pending *staged `json:"pending,omitempty"`

	// Directory is the version that position is in.
	Directory string `json:"directory"`
	position
	// Seq is the highest that the series has.
	Seq     int64    `json:"seq"`
	Closing *closing `json:"closing,omitempty"`
}

// position is a place that may be inside a file.
type position struct {
	// Inside a file, Path lacks the last byte of that file's, and so comes just before it.
	Place target.Place `json:"place"`
	// Rows counts those of that file which are done with.
	Rows int64 `json:"rows,omitempty"`
	// Taken counts the version's rows that have been written.
	Taken int64 `json:"taken,omitempty"`
}

// staged is a file on its way to a table's folder.
type staged struct {
	From string `json:"from"`
	To   string `json:"to"`
}

func (f *feed) key() string { return stateFolder + f.table.Name + ".json" }

func (f *feed) stagedFolder() string { return stateFolder + f.table.Name + "/" }

// stem begins the names of the series' file with a number. They sort in the order of writing.
func (s *state) stem(number int64) string { return fmt.Sprintf("%s-%012d", s.Series, number) }

func (x *Target) read(ctx context.Context, t target.Table) (*feed, error) {
	f := &feed{target: x, table: t}
	body, version, err := x.store.Get(ctx, f.key())
	if errors.Is(err, store.ErrNotFound) {
		return f, nil
	} else if err != nil {
		return nil, err
	}
	if err := lake.RefuseNewer(f.key(), body); err != nil {
		return nil, err
	} else if json.Unmarshal(body, &f.state) != nil || f.state.Series == "" {
		return nil, fmt.Errorf("%s in the target's path is damaged; restore it, or delete it to have the table written anew", f.key())
	}
	f.version = version
	return f, nil
}

// commit stores a state, and carries out what that leaves to do.
func (f *feed) commit(ctx context.Context, next state) error {
	if err := f.save(ctx, next); err != nil {
		return err
	}
	return f.finish(ctx)
}

// save replaces the state that was read, or returns lake.ErrSuperseded.
func (f *feed) save(ctx context.Context, next state) error {
	next.Format, next.Attempt = lake.Format, lake.NewID()
	version, err := lake.Replace(ctx, f.target.store, f.key(), next, f.version)
	if err != nil {
		return fmt.Errorf("save the export's state: %w", err)
	}
	f.state, f.version = next, version
	return nil
}

// current returns lake.ErrSuperseded if the state has changed.
func (f *feed) current(ctx context.Context) error {
	stored, err := f.target.read(ctx, f.table)
	if err == nil && stored.version != f.version {
		return lake.ErrSuperseded
	}
	return err
}

// settle finishes what an earlier loader has committed, and deletes what it staged in vain.
func (f *feed) settle(ctx context.Context) error {
	if err := f.finish(ctx); err != nil {
		return err
	}
	return f.unstage(ctx)
}

func (f *feed) finish(ctx context.Context) error {
	next := f.state
	if next.Uncleared {
		next.Uncleared = false
		if err := f.clear(ctx); err != nil {
			return err
		}
		return f.save(ctx, next)
	}
	pending := next.Pending
	if next.Pending = nil; pending == nil {
		return nil
	}
	if err := f.target.store.Copy(ctx, pending.From, pending.To); errors.Is(err, store.ErrNotFound) {
		if err := f.current(ctx); err != nil {
			return err
		}
		// Not wrapped, since that would mean a file of the lake's.
		return fmt.Errorf("%s is missing from the target's path; restore it, or delete %s to have the table written anew", pending.From, f.key())
	} else if err != nil {
		return err
	}
	if err := f.save(ctx, next); errors.Is(err, lake.ErrSuperseded) {
		return f.retract(ctx, pending)
	} else if err != nil {
		return err
	}
	return f.target.store.Delete(ctx, pending.From)
}

// retract deletes a file whose copy may have ended after its series was cleared.
func (f *feed) retract(ctx context.Context, file *staged) error {
	stored, err := f.target.read(ctx, f.table)
	if err == nil && stored.state.Series != f.state.Series {
		err = f.target.store.Delete(ctx, file.To)
	}
	if err != nil {
		return err
	}
	return lake.ErrSuperseded
}

// unstage spares the files that may yet be committed.
func (f *feed) unstage(ctx context.Context) error {
	return f.sweep(ctx, f.stagedFolder(), func(name string) bool {
		return !strings.HasPrefix(name, f.state.Series) || name < f.state.stem(f.state.Files+1)
	})
}

// clear deletes the files of earlier series, and none that Freshet did not write.
func (f *feed) clear(ctx context.Context) error {
	if err := f.unstage(ctx); err != nil {
		return err
	}
	written := regexp.MustCompile(`^[^/]+/([0-9a-f]{16})-\d{12}\.(parquet|ndjson\.gz)$`)
	return f.sweep(ctx, f.table.Name+"/", func(name string) bool {
		found := written.FindStringSubmatch(name)
		return found != nil && found[1] != f.state.Series
	})
}

// sweep reads the state after it has listed, and so cannot take a later series for an earlier one.
func (f *feed) sweep(ctx context.Context, folder string, goes func(name string) bool) error {
	objects, err := f.target.store.List(ctx, folder, 0)
	objects = slices.DeleteFunc(objects, func(o store.Object) bool { return !goes(strings.TrimPrefix(o.Key, folder)) })
	if err != nil || len(objects) == 0 {
		return err
	} else if err := f.current(ctx); err != nil {
		return err
	}
	keys := make([]string, len(objects))
	for i, object := range objects {
		keys[i] = object.Key
	}
	return f.target.store.Delete(ctx, keys...)
}
