package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/internal/hadoop"
)

const (
	changesDir = localDir + "/changes"
	// abandonedAfter is when a change is taken for a dead writer's. If it is not, that write fails, and nothing else.
	abandonedAfter = 24 * time.Hour
	// claimMark parts the key's hash from the change's id, in a claim's name.
	claimMark = "-"
)

var errSwept = errors.New("its temporary directory was removed, as happens after a day: run again")

// hdfsChange is one write or delete of a key. It has a directory of its own, and takes effect by one rename: of a
// finished file out of that directory, or of the old file into it. So whoever moves the directory stops the change,
// however long its maker has been paused. The steps are:
//
//  1. Claim the key, by renaming the directory to a name that begins with the key's hash.
//  2. List the other claims on the key, and revoke each by giving it its first name back.
//  3. Check the condition.
//  4. Rename through the claim. If it was revoked, that fails, and the change starts again.
//
// Of two changes whose steps overlap, the later to claim sees the other's claim in step 2, unless that has ended.
// So the other has either taken effect before step 3 or never will. No clock and no lease has a part in this.
type hdfsChange struct {
	store   *hdfsStore
	key, id string
	// hash begins the name of every claim on the key.
	hash string
}

func (h *hdfsStore) newChange(key string) (*hdfsChange, error) {
	c := &hdfsChange{store: h, key: key, id: rand.Text(), hash: string(versionOf([]byte(key))) + claimMark}
	return c, h.files.MkdirAll(c.dir(c.id))
}

func (c *hdfsChange) dir(name string) string { return c.store.path(changesDir + "/" + name) }

// file is the one file in a change's directory.
func (c *hdfsChange) file(name string) string { return c.dir(name) + "/file" }

// hdfsCondition is given the key's version, and stops a change by an error.
type hdfsCondition func(current Version) error

func conflictUnless(holds bool) error {
	if holds {
		return nil
	}
	return ErrConflict
}

// apply takes the steps. rename is given the path of the claim's file.
func (c *hdfsChange) apply(ctx context.Context, condition hdfsCondition, rename func(file string) error) error {
	files, claim := c.store.files, c.hash+c.id
	for attempt := range hdfsAttempts {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := files.Rename(c.dir(c.id), c.dir(claim)); errors.Is(err, fs.ErrNotExist) {
			return errSwept
		} else if err != nil {
			return err
		}
		if err := c.revokeOthers(); err != nil {
			return err
		}
		if current, err := c.store.version(c.key); err != nil {
			return err
		} else if err := condition(current); err != nil {
			return err
		}
		if err := rename(c.file(claim)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		// The claim may still stand, if it was the key's directory that had been pruned.
		if err := c.revoke(claim); err != nil {
			return err
		}
		time.Sleep(mathrand.N(5 * time.Millisecond << min(attempt, 7)))
	}
	return errContended
}

func (c *hdfsChange) revokeOthers() error {
	changes, err := c.store.files.List(c.dir(""))
	if err != nil {
		return err
	}
	// Ages are by the NameNode's clock alone.
	var now time.Time
	if own := slices.IndexFunc(changes, func(i hadoop.Info) bool { return i.Name == c.hash+c.id }); own >= 0 {
		now = changes[own].Modified
	}
	for _, other := range changes {
		switch {
		case strings.HasPrefix(other.Name, c.hash) && other.Name != c.hash+c.id:
			if err := c.revoke(other.Name); err != nil {
				return err
			}
		case now.Sub(other.Modified) > abandonedAfter:
			_ = c.store.files.RemoveAll(c.dir(other.Name))
		}
	}
	return nil
}

// revoke keeps the claim's file, so that its maker need not write it again.
// Both names are in one directory, so whichever is missing, the claim is gone.
func (c *hdfsChange) revoke(claim string) error {
	err := c.store.files.Rename(c.dir(claim), c.dir(strings.TrimPrefix(claim, c.hash)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// discard removes the directory under both names, in the order in which a revocation moves it.
func (c *hdfsChange) discard() error {
	if err := c.store.files.RemoveAll(c.dir(c.hash + c.id)); err != nil {
		return err
	}
	return c.store.files.RemoveAll(c.dir(c.id))
}
