package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
)

const useConditionalStore = "use Amazon S3, a directory, or a store that honours If-None-Match and If-Match on PutObject"

// CheckConditionalWrites proves that s honours both conditions of Put, which
// some S3-compatible stores accept and ignore. It writes to key plus a random
// suffix, and deletes that afterwards.
func CheckConditionalWrites(ctx context.Context, s Store, key string) (err error) {
	p := probe{store: s, key: key + "-" + rand.Text()}
	defer func() {
		ctx, cancel := Afterwards(ctx)
		defer cancel()
		// The commit deletes too, so failing to is a finding in itself.
		if deleteErr := s.Delete(ctx, p.key); err == nil {
			err = deleteErr
		}
	}()

	first, err := p.mustPass(ctx, "create a new object", Absent)
	if err != nil {
		return err
	}
	if err := p.mustFail(ctx, "create an object that exists", Absent); err != nil {
		return err
	}
	if _, err := p.mustPass(ctx, "replace the current version", first); err != nil {
		return err
	}
	return p.mustFail(ctx, "replace a version that is gone", first)
}

// probe writes each step's name as the body, so that it can tell them apart.
type probe struct {
	store Store
	key   string
}

func (p probe) mustPass(ctx context.Context, step string, expect Version) (Version, error) {
	version, err := p.write(ctx, step, expect)
	if err == nil && version == Absent {
		err = unconditional("it refused to " + step)
	}
	return version, err
}

func (p probe) mustFail(ctx context.Context, step string, expect Version) error {
	switch _, err := p.store.Put(ctx, p.key, []byte(step), expect); {
	case err == nil:
		return unconditional("it let a write " + step)
	case !errors.Is(err, ErrConflict):
		return err
	}
	return nil
}

// write returns Absent if the write did not happen. A conflict alone does not
// show that, since it can be with an earlier try of the same write.
func (p probe) write(ctx context.Context, body string, expect Version) (Version, error) {
	version, err := p.store.Put(ctx, p.key, []byte(body), expect)
	if !errors.Is(err, ErrConflict) {
		return version, err
	}
	stored, version, err := p.store.Get(ctx, p.key)
	if errors.Is(err, ErrNotFound) {
		return Absent, nil
	}
	if err != nil || string(stored) != body {
		return Absent, err
	}
	return version, nil
}

func unconditional(finding string) error {
	return fmt.Errorf("the lake's store does not honour conditional writes (%s), so changes could be lost or doubled: %s",
		finding, useConditionalStore)
}
