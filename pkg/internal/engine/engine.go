// Package engine joins a source to its share of the lake. A pass, under the
// lease, turns the log and finished chunks into batches; workers, without it,
// turn tables into chunks. The public jobs are arrangements of those two.
package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/credential"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/ledger"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// Engine runs one job for one source.
type Engine struct {
	Config *config.Source
	Source change.Source
	Lake   *lake.Lake
	Ledger ledger.Ledger

	// dynamoDB names the ledger, unless that is in files.
	dynamoDB string
	// targets decide which tables' before images are kept.
	targets []*config.Target
	// sourceOf makes another Source, with other settings.
	sourceOf func(*config.Source) change.Source

	keeper  *credential.Keeper
	logger  *slog.Logger
	writing lake.Writing
	// output serialises the calls that reach the caller.
	output   sync.Mutex
	progress func(job.Progress)
	// shown counts a dry run's rows, under output. They are in no file for the report to count.
	shown struct{ changes, snapshotRows int64 }

	report job.Report
	// state is the offset file as the last pass left it.
	state *lake.Offset
	// untidy is a failure that holds up no work, and is reported when the job is done.
	untidy error
	// copied is the last batch that the ledger is known to have whole.
	copied int64
	// started means that the source has committed before.
	started bool
	warned  map[string]bool
}

// New returns an engine on a store and a ledger. It connects to nothing yet.
func New(cfg *config.Config, source *config.Source, s store.Store, book ledger.Ledger, options job.Options) *Engine {
	logger := slog.New(slog.DiscardHandler)
	if options.Logger != nil {
		logger = options.Logger.With("source", source.ID)
	}
	keeper := &credential.Keeper{}
	sourceOf := func(one *config.Source) change.Source {
		return newSource(cfg, one, keeper, logger, options.DryRun != nil)
	}
	e := &Engine{
		Config: source, Source: sourceOf(source), sourceOf: sourceOf, Lake: lake.New(s, source.ID), Ledger: book,
		dynamoDB: cfg.AWS.DynamoDBTable, targets: cfg.Targets, keeper: keeper, logger: logger, progress: options.Progress, warned: map[string]bool{},
		writing: lake.Writing{Compression: cfg.Compression, Encoding: cfg.Encoding},
		report:  job.Report{Source: source.ID, Pending: []string{}, Stopped: []job.Stop{}},
	}
	if options.DryRun != nil {
		e.writing.Preview = e.previewTo(options.DryRun)
	}
	return e
}

// Unlock fetches the hash key if a vault has it. No row may be read before.
func (e *Engine) Unlock(ctx context.Context) (err error) {
	unlocked := *e.Config
	if unlocked.HashKey, err = e.keeper.Fetch(ctx, e.Config.HashKey); err != nil {
		return fmt.Errorf("hash_key: %w", err)
	}
	e.Config, e.writing.HashKey = &unlocked, unlocked.HashKey
	return nil
}

// Each calls do for each source that options choose. One's failure does not hold up the next.
func Each(ctx context.Context, cfg *config.Config, options job.Options, do func(*Engine) error) error {
	sources, err := cfg.ChosenSources(options.Source)
	if err != nil {
		return err
	}
	s, err := store.Open(ctx, cfg.Lake)
	if err != nil {
		return err
	}
	if options.DryRun != nil {
		s = store.Scratch(s)
	}
	book := ledger.NewFiles(s)
	if cfg.AWS.DynamoDBTable != "" && options.DryRun == nil {
		if book, err = ledger.OpenDynamoDB(ctx, cfg.AWS.DynamoDBTable); err != nil {
			return err
		}
	}
	var failures []error
	for _, source := range sources {
		if ctx.Err() != nil {
			return errors.Join(append(failures, fmt.Errorf("source %s was not started: %w", source.ID, context.Cause(ctx)))...)
		}
		e := New(cfg, source, s, book, options)
		if err := do(e); err != nil {
			failures = append(failures, fmt.Errorf("source %s: %w", source.ID, err))
		}
		e.Source.Close()
	}
	return errors.Join(failures...)
}

// Run is Each for a job that goes into the run history.
func Run(ctx context.Context, cfg *config.Config, options job.Options, name string, do func(context.Context, *Engine) error) ([]job.Report, error) {
	reports := []job.Report{}
	err := Each(ctx, cfg, options, func(e *Engine) error {
		report, err := e.Record(ctx, name, func(ctx context.Context, e *Engine) error {
			if err := e.Unlock(ctx); err != nil {
				return err
			}
			return do(ctx, e)
		})
		reports = append(reports, report)
		return err
	})
	return reports, err
}

// Logger returns the source's.
func (e *Engine) Logger() *slog.Logger { return e.logger }

// Tell shows progress.
func (e *Engine) Tell(progress job.Progress) {
	if e.progress != nil {
		e.output.Lock()
		defer e.output.Unlock()
		progress.Source = e.Config.ID
		e.progress(progress)
	}
}

// warn logs once in a job, however many passes it takes.
func (e *Engine) warn(table, message string) {
	if key := table + " " + message; !e.warned[key] {
		e.warned[key] = true
		if table == "" {
			e.logger.Warn(message)
		} else {
			e.logger.Warn(message, "table", table)
		}
	}
}
