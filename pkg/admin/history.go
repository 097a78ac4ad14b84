package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/ledger"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// Run is an entry of the run history.
type Run struct {
	Source  string    `json:"source"`
	Job     string    `json:"job"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`
	Rows    int64     `json:"rows"`
	Files   int64     `json:"files"`
	Bytes   int64     `json:"bytes"`
	Error   string    `json:"error,omitempty"`
}

// HistoryOptions choose runs. The zero value is all runs of every source.
type HistoryOptions struct {
	Source string
	// Limit is the most runs to return; zero for all.
	Limit int
	// Failed leaves out those that succeeded.
	Failed bool
	// Logger is warned of a deployment's history that is out of reach.
	Logger *slog.Logger
}

// History returns runs, the last to end first. It writes nothing and needs no database.
// With an error about one source, it still returns the runs of the others.
func History(ctx context.Context, c *config.Config, options HistoryOptions) ([]Run, error) {
	cfg := settings.Open(c)
	var found []ledger.Run
	sources := map[string]bool{}
	err := engine.Each(ctx, cfg, job.Options{Source: options.Source, Logger: options.Logger}, func(e *engine.Engine) error {
		// A damaged offset file is a reason to want the history.
		o, damage := e.Lake.Read(ctx)
		history := historyOf(cfg, e, cmp.Or(o, &lake.Offset{}))
		runs, err := options.search(func(limit int) ([]ledger.Run, error) { return history.latest(ctx, limit) }, func(ledger.Run) bool { return true })
		if history.unreachable != nil {
			e.Logger().Warn("the deployment's runs are left out", "error", history.unreachable)
		}
		found, sources[e.Config.ID] = append(found, runs...), true
		return cmp.Or(damage, err)
	})
	if len(sources) > 0 {
		runs, failure := options.maintenance(ctx, cfg, sources)
		if found = append(found, runs...); err == nil {
			err = failure
		}
	}
	var runs []Run
	for _, run := range newest(found, options.Limit) {
		runs = append(runs, runOf(run))
	}
	return runs, err
}

// maintenance returns the runs of maintain, which are in the lake's files and under one id for all sources.
func (o HistoryOptions) maintenance(ctx context.Context, cfg *settings.Config, sources map[string]bool) ([]ledger.Run, error) {
	s, err := store.Open(ctx, cfg.Lake)
	if err != nil {
		return nil, err
	}
	return o.search(func(limit int) ([]ledger.Run, error) { return ledger.NewFiles(s).Runs(ctx, lake.Reports, limit) },
		func(run ledger.Run) bool { return sources[run.For] })
}

// search reads further and further back, until it has enough runs or there are no more.
func (o HistoryOptions) search(latest func(limit int) ([]ledger.Run, error), wanted func(ledger.Run) bool) ([]ledger.Run, error) {
	for limit := max(o.Limit, 0); ; limit *= 8 {
		runs, err := latest(limit)
		more := limit > 0 && len(runs) >= limit
		runs = slices.DeleteFunc(runs, func(run ledger.Run) bool { return !wanted(run) || o.Failed && run.Error == "" })
		if err != nil || !more || len(runs) >= o.Limit {
			return runs, err
		}
	}
}

// history is one source's runs: in the config's ledger, and in the DynamoDB table of a deployment that the config does not name.
type history struct {
	engine   *engine.Engine
	deployed string
	// unreachable is no failure, since the config did not ask for that table, which may be gone or not this user's to read.
	unreachable error
}

func historyOf(cfg *settings.Config, e *engine.Engine, o *lake.Offset) *history {
	if cfg.AWS.DynamoDBTable != "" {
		return &history{engine: e}
	}
	return &history{engine: e, deployed: o.Ledger}
}

func (h *history) latest(ctx context.Context, limit int) ([]ledger.Run, error) {
	source := h.engine.Config.ID
	runs, err := h.engine.Ledger.Runs(ctx, source, limit)
	if err != nil {
		return nil, fmt.Errorf("read the run history: %w", err)
	} else if h.deployed == "" || h.unreachable != nil {
		return runs, nil //nolint:nilerr // The caller reports it once, beside the runs that could be read.
	}
	var theirs []ledger.Run
	book, err := ledger.OpenDynamoDB(ctx, h.deployed)
	if err == nil {
		theirs, err = book.Runs(ctx, source, limit)
	}
	if errors.Is(err, context.Canceled) {
		return nil, err
	}
	h.unreachable = err
	return newest(append(runs, theirs...), limit), nil
}

func newest(runs []ledger.Run, limit int) []ledger.Run {
	slices.SortStableFunc(runs, func(a, b ledger.Run) int { return b.Ended.Compare(a.Ended) })
	if limit > 0 {
		return runs[:min(limit, len(runs))]
	}
	return runs
}

func runOf(run ledger.Run) Run {
	return Run{
		Source: cmp.Or(run.For, run.Source), Job: run.Job, Started: run.Started, Ended: run.Ended,
		Rows: run.Rows, Files: run.Files, Bytes: run.Bytes, Error: run.Error,
	}
}
