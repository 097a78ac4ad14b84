package scan_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/scan"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

// runs is a store that keeps the sorted runs in memory, and counts their requests.
type runs struct {
	store.Store
	objects  map[string][]byte
	requests int
	// failing is the number of the request that fails.
	failing int
}

var errInjected = errors.New("injected")

func newRuns(t *testing.T) (*runs, *lake.Lake) {
	s, err := store.Open(t.Context(), t.TempDir())
	must(t, err)
	r := &runs{Store: s, objects: map[string][]byte{}}
	return r, lake.New(r, "erp")
}

func (r *runs) request() error {
	if r.requests++; r.requests == r.failing {
		return errInjected
	}
	return nil
}

func (r *runs) Read(_ context.Context, key string, offset int64, into []byte) error {
	object, found := r.objects[key]
	if !found {
		return store.ErrNotFound
	} else if int64(len(object)) < offset+int64(len(into)) {
		return io.ErrUnexpectedEOF
	}
	copy(into, object[offset:])
	return r.request()
}

func (r *runs) Delete(_ context.Context, keys ...string) error {
	for _, key := range keys {
		delete(r.objects, key)
	}
	return r.request()
}

type runUpload struct {
	bytes.Buffer
	runs *runs
	key  string
}

func (r *runs) Upload(_ context.Context, key string) (store.Upload, error) {
	return &runUpload{runs: r, key: key}, nil
}

func (u *runUpload) Abort() {}

func (u *runUpload) Finish() error {
	u.runs.objects[u.key] = u.Bytes()
	return u.runs.request()
}

// fill adds the numbers below count, shuffled.
func fill(t *testing.T, j *scan.Job[scan.Sorter], count int) {
	for _, n := range rand.New(rand.NewPCG(1, 1)).Perm(count) {
		must(t, j.State.AddAt(t.Context(), uint64(n), nil, binary.BigEndian.AppendUint64(nil, uint64(n))))
	}
	must(t, j.Save(t.Context()))
}

// inOrder returns a visit that counts the records, and fails the test unless they are those of fill.
func inOrder(t *testing.T, count *int) func(*scan.Record) error {
	return func(r *scan.Record) error {
		if r.Order != uint64(*count) || binary.BigEndian.Uint64(r.Value) != r.Order {
			t.Fatalf("record %d is %d, %x", *count, r.Order, r.Value)
		}
		*count++
		return nil
	}
}

func TestRequestsGrowAsTheRecordsDo(t *testing.T) {
	const memory, few, times = 32 << 10, 48_000, 8
	requests := func(count int) (_ int) {
		r, l := newRuns(t)
		j, got := open(t, l, memory), 0
		fill(t, j, count)
		if must(t, j.State.Merge(t.Context(), inOrder(t, &got))); got != count || len(r.objects) > 64 {
			t.Errorf("%d records of %d came, and %d objects are left", got, count, len(r.objects))
		}
		return r.requests
	}
	// The few are about as many runs as one merge takes. The others are all read twice.
	small, large := requests(few), requests(times*few)
	if t.Logf("%d requests, and %d for %d times the records", small, large, times); large > 2*times*small {
		t.Error("that is more than two passes' worth")
	}
}

func TestAJoinGoesOnAfterEachStopAndFailure(t *testing.T) {
	const memory, count = 4 << 10, 15_000
	r, l := newRuns(t)
	fill(t, open(t, l, memory), count)
	got, stops, failures := 0, 0, 0
	for err := change.ErrOutOfTime; err != nil; {
		j := open(t, l, memory)
		if j.Stop, r.failing = time.Unix(1, 0), 0; stops > failures && len(j.State.Joining) > 0 {
			r.failing = r.requests + 1 + 3*failures
		}
		got, failures = 0, max(failures, stops-1)
		switch err = j.State.Merge(t.Context(), inOrder(t, &got)); {
		case errors.Is(err, errInjected):
			failures++
		case errors.Is(err, change.ErrOutOfTime) && stops < count:
			stops++
		default:
			must(t, err)
		}
	}
	if got != count || stops < 20 {
		t.Errorf("%d records of %d came, after %d stops", got, count, stops)
	}
}

// A damaged run gives only true records, and then has the job start again.
func FuzzRun(f *testing.F) {
	f.Add(uint16(0), []byte{1}, false)
	f.Add(uint16(12), []byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff}, false)
	f.Add(uint16(55), []byte{1}, false)
	f.Add(uint16(28), []byte{}, true)
	f.Fuzz(func(t *testing.T, at uint16, flips []byte, cut bool) {
		const count = 40
		r, l := newRuns(t)
		j, got := open(t, l, 1<<10), 0
		fill(t, j, count)
		key := slices.MaxFunc(slices.Collect(maps.Keys(r.objects)), func(a, b string) int { return len(r.objects[a]) - len(r.objects[b]) })
		object := r.objects[key]
		whole, from := string(object), int(at)%len(object)
		for i := range min(len(flips), len(object)-from) {
			object[from+i] ^= flips[i]
		}
		if cut {
			r.objects[key] = object[:from]
		}
		err := j.State.Merge(t.Context(), inOrder(t, &got))
		if intact := string(r.objects[key]) == whole; intact && (err != nil || got != count) || !intact && !errors.Is(err, scan.ErrSpoiled) {
			t.Errorf("%d records came, and then %v", got, err)
		}
	})
}
