package store

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

// overwriteLease puts in another holder's lease, whatever is there.
func overwriteLease(t *testing.T, s Store, expires time.Time) {
	t.Helper()
	body, err := json.Marshal(leaseRecord{Format: leaseFormat, Holder: "a rival", ID: "rival", Expires: expires})
	must(t, err)
	must(t, startWriting(t, s, leaseKey, body).Finish())
}

func TestS3LeaseCostsTwoRequests(t *testing.T) {
	f := newFront(t)
	for range 2 {
		must(t, takeLease(t, f.store, leaseKey).Release(t.Context()))
		f.wantRequests(t, "PUT", "DELETE")
	}
	wantNoGoroutineIn(t, "timedLease")
}

func TestS3LeaseIsTakenOverOnlyOnceExpired(t *testing.T) {
	f := newFront(t)
	expires := time.Now().Add(time.Hour)
	overwriteLease(t, f.direct, expires)
	if held := wantHeld(t, f.store); held.Holder != "a rival" || !held.Expires.Equal(expires) {
		t.Errorf("got %+v", held)
	}
	overwriteLease(t, f.direct, time.Now().Add(-time.Second))
	racingLeases(t, f.store, f.direct)
}

func TestS3LeaseOfAnotherClockLastsItsTerm(t *testing.T) {
	for _, skew := range []time.Duration{-72 * time.Hour, 72 * time.Hour} {
		f := newFront(t)
		write := func(term time.Duration) {
			now := time.Now().Add(skew)
			body, err := json.Marshal(leaseRecord{Format: leaseFormat, Holder: "a rival", ID: "rival", Written: now, Expires: now.Add(term)})
			must(t, err)
			must(t, startWriting(t, f.direct, leaseKey, body).Finish())
		}
		write(time.Hour)
		if left := time.Until(wantHeld(t, f.store).Expires); left < 30*time.Minute || left > time.Hour {
			t.Errorf("with a clock that is off by %s, a lease of an hour has %s left", skew, left)
		}
		write(0)
		must(t, takeLease(t, f.store, leaseKey).Release(t.Context()))
	}
}

func TestS3LeaseIsRenewedThroughFailures(t *testing.T) {
	f := newFront(t, WithLeaseTTL(900*time.Millisecond))
	ctx, cancel := context.WithCancel(t.Context())
	f.on("PUT", pass, refuse(http.StatusForbidden, "AccessDenied"), loseReply)
	lease, err := f.store.Lease(ctx, leaseKey)
	must(t, err)
	cancel()

	observer := timedLease{store: f.direct, key: leaseKey}
	versions := map[Version]bool{}
	for deadline := time.Now().Add(time.Minute); len(versions) < 4; time.Sleep(50 * time.Millisecond) {
		_, version, err := observer.read(t.Context())
		must(t, err)
		versions[version] = true
		if time.Now().After(deadline) {
			t.Fatalf("the lease was written only %d times", len(versions))
		}
	}
	must(t, lease.Release(t.Context()))
	wantNoGoroutineIn(t, "timedLease")
	wantKeys(t, f.direct, "", 0)
}

func TestS3LeaseRecognisesItsOwnWrite(t *testing.T) {
	f := newFront(t)
	for _, faults := range [][]fault{{loseReply}, {loseReply, unavailable, unavailable}} {
		f.on("PUT", faults...)
		lease := takeLease(t, f.store, leaseKey)
		wantHeld(t, f.direct)
		must(t, lease.Release(t.Context()))
		wantKeys(t, f.direct, "", 0)
	}
}

func TestS3ReleaseSparesTheNextHolder(t *testing.T) {
	later := time.Now().Add(time.Hour)

	t.Run("by the delete's condition", func(t *testing.T) {
		f := newFront(t)
		lease := takeLease(t, f.store, leaseKey)
		overwriteLease(t, f.direct, later)
		must(t, lease.Release(t.Context()))
		wantHeld(t, f.direct)
	})

	t.Run("after expiry on a store that ignores the condition", func(t *testing.T) {
		const ttl = 100 * time.Millisecond
		f := newFront(t, WithLeaseTTL(ttl))
		f.set(func(w http.ResponseWriter, r *http.Request, moto http.Handler) {
			if r.Header.Get("If-Match") != "" {
				unavailable(w, r, moto)
				return
			}
			moto.ServeHTTP(w, r)
		})
		lease := takeLease(t, f.store, leaseKey)
		time.Sleep(ttl)
		overwriteLease(t, f.direct, later)
		f.on("DELETE", strip("If-Match"))
		must(t, lease.Release(t.Context()))
		wantHeld(t, f.direct)
	})

	t.Run("after a lost reply on a store that ignores the condition", func(t *testing.T) {
		f := newFront(t)
		lease := takeLease(t, f.store, leaseKey)
		f.on("DELETE", func(w http.ResponseWriter, r *http.Request, moto http.Handler) {
			moto.ServeHTTP(httptest.NewRecorder(), r)
			overwriteLease(t, f.direct, later)
			unavailable(w, r, moto)
		}, strip("If-Match"))
		must(t, lease.Release(t.Context()))
		wantHeld(t, f.direct)
	})
}

func TestS3ReleaseGetsPastARefusal(t *testing.T) {
	f := newFront(t)
	for _, fault := range []fault{unavailable, refuse(http.StatusNotImplemented, "NotImplemented")} {
		f.on("DELETE", fault)
		must(t, takeLease(t, f.store, leaseKey).Release(t.Context()))
		wantKeys(t, f.direct, "", 0)
	}
}

func TestS3LeaseOverwritesNothingItCannotRead(t *testing.T) {
	s := newFront(t).direct
	for body, phrase := range map[string]string{`{"format":2,"expires":7}`: "upgrade Freshet", "notes": "not a lease"} {
		create(t, s, phrase, body)
		_, err := s.Lease(t.Context(), phrase)
		wantFailure(t, err, s.url(phrase), phrase)
		wantBody(t, s, phrase, []byte(body))
	}
}
