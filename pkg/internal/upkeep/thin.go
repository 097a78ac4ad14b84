package upkeep

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/scan"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// thinning is the progress of dropping one directory's old history. It sorts the
// rows by key to find those that go, and then sorts those by file to rewrite each once.
type thinning struct {
	Directory string        `json:"directory,omitempty"`
	History   time.Duration `json:"history,omitempty"`
	// Losses is the table's. A row that it means to drop may be the latest once a repair has given up a file.
	Losses int64 `json:"losses,omitempty"`
	// Before is the _ts, in microseconds, below which a row is old.
	Before int64 `json:"before,omitempty"`
	// Voided is the _seq of the latest old t row.
	Voided int64          `json:"voided,omitempty"`
	Rows   scan.Gathering `json:"rows,omitzero"`
	// Edits are ordered by the hash of a file's path. Judged means that they are complete.
	Edits  scan.Sorter `json:"edits,omitzero"`
	Judged bool        `json:"judged,omitempty"`
}

// A row's payload is its file's hash, its place in that, and these flags.
const (
	isOld byte = 1 << iota
	hasOldValues
)

// An edit is a row's place in its file, and what to do with it.
const (
	drop byte = iota
	blank
	// visit only has the file rewritten, for the rows that a t row voids.
	visit
)

func (k *Keeper) thin(ctx context.Context, j *scan.Job[progress], target lake.Target, before time.Time) error {
	th := &j.State.thinning
	j.Attach(&th.Rows.Sorter, &th.Edits)
	err := th.Rows.Gather(ctx, scan.Source{
		Lake: k.Lake, Directory: th.Directory, Head: k.o.Manifests, Layout: target.Layout, Pause: j.Pause,
		Payload: func(dst []byte, at *scan.Place) []byte { return th.describe(dst, target.Layout, at) },
		OnReset: func(stamp change.Stamp) {
			if stamp.Time < th.Before {
				th.Voided = max(th.Voided, stamp.Seq)
			}
		},
	})
	if err != nil {
		return err
	}
	for _, f := range th.Rows.Lost {
		if err := k.noteLost(ctx, f.Path); err != nil {
			return err
		}
	}
	if len(th.Rows.Lost) > 0 {
		// Until it is repaired, the old rows may be all that is left.
		return nil
	}
	list, err := k.Lake.ListAt(ctx, th.Directory, k.o.Manifests)
	if err != nil {
		return err
	}
	files := map[uint64]lake.Entry{}
	for _, f := range list.Files {
		if f.Manifest <= th.Rows.Through && f.Added.Before(before) && k.holds.Frees(th.Directory, f) {
			files[xxhash.Sum64String(f.Path)] = f
		}
	}
	if !th.Judged {
		if err := th.judge(ctx, j, len(target.Layout.Key) > 0, files); err != nil {
			return err
		}
	}
	return k.applyEdits(ctx, j, target, files)
}

func (th *thinning) describe(dst []byte, layout *table.Layout, at *scan.Place) []byte {
	var flags byte
	if at.Rows.Times[at.Row] < th.Before {
		flags = isOld
	}
	if at.Rows.Ops[at.Row] == change.Delete {
		for i := range at.Rows.Columns {
			if !at.Rows.Columns[i].Nulls[at.Row] && !slices.Contains(layout.Key, i) {
				flags |= hasOldValues
			}
		}
	} else if layout.Before && !at.Rows.Columns[len(at.Rows.Columns)-1].Nulls[at.Row] {
		flags |= hasOldValues
	}
	return append(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, xxhash.Sum64String(at.File.Path)), uint64(at.Offset)), flags)
}

// judge drops each row that an old one supersedes, so the table's state at any later time can still be told.
func (th *thinning) judge(ctx context.Context, j *scan.Job[progress], keyed bool, files map[uint64]lake.Entry) error {
	var cover, keys int64
	var edit []byte
	err := th.Rows.Merge(ctx, func(r *scan.Record) error {
		// Without a key all rows are of one, and none supersedes another.
		if r.First || !keyed {
			if cover, keys = 0, keys+1; keys%pauseKeys == 0 {
				if err := j.Pause(ctx); err != nil {
					return err
				}
			}
		}
		row := r.Row()
		file, flags, action := binary.BigEndian.Uint64(row.Payload), row.Payload[16], drop
		if flags&isOld != 0 {
			cover = max(cover, row.Seq)
		}
		if _, free := files[file]; !free || !keyed || row.Seq >= cover && flags != isOld|hasOldValues {
			return nil
		} else if row.Seq >= cover {
			action = blank
		}
		edit = append(append(edit[:0], row.Payload[8:16]...), action)
		return th.Edits.AddAt(ctx, file, nil, edit)
	})
	for file, f := range files {
		if err == nil && f.MinSeq < th.Voided {
			err = th.Edits.AddAt(ctx, file, nil, append(make([]byte, 8), visit))
		}
	}
	th.Judged = err == nil
	return err
}

const pauseKeys = 1 << 14

// marks has a bit for each row of a file.
type marks []uint64

func (m marks) set(row int64)      { m[row/64] |= 1 << (row % 64) }
func (m marks) has(row int64) bool { return m[row/64]&(1<<(row%64)) != 0 }

func (k *Keeper) applyEdits(ctx context.Context, j *scan.Job[progress], target lake.Target, files map[uint64]lake.Entry) error {
	var (
		file             lake.Entry
		dropped, blanked marks
	)
	rewrite := func() error {
		if file.Path == "" {
			return nil
		}
		target.Partition = file.Partition()
		err := k.replace(ctx, target, []lake.Entry{file}, time.Time{}, thinned(target.Layout, j.State.Voided, dropped, blanked))
		if lost, isLost := errors.AsType[*lostError](err); isLost {
			return k.noteLost(ctx, lost.path)
		}
		return err
	}
	err := j.State.Edits.Merge(ctx, func(r *scan.Record) error {
		if r.First {
			if err := rewrite(); err != nil {
				return err
			}
			// Progress is saved only when no rewrite is pending.
			if k.full() {
				if err := k.commit(ctx); err != nil {
					return err
				} else if err := j.Pause(ctx); err != nil {
					return err
				}
			}
			file = files[r.Order]
			dropped, blanked = make(marks, file.Rows/64+1), make(marks, file.Rows/64+1)
		}
		switch row := int64(binary.BigEndian.Uint64(r.Value)); {
		case file.Path == "":
		case r.Value[8] == drop:
			dropped.set(row)
		case r.Value[8] == blank:
			blanked.set(row)
		}
		return nil
	})
	if err == nil {
		err = rewrite()
	}
	if err != nil {
		return err
	}
	return k.commit(ctx)
}

// thinned returns the edit of one file.
func thinned(layout *table.Layout, voided int64, dropped, blanked marks) edit {
	var offset int64
	return func(to, from *change.Rows) {
		kept := 0
		for row, seq := range from.Seqs {
			at := offset + int64(row)
			gone := seq < voided || dropped.has(at)
			if !gone && !blanked.has(at) {
				continue
			}
			to.AddRange(from, kept, row)
			switch kept = row + 1; {
			case gone:
			case from.Ops[row] == change.Delete:
				layout.AddDelete(to, layout.AppendKey(nil, from, row), from.Stamp(row))
			default:
				// Its old values are its before image.
				to.AddRange(from, row, kept)
				before := &to.Columns[len(to.Columns)-1]
				before.Truncate(to.Len() - 1)
				before.AddNull()
			}
		}
		to.AddRange(from, kept, from.Len())
		offset += int64(from.Len())
	}
}
