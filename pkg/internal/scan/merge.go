package scan

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

// ErrSpoiled means that a job's sorted runs are gone or damaged, so that it must start again.
var ErrSpoiled = errors.New("the job's working files are gone or damaged")

// head is a merge's place in one run.
type head struct {
	Record
	run *Run
	// window has the run's bytes from Read on, in room.
	window, room []byte
	// share is its part of the memory.
	share int
}

// Merge visits the records in order, from where an earlier merge left off. A
// record counts as read once visit has returned nil for it, so a job that is
// saved from inside visit goes on with that very record. The job must also be
// fit to be saved before the first.
func (s *Sorter) Merge(ctx context.Context, visit func(*Record) error) error {
	if err := s.seal(ctx); err != nil {
		return err
	} else if err := s.reduce(ctx); err != nil {
		return err
	}
	return s.merge(ctx, s.Runs, visit)
}

func (s *Sorter) merge(ctx context.Context, runs []*Run, visit func(*Record) error) error {
	var heads []*head
	for _, run := range runs {
		if run.left() == 0 {
			continue
		}
		h := &head{run: run, share: s.memory / len(runs)}
		if run.unsaved != nil {
			h.window = run.unsaved[run.Read:]
		}
		if err := s.load(ctx, h); err != nil {
			return err
		}
		heads = append(heads, h)
	}
	// A sorted slice is a heap.
	slices.SortFunc(heads, func(a, b *head) int { return a.compare(&b.Record) })
	var order uint64
	var key []byte
	for first := true; len(heads) > 0; first = false {
		h := heads[0]
		if h.First = first || h.Order != order || !bytes.Equal(h.Key, key); h.First {
			order, key = h.Order, append(key[:0], h.Key...)
		}
		if err := visit(&h.Record); err != nil {
			return err
		}
		size := len(h.stored)
		if h.window, h.run.Read = h.window[size:], h.run.Read+int64(size); h.run.left() == 0 {
			h.run.unsaved, heads[0], heads = nil, heads[len(heads)-1], heads[:len(heads)-1]
		} else if err := s.load(ctx, h); err != nil {
			return err
		}
		siftDown(heads)
	}
	return nil
}

// load makes the head its run's next record.
func (s *Sorter) load(ctx context.Context, h *head) error {
	for need := headerBytes; ; {
		if len(h.window) >= headerBytes {
			if need = sizeOf(h.window); need <= len(h.window) {
				if h.Record = parse(h.window); !h.intact() {
					return ErrSpoiled
				}
				return nil
			}
		}
		part, offset := h.run.place()
		size := int(min(part.Size-offset, int64(max(need, h.share))))
		if size < need {
			return ErrSpoiled
		}
		if cap(h.room) < size {
			h.room = make([]byte, size)
		}
		h.window = h.room[:size]
		if err := s.store.Read(ctx, part.Key, offset, h.window); errors.Is(err, store.ErrNotFound) || s.cutShort(ctx, part, err) {
			return ErrSpoiled
		} else if err != nil {
			return err
		}
	}
}

// cutShort tells a part that is too short from a connection that broke, which is no reason to start again.
func (s *Sorter) cutShort(ctx context.Context, part Part, err error) bool {
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		return false
	}
	objects, err := s.store.List(ctx, part.Key, 1)
	return err == nil && (len(objects) == 0 || objects[0].Size < part.Size)
}

func siftDown(heads []*head) {
	for at := 0; ; {
		least := 2*at + 1
		if least+1 < len(heads) && heads[least+1].compare(&heads[least].Record) < 0 {
			least++
		}
		if least >= len(heads) || heads[at].compare(&heads[least].Record) <= 0 {
			return
		}
		heads[at], heads[least], at = heads[least], heads[at], least
	}
}
