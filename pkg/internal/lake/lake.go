// Package lake owns what is stored: names, Parquet files, the offset file and
// the manifests, and the commit that ties them together.
package lake

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

// Reports stands in the place of a source's id for the lake's own tables. No config can name it.
const Reports = ".reports"

// So many requests are made at once: parallel if each holds a document, and
// burst if it holds next to nothing. At 30 ms a request, a burst stays within
// the 3,500 writes a second that S3 gives a prefix.
const parallel, burst = 16, 64

// Lake is one source's share of a lake.
type Lake struct {
	store  store.Store
	source string
}

// New returns a source's share of the lake in a store.
func New(s store.Store, source string) *Lake { return &Lake{store: s, source: source} }

// Source returns the id of the source.
func (l *Lake) Source() string { return l.source }

// Lease takes the source's lease, or returns a *store.HeldError.
func (l *Lake) Lease(ctx context.Context) (store.Lease, error) {
	return l.store.Lease(ctx, l.key("lease.json"))
}

// SnapshotLease takes the lease on reading the source's tables, or returns a *store.HeldError.
func (l *Lake) SnapshotLease(ctx context.Context) (store.Lease, error) {
	return l.store.Lease(ctx, l.key("snapshot-lease.json"))
}

// metaDirectory holds everything that is not a table.
const metaDirectory = "_freshet"

func (l *Lake) key(name string) string { return metaDirectory + "/" + l.source + "/" + name }

// Names hold numbers at a fixed width, so that listings are in order.
func number(n int64) string { return fmt.Sprintf("%016d", n) }

// NewID returns a random id.
func NewID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return hex.EncodeToString(id[:])
}

// get reads a document, and refuses one of a newer format.
func get[T any](ctx context.Context, l *Lake, key string) (*T, store.Version, error) {
	body, version, err := l.store.Get(ctx, key)
	if err != nil {
		return nil, version, err
	}
	var h Header
	document := new(T)
	if err = json.Unmarshal(body, &h); h.Format > Format {
		return nil, version, h.Refusal(key)
	} else if err == nil && h.Format == 0 {
		err = errors.New("it has no format")
	} else if err == nil {
		err = json.Unmarshal(body, document)
	}
	if err == nil {
		err = checkSound(document)
	}
	if err != nil {
		return nil, version, fmt.Errorf("%s is damaged (%w); restore the last version of it that Freshet wrote", key, err)
	}
	return document, version, nil
}

// put writes a document if its version is expect, else returns store.ErrConflict.
func put[T any](ctx context.Context, l *Lake, key string, document T, expect store.Version) (store.Version, error) {
	body, err := json.Marshal(document)
	if err != nil {
		return store.Absent, err
	}
	return l.store.Put(ctx, key, body, expect)
}

// create writes a document unless its key is taken, and reports whether it
// did. A write whose reply was lost may report false.
func create[T any](ctx context.Context, l *Lake, key string, document T) (bool, error) {
	_, err := put(ctx, l, key, document, store.Absent)
	if errors.Is(err, store.ErrConflict) {
		return false, nil
	}
	return err == nil, err
}

// agree returns the document under a key: the one offered, unless another came first.
func agree[T any](ctx context.Context, l *Lake, key string, offer *T) (*T, error) {
	if created, err := create(ctx, l, key, offer); created || err != nil {
		return offer, err
	}
	first, _, err := get[T](ctx, l, key)
	return first, err
}
