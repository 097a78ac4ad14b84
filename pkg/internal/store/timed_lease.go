package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	leaseFormat   = 1
	leaseAttempts = 3
)

var errLeaseLost = errors.New("the lease has passed to someone else")

// leaseRecord is the content of a lease object.
type leaseRecord struct {
	Format int    `json:"format"`
	Holder string `json:"holder"`
	// ID is how a holder recognises its own write after a lost reply.
	ID string `json:"id"`
	// Both are by the holder's clock.
	Written time.Time `json:"written,omitzero"`
	Expires time.Time `json:"expires"`
}

// clockedStore is a store that tells, by its own clock and to a second, how long ago an object was written.
type clockedStore interface {
	age(ctx context.Context, key string) (_ time.Duration, known bool)
}

// leaseStore is a store that has no locks.
type leaseStore interface {
	Store
	url(key string) string
	// dropLease deletes one version of a lease, or returns errLeaseLost.
	dropLease(ctx context.Context, key string, version Version) error
}

// timedLease is an object that its holder keeps rewriting with a later expiry.
// The renewer owns version, expires and unsure until Release has stopped it.
type timedLease struct {
	store leaseStore
	ttl   time.Duration
	key   string
	id    string

	version Version
	expires time.Time
	// unsure is set after a request that may or may not have taken effect.
	unsure bool

	stop    context.CancelFunc
	renewer sync.WaitGroup
	release sync.Once
}

func takeTimedLease(ctx context.Context, s leaseStore, key string, ttl time.Duration) (Lease, error) {
	l := &timedLease{store: s, ttl: ttl, key: key, id: rand.Text()}
	if err := l.take(ctx); err != nil {
		return nil, err
	}
	// A cancelled run still holds the lease while it commits what it has.
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	l.renewer.Go(func() { l.keepAlive(ctx) })
	return l, nil
}

func (l *timedLease) take(ctx context.Context) error {
	expect := Absent
	for range leaseAttempts {
		writeErr := l.write(ctx, expect)
		if writeErr == nil {
			return nil
		}
		current, version, err := l.read(ctx)
		switch {
		case current.ID == l.id:
			l.adopt(version, current.Expires)
			return nil
		case !errors.Is(writeErr, ErrConflict):
			return writeErr
		case err != nil:
			return err
		}
		if expires := l.expiry(ctx, current); time.Now().Before(expires) {
			return &HeldError{Holder: current.Holder, Expires: expires}
		}
		expect = version
	}
	return &HeldError{Holder: "one run after another", Expires: time.Now()}
}

// expiry is when another's lease ends by this machine's clock. If the two clocks may
// differ, the store's decides. Otherwise a slow holder would never keep a lease,
// and a fast one that died would keep it for as long as it was ahead.
func (l *timedLease) expiry(ctx context.Context, other leaseRecord) time.Time {
	now := time.Now().UTC()
	clocked, ok := l.store.(clockedStore)
	if !ok || other.Written.IsZero() || other.Written.Before(now.Add(time.Second)) && now.Before(other.Expires) {
		return other.Expires
	}
	age, known := clocked.age(ctx, l.key)
	if !known {
		return other.Expires
	}
	return now.Add(other.Expires.Sub(other.Written) - age)
}

func (l *timedLease) keepAlive(ctx context.Context) {
	// Two renewals in a row have to fail before the lease runs out.
	period := l.ttl / 3
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		attempt, cancel := context.WithTimeout(ctx, period)
		err := l.renew(attempt)
		cancel()
		if errors.Is(err, errLeaseLost) {
			return
		}
	}
}

func (l *timedLease) renew(ctx context.Context) error {
	l.unsure = true
	if err := l.write(ctx, l.version); !errors.Is(err, ErrConflict) {
		return err
	}
	current, version, err := l.read(ctx)
	if err != nil {
		return err
	}
	if current.ID != l.id {
		return errLeaseLost
	}
	l.adopt(version, current.Expires)
	return nil
}

func (l *timedLease) Release(ctx context.Context) (err error) {
	l.release.Do(func() {
		l.stop()
		l.renewer.Wait()
		for range leaseAttempts {
			if err = l.remove(ctx); err == nil || errors.Is(err, errLeaseLost) {
				err = nil
				return
			}
		}
	})
	return err
}

// remove deletes the lease if it is still this holder's. Not every store
// honours If-Match on a delete, so the delete is also sent only while nobody
// else may take the lease, and never repeated without a fresh renewal.
func (l *timedLease) remove(ctx context.Context) error {
	if l.unsure || time.Until(l.expires) < l.ttl/3 {
		if err := l.renew(ctx); err != nil {
			return err
		}
	}
	l.unsure = true
	ctx, cancel := context.WithDeadline(ctx, l.expires)
	defer cancel()
	return l.store.dropLease(ctx, l.key, l.version)
}

func (l *timedLease) write(ctx context.Context, expect Version) error {
	// UTC drops the monotonic reading, which stands still in a frozen machine.
	now := time.Now().UTC()
	expires := now.Add(l.ttl)
	body, err := json.Marshal(leaseRecord{Format: leaseFormat, Holder: holderName(), ID: l.id, Written: now, Expires: expires})
	if err != nil {
		return err
	}
	version, err := l.store.Put(ctx, l.key, body, expect)
	if err != nil {
		return err
	}
	l.adopt(version, expires)
	return nil
}

func (l *timedLease) adopt(version Version, expires time.Time) {
	l.version, l.expires, l.unsure = version, expires, false
}

// read returns the zero record if there is no lease.
func (l *timedLease) read(ctx context.Context) (leaseRecord, Version, error) {
	body, version, err := l.store.Get(ctx, l.key)
	if errors.Is(err, ErrNotFound) {
		return leaseRecord{}, Absent, nil
	}
	if err != nil {
		return leaseRecord{}, Absent, err
	}
	var record leaseRecord
	err = json.Unmarshal(body, &record)
	if record.Format > leaseFormat {
		return leaseRecord{}, Absent, fmt.Errorf("%s has format %d, and this Freshet knows only %d: upgrade Freshet",
			l.store.url(l.key), record.Format, leaseFormat)
	}
	if err != nil || record.ID == "" {
		return leaseRecord{}, Absent, fmt.Errorf("%s is not a lease: delete it and run again", l.store.url(l.key))
	}
	return record, version, nil
}
