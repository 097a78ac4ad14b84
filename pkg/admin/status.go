// Package admin looks at a pipeline, and mends what needs a person.
package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// SourceStatus is a source as of its last commit.
type SourceStatus struct {
	Source string `json:"source"`
	// Batch counts commits; zero means that the source has never run.
	Batch     int64     `json:"batch"`
	Committed time.Time `json:"committed,omitzero"`
	Position  string    `json:"position"`
	// PositionTime is when the last captured transaction committed at the source.
	PositionTime time.Time `json:"position_time,omitzero"`
	CaughtUp     bool      `json:"caught_up"`
	// LagSeconds is the time since the lake was last known to have all of the log. It
	// grows between runs. It is nil if that is not known, as for a source that reads no log.
	LagSeconds *float64 `json:"lag_seconds,omitempty"`
	// Overdue means that several turns of the schedule have passed with no reading of the log.
	Overdue bool `json:"overdue"`
	// LastRun is the last sync or capture if that failed, and otherwise the last run of any job.
	LastRun *Run `json:"last_run,omitempty"`
	// HistoryError says why a deployment's runs, in a table that the config does not name, could not be read.
	HistoryError string         `json:"history_error,omitempty"`
	Tables       []TableStatus  `json:"tables"`
	Targets      []TargetStatus `json:"targets"`
	// Stopped lists what needs a person.
	Stopped []job.Stop `json:"stopped"`
}

// TableStatus is one table.
type TableStatus struct {
	// Table is "database.table".
	Table string `json:"table"`
	// State is "waiting", "snapshotting", "live", "halted", "stale" or "retired".
	State string `json:"state"`
	Cause string `json:"cause,omitempty"`
	// LagSeconds is the source's for a live table, and the time since the halt for one whose columns have changed.
	LagSeconds *float64 `json:"lag_seconds,omitempty"`
	// Directory is the version to read, relative to the lake. NextDirectory
	// takes its place when its snapshot is complete.
	Directory     string `json:"directory"`
	NextDirectory string `json:"next_directory,omitempty"`
	// Columns and Key are those of Directory, as the lake names them. A table
	// with no Key has no current state.
	Columns []string `json:"columns"`
	Key     []string `json:"key"`
	// Snapshot is set while one is under way.
	Snapshot *SnapshotStatus `json:"snapshot,omitempty"`
	// NotBackfilled says in what the table may differ from its source, because a snapshot was skipped.
	NotBackfilled []string `json:"not_backfilled,omitempty"`
	// Differences counts the rows and files that its last verify found wrong, and did not repair.
	Differences int64 `json:"differences,omitempty"`

	// These count all that was ever committed.
	SnapshotRows int64 `json:"snapshot_rows"`
	Inserts      int64 `json:"inserts"`
	Updates      int64 `json:"updates"`
	Deletes      int64 `json:"deletes"`
	Files        int64 `json:"files"`
	Bytes        int64 `json:"bytes"`
}

// SnapshotStatus is how many rows of a snapshot are in the lake.
type SnapshotStatus struct {
	Rows int64 `json:"rows"`
	// Estimate is zero until its first chunk is in.
	Estimate int64 `json:"estimate"`
}

// TargetStatus is how far one target has followed one source.
type TargetStatus struct {
	Target string `json:"target"`
	// Started means that a load has reached it.
	Started  bool `json:"started"`
	CaughtUp bool `json:"caught_up"`
	// BatchesBehind counts the commits with files that some table lacks, and LagSeconds is the age of the oldest.
	BatchesBehind int64   `json:"batches_behind"`
	LagSeconds    float64 `json:"lag_seconds"`
	// Tables, Pending and Failed are as in job.Load.
	Tables  int           `json:"tables"`
	Pending []string      `json:"pending"`
	Failed  []job.Failure `json:"failed"`
	// Error is why the last load failed, at ErrorTime.
	Error     string    `json:"error,omitempty"`
	ErrorTime time.Time `json:"error_time,omitzero"`
}

// StatusOptions says what to describe. The zero value is every source.
type StatusOptions struct {
	// Source is the id of the only one; empty for all.
	Source string
}

// Status describes sources as of their last commits. It writes nothing, and calls neither a
// database nor a target. A status may come with an error, about its history, verify's results or a target's cursor.
func Status(ctx context.Context, c *config.Config, options StatusOptions) (statuses []SourceStatus, _ error) {
	cfg := settings.Open(c)
	err := engine.Each(ctx, cfg, job.Options{Source: options.Source}, func(e *engine.Engine) error {
		targets := slices.DeleteFunc(slices.Clone(cfg.Targets), func(t *settings.Target) bool { return !t.Follows(e.Config.ID) })
		// In this order, no cursor is ahead of the offset file.
		cursors, failures := make([]*lake.Cursor, len(targets)), make([]error, len(targets))
		for i, t := range targets {
			cursors[i], failures[i] = e.Lake.Cursor(ctx, t.ID)
		}
		o, err := e.Lake.Read(ctx)
		if err != nil {
			return err
		}
		status := SourceStatus{
			Source: e.Config.ID, Batch: o.Batch, Committed: o.Committed, Position: o.Position.Text, PositionTime: o.Position.Time,
			CaughtUp: o.CaughtUp, Tables: []TableStatus{}, Targets: []TargetStatus{}, Stopped: e.Stops(o),
		}
		err = status.date(ctx, cfg, e, o)
		for _, t := range o.Tables {
			status.Tables = append(status.Tables, describe(o, t, status.LagSeconds))
		}
		unread := status.addDifferences(ctx, e.Lake)
		for i, t := range targets {
			if failures[i] == nil && o.Batch > 0 {
				failures[i] = status.addTarget(ctx, e.Lake, t, cursors[i], o)
			}
			if failures[i] != nil {
				failures[i] = fmt.Errorf("target %s: %w", t.ID, failures[i])
			}
		}
		statuses = append(statuses, status)
		return errors.Join(append(failures, err, unread)...)
	})
	return statuses, err
}

func (s *SourceStatus) addDifferences(ctx context.Context, l *lake.Lake) error {
	checks, err := lake.OpenDocument[map[string]job.Check](ctx, l, lake.Verified)
	if err != nil {
		return fmt.Errorf("read what verify found: %w", err)
	}
	for i, t := range s.Tables {
		if check := checks.State[t.Table]; !check.Repaired && t.State != string(table.Retired) {
			s.Tables[i].Differences = check.Found()
		}
	}
	return nil
}

func (s *SourceStatus) addTarget(ctx context.Context, l *lake.Lake, t *settings.Target, c *lake.Cursor, o *lake.Offset) error {
	at, err := target.Stand(ctx, l, t, c, o)
	if err != nil {
		return err
	}
	status := TargetStatus{
		Target: t.ID, Started: at.Started, CaughtUp: at.CaughtUp, BatchesBehind: at.Behind, LagSeconds: *at.LagSeconds,
		Tables: at.Tables, Pending: at.Pending, Failed: at.Failed,
	}
	if at.Setback != nil {
		status.Error, status.ErrorTime = at.Setback.Error, at.Setback.Time
	}
	s.Targets = append(s.Targets, status)
	return nil
}

func describe(o *lake.Offset, t *table.Table, lag *float64) TableStatus {
	status := TableStatus{
		Table: t.String(), Columns: []string{}, Key: []string{}, NotBackfilled: t.Unfilled,
		SnapshotRows: t.Totals.SnapshotRows, Inserts: t.Totals.Inserts, Updates: t.Totals.Updates, Deletes: t.Totals.Deletes,
		Files: t.Totals.Files, Bytes: t.Totals.Bytes,
	}
	status.State, status.Cause = o.StateOf(t)
	held := slices.IndexFunc(t.Versions, func(v *table.Version) bool { return v.Held && !v.Withdrawn })
	switch {
	case status.State == string(table.Live):
		status.LagSeconds = lag
	case status.State == string(table.Halted) && held >= 0:
		status.LagSeconds = secondsSince(t.Versions[held].Since)
	}
	if current := t.Current(); current != nil {
		status.Directory, status.Key = current.Directory, current.Layout.KeyNames()
		for _, c := range current.Layout.Columns {
			if c.Mask != settings.Drop {
				status.Columns = append(status.Columns, c.As)
			}
		}
		if t.Last() != current {
			status.NextDirectory = t.Last().Directory
		}
	}
	for _, s := range t.Snapshots {
		if status.Snapshot == nil {
			status.Snapshot = &SnapshotStatus{}
		}
		status.Snapshot.Rows += s.Rows
		status.Snapshot.Estimate += s.Estimate
	}
	return status
}
