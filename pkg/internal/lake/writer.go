package lake

import (
	"context"
	"errors"
	"sync"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// handOverBytes is how much gathers, over all tables, before the encoder gets it.
const handOverBytes = 1 << 20

// Target is where rows go: one layout of one version of a table.
type Target struct {
	change.Name
	DDL     bool
	Version int
	Layout  *table.Layout
	// Partition, if set, takes all the rows.
	Partition string
	// Before keeps the before images that a source gives.
	Before bool
}

// Writing is how files are written.
type Writing struct {
	Compression config.Compression
	Encoding    config.Encoding
	HashKey     config.Secret
	// Memory bounds the bytes that wait in buffers.
	Memory int
	// Preview, if set, is shown the rows, and no file is written.
	Preview func(*Target, *change.Rows, View) error
}

// Writer stages rows as Parquet files. Its caller's goroutine fills batches,
// and a second one encodes and uploads them.
type Writer struct {
	ctx     context.Context
	stager  *stager
	intakes map[Target]*Intake
	filling []*Intake
	pending int
	rows    int64
	bytes   int64
	// scattered sums the intakes' spreads.
	scattered int
	begun     tally

	batches chan batch
	cancel  context.CancelCauseFunc
	// stopped is closed once the second goroutine has ended, with err.
	stopped chan struct{}
	err     error
}

type batch struct {
	target *Target
	rows   *change.Rows
	spare  *spares
}

// spares are empty batches with one target's columns.
type spares = sync.Pool

// Intake implements change.Intake for one target.
type Intake struct {
	// Widened, if set, is told of each new layout.
	Widened func(*table.Layout)

	writer *Writer
	target *Target
	rows   *change.Rows
	spare  *spares
	// count and size are those of rows when Filled last took them.
	count, size int
	total       int64
	spread
}

// NewWriter starts staging the files of the batch after o.
func (l *Lake) NewWriter(ctx context.Context, o *Offset, writing Writing) *Writer {
	return l.newWriter(ctx, stagedFolder+number(o.Batch+1)+"-", writing)
}

// NewChunkWriter starts staging the files of a snapshot's chunk.
func (l *Lake) NewChunkWriter(ctx context.Context, seq int64, writing Writing) *Writer {
	return l.newWriter(ctx, snapshotFolder(seq)+"staged-", writing)
}

func (l *Lake) newWriter(ctx context.Context, prefix string, writing Writing) *Writer {
	ctx, cancel := context.WithCancelCause(ctx)
	w := &Writer{
		ctx: ctx, stager: newStager(ctx, l, l.key(prefix+NewID()), writing), intakes: map[Target]*Intake{},
		batches: make(chan batch, 2), cancel: cancel, stopped: make(chan struct{}),
	}
	go func() {
		defer close(w.stopped)
		if w.err = w.drain(ctx); w.err != nil {
			cancel(w.err)
			w.stager.abort()
		}
	}()
	return w
}

func (w *Writer) drain(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case b, more := <-w.batches:
			if !more {
				return w.stager.finish()
			}
			if err := w.stager.add(b.target, b.rows); err != nil {
				return err
			}
			w.begun.update(w.stager.staged)
			// One that a giant row has stretched is not worth keeping.
			if b.rows.Size() < 4*handOverBytes {
				b.rows.Truncate(0)
				b.spare.Put(b.rows)
			}
		}
	}
}

// Intake returns the way in for a target's rows.
func (w *Writer) Intake(target Target) *Intake {
	if w.intakes[target] == nil {
		w.intakes[target] = &Intake{writer: w, target: &target, spare: new(spares)}
	}
	return w.intakes[target]
}

// Key implements change.Intake.
func (in *Intake) Key() []int { return in.target.Layout.Key }

// Total counts the rows that the intake has taken.
func (in *Intake) Total() int64 { return in.total }

// Rows implements change.Intake.
func (in *Intake) Rows() *change.Rows {
	if in.rows == nil {
		if in.rows, _ = in.spare.Get().(*change.Rows); in.rows == nil {
			if in.rows = change.NewRows(in.Fields()); in.target.Before {
				in.rows.KeepImages()
			}
		}
		in.writer.filling = append(in.writer.filling, in)
	}
	return in.rows
}

// Filled implements change.Intake.
func (in *Intake) Filled() error {
	w, rows := in.writer, in.Rows()
	count, size := rows.Len(), rows.Size()
	if err := in.check(rows, size); err != nil {
		rows.Truncate(in.count)
		return err
	}
	in.total, w.rows = in.total+int64(count-in.count), w.rows+int64(count-in.count)
	w.pending, w.bytes = w.pending+size-in.size, w.bytes+int64(size-in.size)
	if in.count, in.size = count, size; w.pending < handOverBytes {
		return nil
	}
	return w.handOver()
}

func (w *Writer) handOver() error {
	for _, in := range w.filling {
		select {
		case w.batches <- batch{target: in.target, rows: in.rows, spare: in.spare}:
			in.rows, in.count, in.size = nil, 0, 0
		case <-w.stopped:
			return w.err
		}
	}
	w.filling, w.pending = w.filling[:0], 0
	return nil
}

// Taken returns how many rows the writer has taken, and their size before encoding.
func (w *Writer) Taken() (rows, bytes int64) { return w.rows, w.bytes }

// Finish returns the files once all are staged. After an error call Abort.
func (w *Writer) Finish() ([]File, error) {
	if err := w.handOver(); err != nil {
		return nil, err
	}
	close(w.batches)
	<-w.stopped
	w.cancel(nil)
	return w.stager.files(), w.err
}

// Abort ends the writer and deletes what it staged. It is only for files that
// no commit and no record has been attempted with.
func (w *Writer) Abort(ctx context.Context) {
	w.cancel(errors.New("aborted"))
	<-w.stopped
	var staged []string
	for _, f := range w.stager.files() {
		staged = append(staged, f.Staged)
	}
	if len(staged) > 0 {
		ctx, cancel := store.Afterwards(ctx)
		defer cancel()
		// What this misses, a sweep finds.
		_ = w.stager.lake.store.Delete(ctx, staged...)
	}
}
