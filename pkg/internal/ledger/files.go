package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

const (
	// pruneOdds is how many runs there are, on average, to one that prunes.
	pruneOdds = 256
	// maxRuns bounds the history of a source that runs every few seconds.
	maxRuns       = 10000
	parallelReads = 8
	firstListing  = 64
)

// files keeps a ledger as JSON objects in the lake.
type files struct {
	store store.Store

	mu sync.Mutex
	// seen holds each offset and tables document as it was last read or
	// written, which saves the next write its read.
	seen map[string]object
}

// object is a stored document. The zero object is one that does not exist.
type object struct {
	body    []byte
	version store.Version
}

// document has one of its three contents.
type document struct {
	Format int     `json:"format"`
	Offset Offset  `json:"offset,omitzero"`
	Tables []Table `json:"tables,omitzero"`
	Run    Run     `json:"run,omitzero"`
}

// NewFiles returns the ledger under _freshet/<source>/ledger/ in s.
func NewFiles(s store.Store) Ledger {
	return &files{store: s, seen: map[string]object{}}
}

func offsetKey(source string) string  { return "_freshet/" + source + "/ledger/offset.json" }
func tablesKey(source string) string  { return "_freshet/" + source + "/ledger/tables.json" }
func runsPrefix(source string) string { return "_freshet/" + source + "/ledger/runs/" }

func (f *files) PutOffset(ctx context.Context, offset Offset) error {
	if err := checkSource(offset.Source); err != nil {
		return err
	}
	return f.update(ctx, offsetKey(offset.Source), func(doc *document) {
		if offset.Batch >= doc.Offset.Batch {
			doc.Offset = offset
		}
	})
}

func (f *files) MoveOffset(ctx context.Context, from int64, offset Offset) (bool, error) {
	stored, err := f.Offset(ctx, offset.Source)
	if err != nil || stored.Source == "" || stored.Batch != from {
		return false, err
	}
	return true, f.PutOffset(ctx, offset)
}

func (f *files) PutTables(ctx context.Context, source string, tables []Table) error {
	if err := checkSource(source); err != nil || len(tables) == 0 {
		return err
	}
	return f.update(ctx, tablesKey(source), func(doc *document) {
		doc.Tables = latest(slices.Concat(doc.Tables, tables))
	})
}

func (f *files) PutRun(ctx context.Context, run Run) error {
	if err := checkSource(run.Source); err != nil {
		return err
	}
	run.Error = shorten(run.Error)
	key := runsPrefix(run.Source) + runName(run.Ended, run.ID) + ".json"
	if _, err := f.swap(ctx, key, object{}, func(doc *document) { doc.Run = run }); err != nil {
		return err
	}
	if !prunes(run) {
		return nil
	}
	if err := f.prune(ctx, run, maxRuns); err != nil {
		return fmt.Errorf("prune the run history: %w", err)
	}
	return nil
}

// prunes picks by the run's name, since a count would not outlive a process.
func prunes(run Run) bool {
	return crc32.ChecksumIEEE([]byte(runName(run.Ended, run.ID)))%pruneOdds == 0
}

// prune deletes the runs that had expired when run began, and all but the
// newest keep.
func (f *files) prune(ctx context.Context, run Run, keep int) error {
	prefix := runsPrefix(run.Source)
	objects, err := f.store.List(ctx, prefix, 0)
	if err != nil {
		return err
	}
	oldest := prefix + runName(run.Started.Add(-retention), "")
	var expired []string
	for i, object := range objects {
		if i >= keep || object.Key > oldest {
			expired = append(expired, object.Key)
		}
	}
	return f.store.Delete(ctx, expired...)
}

func (f *files) Offset(ctx context.Context, source string) (Offset, error) {
	if err := checkSource(source); err != nil {
		return Offset{}, err
	}
	stored, err := f.get(ctx, offsetKey(source))
	if err != nil {
		return Offset{}, err
	}
	f.remember(offsetKey(source), stored)
	doc, err := decode(offsetKey(source), stored)
	return doc.Offset, err
}

func (f *files) Tables(ctx context.Context, source string) ([]Table, error) {
	if err := checkSource(source); err != nil {
		return nil, err
	}
	doc, err := f.read(ctx, tablesKey(source))
	return doc.Tables, err
}

func (f *files) Runs(ctx context.Context, source string, limit int) ([]Run, error) {
	if err := checkSource(source); err != nil {
		return nil, err
	}
	objects, err := f.store.List(ctx, runsPrefix(source), max(limit, 0))
	if err != nil {
		return nil, err
	}
	return f.readRuns(ctx, objects)
}

func (f *files) RunsAfter(ctx context.Context, source string, after time.Time) ([]Run, error) {
	if err := checkSource(source); err != nil {
		return nil, err
	}
	end := runsPrefix(source) + runName(after, "")
	for limit := firstListing; ; limit *= 8 {
		objects, err := f.store.List(ctx, runsPrefix(source), limit)
		if err != nil {
			return nil, err
		}
		if objects = slices.DeleteFunc(objects, func(o store.Object) bool { return o.Key >= end }); len(objects) < limit {
			return f.readRuns(ctx, objects)
		}
	}
}

func (f *files) readRuns(ctx context.Context, objects []store.Object) ([]Run, error) {
	runs := make([]Run, len(objects))
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(parallelReads)
	for i, object := range objects {
		readers.Go(func() error {
			doc, err := f.read(ctx, object.Key)
			runs[i] = doc.Run
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	// A run may have been pruned since the listing.
	return slices.DeleteFunc(runs, func(run Run) bool { return run.Source == "" }), nil
}

// update changes a document that is written again and again.
func (f *files) update(ctx context.Context, key string, change func(*document)) error {
	f.mu.Lock()
	last, known := f.seen[key]
	f.mu.Unlock()
	var err error
	if !known {
		if last, err = f.get(ctx, key); err != nil {
			return err
		}
	}
	if last, err = f.swap(ctx, key, last, change); err != nil {
		return err
	}
	f.remember(key, last)
	return nil
}

func (f *files) remember(key string, stored object) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seen[key] = stored
}

// swap applies change by compare-and-swap, starting from a guess at what is
// stored, and returns what is stored afterwards.
func (f *files) swap(ctx context.Context, key string, current object, change func(*document)) (object, error) {
	for attempt := 1; ; attempt++ {
		doc, err := decode(key, current)
		if err != nil {
			return object{}, err
		}
		change(&doc)
		body, err := json.Marshal(doc)
		if err != nil {
			return object{}, fmt.Errorf("encode %s: %w", key, err)
		}
		// Only a fresh read, not the guess, can show that nothing is left to do.
		if attempt > 1 && bytes.Equal(body, current.body) {
			return current, nil
		}
		version, err := f.store.Put(ctx, key, body, current.version)
		if !errors.Is(err, store.ErrConflict) || attempt == raceAttempts {
			return object{body: body, version: version}, err
		}
		if err := pause(ctx, attempt); err != nil {
			return object{}, err
		}
		if current, err = f.get(ctx, key); err != nil {
			return object{}, err
		}
	}
}

func (f *files) get(ctx context.Context, key string) (object, error) {
	body, version, err := f.store.Get(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return object{}, nil
	}
	return object{body: body, version: version}, err
}

func (f *files) read(ctx context.Context, key string) (document, error) {
	stored, err := f.get(ctx, key)
	if err != nil {
		return document{}, err
	}
	return decode(key, stored)
}

func decode(key string, stored object) (document, error) {
	if stored.version == store.Absent {
		return document{Format: format}, nil
	}
	var doc document
	err := json.Unmarshal(stored.body, &doc)
	// A newer format explains any field that did not fit.
	if err != nil && doc.Format <= format {
		err = damaged(err.Error())
	} else {
		err = checkFormat(doc.Format)
	}
	if err != nil {
		return document{}, fmt.Errorf("read %s in the lake: %w", key, err)
	}
	return doc, nil
}
