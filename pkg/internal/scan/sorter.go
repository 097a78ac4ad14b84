package scan

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

// Sorter orders more records than memory holds, through sorted runs in the
// store. It is part of a Job's state, and must be attached to that before use.
type Sorter struct {
	Runs []*Run `json:"runs,omitempty"`
	// Joining are the runs whose records are on their way into the last of Runs.
	Joining []*Run `json:"joining,omitempty"`

	job    pauser
	store  store.Store
	prefix string
	memory int
	// buffer has the records that are in no run yet, and places where each begins.
	buffer []byte
	places []place
}

// pauser is a Job, whatever its state.
type pauser interface {
	Due() bool
	Pause(context.Context) error
	Save(context.Context) error
}

type place struct {
	order  uint64
	offset int
}

// Add adds a record, ordered by the hash of its key.
func (s *Sorter) Add(ctx context.Context, key, value []byte) error {
	return s.AddAt(ctx, xxhash.Sum64(key), key, value)
}

// AddAt adds a record with an order of the caller's. None may be added once a merge has begun.
func (s *Sorter) AddAt(ctx context.Context, order uint64, key, value []byte) error {
	const placeBytes = 16
	size := headerBytes + len(key) + len(value)
	if len(s.buffer)+size+placeBytes*len(s.places) > s.memory {
		if err := s.flush(ctx); err != nil {
			return err
		}
	}
	// One step to the full size, since growing by copies would take twice the memory.
	if len(s.buffer)+size > cap(s.buffer) && len(s.buffer) > s.memory/32 {
		s.buffer = slices.Grow(s.buffer, max(size, s.memory-len(s.buffer)))
	}
	s.places = append(s.places, place{order: order, offset: len(s.buffer)})
	s.buffer = appendRecord(s.buffer, order, key, value)
	return nil
}

// drain writes the buffer's records in order, and empties it.
func (s *Sorter) drain(out io.Writer) (int64, error) {
	slices.SortFunc(s.places, func(a, b place) int {
		if a.order != b.order {
			return cmp.Compare(a.order, b.order)
		}
		first, second := parse(s.buffer[a.offset:]), parse(s.buffer[b.offset:])
		return first.compare(&second)
	})
	buffered, size := bufio.NewWriterSize(out, writeBytes), len(s.buffer)
	for _, p := range s.places {
		_, _ = buffered.Write(s.buffer[p.offset:][:sizeOf(s.buffer[p.offset:])]) // Flush repeats an error.
	}
	s.buffer, s.places = s.buffer[:0], s.places[:0]
	return int64(size), buffered.Flush()
}

const writeBytes = 256 << 10

func (s *Sorter) flush(ctx context.Context) error {
	if len(s.places) == 0 {
		return nil
	}
	run := &Run{Size: int64(len(s.buffer))}
	s.Runs = append(s.Runs, run)
	return s.upload(ctx, run, s.drain)
}

// seal makes a run of the buffer, and lets go of that.
func (s *Sorter) seal(ctx context.Context) (err error) {
	if len(s.Runs) >= mostRuns {
		err = s.flush(ctx)
	} else if len(s.places) > 0 {
		// The last run stays in memory, so that a small job writes nothing.
		sorted := bytes.NewBuffer(make([]byte, 0, len(s.buffer)))
		size, _ := s.drain(sorted) // A Buffer takes every write.
		s.Runs = append(s.Runs, &Run{Size: size, unsaved: sorted.Bytes()})
	}
	s.buffer, s.places = nil, nil
	return err
}

// save puts all that it has in the store.
func (s *Sorter) save(ctx context.Context) error {
	for _, run := range s.Runs {
		if run.unsaved == nil || run.left() == 0 {
			continue
		}
		if err := s.upload(ctx, run, bytes.NewReader(run.unsaved).WriteTo); err != nil {
			return err
		}
		run.unsaved = nil
	}
	return s.flush(ctx)
}
