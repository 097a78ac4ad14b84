// Package target keeps other systems in step with the lake. The Follower
// decides what is to be done and remembers it; a Target only carries that out.
package target

import (
	"context"
	"errors"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// Target is one system's dialect and transport. Calls for different tables
// come at once. Any call may be repeated, since a loader can die before it has
// recorded the outcome, and a repeat must change nothing. A call that finds
// the work of a loader which knew more returns lake.ErrSuperseded.
type Target interface {
	// Destination names the settings that decide where tables go and what they
	// hold. When it changes, all is loaded again.
	Destination() string
	// Connect comes before the other calls, and only if there is work.
	Connect(ctx context.Context) error
	// Open returns the target's copy of a version, with all of its columns. It
	// makes one if there is none, aside if readers see another version.
	Open(ctx context.Context, t Table) (Copy, error)
	// Leave is for a table that is no longer followed under its name. Of t,
	// only Name, Parts, Source, Others, Cursor, Batch and Lake are set.
	Leave(ctx context.Context, t Table) error
}

// ErrNotYet leaves a table to a later run, without failing it.
var ErrNotYet = errors.New("the table is left to a later run")

// Closer is a Target that has something to let go of. Close comes last, even if Connect failed or never came.
type Closer interface{ Close(ctx context.Context) }

// Batcher is a Target whose copies cut a step into batches and store their place after each. It is given steps
// as long as memory allows, since a system that rations its loads would never catch up by short ones.
type Batcher interface {
	// LongestStep ends a step once it has either many.
	LongestStep() (manifests int64, files int)
}

// Tidier is a Target that needs maintenance.
type Tidier interface {
	// Tidy is for a table that is shown and has all that is published. It may return change.ErrOutOfTime.
	Tidy(ctx context.Context, t Table, how Tidying) error
}

// Tidying says how to do a target's maintenance.
type Tidying struct {
	// Grace is how long what readers may still be using is kept.
	Grace time.Duration
	// Scheduled does costly work only when it is due.
	Scheduled bool
}

// Copy is what a target has of one version of a table.
type Copy interface {
	// ID stays the same for as long as the copy keeps what was added, through
	// Show too. With another, as after a person dropped it, loading starts over.
	ID() string
	// Add applies a step. A repeat may be cut differently and, unless the copy is
	// Placed, may have the same rows in other files. It returns change.ErrOutOfTime
	// if it has stored some progress, and is to be called again by the next run.
	Add(ctx context.Context, step Step) error
	// Show makes this the version that readers see, with its present columns.
	// It comes once the copy has all that is published.
	Show(ctx context.Context) error
}

// Placed is a Copy that stores how far it is, with its rows. The follower goes on from there and never
// gives it a row twice: if it has to begin again, it asks for a new copy, by a higher Table.Round.
type Placed interface {
	Place() Place
	// Due is when Show is to be called again though nothing has changed, or zero.
	Due() time.Time
}

// Step is at least one file, which take a copy from one place to another. They come in the order of
// their manifests, which is not that of _seq. From is the cursor's, and has no Path.
type Step struct {
	Files    []lake.Entry
	From, To Place
}

// Place is how far a copy is. Places compare with ==.
type Place struct {
	// Applied and Listed are as in lake.Progress.
	Applied int64       `json:"applied"`
	Listed  lake.Listed `json:"listed,omitzero"`
	// Manifest and Path are those of the last file that it took, which may be beyond Applied.
	// A copy that lacks the cursor's Manifest has been set back.
	Manifest int64  `json:"manifest"`
	Path     string `json:"path"`
}

// Has reports whether a file comes no later than the last that was taken.
func (p Place) Has(file lake.Entry) bool { return !file.After(p.Manifest, p.Path) }

// beyond reports whether a loader that knew of later manifests than head brought a copy here.
func (p Place) beyond(head int64) bool { return max(p.Manifest, p.Applied, p.Listed.Through) > head }

// Table is a complete version of a lake table.
type Table struct {
	// Name is the same for all its versions, and unique in the lake. Parts are what it was made of.
	Name   string
	Parts  config.NameParts
	Source change.Name
	// Directory is this version's. Others are those of the table's other versions.
	Directory string
	Others    []string
	Layout    *table.Layout

	// Cursor is the ID of the cursor that asks, and Batch the commit that
	// Layout is as of. Together they tell a late loader from a current one.
	Cursor string
	Batch  int64
	// Lake has its files. Those up to manifest Head are published, and have no column that Layout lacks.
	Lake *lake.Lake
	Head int64
	// Unpublished means that the version is complete, and its rows erased, only with a manifest after Head.
	Unpublished bool
	// Erasures rises when rows are erased, of which the target must then keep no trace.
	// Erasing means that no Show has ended since.
	Erasures int64
	Erasing  bool
	// Losses rises when lost files leave the lake. What the target took from them then no longer counts.
	Losses int64
	// Added is the manifest of the last file that the target had taken when this run began.
	Added int64
	// Round rises when a Placed copy cannot be built on.
	Round int64
	// Copy is the ID of the last copy that this cursor had of any version, or empty.
	Copy string
	// Shown means that this very definition was shown, and is not in doubt.
	Shown bool
}

// Lost adds the remedy to the error about a lost file of the table's.
func (t Table) Lost(cause error) error { return lake.Remedy(cause, t.Layout) }

// Column is a column of a table's files.
type Column struct {
	Name string
	Type change.Type
	// Former means that the source has dropped it, so that only older files have it.
	Former bool
}

// Columns lists the source's columns, then the former ones, then the lake's own.
func (t Table) Columns() (columns []Column) {
	for i, list := range [][]table.Column{t.Layout.Columns, t.Layout.Former} {
		for _, c := range list {
			if c.Mask != config.Drop {
				columns = append(columns, Column{Name: c.As, Type: c.Stored(), Former: i > 0})
			}
		}
	}
	text := change.Type{Kind: change.String}
	return append(columns,
		Column{Name: table.OpColumn, Type: text},
		Column{Name: table.SeqColumn, Type: change.Type{Kind: change.Int64}},
		Column{Name: table.TimeColumn, Type: change.Type{Kind: change.Instant}},
		Column{Name: table.PositionColumn, Type: text},
		Column{Name: table.RescuedColumn, Type: text})
}
