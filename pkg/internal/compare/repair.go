package compare

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
)

// mostRaces ends a run, or a repair, that keeps being overtaken.
const mostRaces = 5

// errMended means that lost files are given up, and that the check must start again, since it counted rows that are gone.
var errMended = errors.New("lost files were removed")

// repair writes an r row for each key that the source has, as it is now, and a d row for each other.
func (m *comparison) repair(ctx context.Context, found []suspect) error {
	err := m.rewrite(ctx, func() (lake.Rewrite, error) { return m.stage(ctx, found) })
	if errors.Is(err, change.ErrUnmatchable) {
		m.Check.Resnapshot = true
		return nil
	}
	return err
}

// rewrite prepares a change again whenever another comes first.
func (m *comparison) rewrite(ctx context.Context, prepare func() (lake.Rewrite, error)) error {
	for races := 1; ; races++ {
		o := m.o
		r, err := prepare()
		if err != nil {
			return err
		}
		if o, err = m.Engine.Lake.Rewrite(ctx, o, r); err == nil {
			*m.Epoch++
			return m.follow(o)
		} else if !errors.Is(err, lake.ErrSuperseded) || races == mostRaces {
			return err
		} else if err := m.overtake(ctx, nil); err != nil {
			return err
		}
	}
}

func (m *comparison) stage(ctx context.Context, found []suspect) (r lake.Rewrite, err error) {
	writer := m.Engine.Lake.NewRewriter(ctx, m.o, m.Engine.Writing())
	defer func() {
		if err != nil {
			writer.Abort(ctx)
		}
	}()
	stamp, target := change.Stamp{Seq: m.Seq, Time: time.Now().UnixMicro()}, m.target()
	var heads []json.RawMessage
	if keys := m.keys(found, true); len(keys) > 0 {
		intake := writer.Intake(target)
		head, err := m.surveyor.Fetch(ctx, keys, stamp, intake)
		if err != nil {
			return r, err
		}
		if heads = append(heads, head); intake.Layout() != target.Layout {
			r.Columns = len(intake.Layout().Columns)
		}
	}
	target.Layout = m.stored
	deletes := writer.Intake(target)
	for _, s := range found {
		if len(s.source) > 0 {
			continue
		}
		m.stored.AddDelete(deletes.Rows(), []byte(s.key), stamp)
		if err := deletes.Filled(); err != nil {
			return r, err
		}
	}
	if r.Files, err = writer.Finish(); err != nil || heads == nil {
		return r, err
	}
	// Like a snapshot's chunk, the rows are good only if no DDL came before the end of their read.
	return r, m.overtake(ctx, heads)
}

// dropLost takes the lost files out of the manifests.
func (m *comparison) dropLost(ctx context.Context) error {
	m.nameLost()
	return m.rewrite(ctx, func() (r lake.Rewrite, _ error) {
		r.Lost = &m.Name
		r.Remove(m.target(), m.Rows.Lost...)
		return r, nil
	})
}

func (m *comparison) nameLost() {
	for _, f := range m.Rows.Lost {
		m.Check.LostFiles = append(m.Check.LostFiles, f.Path)
	}
}

func (m *comparison) conclude(ctx context.Context) error {
	if !m.Repair || len(m.Rows.Lost) == 0 {
		m.nameLost()
	} else if err := m.dropLost(ctx); err != nil {
		return err
	} else if m.o.Epoch != *m.Epoch {
		// Retention may have dropped a row that was found right, for the sake of a later one in a lost file.
		return errMended
	}
	m.Check.Repaired = m.Repair && m.Check.Found() > 0
	if m.Check.Resnapshot {
		return m.Engine.Submit(ctx, lake.Request{Tables: []change.Name{m.Name}, Snapshot: true})
	}
	return nil
}
