// Package ledger records what runs did, for people and dashboards: a copy of
// the offsets, each table's totals and the run history. Nothing in it is ever
// read to resume.
package ledger

import (
	"context"
	"time"
)

// Ledger is safe for concurrent use, and each write can be repeated. An
// offset or a table's totals never give way to those of an earlier batch.
type Ledger interface {
	PutOffset(ctx context.Context, offset Offset) error
	// MoveOffset is PutOffset only if the stored one is of batch from, which spares reading it first.
	// It may report false for a write whose reply was lost.
	MoveOffset(ctx context.Context, from int64, offset Offset) (bool, error)
	PutTables(ctx context.Context, source string, tables []Table) error
	PutRun(ctx context.Context, run Run) error

	// Offset returns the zero Offset for a source that has none.
	Offset(ctx context.Context, source string) (Offset, error)
	// Tables returns a source's tables by database and name.
	Tables(ctx context.Context, source string) ([]Table, error)
	// Runs returns a source's latest runs, the last to end first.
	Runs(ctx context.Context, source string, limit int) ([]Run, error)
	// RunsAfter returns those that ended after a time, in the same order. It does not read the others.
	RunsAfter(ctx context.Context, source string, after time.Time) ([]Run, error)
}

// Offset is a copy of where a source's offset file stood after a batch.
type Offset struct {
	Source    string    `json:"source"`
	Batch     int64     `json:"batch"`
	Position  string    `json:"position"`
	Seq       int64     `json:"seq"`
	Committed time.Time `json:"committed"`
}

// Table holds a table's totals as of a batch.
type Table struct {
	Database     string `json:"database"`
	Name         string `json:"name"`
	Batch        int64  `json:"batch"`
	Directory    string `json:"directory"`
	State        string `json:"state"`
	SnapshotRows int64  `json:"snapshot_rows"`
	Inserts      int64  `json:"inserts"`
	Updates      int64  `json:"updates"`
	Deletes      int64  `json:"deletes"`
	Files        int64  `json:"files"`
	Bytes        int64  `json:"bytes"`
}

// Run is one run of one job.
type Run struct {
	Source  string    `json:"source"`
	ID      string    `json:"id"`
	Job     string    `json:"job"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`
	Rows    int64     `json:"rows"`
	Files   int64     `json:"files"`
	Bytes   int64     `json:"bytes"`
	// For is the source that was worked on, if the run is kept under another id.
	For string `json:"for,omitempty"`
	// Error is empty for a run that succeeded.
	Error string `json:"error,omitempty"`
}
