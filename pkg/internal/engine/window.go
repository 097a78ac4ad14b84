package engine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/job"
)

const (
	// A long window commits a batch this often, or when it has this much before encoding.
	batchTime, batchBytes = 30 * time.Second, 2 << 30
	progressEvery         = 100 * time.Millisecond
)

// window is a pass's reading of the log.
type window struct {
	// Reading ends at the first boundary after stop, and is broken off at cutoff.
	stop, cutoff time.Time
	// large is set within a transaction that has a batch to itself.
	large bool
	// rediscover ends the reading after a statement on a table whose definition could not be read before it.
	// The next pass may then know the table in time for its next change.
	rediscover   bool
	transactions int64
	// rows counts those of the batches that are closed.
	rows int64
	told time.Time
}

func (p *pass) read() error {
	p.stop, p.cutoff = time.Now().Add(p.Config.Window), change.Cutoff(p.ctx)
	if early := p.cutoff.Add(-time.Until(p.cutoff) / 5); !p.cutoff.IsZero() && early.Before(p.stop) {
		p.stop = early
	}
	// With no snapshot to make up for missed changes, tables must be known before reading.
	if p.mode() == config.ModeCDC {
		if _, err := p.discover(); errors.Is(err, change.ErrOutOfTime) {
			return p.outlasted("checking the log for schema changes")
		} else if err != nil {
			return err
		}
	}
	p.o.CaughtUp = false
	caughtUp, err := p.log.Read(p.ctx, p, p.cutoff)
	p.showProgress(true)
	if caughtUp {
		p.o.CaughtUp = true
		if err = p.discoverAtHead(); err == nil {
			p.endTakeOver()
		}
	}
	switch {
	case !errors.Is(err, change.ErrOutOfTime):
		return err
	case p.transactions == 0 && !caughtUp:
		return p.outlasted("the transaction after " + p.o.Position.Text)
	case p.phase == spoiled:
		return errBrokenOff
	}
	return nil
}

// errBrokenOff means that time ran out in a large transaction, after all before it was committed.
var errBrokenOff = errors.New("a large transaction is left for the next run")

func (p *pass) outlasted(what string) error {
	return fmt.Errorf("%s takes longer than one run may; raise the function's timeout, or run freshet capture %s once from the command line",
		what, p.Config.ID)
}

// Begin implements change.Sink.
func (p *pass) Begin(large bool) error {
	if large {
		if err := p.commit(); err != nil {
			return err
		}
	}
	p.phase, p.large = spoiled, large
	return nil
}

// Boundary implements change.Sink.
func (p *pass) Boundary() (bool, error) {
	p.phase = open
	p.transactions++
	now := time.Now()
	if now.Sub(p.told) >= progressEvery {
		p.showProgress(false)
	}
	enough, full := p.rediscover || !now.Before(p.stop), p.large || now.Sub(p.opened) >= batchTime
	if p.large = false; p.writer != nil {
		_, bytes := p.writer.Taken()
		full = full || bytes >= batchBytes || p.writer.Scattered()
	}
	if full && !enough {
		return false, p.goOn()
	}
	return enough, nil
}

func (p *pass) showProgress(ended bool) {
	if p.progress == nil || p.Config.Mode == config.ModeSnapshot {
		return
	}
	rows, gauge := p.rows, p.log.Gauge()
	if p.writer != nil {
		taken, _ := p.writer.Taken()
		rows += taken
	}
	p.told = time.Now()
	p.Tell(job.Progress{Task: job.TaskCapture, Rows: rows, Done: gauge.Done, Total: gauge.Total, Ended: ended})
}

// NextSeq implements change.Sink.
func (p *pass) NextSeq() int64 {
	p.o.Seq++
	// A large transaction has no boundary to show progress at.
	if p.large && p.o.Seq%(1<<15) == 0 {
		p.showProgress(false)
	}
	return p.o.Seq
}

// Intake implements change.Sink.
func (p *pass) Intake(name change.Name) change.Intake {
	intake, known := p.intakes[name]
	if known {
		return intake
	}
	switch t := p.o.Notice(name); t.State {
	case table.Live, table.Halted:
		if schema, err := p.log.Schema(name); err != nil || !schema.Equal(t.Last().Layout.Schema()) {
			p.Fail(name, "its definition changed in a way that no statement in the log accounts for")
		} else {
			intake = p.intake(t, false)
		}
	case table.Waiting, table.Retired:
		t.Wait()
		t.Missed = true
	}
	p.intakes[name] = intake
	return intake
}

// KeepsBefore implements change.Sink.
func (p *pass) KeepsBefore(name change.Name) bool {
	return slices.ContainsFunc(p.targets, func(t *config.Target) bool { return t.Type == config.Envelope && t.Selects(name.Database, name.Table) })
}

// Reread implements change.Sink.
func (p *pass) Reread(name change.Name, missing string) {
	t := p.o.Notice(name)
	if t.Owe(missing); len(flinkTargets(p.targets, p.Config.ID)) > 0 && !p.rules(t).WillRead() {
		p.warn(t.String(), "the job's directories lack "+missing+", until freshet snapshot reads the table again")
	}
}

// Fail implements change.Sink.
func (p *pass) Fail(name change.Name, cause string) {
	p.o.Notice(name).Fail(cause)
	delete(p.intakes, name)
}
