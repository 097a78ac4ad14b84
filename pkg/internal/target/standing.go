package target

import (
	"context"
	"errors"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// Standing is how far a target is, by the lake alone.
type Standing struct {
	job.Load
	// Started means that it has a cursor. Behind counts the manifests that some table lacks.
	Started bool
	Behind  int64
	// Setback is the failure of the last load, while there is still work to do.
	Setback *lake.Setback
}

// Stand draws up the plan that a load would, and carries none of it out. The cursor
// was read before o. A destination that has changed since the last load is not noticed.
func Stand(ctx context.Context, l *lake.Lake, cfg *config.Target, c *lake.Cursor, o *lake.Offset) (s Standing, err error) {
	f, p := &Follower{Lake: l, Config: cfg}, &plan{cursor: c}
	if p.head, err = l.LastPublished(ctx, o, c.Seen); err != nil {
		return s, err
	}
	s = Standing{Load: job.Load{Pending: []string{}, Failed: []job.Failure{}}, Started: c.ID != ""}
	if cfg.InStep() {
		p.tasks = []*task{{Progress: &lake.Progress{Applied: min(c.Seen, p.head)}}}
	} else {
		f.drawUp(p, o)
	}
	f.last, s.Behind = p, p.head-p.applied(p.tasks)
	// With a lag, its error is only that of the failed tables, which are listed.
	if err := f.describe(ctx, &s.Load); s.LagSeconds == nil {
		return s, err
	}
	if cfg.InStep() {
		s.Tables = len(c.Tables)
	}
	if !s.CaughtUp {
		s.Setback, err = l.Setback(ctx, cfg.ID, c)
	}
	return s, err
}

// NoteFailure leaves the error of a run, which may be nil, where Stand finds it.
func (f *Follower) NoteFailure(ctx context.Context, cause error) {
	if cause == nil || errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	ctx, cancel := store.Afterwards(ctx)
	defer cancel()
	if err := f.Lake.SaveSetback(ctx, f.Config.ID, cause); err != nil {
		f.Logger.Debug("status will not show this failure", "error", err)
	}
}
