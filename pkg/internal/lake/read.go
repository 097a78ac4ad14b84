package lake

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

const (
	// tailBytes of each file are fetched ahead: its footer, or all of a small one.
	tailBytes = 512 << 10
	// Columns that lie closer than this are fetched in one request.
	gapBytes = 256 << 10
	// A batch has at most so many rows, and about so many bytes.
	readRows, readBytes = 4096, 1 << 20
)

// DamagedError means that a file is not the Parquet that Freshet wrote.
type DamagedError struct {
	Path  string
	Cause error
}

func (e *DamagedError) Error() string {
	return fmt.Sprintf("%s is damaged (%v)", e.Path, e.Cause)
}

// Remedy adds what to do to the error about a lost file of a table.
func Remedy(cause error, layout *table.Layout) error {
	if len(layout.Key) == 0 {
		return fmt.Errorf("%w; restore it, since a table with no key cannot be repaired", cause)
	}
	return fmt.Errorf("%w; restore it, or run freshet verify --repair", cause)
}

// Lost reports whether a read failed because the file is missing or damaged.
func Lost(err error) bool {
	_, damaged := errors.AsType[*DamagedError](err)
	return damaged || errors.Is(err, store.ErrNotFound)
}

// Reader reads one file.
type Reader struct {
	Entry
	ctx   context.Context
	store store.Store
	// spans are the parts that are in memory. The first is the tail.
	spans []span
	// err is the store's, as opposed to the library's account of it.
	err error
}

type span struct {
	offset int64
	bytes  []byte
}

// Readers yields one for each file in turn, while it fetches ahead from the next ones.
func (l *Lake) Readers(ctx context.Context, files []Entry) iter.Seq[*Reader] {
	return func(yield func(*Reader) bool) {
		for some := range slices.Chunk(files, parallel) {
			readers := make([]*Reader, len(some))
			var fetching sync.WaitGroup
			for i, f := range some {
				r := &Reader{Entry: f, ctx: ctx, store: l.store}
				readers[i] = r
				fetching.Go(func() { r.spans = []span{r.fetch(max(0, f.Bytes-tailBytes), f.Bytes)} })
			}
			fetching.Wait()
			for i, r := range readers {
				if readers[i] = nil; !yield(r) {
					return
				}
			}
		}
	}
}

func (r *Reader) fetch(from, to int64) span {
	s := span{offset: from, bytes: make([]byte, to-from)}
	if r.err == nil {
		if r.err = r.store.Read(r.ctx, r.Path, from, s.bytes); errors.Is(r.err, io.ErrUnexpectedEOF) {
			r.err = r.cutShort(r.err)
		}
	}
	return s
}

// cutShort tells a file that is too short from a connection that broke, since a repair deletes the former.
func (r *Reader) cutShort(err error) error {
	objects, failure := r.store.List(r.ctx, r.Path, 1)
	if failure == nil && (len(objects) == 0 || objects[0].Size < r.Bytes) {
		return err
	}
	return fmt.Errorf("the reading of %s broke off; try again", r.Path)
}

func (r *Reader) inMemory(from, to int64) []byte {
	for _, s := range r.spans {
		if from >= s.offset && to <= s.offset+int64(len(s.bytes)) {
			return s.bytes[from-s.offset : to-s.offset]
		}
	}
	return nil
}

// ReadAt is for the Parquet library.
func (r *Reader) ReadAt(into []byte, offset int64) (int, error) {
	to := offset + int64(len(into))
	if offset < 0 || to > r.Bytes {
		return 0, io.ErrUnexpectedEOF
	}
	part := r.inMemory(offset, to)
	if part == nil {
		part = r.fetch(offset, to).bytes
	}
	return copy(into, part), r.err
}

// Each visits the rows, in batches of a stored layout's columns. One that the
// file lacks is null. A batch holds until the next. See Lost for the errors.
func (r *Reader) Each(layout *table.Layout, visit func(*change.Rows) error) error {
	return r.each(layout, false, visit)
}

// Whole is Each for rows that are to be written again: it fails if the layout lacks one of the file's columns.
func (r *Reader) Whole(layout *table.Layout, visit func(*change.Rows) error) error {
	return r.each(layout, true, visit)
}

func (r *Reader) each(layout *table.Layout, whole bool, visit func(*change.Rows) error) error {
	file, err := r.open()
	if err != nil {
		return r.explain(err)
	}
	// A newer file is not a damaged one, which a repair would delete.
	about, _ := file.Lookup(FooterKey)
	if err := RefuseNewer(r.Path, []byte(about)); err != nil {
		return err
	} else if err := r.checkGroups(file); err != nil {
		return r.explain(err)
	}
	var d *decoder
	if err := guarded(func() (err error) { d, err = newDecoder(file, layout); return err }); err != nil {
		return r.explain(err)
	} else if whole && len(d.columns) < len(file.Schema().Fields()) {
		// A column that was found or added after the layout was read.
		return fmt.Errorf("%s has columns that the table's layout lacks: %w", r.Path, ErrSuperseded)
	} else if err := r.checkWidest(file, d); err != nil {
		return err
	}
	defer d.close()
	for i, group := range file.RowGroups() {
		r.fetchGroup(file, i, d)
		if err := guarded(func() error { d.open(group); return nil }); err != nil {
			return r.explain(err)
		}
		perRow := max(0, file.Metadata().RowGroups[i].TotalByteSize)/max(1, group.NumRows()) + 1
		// A null or a small difference takes far less room in the file than in a batch.
		step := min(readRows, readBytes/(perRow+8*int64(len(layout.Columns)))+1)
		for left := group.NumRows(); left > 0; left -= step {
			if err := cmp.Or(r.err, context.Cause(r.ctx)); err != nil {
				return r.explain(err)
			} else if err := guarded(func() error { return d.next(int(min(step, left))) }); err != nil {
				return r.explain(err)
			} else if err := visit(d.rows); err != nil {
				return err
			}
		}
	}
	return nil
}

// guarded runs the library's decoders, which take a file's word for its sizes and types.
func guarded(decode func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it cannot be decoded: %v", cause)
		}
	}()
	return decode()
}

func (r *Reader) open() (file *parquet.File, err error) {
	err = guarded(func() (err error) {
		// The library would make room for a footer of any length.
		if length := r.inMemory(r.Bytes-8, r.Bytes-4); length == nil || int64(binary.LittleEndian.Uint32(length)) > r.Bytes {
			return errors.New("it has no footer")
		}
		file, err = parquet.OpenFile(r, r.Bytes, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.SkipMagicBytes(true))
		return err
	})
	return file, err
}

func (r *Reader) checkGroups(file *parquet.File) error {
	var rows int64
	for _, group := range file.Metadata().RowGroups {
		if rows += group.NumRows; group.NumRows < 0 || len(group.Columns) != len(file.Schema().Fields()) {
			return errors.New("a row group does not fit its schema")
		}
	}
	if rows != r.Rows {
		return fmt.Errorf("it has %d rows, and its manifest says %d", rows, r.Rows)
	}
	return nil
}

// fetchGroup puts a row group's wanted columns in the place of the last one's.
func (r *Reader) fetchGroup(file *parquet.File, group int, d *decoder) {
	clear(r.spans[1:])
	r.spans = r.spans[:1]
	var from, to int64
	flush := func() {
		if to > from && from >= 0 && to <= r.Bytes && r.inMemory(from, to) == nil {
			r.spans = append(r.spans, r.fetch(from, to))
		}
	}
	for _, c := range d.columns {
		about := file.Metadata().RowGroups[group].Columns[c.index].MetaData
		start := cmp.Or(about.DictionaryPageOffset, about.DataPageOffset)
		if to == 0 || start > to+gapBytes {
			flush()
			from = start
		}
		to = start + about.TotalCompressedSize
	}
	flush()
}

func (r *Reader) explain(err error) error {
	if cause := cmp.Or(r.err, context.Cause(r.ctx)); cause != nil && !errors.Is(cause, io.ErrUnexpectedEOF) {
		return cause
	}
	return &DamagedError{Path: r.Path, Cause: err}
}
