package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
)

// verdict is what a task's error means.
type verdict struct {
	cause error
	// moved means that the log may have the statement that explains it.
	moved bool
	// lasting means that trying again would not help, and stopped that the snapshot has been called off.
	lasting, stopped bool
}

// judge decides on a task's error, and has the table stopped if it must be.
// Unexplained means that it had moved before, and the log has brought no statement since.
func (e *Engine) judge(ctx context.Context, t *task, unexplained bool) (verdict, error) {
	stop := func(cause error, text string) (verdict, error) {
		return verdict{cause: cause, lasting: true, stopped: true},
			e.Lake.Ask(ctx, lake.Request{Tables: []change.Name{t.target.Name}, Failure: &lake.Failure{Seq: t.snapshot.Seq, Cause: text}})
	}
	err := t.err
	if failure, ok := errors.AsType[*change.TableError](err); ok {
		return stop(failure, failure.Cause)
	} else if errors.Is(err, change.ErrOutOfTime) {
		return verdict{cause: err, lasting: true}, nil
	}
	bad, refused := errors.AsType[*config.Error](e.checkWhere(ctx, t.target.Name, t.where))
	if !refused && t.snapshot.Refill != "" && errors.Is(err, change.ErrRefused) {
		bad, refused = badWhere(t.target.Name, err), true
	}
	switch {
	case refused && t.snapshot.Refill != "":
		// Nobody can correct a refill's condition, so it is given up.
		return stop(bad, bad.Cause)
	case refused:
		return verdict{cause: bad, lasting: true}, nil
	case !errors.Is(err, change.ErrMoved):
		return verdict{cause: err, lasting: errors.Is(err, change.ErrRefused)}, nil
	case unexplained:
		cause := fmt.Errorf("it cannot be read as it is defined (%w), and may have been altered in a way that is not logged", err)
		return stop(cause, cause.Error())
	}
	return verdict{cause: err, moved: true}, nil
}

// troubles remembers, over the rounds of one job, which snapshots went wrong.
type troubles struct {
	// failed ones are left for the next job.
	failed map[int64]error
	// moved has the schemas under which a table last differed from its definition.
	moved map[int64]string
}

// note decides whether a task is read again, or fails the job. A stopped table is reported as such.
func (r troubles) note(ctx context.Context, e *Engine, t *task, schemas string) error {
	if t.err == nil {
		return nil
	}
	seq := t.snapshot.Seq
	v, err := e.judge(ctx, t, r.moved[seq] == schemas)
	_, refused := errors.AsType[*config.Error](v.cause)
	switch {
	case refused:
		r.failed[seq] = v.cause
	case v.moved:
		r.moved[seq] = schemas
	case !v.stopped:
		r.failed[seq] = fmt.Errorf("snapshot of %s: %w", t.target.Name, v.cause)
	}
	return err
}

// err gives the first few failures. A lost connection fails every table alike.
func (r troubles) err() error {
	const most = 3
	var all []error
	for _, seq := range slices.Sorted(maps.Keys(r.failed)) {
		all = append(all, r.failed[seq])
	}
	if len(all) > most {
		all = append(all[:most], fmt.Errorf("and the snapshots of %d more tables failed", len(all)-most))
	}
	return errors.Join(all...)
}

// checkWhere returns a *config.Error if the server takes the table but not the condition.
func (e *Engine) checkWhere(ctx context.Context, name change.Name, where change.Condition) error {
	if len(where) == 0 {
		return nil
	}
	_, refusal := e.Source.Estimate(ctx, name, where)
	if refusal == nil {
		return nil
	}
	if _, err := e.Source.Estimate(ctx, name, nil); err != nil {
		return err
	}
	return badWhere(name, refusal)
}

func badWhere(name change.Name, refusal error) *config.Error {
	return &config.Error{Cause: fmt.Sprintf("the server refuses the condition on %s: %v", name, refusal), Remedy: "correct the where"}
}
