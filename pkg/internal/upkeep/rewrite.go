package upkeep

import (
	"context"
	"errors"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
)

const (
	writerMemory = 64 << 20
	// A rewrite is committed once it removes either many, which bounds its manifest and the work that a kill undoes.
	commitFiles, commitBytes = 2000, 1 << 30
)

// edit appends to a batch what is to stay of another.
type edit func(to, from *change.Rows)

// lostError names the file that could not be read.
type lostError struct {
	error
	path string
}

func (e *lostError) Unwrap() error { return e.error }

// largeError names the file with a row that there is no memory for.
type largeError lostError

func (e *largeError) Unwrap() error { return e.error }

func (k *Keeper) newWriter(ctx context.Context) *lake.Writer {
	return k.Lake.NewRewriter(ctx, k.o, lake.Writing{Compression: k.Config.Compression, Encoding: k.Config.Encoding, Memory: writerMemory})
}

// replace stages the edited rows of files that share a partition, to take their place. The target has a stored layout.
// At giveUp, unless that is zero, it stages nothing and returns change.ErrOutOfTime.
func (k *Keeper) replace(ctx context.Context, target lake.Target, files []lake.Entry, giveUp time.Time, edit edit) error {
	writer := k.newWriter(ctx)
	intake := writer.Intake(target)
	var read int64
	var err error
	for file := range k.Lake.Readers(ctx, files) {
		err = file.Whole(target.Layout, func(rows *change.Rows) error {
			if change.Late(giveUp) {
				return change.ErrOutOfTime
			}
			edit(intake.Rows(), rows)
			return intake.Filled()
		})
		if read += file.Rows; lake.Lost(err) {
			err = &lostError{error: err, path: file.Path}
		} else if _, large := errors.AsType[*change.TableError](err); large {
			err = &largeError{error: err, path: file.Path}
		}
		if err != nil {
			break
		}
	}
	var staged []lake.File
	if err == nil {
		staged, err = writer.Finish()
	}
	if err != nil {
		writer.Abort(ctx)
		return err
	}
	k.next.Replace(staged)
	k.next.Remove(target, files...)
	k.dropped += read - intake.Total()
	return nil
}

// full reports whether the rewrite should be committed before it gets more.
func (k *Keeper) full() bool {
	return len(k.next.Removed) >= commitFiles || removedBytes(k.next) >= commitBytes || change.Late(k.stop)
}

func removedBytes(r lake.Rewrite) (bytes int64) {
	for _, gone := range r.Removed {
		bytes += gone.Bytes
	}
	return bytes
}

// step commits the rewrite if it is full, and returns change.ErrOutOfTime once it is time to stop.
func (k *Keeper) step(ctx context.Context) error {
	if !k.full() {
		return nil
	}
	if err := k.commit(ctx); err != nil || !change.Late(k.stop) {
		return err
	}
	return change.ErrOutOfTime
}

func (k *Keeper) commit(ctx context.Context) error {
	r, dropped := k.next, k.dropped
	if len(r.Files)+len(r.Removed) == 0 && r.Purge == nil {
		return nil
	}
	k.next, k.dropped = lake.Rewrite{}, 0
	o, err := k.Lake.Rewrite(ctx, k.o, r)
	if err != nil {
		return err
	}
	report := &k.report
	report.FilesRemoved, report.BytesRemoved = report.FilesRemoved+int64(len(r.Removed)), report.BytesRemoved+removedBytes(r)
	for _, f := range r.Files {
		report.FilesWritten, report.BytesWritten = report.FilesWritten+1, report.BytesWritten+f.Bytes
	}
	report.RowsDropped += dropped
	k.Logger.Debug("rewritten", "removed", len(r.Removed), "written", len(r.Files))
	if o.Epoch != k.o.Epoch+1 {
		// Held files were released as well, so the versions in hand are out of date.
		return lake.ErrSuperseded
	}
	k.o = o
	return nil
}

// remove takes files out of a table, in as many commits as that needs.
func (k *Keeper) remove(ctx context.Context, target lake.Target, files []lake.Entry, purge *change.Name) error {
	for _, f := range files {
		k.next.Purge = purge
		k.next.Remove(target, f)
		// Removing reads nothing, so bytes are no reason to commit.
		if len(k.next.Removed) >= commitFiles {
			if err := k.step(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
