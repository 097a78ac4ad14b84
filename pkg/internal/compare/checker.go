// Package compare checks a table's current state against its live source, and mends what differs.
//
// These steps make it exact, however the source is written to meanwhile:
//
//  1. The log is read to its head, and a _seq is reserved.
//  2. The source is read, as a snapshot would read it.
//  3. The log is read past the end of that, and then the lake's files are.
//  4. A key with a row above the reserved _seq was written to meanwhile, and is
//     passed over. Any other was the same throughout, so both sides must agree.
//  5. Before a key counts as differing, the log is read once more: capture leaves
//     out an update whose row has gone, and only the delete then shows the change.
//
// A repair's rows have the reserved _seq, so every later change outranks them.
package compare

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/scan"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// keepRound is how long an interrupted command's work is taken up again.
const keepRound = 24 * time.Hour

// Checker makes one run for one source.
type Checker struct {
	Engine *engine.Engine
	Logger *slog.Logger
	// Table is the name of the only one to check; empty for all.
	Table  string
	Repair bool
	// Scheduled checks only the tables that are due, and does not wait for another run.
	Scheduled bool

	job     *scan.Job[round]
	results *lake.Document[map[string]job.Check]
}

// round is the progress of a run that has not finished.
type round struct {
	// Began and Scope are those of a command. A scheduled run has neither.
	Began  time.Time `json:"began,omitzero"`
	Scope  string    `json:"scope,omitempty"`
	Repair bool      `json:"repair,omitempty"`
	// Done names the tables that a command has checked. The results' times cannot tell, since clocks differ.
	Done []string `json:"done,omitempty"`
	// Found has the checks that found something, with their samples.
	Found map[string]job.Check `json:"found,omitempty"`
	Table *progress            `json:"table,omitempty"`
}

// Run checks tables until all are done, or until shortly before ctx's deadline. The report also comes with an error.
func (c *Checker) Run(ctx context.Context) (job.Verification, error) {
	e := c.Engine
	report := job.Verification{Source: e.Config.ID, Tables: []job.Check{}, Stopped: []job.Stop{}}
	o, err := e.Lake.Read(ctx)
	if err != nil || o.Batch == 0 && c.Scheduled {
		report.Finished = err == nil
		return report, err
	} else if o.Batch == 0 {
		return report, &config.Error{Cause: "it has never run on this lake", Remedy: "check the lake's location, or run freshet sync first"}
	}
	err = scan.Leased(ctx, e.Lake, "verify", !c.Scheduled, func() error {
		for races := 1; ; races++ {
			report.Tables, report.Stopped = report.Tables[:0], report.Stopped[:0]
			if err := c.run(ctx, o, &report); !errors.Is(err, lake.ErrSuperseded) || races == mostRaces {
				return err
			}
		}
	})
	_, report.Busy = errors.AsType[*store.HeldError](err)
	if report.Busy || errors.Is(err, change.ErrOutOfTime) {
		return report, nil
	}
	return report, err
}

func (c *Checker) run(ctx context.Context, o *lake.Offset, report *job.Verification) (err error) {
	e := c.Engine
	tables, err := e.Choose(o, c.Table)
	if err != nil {
		return err
	}
	if err := c.open(ctx); err != nil {
		return err
	}
	found := c.job.State.Found
	defer func() { c.describe(report, o, tables, found) }()
	if c.yields() {
		return nil
	}
	// The table that an earlier run left unfinished goes first.
	queue := tables
	if p := c.job.State.Table; p != nil && c.Table == "" && o.Table(p.Name) != nil {
		queue = append([]*table.Table{o.Table(p.Name)}, tables...)
	}
	var failures []error
	for _, t := range queue {
		if !c.due(t) {
			continue
		}
		check, err := c.check(ctx, t.Name)
		if _, failed := errors.AsType[*tableError](err); failed {
			failures, check.Error = append(failures, err), err.Error()
		} else if err != nil {
			return err
		}
		if err := c.record(ctx, check); err != nil {
			return err
		}
	}
	if report.Finished = true; c.job.State.Table != nil || !c.job.State.Began.IsZero() || len(found) > 0 {
		failures = append(failures, c.job.Reset(ctx, round{}))
	}
	if o, err = e.Lake.Read(ctx); err != nil {
		return err
	}
	return errors.Join(failures...)
}

func (c *Checker) open(ctx context.Context) (err error) {
	if c.results, err = lake.OpenDocument[map[string]job.Check](ctx, c.Engine.Lake, lake.Verified); err != nil {
		return err
	}
	if c.results.State == nil {
		c.results.State = map[string]job.Check{}
	}
	if c.job, err = scan.Open[round](ctx, c.Engine.Lake, "verify"); err != nil {
		return err
	}
	state := &c.job.State
	switch {
	case c.yields(), c.Scheduled && state.Repair == c.Repair:
	case c.Scheduled:
		*state = round{Repair: c.Repair}
	case state.Scope != c.Table || state.Repair != c.Repair || time.Since(state.Began) > keepRound:
		*state = round{Began: time.Now().UTC(), Scope: c.Table, Repair: c.Repair}
	default:
		c.Logger.Info("going on with the check that was interrupted", "began", state.Began)
	}
	if state.Found == nil {
		state.Found = map[string]job.Check{}
	}
	return nil
}

// yields keeps a scheduled run from undoing the progress of a command that takes several runs.
func (c *Checker) yields() bool { return c.Scheduled && time.Since(c.job.State.Began) <= keepRound }

func (c *Checker) due(t *table.Table) bool {
	last, source := c.results.State[t.String()], c.Engine.Config
	switch {
	case !c.Scheduled:
		return !slices.Contains(c.job.State.Done, t.String()) && (t.State != table.Retired || c.Table != "")
	case source.Verify.Every == 0, source.Mode == config.ModeSnapshot, obstacle(t) != "":
		return false
	case last.Skipped != "" || last.Error != "":
		return time.Since(last.Ended) >= min(source.Verify.Every, keepRound)
	}
	return time.Since(last.Ended) >= source.Verify.Every
}

// obstacle says why a table cannot be compared now.
func obstacle(t *table.Table) string {
	switch {
	case t.State != table.Live:
		return "it is " + string(t.State)
	case len(t.Snapshots) > 0 || len(t.Due) > 0:
		return "its snapshot is not complete"
	case len(t.Last().Layout.Key) == 0:
		return "it has no key, and so no current state"
	}
	return ""
}

// record stores a result. Keys stay out of what lasts, so that an erasure need not look there.
func (c *Checker) record(ctx context.Context, check job.Check) error {
	check.Ended = time.Now().UTC()
	if last := c.results.State[check.Table]; (check.Skipped != "" || check.Error != "") && !last.Repaired {
		// Not looking is no reason to clear the alarm.
		check.Missing, check.Extra, check.Different, check.LostFiles = last.Missing, last.Extra, last.Different, last.LostFiles
	}
	state := c.job.State
	if !c.Scheduled {
		state.Done = append(state.Done, check.Table)
	}
	if state.Table = nil; check.Found() > 0 {
		state.Found[check.Table] = check
	}
	check.Missing.Samples, check.Extra.Samples, check.Different.Samples = nil, nil, nil
	c.results.State[check.Table] = check
	if err := c.results.Save(ctx); err != nil {
		return fmt.Errorf("record the result: %w", err)
	}
	return c.job.Reset(ctx, state)
}

func (c *Checker) describe(report *job.Verification, o *lake.Offset, tables []*table.Table, found map[string]job.Check) {
	for _, t := range tables {
		check, known := c.results.State[t.String()]
		if sampled, has := found[t.String()]; has && sampled.Ended.Equal(check.Ended) {
			check = sampled
		}
		if known && (t.State != table.Retired || c.Table != "") {
			report.Tables = append(report.Tables, check)
		}
	}
	if o == nil {
		return
	}
	for _, stop := range c.Engine.Stops(o) {
		if c.Table == "" || stop.Table == "" || stop.Table == tables[0].String() {
			report.Stopped = append(report.Stopped, stop)
		}
	}
}
