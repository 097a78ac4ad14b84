package lake

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/compress"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

const (
	// A stream is worth an open file once it has this much.
	openBytes = 512 << 10
	// An open file costs about this much, in pages and parts being uploaded.
	fileCost     = 16 << 20
	columnCost   = 256
	rowGroupSize = 32 << 20
	fileSize     = 512 << 20
)

// stager sorts rows into streams, one for each target and partition, and turns
// those into files within one budget of memory. The few busy streams have an
// open file; the others keep their rows until the end, or until they are the
// largest when the budget is spent.
type stager struct {
	ctx       context.Context
	lake      *Lake
	prefix    string
	writing   Writing
	codec     compress.Codec
	presenter *Presenter
	encoder   encoder

	streams map[streamKey]*stream
	order   []*stream
	// open is in order of use, oldest first.
	open []*stream
	// held sums the streams' weights.
	held    int
	staged  []*File
	uploads *errgroup.Group
	// finishing weighs the uploads of closed files, by what each still has to send.
	finishing *semaphore.Weighted
}

type streamKey struct {
	target    *Target
	partition int64
}

type stream struct {
	streamKey
	// waiting has rows while there is no file.
	waiting *change.Rows
	touched bool
	file    *File
	upload  store.Upload
	parquet *parquetFile
	// weight is the memory that it holds: its waiting rows, or the row group that began at flushed.
	weight  int
	flushed int64
	// widest is the size of the file's largest row, if that is a giant one.
	widest int
}

func (s *stream) Write(p []byte) (int, error) {
	s.file.Bytes += int64(len(p))
	return s.upload.Write(p)
}

func newStager(ctx context.Context, l *Lake, prefix string, writing Writing) *stager {
	s := &stager{
		lake: l, prefix: prefix, writing: writing, codec: newCodec(writing.Compression),
		presenter: NewPresenter(writing.HashKey), streams: map[streamKey]*stream{},
	}
	s.uploads, s.ctx = errgroup.WithContext(ctx)
	s.finishing = semaphore.NewWeighted(burst)
	return s
}

func (s *stager) mostOpen() int { return max(1, s.writing.Memory/fileCost) }

func (s *stager) weigh(st *stream, weight int) { s.held, st.weight = s.held+weight-st.weight, weight }

func (s *stager) add(target *Target, rows *change.Rows) error {
	if s.writing.Preview != nil {
		return s.writing.Preview(target, rows, s.presenter.Present(target.Layout, rows))
	}
	var touched []*stream
	for from := 0; from < rows.Len(); {
		partition, to := run(target, rows, from)
		st := s.stream(streamKey{target: target, partition: partition})
		if to-from == rows.Len() && st.file != nil {
			if err := s.write(st, rows); err != nil {
				return err
			}
			break
		}
		if st.waiting == nil {
			st.waiting = change.NewRows(target.Layout.Fields())
		}
		if st.waiting.AddRange(rows, from, to); !st.touched {
			st.touched, touched = true, append(touched, st)
		}
		from = to
	}
	for _, st := range touched {
		st.touched = false
		size := st.waiting.Size()
		if st.file == nil && (size < openBytes || len(s.open) >= s.mostOpen()) {
			// Slices grow ahead of their contents, and even an empty column costs something.
			s.weigh(st, size+size/4+columnCost*len(st.waiting.Columns))
		} else if err := s.release(st); err != nil {
			return err
		}
	}
	return s.relieve()
}

func (s *stager) stream(key streamKey) *stream {
	if s.streams[key] == nil {
		s.streams[key] = &stream{streamKey: key}
		s.order = append(s.order, s.streams[key])
	}
	return s.streams[key]
}

// relieve spills the largest streams once the budget is spent, until a quarter of it is free.
func (s *stager) relieve() error {
	if s.held <= s.writing.Memory {
		return nil
	}
	for _, st := range slices.SortedFunc(slices.Values(s.order), func(a, b *stream) int { return cmp.Compare(b.weight, a.weight) }) {
		if s.held <= s.writing.Memory/4*3 {
			break
		}
		var err error
		if st.waiting != nil {
			err = s.release(st)
		}
		if err == nil && st.file != nil {
			err = s.flush(st)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// release encodes a stream's waiting rows, into a new file if it has none.
func (s *stager) release(st *stream) error {
	if st.file == nil {
		if err := s.begin(st); err != nil {
			return err
		}
	}
	rows := st.waiting
	st.waiting = nil
	return s.write(st, rows)
}

func (s *stager) begin(st *stream) (err error) {
	if len(s.open) >= s.mostOpen() {
		if err := s.end(s.open[0]); err != nil {
			return err
		}
	}
	target := st.target
	file := &File{
		Name: target.Name, DDL: target.DDL, Version: target.Version,
		Partition: cmp.Or(target.Partition, partitionPath(target.Layout, st.partition)),
		Staged:    fmt.Sprintf("%s-%d.staged", s.prefix, len(s.staged)), MinSeq: math.MaxInt64,
	}
	if st.upload, err = s.lake.store.Upload(s.ctx, file.Staged); err != nil {
		return s.cause(err)
	}
	st.file, st.flushed, s.open, s.staged = file, 0, append(s.open, st), append(s.staged, file)
	st.widest = 0
	st.parquet, err = newParquet(st, s.lake.source, target, s.codec, s.writing.Encoding)
	return err
}

func (s *stager) write(st *stream, rows *change.Rows) error {
	to, layout := st.parquet.ColumnWriters(), st.target.Layout
	err := s.encoder.encode(to, rows, s.presenter.Present(layout, rows))
	switch {
	case err != nil:
	case layout.Before:
		err = s.encoder.column(to[len(to)-1], &rows.Columns[len(rows.Columns)-1])
	case st.target.Before:
		err = s.encoder.column(to[len(to)-1], s.presenter.before(layout, rows))
	}
	if err != nil {
		return err
	}
	st.file.count(rows)
	st.noteWidest(rows)
	s.open = append(slices.DeleteFunc(s.open, func(other *stream) bool { return other == st }), st)
	switch s.weigh(st, int(st.parquet.Size()-st.flushed)); {
	case st.flushed >= fileSize:
		return s.end(st)
	case st.weight >= rowGroupSize:
		return s.flush(st)
	}
	return nil
}

func (s *stager) flush(st *stream) error {
	err := st.parquet.Flush()
	st.flushed = st.parquet.Size()
	s.weigh(st, 0)
	return s.cause(err)
}

// end closes a file. Its upload finishes in the background.
func (s *stager) end(st *stream) error {
	if err := st.parquet.Close(); err != nil {
		return s.cause(err)
	}
	st.file.Counts.Files, st.file.Counts.Bytes = 1, st.file.Bytes
	upload, weight := st.upload, min(1+st.file.Bytes/openBytes, burst/8)
	if err := s.finishing.Acquire(s.ctx, weight); err != nil {
		return s.cause(err)
	}
	s.uploads.Go(func() error {
		defer s.finishing.Release(weight)
		defer upload.Abort()
		return upload.Finish()
	})
	st.file, st.upload, st.parquet = nil, nil, nil
	s.open = slices.DeleteFunc(s.open, func(other *stream) bool { return other == st })
	if st.waiting == nil {
		s.weigh(st, 0)
	}
	return nil
}

// cause prefers the failure of an earlier upload to the cancellation that it caused.
func (s *stager) cause(err error) error {
	if err != nil && s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	return err
}

func (s *stager) finish() error {
	for _, st := range s.order {
		if st.waiting != nil {
			if err := s.release(st); err != nil {
				return err
			}
		}
		if st.file != nil {
			if err := s.end(st); err != nil {
				return err
			}
		}
	}
	return s.uploads.Wait()
}

func (s *stager) abort() {
	for _, st := range s.open {
		st.upload.Abort()
	}
	_ = s.uploads.Wait() // The first error has been reported.
}

func (s *stager) files() []File {
	files := make([]File, len(s.staged))
	for i, f := range s.staged {
		files[i] = *f
	}
	return files
}

func (f *File) count(rows *change.Rows) {
	f.Rows += int64(rows.Len())
	for i, op := range rows.Ops {
		f.MinSeq, f.MaxSeq = min(f.MinSeq, rows.Seqs[i]), max(f.MaxSeq, rows.Seqs[i])
		switch op {
		case change.Read:
			f.Counts.SnapshotRows++
		case change.Insert:
			f.Counts.Inserts++
		case change.Update:
			f.Counts.Updates++
		case change.Delete:
			f.Counts.Deletes++
		}
	}
}
