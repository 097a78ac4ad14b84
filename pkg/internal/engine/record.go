package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/ledger"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// Record runs a job, enters it in the run history, and returns its report.
func (e *Engine) Record(ctx context.Context, name string, do func(context.Context, *Engine) error) (job.Report, error) {
	run := ledger.Run{Source: e.Config.ID, ID: rand.Text(), Job: name, Started: time.Now().UTC()}
	err := do(ctx, e)
	err = cmp.Or(err, e.untidy)
	e.report.Changes += e.shown.changes
	e.report.SnapshotRows += e.shown.snapshotRows
	if o := e.state; o != nil {
		e.report.Position, e.report.CaughtUp, e.report.Stopped = o.Position.Text, o.CaughtUp, e.Stops(o)
		for _, t := range pending(o) {
			e.report.Pending = append(e.report.Pending, t.String())
		}
	}
	// A first run that fails, as on a wrong password, leaves no history behind.
	if !e.report.Busy && (e.started || e.report.Batches > 0) {
		run.Ended, run.Rows, run.Files, run.Bytes = time.Now().UTC(), e.report.Changes+e.report.SnapshotRows, e.report.Files, e.report.Bytes
		if err != nil {
			run.Error = err.Error()
		}
		ctx, cancel := store.Afterwards(ctx)
		defer cancel()
		if failure := e.Ledger.PutRun(ctx, run); err == nil && failure != nil {
			err = unrecorded(failure)
		}
	}
	if err != nil {
		e.report.Error = err.Error()
	}
	return e.report, err
}

func unrecorded(err error) error {
	return fmt.Errorf("the rows are committed, but the stats and history were not written: %w", err)
}

func pending(o *lake.Offset) (tables []*table.Table) {
	for _, t := range o.Tables {
		if o.Lost == "" && (t.State == table.Waiting || t.State == table.Live && len(t.Snapshots) > 0) {
			tables = append(tables, t)
		}
	}
	return tables
}

// Stops lists what needs a person.
func (e *Engine) Stops(o *lake.Offset) []job.Stop {
	stops, resume := []job.Stop{}, "freshet resume "+e.Config.ID
	for _, t := range o.Tables {
		if state, cause := o.StateOf(t); state == string(table.Halted) || state == string(table.Stale) {
			stop := job.Stop{Table: t.String(), State: state, Cause: cause, Command: resume}
			if o.Lost == "" {
				stop.Command += " " + shellQuote(stop.Table)
			}
			stops = append(stops, stop)
		}
	}
	if o.Lost != "" && len(stops) == 0 {
		stops = append(stops, job.Stop{State: string(table.Stale), Cause: o.Lost, Command: resume})
	}
	return stops
}

func shellQuote(word string) string {
	if plain, _ := regexp.MatchString(`^[\pL\pN_][\pL\pN_.-]*$`, word); plain {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// stats is what the ledger has of each table, without the batch.
type stats map[change.Name]ledger.Table

func statsOf(o *lake.Offset) stats {
	all := stats{}
	for _, t := range o.Tables {
		entry := ledger.Table{
			Database: t.Database, Name: t.Table, SnapshotRows: t.Totals.SnapshotRows, Inserts: t.Totals.Inserts,
			Updates: t.Totals.Updates, Deletes: t.Totals.Deletes, Files: t.Totals.Files, Bytes: t.Totals.Bytes,
		}
		if entry.State, _ = o.StateOf(t); t.Current() != nil {
			entry.Directory = t.Current().Directory
		}
		all[t.Name] = entry
	}
	return all
}

// copyToLedger writes the tables that changed since batch from. If the ledger
// missed a batch before that, it writes them all.
func (e *Engine) copyToLedger(ctx context.Context, o *lake.Offset, from int64, before stats) (err error) {
	now := statsOf(o)
	offset := ledger.Offset{Source: e.Config.ID, Batch: o.Batch, Position: o.Position.Text, Seq: o.Seq, Committed: o.Committed}
	if e.copied != from && o.Batch > from && maps.Equal(now, before) {
		if moved, err := e.Ledger.MoveOffset(ctx, from, offset); err != nil {
			return err
		} else if moved {
			e.copied = o.Batch
			return nil
		}
	}
	if e.copied != from {
		stored, err := e.Ledger.Offset(ctx, e.Config.ID)
		if err != nil {
			return err
		}
		e.copied = stored.Batch
	}
	if e.copied == o.Batch {
		return nil
	}
	var changed []ledger.Table
	for name, entry := range now {
		if e.copied != from || entry != before[name] {
			entry.Batch = o.Batch
			changed = append(changed, entry)
		}
	}
	if err := e.Ledger.PutTables(ctx, e.Config.ID, changed); err != nil {
		return err
	}
	if err = e.Ledger.PutOffset(ctx, offset); err == nil {
		e.copied = o.Batch
	}
	return err
}
