package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// captureMemory bounds the buffers of a pass.
const captureMemory = 64 << 20

// phase says what may be done with a pass's state.
type phase int

const (
	// open state may be committed.
	open phase = iota
	// committed state is just what is committed and published, and may be swept by.
	committed
	// spoiled state has part of a transaction, or met an error, and may only be thrown away.
	spoiled
)

// pass is one turn of the lease holder: it applies requests, reads the log for
// a window, admits chunks, and commits all that in one or more batches.
type pass struct {
	*Engine
	ctx  context.Context
	o    *lake.Offset
	work *lake.Work
	log  change.Log
	// heir is the log's source in the pass that takes over from another job.
	heir change.Source

	// The open batch: its rows, the files that others staged for it, and when it began.
	writer  *lake.Writer
	intakes map[change.Name]change.Intake
	files   []lake.File
	opened  time.Time
	// withdrawn files are deleted once the pass has committed.
	withdrawn []lake.File
	phase     phase

	window
	// from and before are the state that the pass began with.
	from   int64
	before stats
}

func (e *Engine) begin(ctx context.Context) (*pass, error) {
	// The work is listed before the log's head is read, so that reaching the head passes every listed chunk.
	o, work, err := e.Lake.Begin(ctx)
	if err != nil {
		return nil, err
	}
	e.started = e.started || o.Batch > 0
	p := &pass{Engine: e, ctx: ctx, o: o, work: work, intakes: map[change.Name]change.Intake{}, opened: time.Now(), from: o.Batch, before: statsOf(o)}
	return p, nil
}

// end tidies up after a pass whose last act was a commit.
func (p *pass) end() {
	if p.phase != committed {
		return
	}
	p.state = p.o
	var swept error
	var sweeping sync.WaitGroup
	sweeping.Go(func() { swept = p.work.Sweep(p.ctx, p.o, p.withdrawn) })
	copied := p.copyToLedger(p.ctx, p.o, p.from, p.before)
	switch sweeping.Wait(); {
	case copied != nil:
		p.untidy = unrecorded(copied)
	case swept != nil:
		p.untidy = fmt.Errorf("the rows are committed, but staged files were not deleted: %w", swept)
	}
}

func (p *pass) close() {
	if p.log != nil {
		p.log.Close()
	}
	if p.heir != nil {
		p.heir.Close()
	}
	if p.writer != nil {
		p.writer.Abort(p.ctx)
	}
}

// capture is a whole pass.
func (p *pass) capture() error {
	if err := p.applyRequests(); err != nil {
		return err
	}
	err := p.openLog()
	if err == nil {
		err = p.read()
	}
	lost, isLost := errors.AsType[*change.LostError](err)
	switch {
	case p.phase == spoiled, err != nil && !isLost && p.transactions == 0, p.ctx.Err() != nil:
		return cmp.Or(err, context.Cause(p.ctx))
	case isLost && p.o.Batch == 0:
		return fmt.Errorf("the log cannot be followed from where it was to start: %w", err)
	case isLost:
		p.o.Lost, p.o.CaughtUp, err = lost.Cause, false, nil
	case err == nil:
		if err := p.admit(); err != nil {
			p.phase = spoiled
			return err
		}
	}
	// Whole transactions that were read before an error are worth keeping.
	if failure := p.commit(); err == nil {
		err = failure
	}
	if p.log != nil && p.phase == committed {
		p.measure()
	}
	return err
}

func (p *pass) openLog() (err error) {
	if p.Config.Mode == config.ModeSnapshot {
		p.o.Position = change.Position{}
	}
	if p.log, err = p.connect(); err != nil {
		return err
	}
	if p.Config.Mode != config.ModeSnapshot && len(p.o.Position.Cursor) == 0 {
		// The log starts afresh, and whatever happened since these were read is not in it.
		for _, t := range p.o.Tables {
			switch t.State {
			case table.Live:
				t.Wait()
			case table.Halted:
				t.Fail("the source ran in snapshot mode while the table was halted")
			}
		}
	}
	p.o.Lost = ""
	return p.reconfigure()
}

// commit ends the open batch. It must be called between transactions.
func (p *pass) commit() (err error) {
	p.phase = spoiled
	if p.log != nil {
		checkpoint, err := p.log.Checkpoint(p.ctx)
		if err != nil {
			return err
		}
		p.o.Position, p.o.Catalog = checkpoint.Position, checkpoint.Catalog
	}
	p.o.Tables = slices.DeleteFunc(p.o.Tables, func(t *table.Table) bool { return t.State == table.Retired && len(t.Versions) == 0 })
	for _, t := range p.o.Tables {
		if len(t.Due) > 0 || t.Bare || len(t.Snapshots) > 0 {
			p.o.Seq = t.Settle(p.rules(t), p.o.Seq, time.Now().UTC().Truncate(time.Microsecond))
		}
	}
	p.o.Ledger = cmp.Or(p.dynamoDB, p.o.Ledger)
	files := p.files
	if p.writer != nil {
		var checking errgroup.Group
		checking.Go(func() error { return p.Lake.CheckLatest(p.ctx, p.o) })
		written, err := p.writer.Finish()
		if err = cmp.Or(err, checking.Wait()); err != nil {
			return err
		}
		rows, _ := p.writer.Taken()
		files, p.rows = append(files, written...), p.rows+rows
	}
	// From here on the files may be committed, so they must not be aborted.
	p.writer, p.files, p.opened = nil, nil, time.Now()
	clear(p.intakes)
	changed, err := p.Lake.Commit(p.ctx, p.o, files)
	if changed {
		p.count(files)
	}
	if err != nil {
		return err
	}
	if p.phase = committed; p.log != nil && p.o.Lost == "" {
		if err := p.log.Acknowledge(p.ctx); err != nil {
			p.untidy = fmt.Errorf("the rows are committed, but the server was not told, and keeps its log until the next run: %w", err)
		}
	}
	return nil
}

// goOn commits in the middle of a pass.
func (p *pass) goOn() error {
	err := p.commit()
	if err == nil {
		p.phase = open
	}
	return err
}

func (p *pass) count(files []lake.File) {
	var totals table.Totals
	for _, f := range files {
		if !f.DDL {
			totals.Add(f.Counts)
		}
	}
	changes := totals.Inserts + totals.Updates + totals.Deletes
	p.report.Batches++
	p.report.Changes += changes
	p.report.SnapshotRows += totals.SnapshotRows
	p.report.Files += totals.Files
	p.report.Bytes += totals.Bytes
	p.logger.Debug("committed", "batch", p.o.Batch, "position", p.o.Position.Text,
		"changes", changes, "snapshot_rows", totals.SnapshotRows, "files", len(files))
}

func (p *pass) measure() {
	var lag time.Duration
	if !p.o.CaughtUp && !p.o.Position.Time.IsZero() {
		lag = max(0, time.Since(p.o.Position.Time))
	}
	p.report.LagSeconds = lag.Seconds()
	gauge := p.log.Gauge()
	if p.report.RetainedLogBytes = gauge.Retained; gauge.Retention > 0 {
		p.report.LogSecondsLeft = new(max(0, gauge.Retention-lag).Seconds())
	}
}

func (p *pass) rules(t *table.Table) table.Rules {
	rules := table.RulesFor(p.Config, t.Name)
	rules.Mode = p.mode()
	return rules
}

// intake returns the way into a table's last version.
func (p *pass) intake(t *table.Table, ddl bool) *lake.Intake {
	if p.writer == nil {
		writing := p.writing
		writing.Memory = captureMemory
		p.writer = p.Lake.NewWriter(p.ctx, p.o, writing)
	}
	version := t.Last()
	before := !ddl && len(version.Layout.Key) > 0 && p.KeepsBefore(t.Name)
	if before && !version.Layout.TakesBefore() {
		before = false
		p.warn(t.String(), "no before images are kept, since one of its own columns is called _before; a new version of the table frees the name")
	}
	version.Used, version.Before = true, version.Before || before
	intake := p.writer.Intake(lake.Target{Name: t.Name, DDL: ddl, Version: version.ID, Layout: version.Layout, Before: before})
	intake.Widened = func(layout *table.Layout) { version.Layout = layout }
	return intake
}

func (p *pass) reset(t *table.Table, stamp change.Stamp) error {
	intake := p.intake(t, false)
	intake.Rows().AddReset(stamp)
	return intake.Filled()
}
