// Package storetest makes one call of a store go wrong, for tests.
package storetest

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

// Fault is what happens at the chosen call.
type Fault string

// The faults.
const (
	Refused Fault = "refused"
	// Unanswered is carried out, and reported as failed.
	Unanswered Fault = "unanswered"
	// Retried is carried out twice, as by an SDK that lost the first reply.
	Retried Fault = "retried"
	// Died is carried out, and is the last call that is.
	Died Fault = "died"
	// Overtaken waits while another run, which ignores the lease, does the whole job.
	Overtaken Fault = "overtaken"
)

// ErrInjected is what a call gives that was made to fail.
var ErrInjected = errors.New("injected")

// Faulty is a store with one fault. It has no lease, on which nothing may depend.
type Faulty struct {
	store.Store
	Fault Fault
	// At numbers the chosen call, from 1.
	At int64
	// SpareReads leaves reads out of the count where the fault means no more to them than a refusal, or nothing.
	SpareReads bool
	// Overtake is the other run of Overtaken.
	Overtake func()

	calls atomic.Int64
}

// Reached reports whether there was a call with that number.
func (f *Faulty) Reached() bool { return f.calls.Load() >= f.At }

func (f *Faulty) call(do func() error) error {
	switch n := f.calls.Add(1); {
	case f.Fault == Died && n > f.At, f.Fault == Refused && n == f.At:
		return ErrInjected
	case n != f.At:
		return do()
	case f.Fault == Overtaken:
		f.Overtake()
		return do()
	case f.Fault == Retried:
		_ = do()
		return do()
	}
	_ = do()
	return ErrInjected
}

func (f *Faulty) read(do func() error) error {
	if f.SpareReads && f.Fault != Refused && f.Fault != Overtaken && !f.Reached() {
		return do()
	}
	return f.call(do)
}

// Get implements store.Store.
func (f *Faulty) Get(ctx context.Context, key string) (body []byte, version store.Version, err error) {
	err = f.read(func() (err error) { body, version, err = f.Store.Get(ctx, key); return err })
	return body, version, err
}

// Read implements store.Store.
func (f *Faulty) Read(ctx context.Context, key string, offset int64, into []byte) error {
	return f.read(func() error { return f.Store.Read(ctx, key, offset, into) })
}

// Put implements store.Store.
func (f *Faulty) Put(ctx context.Context, key string, body []byte, expect store.Version) (version store.Version, err error) {
	err = f.call(func() (err error) { version, err = f.Store.Put(ctx, key, body, expect); return err })
	return version, err
}

// Copy implements store.Store.
func (f *Faulty) Copy(ctx context.Context, from, to string) error {
	return f.call(func() error { return f.Store.Copy(ctx, from, to) })
}

// Delete implements store.Store.
func (f *Faulty) Delete(ctx context.Context, keys ...string) error {
	return f.call(func() error { return f.Store.Delete(ctx, keys...) })
}

// List implements store.Store.
func (f *Faulty) List(ctx context.Context, prefix string, limit int) (objects []store.Object, err error) {
	err = f.read(func() (err error) { objects, err = f.Store.List(ctx, prefix, limit); return err })
	return objects, err
}

// Upload implements store.Store.
func (f *Faulty) Upload(ctx context.Context, key string) (store.Upload, error) {
	upload, err := f.Store.Upload(ctx, key)
	return faultyUpload{Upload: upload, store: f}, err
}

// Lease implements store.Store.
func (f *Faulty) Lease(ctx context.Context, key string) (store.Lease, error) {
	return store.Scratch(nil).Lease(ctx, key)
}

type faultyUpload struct {
	store.Upload
	store *Faulty
}

func (u faultyUpload) Finish() error { return u.store.call(sync.OnceValue(u.Upload.Finish)) }
