package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// mostRounds ends a sync whose tables keep changing under their snapshots.
const mostRounds = 12

// Capture makes one pass.
func (e *Engine) Capture(ctx context.Context, wait bool) error {
	switch err := e.leased(ctx, wait, (*pass).capture); {
	case errors.Is(err, errBusy):
		e.report.Busy = true
		return nil
	case errors.Is(err, errBrokenOff):
		e.state, err = e.Lake.Read(ctx)
		return err
	default:
		return err
	}
}

// catchUp makes passes until one reaches the log's head, or finds the log lost.
func (e *Engine) catchUp(ctx context.Context) error {
	for {
		if err := e.Capture(ctx, true); err != nil || e.state.CaughtUp || e.state.Lost != "" {
			return err
		}
	}
}

// Sync alternates between the log and the snapshots until neither has anything left.
func (e *Engine) Sync(ctx context.Context) error {
	if err := e.catchUp(ctx); err != nil {
		return err
	}
	return e.finishSnapshots(ctx)
}

// finishSnapshots takes a lease of its own, so that runs which overlap do not multiply the load on the source.
func (e *Engine) finishSnapshots(ctx context.Context) error {
	if len(pending(e.state)) == 0 {
		return nil
	}
	waited := false
	return e.inTurn(ctx, true, func() error {
		lease, err := e.Lake.SnapshotLease(ctx)
		if err != nil {
			waited = true
			return err
		}
		defer e.release(ctx, lease)
		if turn, err := e.Lake.Turn(ctx); err != nil {
			return err
		} else if turn.Live() {
			waited = true
			return heldBy(turn)
		}
		if waited {
			if err := e.catchUp(ctx); err != nil {
				return err
			}
		}
		return e.snapshotRounds(ctx)
	})
}

func (e *Engine) snapshotRounds(ctx context.Context) error {
	troubles := troubles{failed: map[int64]error{}, moved: map[int64]string{}}
	for range mostRounds {
		tasks := slices.DeleteFunc(e.tasks(e.state), func(t *task) bool { return troubles.failed[t.snapshot.Seq] != nil })
		if len(tasks) == 0 && !slices.ContainsFunc(pending(e.state), func(t *table.Table) bool { return t.State == table.Waiting }) {
			return troubles.err()
		}
		schemas := e.state.Schemas
		if err := e.readSnapshots(ctx, tasks); err != nil {
			return err
		}
		for _, t := range tasks {
			if err := troubles.note(ctx, e, t, schemas); err != nil {
				return err
			}
		}
		if err := e.catchUp(ctx); err != nil {
			return cmp.Or(troubles.err(), err)
		}
	}
	return cmp.Or(troubles.err(), errors.New("some tables keep changing under their snapshots; nothing is lost, and the next run goes on"))
}

// Snapshot asks for the snapshots that snapshot.Run describes, and finishes them.
func (e *Engine) Snapshot(ctx context.Context, name, where string) error {
	before, err := e.Lake.Read(ctx)
	if err != nil {
		return err
	}
	if err := e.catchUp(ctx); err != nil || e.state.Lost != "" {
		return err
	}
	var names []string
	if name != "" {
		names = []string{name}
	}
	switch asked, err := e.requestSnapshots(ctx, before, names, where); {
	case err != nil:
		return err
	case asked:
		return e.Sync(ctx)
	}
	return e.finishSnapshots(ctx)
}

// requestSnapshots leaves the request for some tables, or for all, once the log has been read.
func (e *Engine) requestSnapshots(ctx context.Context, before *lake.Offset, names []string, where string) (asked bool, _ error) {
	named, tables := len(names) > 0, e.state.Tables
	if named {
		tables = nil
	}
	for _, name := range names {
		chosen, err := e.chooseOne(e.state, name)
		if err != nil {
			return false, err
		}
		tables = append(tables, chosen)
	}
	// Snapshots left unfinished are an earlier command's, which this one continues.
	repeat := e.Config.Mode == config.ModeSnapshot && len(pending(before)) == 0
	request := lake.Request{Snapshot: where == "", Refill: where}
	for _, t := range tables {
		switch {
		case t.State == table.Retired && named:
			return false, &config.Error{Cause: fmt.Sprintf("%s is retired: %s", t.Name, t.Cause), Remedy: "freshet status lists the tables"}
		case t.Stopped():
			e.warn(t.String(), "not read, since it is "+string(t.State)+"; resume it first")
		case t.State != table.Live:
		case where != "":
			if err := e.checkWhere(ctx, t.Name, change.Where(where)); err != nil {
				return false, err
			}
			request.Tables = append(request.Tables, t.Name)
		case (named || repeat || t.Bare) && !t.Filling():
			request.Tables = append(request.Tables, t.Name)
		}
	}
	if len(request.Tables) == 0 {
		return false, nil
	}
	return true, e.Lake.Ask(ctx, request)
}
