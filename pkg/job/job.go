// Package job has what Freshet's jobs share: their options, progress and report.
package job

import (
	"io"
	"log/slog"
)

// Options are common to the jobs that read a source. The zero value runs every source, silently.
type Options struct {
	// Source is the id of the one source to run; empty for all.
	Source string
	Logger *slog.Logger
	// Progress is called several times a second during long work, one call at a time.
	Progress func(Progress)
	// DryRun, if set, gets each row as a line of JSON, and nothing is stored anywhere. A job that cannot keep to that refuses it.
	DryRun io.Writer
}

// Task is a kind of long work.
type Task string

// The tasks.
const (
	TaskCapture  Task = "capture"
	TaskSnapshot Task = "snapshot"
	TaskVerify   Task = "verify"
)

// Progress is how far one source's task has come.
type Progress struct {
	Source string
	Task   Task
	// Rows counts those read since the task began.
	Rows int64
	// Done and Total measure the work, in any one unit. Total is an estimate.
	Done, Total int64
	// Ended is set in a task's last call, whether or not it succeeded.
	Ended bool
}

// Report is what a job did for one source.
type Report struct {
	Source string `json:"source"`
	// Busy means that another run had the source, so this one left it alone.
	Busy bool `json:"busy"`
	// Position is the committed place in the log, and CaughtUp whether that was its head.
	Position string `json:"position"`
	CaughtUp bool   `json:"caught_up"`
	// LagSeconds is the age of the last captured transaction, and zero once caught up.
	LagSeconds float64 `json:"lag_seconds"`
	// LogSecondsLeft is how long the server will keep the log from Position
	// on. It is nil if the server sets no limit, or does not tell.
	LogSecondsLeft *float64 `json:"log_seconds_left,omitempty"`
	// RetainedLogBytes is how much log the server keeps for this source's sake. Only PostgreSQL has it.
	RetainedLogBytes *int64 `json:"retained_log_bytes,omitempty"`

	// These count what the job committed.
	Batches      int64 `json:"batches"`
	Changes      int64 `json:"changes"`
	SnapshotRows int64 `json:"snapshot_rows"`
	Files        int64 `json:"files"`
	Bytes        int64 `json:"bytes"`

	// Pending names the tables that still await a snapshot.
	Pending []string `json:"pending"`
	// SnapshotStalled means that capture has asked for them more than once, and none has moved.
	SnapshotStalled bool `json:"snapshot_stalled,omitempty"`
	// Stopped lists what needs a person. A job that stops a table has not failed.
	Stopped []Stop `json:"stopped"`
	// Targets is what a sync then loaded.
	Targets []Load `json:"targets,omitempty"`
	// Error is why the job failed, and empty if it did not.
	Error string `json:"error,omitempty"`
}

// Stop is a table that is halted or stale.
type Stop struct {
	// Table is "database.table", or empty if the log is lost while no table is captured.
	Table string `json:"table"`
	// State is "halted" or "stale".
	State string `json:"state"`
	Cause string `json:"cause"`
	// Command mends it.
	Command string `json:"command"`
}
