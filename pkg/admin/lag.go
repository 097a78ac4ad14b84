package admin

import (
	"cmp"
	"context"
	"slices"
	"time"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/deployed"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/ledger"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

const (
	// A source is overdue after missedTurns of its schedule, and one window.
	missedTurns = 3
	// searchedRuns bounds the search for the last run that read the log.
	searchedRuns = 64
)

// date says how recent the lake is. The time of the last commit does not tell:
// an idle run commits nothing, and compaction commits without reading the log.
func (s *SourceStatus) date(ctx context.Context, cfg *settings.Config, e *engine.Engine, o *lake.Offset) error {
	history := historyOf(cfg, e, o)
	runs, err := history.latest(ctx, 1)
	if len(runs) > 0 && !readLog(runs[0]) && err == nil {
		runs, err = history.latest(ctx, searchedRuns)
	}
	if len(runs) > 0 {
		s.LastRun = new(runOf(runs[0]))
	}
	// No run of another job may hide that the log cannot be read.
	if i := slices.IndexFunc(runs, triedLog); i >= 0 && runs[i].Error != "" {
		s.LastRun = new(runOf(runs[i]))
	}
	if history.unreachable != nil {
		s.HistoryError = history.unreachable.Error()
	}
	if o.Position.Text == "" || e.Config.Mode == settings.ModeSnapshot {
		return err
	}
	whole, active := o.Position.Time, o.Position.Time
	if i := slices.IndexFunc(runs, readLog); i >= 0 {
		if active = later(active, runs[i].Ended); o.CaughtUp && o.Lost == "" {
			whole = later(whole, runs[i].Started)
		}
	}
	// A long run enters the history only when it ends.
	if !o.CaughtUp || slices.ContainsFunc(o.Tables, func(t *table.Table) bool { return len(t.Snapshots) > 0 }) {
		active = later(active, o.Committed)
	}
	s.LagSeconds = secondsSince(whole)
	patience := missedTurns*cmp.Or(cfg.AWS.Schedule, deployed.DefaultSchedule) + e.Config.Window
	s.Overdue = err == nil && history.unreachable == nil && time.Since(cmp.Or(active, o.Committed)) > patience
	return err
}

func triedLog(run ledger.Run) bool { return run.Job == "sync" || run.Job == "capture" }

func readLog(run ledger.Run) bool { return run.Error == "" && triedLog(run) }

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

func secondsSince(t time.Time) *float64 {
	if t.IsZero() {
		return nil
	}
	return new(max(0, time.Since(t).Seconds()))
}
