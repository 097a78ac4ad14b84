package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
)

// matchKeys is how many keys one query looks for.
const matchKeys = 500

// ErrLost means that the log cannot be followed, which the offset file explains.
var ErrLost = errors.New("the log cannot be followed")

// Overtake reads the log to its head, which must be past the heads of some reads, and returns the state.
func (e *Engine) Overtake(ctx context.Context, heads []json.RawMessage) (*lake.Offset, error) {
	for cutoff := change.Cutoff(ctx); !change.Late(cutoff); {
		passed := false
		err := e.leased(ctx, true, func(p *pass) error {
			err := p.capture()
			passed = err == nil && p.o.Lost == "" && !slices.ContainsFunc(heads, func(head json.RawMessage) bool { return !p.log.Passed(head) })
			return err
		})
		switch {
		case errors.Is(err, errBrokenOff):
		case err != nil:
			return nil, err
		case e.state.Lost != "":
			return e.state, ErrLost
		case e.state.CaughtUp && !passed:
			return nil, fmt.Errorf("%w: the read saw transactions that this server does not have", change.ErrMoved)
		case e.state.CaughtUp:
			return e.state, nil
		}
	}
	return nil, change.ErrOutOfTime
}

// Reserve returns the state after a commit whose Seq no row has. It outranks
// all that was captured before, and every later change outranks it.
func (e *Engine) Reserve(ctx context.Context) (*lake.Offset, error) {
	err := e.leased(ctx, true, func(p *pass) error {
		p.o.Seq++
		return p.commit()
	})
	return e.state, err
}

// Survey is the progress of a reading of a table that writes no file.
type Survey struct {
	Planned  bool  `json:"planned,omitempty"`
	Estimate int64 `json:"estimate,omitempty"`
	// Left are the ranges that are unread, with sealed bounds.
	Left []Stretch `json:"left,omitempty"`
	// Heads are the log's after the last reads.
	Heads []json.RawMessage `json:"heads,omitempty"`
}

// Stretch is a range of keys.
type Stretch struct {
	After   change.Bound `json:"after,omitempty"`
	Through change.Bound `json:"through,omitempty"`
}

// Done reports whether all has been read.
func (s *Survey) Done() bool { return s.Planned && len(s.Left) == 0 }

// Surveyor reads one table as a snapshot would, within the same limits, and sees all up to the engine's last commit.
type Surveyor struct {
	crew   *crew
	target lake.Target
}

// Viewer is shown rows as the lake would have them. Calls come at once.
type Viewer func(rows *change.Rows, view lake.View) error

// Surveyor returns one, which must be closed. It connects to nothing yet.
func (e *Engine) Surveyor(ctx context.Context, target lake.Target) *Surveyor {
	return &Surveyor{crew: e.newCrew(ctx, e.Config.Snapshot.Parallel, 1), target: target}
}

// Close hangs up.
func (s *Surveyor) Close() { s.crew.hangUp() }

// Show passes the rows that it reads to a viewer.
func (s *Surveyor) Show(ctx context.Context, viewer Viewer) *lake.Writer {
	writing := s.crew.writing
	writing.Preview = func(_ *lake.Target, rows *change.Rows, view lake.View) error { return viewer(rows, view) }
	return s.crew.Lake.NewChunkWriter(ctx, 0, writing)
}

// Writing returns how the source's files are written.
func (e *Engine) Writing() lake.Writing {
	writing := e.writing
	writing.Memory = snapshotMemory
	return writing
}

// run does steps on the connections, and returns change.ErrOutOfTime if it was too late for one.
func (s *Surveyor) run(ctx context.Context, t *task, count int, do func(ctx context.Context, reader change.Reader, i int) error) error {
	steps, done := make([]step, count), make([]bool, count)
	for i := range steps {
		steps[i] = step{t, func(ctx context.Context, l *line) error {
			reader, err := l.take(ctx)
			if err != nil {
				return err
			}
			done[i] = true
			return do(ctx, reader, i)
		}}
	}
	if err := s.crew.share(ctx, steps); err != nil {
		return err
	} else if t.err == nil && slices.Contains(done, false) {
		return change.ErrOutOfTime
	}
	return t.err
}

// Advance plans a survey, or reads a chunk of as many of its ranges as there are connections.
func (s *Surveyor) Advance(ctx context.Context, survey *Survey, viewer Viewer) error {
	c := s.crew
	t := &task{target: s.target, where: change.Where(c.Config.Options(s.target.Database, s.target.Table).Where)}
	if !survey.Planned {
		return s.run(ctx, t, 1, func(ctx context.Context, reader change.Reader, _ int) error {
			plan, err := c.draw(ctx, reader, t)
			if err != nil {
				return err
			}
			var after change.Bound
			for _, through := range append(plan.Bounds, "") {
				survey.Left, after = append(survey.Left, Stretch{After: after, Through: through}), through
			}
			survey.Planned, survey.Estimate = true, plan.Estimate
			return nil
		})
	}
	chunks := make([]*change.Chunk, min(cap(c.idle), len(survey.Left)))
	err := s.run(ctx, t, len(chunks), func(ctx context.Context, reader change.Reader, i int) error {
		span, err := c.span(t, survey.Left[i].After, survey.Left[i].Through)
		if err != nil {
			return err
		}
		writer := s.Show(ctx, viewer)
		defer writer.Abort(ctx)
		chunk, err := reader.Read(ctx, span, change.Stamp{}, &metered{Intake: writer.Intake(s.target), ctx: ctx, crew: c})
		if err == nil {
			_, err = writer.Finish()
		}
		if err == nil {
			chunks[i] = &chunk
		}
		return err
	})
	var heads []json.RawMessage
	for i, chunk := range slices.Backward(chunks) {
		if chunk == nil {
			continue
		}
		if heads, survey.Left[i].After = append(heads, chunk.Head), c.sealer(t).seal(chunk.Next); chunk.Next == "" {
			survey.Left = slices.Delete(survey.Left, i, i+1)
		}
	}
	if heads != nil {
		survey.Heads = heads
	}
	return err
}

// Fetch reads the rows with some keys, whatever the table's where, and returns the log's head after that.
// It is not cut short, so that a run which has got this far makes progress.
func (s *Surveyor) Fetch(ctx context.Context, keys []change.Key, stamp change.Stamp, into *lake.Intake) (head json.RawMessage, _ error) {
	layout := s.target.Layout
	if layout.HashesKey() {
		return nil, change.ErrUnmatchable
	}
	columns := make([]string, len(layout.Key))
	for n, i := range layout.Key {
		columns[n] = layout.Columns[i].Name
	}
	reader, err := s.crew.Source.Reader(ctx, s.crew.at)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	intake := &metered{Intake: into, ctx: ctx, crew: s.crew, counted: into.Total()}
	for some := range slices.Chunk(keys, matchKeys) {
		match, err := reader.Match(ctx, s.target.Name, columns, some)
		if err != nil {
			return nil, err
		}
		// With no limit it is one query. MongoDB would answer a second page by walking its whole index.
		chunk, err := reader.Read(ctx, change.Range{Name: s.target.Name, Where: change.Where(match)}, stamp, intake)
		if err != nil {
			return nil, err
		}
		head = chunk.Head
	}
	return head, nil
}
