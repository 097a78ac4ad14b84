package lake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// Everything that waits for the lease holder is under one prefix, so that an
// idle run learns with one request that there is nothing to do.
const (
	stagedFolder    = "work/staged/"
	requestFolder   = "work/requests/"
	snapshotsFolder = "work/snapshots/"
	rewritesFolder  = "work/rewrites/"
)

// Request asks the lease holder to change some tables' states.
type Request struct {
	Header
	Tables []change.Name `json:"tables"`
	// Exactly one of these is set.
	Resume   *table.Choices `json:"resume,omitempty"`
	Snapshot bool           `json:"snapshot,omitempty"`
	Refill   string         `json:"refill,omitempty"`
	Failure  *Failure       `json:"failure,omitempty"`
}

// Failure says that a snapshot cannot be read.
type Failure struct {
	Seq   int64  `json:"seq"`
	Cause string `json:"cause"`
}

// Plan fixes a snapshot's key ranges, for everyone who reads them.
type Plan struct {
	Header
	Bounds   []change.Bound `json:"bounds"`
	Estimate int64          `json:"estimate"`
	// Fresh means that the caller has just stored it, and so need not look for chunks.
	Fresh bool `json:"-"`
}

// Chunk records one read of a range. The first record under a ChunkID counts,
// and the files of any other are never published.
type Chunk struct {
	Header
	Ranges   int    `json:"ranges"`
	Estimate int64  `json:"estimate"`
	Files    []File `json:"files"`
	// Columns counts those of its widest file, if it found any in documents.
	Columns int `json:"columns,omitempty"`
	// Next is where the range's next chunk begins. It is empty in the last.
	Next change.Bound    `json:"next,omitempty"`
	Head json.RawMessage `json:"head,omitempty"`
}

// ChunkID names a chunk: the Part-th of a range of the snapshot with a Seq.
type ChunkID struct {
	Seq         int64
	Range, Part int
}

// Work is a listing of what waits.
type Work struct {
	lake *Lake
	keys []string
}

// Begin returns the state for the lease holder to build on, and what waits for
// it. It first finishes the last publication, and commits any rewrite.
func (l *Lake) Begin(ctx context.Context) (*Offset, *Work, error) {
	var w *Work
	o, err := l.open(ctx, func() (err error) {
		w, err = l.work(ctx)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	// While these are left, a frozen publisher could put back a file that a rewrite has removed.
	if m := o.Manifest; m != nil && slices.ContainsFunc(m.Files, func(f File) bool { return w.has(f.Staged) }) {
		if err := l.unstage(ctx, m); err != nil {
			return nil, nil, err
		}
	}
	return o, w, w.rewrite(ctx, o)
}

func (w *Work) has(key string) bool {
	_, found := slices.BinarySearch(w.keys, key)
	return found
}

func (l *Lake) work(ctx context.Context) (*Work, error) {
	objects, err := l.store.List(ctx, l.key("work/"), 0)
	w := &Work{lake: l}
	for _, object := range objects {
		w.keys = append(w.keys, object.Key)
	}
	slices.Sort(w.keys)
	return w, err
}

func (w *Work) under(folder string) []string {
	prefix := w.lake.key(folder)
	from, _ := slices.BinarySearch(w.keys, prefix)
	to, _ := slices.BinarySearch(w.keys, prefix+"\xff")
	return w.keys[from:to]
}

// Ask leaves a request.
func (l *Lake) Ask(ctx context.Context, request Request) error {
	request.Header = header()
	_, err := create(ctx, l, l.key(requestFolder+number(time.Now().UnixMicro())+"-"+NewID()+".json"), request)
	return err
}

// Requests returns those that o has not applied, oldest first, and marks them applied.
func (w *Work) Requests(ctx context.Context, o *Offset) (requests []Request, _ error) {
	listed := w.under(requestFolder)
	for _, key := range listed {
		if slices.Contains(o.Applied, key) {
			continue
		}
		request, _, err := get[Request](ctx, w.lake, key)
		if errors.Is(err, store.ErrNotFound) {
			return nil, w.lake.unless(ctx, o, err)
		} else if err != nil {
			return nil, err
		}
		requests = append(requests, *request)
	}
	if len(requests) > 0 {
		o.Applied = slices.Clone(listed)
	}
	return requests, nil
}

func snapshotFolder(seq int64) string { return snapshotsFolder + number(seq) + "/" }

func (l *Lake) chunkKey(id ChunkID) string {
	return l.key(fmt.Sprintf("%s%06d-%06d.json", snapshotFolder(id.Seq), id.Range, id.Part))
}

// Chunks returns a snapshot's recorded chunks, in order.
func (w *Work) Chunks(seq int64) (ids []ChunkID) {
	for _, key := range w.under(snapshotFolder(seq)) {
		id := ChunkID{Seq: seq}
		if _, err := fmt.Sscanf(key[strings.LastIndexByte(key, '/')+1:], "%d-%d.json", &id.Range, &id.Part); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// Plan returns a snapshot's plan, which draw makes if there is none yet.
func (l *Lake) Plan(ctx context.Context, seq int64, draw func() (Plan, error)) (*Plan, error) {
	key := l.key(snapshotFolder(seq) + "plan.json")
	if plan, _, err := get[Plan](ctx, l, key); !errors.Is(err, store.ErrNotFound) {
		return plan, err
	}
	plan, err := draw()
	if err != nil {
		return nil, err
	}
	plan.Header, plan.Fresh = header(), true
	return agree(ctx, l, key, &plan)
}

// Chunk returns a record, or store.ErrNotFound if its snapshot has ended.
func (l *Lake) Chunk(ctx context.Context, id ChunkID) (*Chunk, error) {
	chunk, _, err := get[Chunk](ctx, l, l.chunkKey(id))
	return chunk, err
}

// Record stores a chunk, and returns the record that counts.
func (l *Lake) Record(ctx context.Context, id ChunkID, chunk Chunk) (*Chunk, error) {
	chunk.Header = header()
	return agree(ctx, l, l.chunkKey(id), &chunk)
}

// Sweep deletes what can never be needed again, given that o is committed and
// published. Age plays no part: it goes by what o proves.
func (w *Work) Sweep(ctx context.Context, o *Offset, withdrawn []File) error {
	// A batch that is committed can take no other attempt's files.
	garbage := slices.DeleteFunc(slices.Clone(w.under(stagedFolder)), func(key string) bool {
		return key >= w.lake.key(stagedFolder+number(o.Batch+1))
	})
	for _, key := range w.under(rewritesFolder) {
		if key < w.lake.key(rewriteFolder(o.Epoch)) {
			garbage = append(garbage, key)
		}
	}
	for _, f := range withdrawn {
		garbage = append(garbage, f.Staged)
	}
	for _, key := range w.under(requestFolder) {
		if slices.Contains(o.Applied, key) {
			garbage = append(garbage, key)
		}
	}
	// A snapshot that was reserved by now, and is not in the state, has ended.
	open := map[string]bool{}
	for _, t := range o.Tables {
		for _, s := range t.Snapshots {
			open[number(s.Seq)] = true
		}
	}
	for _, key := range w.under(snapshotsFolder) {
		if seq, _, _ := strings.Cut(strings.TrimPrefix(key, w.lake.key(snapshotsFolder)), "/"); seq <= number(o.Seq) && !open[seq] {
			garbage = append(garbage, key)
		}
	}
	if len(garbage) == 0 {
		return nil
	}
	return w.lake.store.Delete(ctx, garbage...)
}
