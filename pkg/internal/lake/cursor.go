package lake

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

// Cursor is how far one target has followed one source.
type Cursor struct {
	Header
	// ID lasts as long as the cursor, and Attempt identifies the writer of this content.
	ID      string `json:"id"`
	Attempt string `json:"attempt"`
	// Destination and Selection are the settings that the progress was made under.
	Destination string `json:"destination"`
	Selection   string `json:"selection"`
	// Seen is the last manifest when Tables was drawn up. A selected table or
	// version that Tables does not account for has no files up to there.
	Seen   int64       `json:"seen"`
	Tables []*Progress `json:"tables"`
	// Within is for a target that takes all tables in step, and so has all up to Seen: the last file that it took of the next manifest.
	Within string `json:"within,omitempty"`

	version store.Version
}

// Progress is one table's part of a cursor.
type Progress struct {
	// As is the table's name in the target.
	As string `json:"as"`
	change.Name
	// Directory is the version that is followed. It is empty until one is complete.
	Directory string `json:"directory,omitempty"`
	// That version has no files up to manifest Start, and the target has those up to Applied.
	Start   int64 `json:"start"`
	Applied int64 `json:"applied"`
	// Added is the manifest of the last file that the target took.
	Added int64 `json:"added,omitempty"`
	// Erasures counts the table's that the target has carried out.
	Erasures int64 `json:"erasures,omitempty"`
	// Listed is set while the files come from the directory's list, and not from manifests.
	Listed *Listed `json:"listed,omitempty"`
	// Next is the Start of any later version, while there is one.
	Next *int64 `json:"next,omitempty"`
	// Copy identifies what the files were applied to.
	Copy string `json:"copy,omitempty"`
	// Round counts the times that a copy which keeps its own place could not be built on.
	Round int64 `json:"round,omitempty"`
	// Doubted means that a late loader may have written to the copy.
	Doubted bool `json:"doubted,omitempty"`
	// Due is when the copy asked to be shown again.
	Due time.Time `json:"due,omitzero"`
	// Shown is a digest of the definition that the target's readers see.
	Shown string `json:"shown,omitempty"`
	// Recheck is when to go over a version that was swapped in once more.
	Recheck time.Time `json:"recheck,omitzero"`
	// Error is why the last attempt failed.
	Error string `json:"error,omitempty"`
}

// Listed says that a target takes a version's list of files as of manifest Through, and lacks so many of them.
type Listed struct {
	Through int64 `json:"through"`
	Left    int   `json:"left"`
}

// Rewind has the version's files applied and shown again.
func (p *Progress) Rewind() { p.Applied, p.Listed, p.Shown = p.Start, nil, "" }

// Afresh returns a cursor with no progress, which saving puts in the place of c.
func (c *Cursor) Afresh(destination string) *Cursor {
	return &Cursor{Header: header(), ID: NewID(), Destination: destination, version: c.version}
}

func (l *Lake) cursorKey(target string) string { return l.key("targets/" + target + ".json") }

// TargetLease takes the lease on loading a target, or returns a *store.HeldError.
func (l *Lake) TargetLease(ctx context.Context, target string) (store.Lease, error) {
	return l.store.Lease(ctx, l.key("targets/"+target+".lease.json"))
}

// Cursor returns a target's cursor. Its ID is empty if there is none yet.
func (l *Lake) Cursor(ctx context.Context, target string) (*Cursor, error) {
	c, version, err := get[Cursor](ctx, l, l.cursorKey(target))
	if errors.Is(err, store.ErrNotFound) {
		return &Cursor{}, nil
	} else if err != nil {
		return nil, err
	}
	c.version = version
	return c, nil
}

// Targets returns the ids of all that have a cursor, whether or not the config still has them.
func (l *Lake) Targets(ctx context.Context) (ids []string, _ error) {
	folder := l.key("targets/")
	objects, err := l.store.List(ctx, folder, 0)
	for _, object := range objects {
		if id, extension, _ := strings.Cut(strings.TrimPrefix(object.Key, folder), "."); extension == "json" {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// SaveCursor replaces the cursor that c was read from, or returns ErrSuperseded.
func (l *Lake) SaveCursor(ctx context.Context, target string, c *Cursor) error {
	c.Attempt = NewID()
	version, err := Replace(ctx, l.store, l.cursorKey(target), c, c.version)
	if err != nil {
		return fmt.Errorf("save the cursor: %w", err)
	}
	c.version = version
	return nil
}
