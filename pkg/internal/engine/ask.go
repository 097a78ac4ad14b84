package engine

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

// Asks that bring no progress come at doubling intervals, since each costs an execution.
const firstAskPause, lastAskPause = 10 * time.Minute, 6 * time.Hour

// AskForSnapshots has the state machine started if snapshots wait and none is being read.
func (e *Engine) AskForSnapshots(ctx context.Context, signals string) error {
	if e.state == nil || e.Config.Snapshot.Start != config.Auto {
		return nil
	}
	tasks := e.tasks(e.state)
	if len(tasks) == 0 {
		return nil
	}
	digest := sha256.New()
	for _, t := range tasks {
		fmt.Fprintln(digest, t.snapshot.Seq, t.snapshot.Progress())
	}
	turn, err := e.Lake.Turn(ctx)
	if err != nil {
		return err
	}
	asks := lake.Asks{Progress: fmt.Sprintf("%.8x", digest.Sum(nil))}
	if turn.Asks.Progress == asks.Progress {
		asks = turn.Asks
	}
	e.report.SnapshotStalled = asks.Count > 1
	if turn.Live() || asks.Count > 0 && time.Since(asks.Last) < min(firstAskPause<<min(asks.Count-1, 10), lastAskPause) {
		return nil
	}
	if err := signal(ctx, signals); err != nil {
		return err
	}
	asks.Count, asks.Last = asks.Count+1, time.Now().UTC()
	e.report.SnapshotStalled = asks.Count > 1
	e.logger.Info("asked for snapshots", "snapshots", len(tasks), "times", asks.Count)
	_, err = e.Lake.ChangeTurn(ctx, func(turn *lake.Turn) error {
		turn.Asks = asks
		return nil
	})
	return err
}

// signal creates an object, whose event starts the state machine. A function in a VPC can reach nothing else for free.
func signal(ctx context.Context, location string) error {
	s, err := store.Open(ctx, location)
	if err == nil {
		key := rand.Text()
		if _, err = s.Put(ctx, key, nil, store.Absent); err == nil || errors.Is(err, store.ErrConflict) {
			err = s.Delete(ctx, key)
		}
	}
	if err != nil {
		return fmt.Errorf("ask for the state machine: %w", err)
	}
	return nil
}
