package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/scan"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/job"
)

const (
	// mostStarts ends the check of a table that keeps being altered or truncated.
	mostStarts = 3
	// mostStalls ends that of one which no run gets any further with.
	mostStalls = 3
	// fromSource stands for the _seq of a source's row, and sorts it before the lake's.
	fromSource = math.MaxInt64
)

// progress is that of one table's check.
type progress struct {
	change.Name
	// Definition and Seq are the table's, and the number that was reserved, when it began.
	Definition string `json:"definition"`
	Seq        int64  `json:"seq"`
	// Epoch is the lake's when its files were first read, and follows the check's own rewrites.
	Epoch *int64 `json:"epoch,omitempty"`
	// Stalls counts the runs in a row that read no chunk to its end.
	Stalls int           `json:"stalls,omitempty"`
	Source engine.Survey `json:"source"`
	// Rows has the digests of both sides.
	Rows  scan.Gathering `json:"rows"`
	Check job.Check      `json:"check"`
}

// tableError is a failure of one table's check, which holds up no other.
type tableError struct {
	name  change.Name
	cause error
}

func (e *tableError) Error() string { return fmt.Sprintf("table %s: %v", e.name, e.cause) }
func (e *tableError) Unwrap() error { return e.cause }

// comparison is one attempt at a table.
type comparison struct {
	*Checker
	*progress
	o     *lake.Offset
	table *table.Table
	// stored is its layout as the files have it.
	stored   *table.Layout
	surveyor *engine.Surveyor
	suspects suspects
}

func (c *Checker) check(ctx context.Context, name change.Name) (job.Check, error) {
	var lost []string
	for starts := 1; ; starts++ {
		m := &comparison{Checker: c}
		skipped, err := m.begin(ctx, name)
		if err == nil && skipped == "" {
			m.Check.LostFiles = append(m.Check.LostFiles, lost...)
			err = m.run(ctx)
			lost = nil
		}
		_, unreadable := errors.AsType[*change.TableError](err)
		switch {
		case errors.Is(err, engine.ErrLost):
			return job.Check{Table: name.String(), Skipped: "it is stale"}, nil
		case err == nil && skipped == "":
			return m.Check, nil
		case err == nil:
			return job.Check{Table: name.String(), Skipped: skipped}, nil
		case errors.Is(err, errMended):
			lost, c.job.State.Table = m.Check.LostFiles, nil
		case errors.Is(err, change.ErrMoved) && starts < mostStarts, errors.Is(err, scan.ErrSpoiled) && starts < mostStarts:
			c.job.State.Table = nil
		case unreadable, errors.Is(err, change.ErrMoved), errors.Is(err, change.ErrRefused), errors.Is(err, errStalled):
			return job.Check{Table: name.String()}, &tableError{name: name, cause: err}
		default:
			return job.Check{}, err
		}
	}
}

var errStalled = errors.New("it cannot be read in parts, or in one run; raise the function's timeout, or run freshet verify from the command line")

// definitionOf covers what decides the rows that a table should have.
func definitionOf(t *table.Table) string {
	v := t.Last()
	return table.Digest(fmt.Sprint(v.Directory, v.Layout.Schema(), v.Layout.Shape, t.Where))
}

// begin takes up the table's stored progress, or starts it. It returns why the table is skipped, if it is.
func (m *comparison) begin(ctx context.Context, name change.Name) (_ string, err error) {
	if m.o, err = m.Engine.Overtake(ctx, nil); err != nil {
		return "", err
	}
	if m.table = m.o.Table(name); m.table == nil {
		return "it is retired", nil
	} else if why := obstacle(m.table); why != "" {
		return why, nil
	}
	m.stored, m.progress = m.table.Last().Layout.AsStored(), m.job.State.Table
	if m.progress != nil && m.Name == name && m.Definition == definitionOf(m.table) {
		return "", nil
	}
	m.progress = &progress{Name: name, Definition: definitionOf(m.table), Check: job.Check{Table: name.String(), NotBackfilled: m.table.Unfilled}}
	if m.Engine.Config.Mode == config.ModeSnapshot {
		m.note("the source is in snapshot mode, so every write since its snapshot is a difference")
	}
	if m.table.Bare {
		m.note("it has never had a snapshot, so rows that the lake lacks do not count")
	}
	o, err := m.Engine.Reserve(ctx)
	if err != nil {
		return "", err
	}
	m.Seq, m.job.State.Table = o.Seq, m.progress
	return "", m.follow(o)
}

func (m *comparison) note(text string) {
	if !slices.Contains(m.Check.Notes, text) {
		m.Check.Notes = append(m.Check.Notes, text)
	}
}

// follow takes a later state, and returns change.ErrMoved if the table is no longer as it was.
func (m *comparison) follow(o *lake.Offset) error {
	t := o.Table(m.Name)
	if t == nil || obstacle(t) != "" || definitionOf(t) != m.Definition {
		return fmt.Errorf("%w, and did so each time that it was checked", change.ErrMoved)
	}
	m.o, m.table = o, t
	return nil
}

var errReset = fmt.Errorf("%w: it was truncated or read again each time that it was checked", change.ErrMoved)

func (m *comparison) target() lake.Target {
	return m.o.Target(m.table, m.table.Last(), m.table.Last().Layout)
}

func (m *comparison) run(ctx context.Context) error {
	m.job.Attach(&m.Rows.Sorter)
	m.surveyor = m.Engine.Surveyor(ctx, m.target())
	defer m.surveyor.Close()
	if err := m.readSource(ctx); err != nil {
		return err
	}
	if !m.Rows.Done {
		if err := m.readLake(ctx); err != nil {
			return err
		}
	}
	if m.Rows.Reset > m.Seq {
		return errReset
	}
	if m.Repair && m.Rows.Partial {
		if err := m.dropLost(ctx); err != nil {
			return err
		}
		return errMended
	}
	if err := m.match(ctx); err != nil {
		return err
	}
	return m.conclude(ctx)
}

func (m *comparison) readSource(ctx context.Context) error {
	var mutex sync.Mutex
	var d digester
	var key, value []byte
	var count int64
	view := func(rows *change.Rows, view lake.View) error {
		mutex.Lock()
		defer mutex.Unlock()
		for row := range rows.Len() {
			key = viewKey(key[:0], m.stored, view, row)
			value = d.append(scan.AppendRow(value[:0], fromSource, change.Read), view.Columns, view.Rescued, row)
			if err := m.Rows.Add(ctx, key, value); err != nil {
				return err
			}
		}
		count += int64(rows.Len())
		m.Engine.Tell(job.Progress{Task: job.TaskVerify, Rows: count, Done: count, Total: max(count, m.Source.Estimate)})
		return nil
	}
	defer func() {
		m.Engine.Tell(job.Progress{Task: job.TaskVerify, Rows: count, Done: count, Total: count, Ended: true})
	}()
	for moved := false; !m.Source.Done(); {
		planned := m.Source.Planned
		if err := m.surveyor.Advance(ctx, &m.Source, view); errors.Is(err, change.ErrOutOfTime) {
			if !moved && count > 0 {
				m.Stalls++
			}
			if m.Stalls >= mostStalls {
				return errStalled
			}
			return cmp.Or(m.job.Save(ctx), err)
		} else if err != nil {
			return err
		}
		if moved = moved || planned; moved {
			m.Stalls = 0
		}
		if err := m.job.Pause(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (m *comparison) readLake(ctx context.Context) error {
	o, err := m.Engine.Overtake(ctx, m.Source.Heads)
	if errors.Is(err, change.ErrOutOfTime) {
		return cmp.Or(m.job.Save(ctx), err)
	} else if err != nil {
		return err
	} else if err := m.follow(o); err != nil {
		return err
	}
	if _, err := m.Engine.Lake.TakeStock(ctx, o); err != nil {
		return err
	}
	if m.Epoch == nil {
		m.Epoch = new(o.Epoch)
	}
	layout := m.table.Last().Layout
	m.stored = layout.AsStored()
	d := newDigester(layout)
	columns := make([]*change.Column, len(m.stored.Columns)-1-len(d.former))
	return m.Rows.Gather(ctx, scan.Source{
		Lake: m.Engine.Lake, Directory: m.table.Last().Directory, Head: o.Manifests, Layout: m.stored, Pause: m.job.Pause,
		Payload: func(dst []byte, at *scan.Place) []byte {
			all := at.Rows.Columns
			if columns[0] != &all[0] {
				for i := range columns {
					columns[i] = &all[i]
				}
			}
			return d.append(dst, columns, &all[len(all)-1], at.Row)
		},
	})
}
