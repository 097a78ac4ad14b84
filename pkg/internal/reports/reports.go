// Package reports writes the lake's own tables: the run history, and the results of data quality checks.
package reports

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/ledger"
	"github.com/freshet-cdc/freshet/pkg/internal/quality"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

const (
	// mostRaces ends a run that keeps being overtaken.
	mostRaces    = 5
	writerMemory = 32 << 20
)

// Reporter adds what is new to the tables. They are those of a source, lake.Reports,
// whose log position is a cursor: so each row lands once, by the ordinary commit.
type Reporter struct {
	Store  store.Store
	Config *config.Config
	Logger *slog.Logger
	// Wait makes a run wait for another that has the lease, instead of leaving the rows to the next.
	Wait bool
}

// cursor says what the tables have.
type cursor struct {
	// Results has the last Serial of each source.
	Results map[string]int64 `json:"results"`
	// Runs is keyed by source + "/" + the DynamoDB table, which is empty for files.
	Runs map[string]taken `json:"runs"`
}

// batch is what one commit adds.
type batch struct {
	cursor
	rows []row
	// reported are the sources that have results to forget.
	reported []string
	// failures are of reading, and hold up nothing else.
	failures []error
}

// Run commits the new runs and results of the config's sources.
func (r *Reporter) Run(ctx context.Context) error {
	l := lake.New(r.Store, lake.Reports)
	lease, err := store.Await(ctx, r.Wait, func() (store.Lease, error) { return l.Lease(ctx) })
	if _, busy := errors.AsType[*store.HeldError](err); busy {
		return nil
	} else if err != nil {
		return err
	}
	// A lease that is not released expires.
	defer func() { _ = store.Release(ctx, lease) }()
	for range mostRaces {
		if err = r.attempt(ctx, l); !errors.Is(err, lake.ErrSuperseded) {
			break
		}
	}
	return err
}

func (r *Reporter) attempt(ctx context.Context, l *lake.Lake) error {
	o, work, err := l.Begin(ctx)
	if err != nil {
		return err
	}
	b := &batch{cursor: cursor{Results: map[string]int64{}, Runs: map[string]taken{}}}
	if o.Batch > 0 {
		if err := json.Unmarshal(o.Position.Cursor, &b.cursor); err != nil {
			return fmt.Errorf("the offset file of %s is damaged (%w); restore the last version of it that Freshet wrote", lake.Reports, err)
		}
	}
	for _, source := range r.Config.Sources {
		if err := errors.Join(r.addResults(ctx, b, source.ID), r.addHistory(ctx, b, source.ID)); err != nil {
			b.failures = append(b.failures, fmt.Errorf("source %s: %w", source.ID, err))
		}
	}
	b.failures = append(b.failures, r.addRuns(ctx, b, lake.Reports, ""))
	if len(b.rows) > 0 {
		if err := r.commit(ctx, l, o, b); err != nil {
			return err
		}
	}
	for _, source := range b.reported {
		b.failures = append(b.failures, quality.Forget(ctx, lake.New(r.Store, source), b.Results[source]))
	}
	return errors.Join(append(b.failures, work.Sweep(ctx, o, nil))...)
}

func (r *Reporter) addResults(ctx context.Context, b *batch, source string) error {
	results, err := quality.Unreported(ctx, lake.New(r.Store, source))
	if len(results) > 0 {
		b.reported = append(b.reported, source)
	}
	for _, result := range results {
		if result.Serial <= b.Results[source] {
			continue
		}
		b.Results[source], b.rows = result.Serial, append(b.rows, summaryRow(source, result))
		for _, metric := range result.Metrics {
			b.rows = append(b.rows, metricRow(source, result, metric))
		}
	}
	return err
}

// addHistory looks in both ledgers, since the CLI and a deployment may each use their own.
func (r *Reporter) addHistory(ctx context.Context, b *batch, source string) error {
	if err := r.addRuns(ctx, b, source, ""); err != nil {
		return err
	}
	o, err := lake.New(r.Store, source).Read(ctx)
	if err != nil {
		return err
	}
	named := r.Config.AWS.DynamoDBTable
	if dynamoDB := cmp.Or(named, o.Ledger); dynamoDB != "" {
		err = r.addRuns(ctx, b, source, dynamoDB)
	}
	if err != nil && named == "" {
		// The config did not ask for that table, which may be gone or out of this user's reach.
		r.Logger.Warn("job_history lacks a deployment's latest runs", "source", source, "error", err)
		return nil
	}
	return err
}

func (r *Reporter) addRuns(ctx context.Context, b *batch, source, dynamoDB string) (err error) {
	book := ledger.NewFiles(r.Store)
	if dynamoDB != "" {
		if book, err = ledger.OpenDynamoDB(ctx, dynamoDB); err != nil {
			return err
		}
	}
	key := source + "/" + dynamoDB
	taken := b.Runs[key]
	runs, err := taken.take(ctx, book, source)
	for _, run := range runs {
		b.Runs[key], b.rows = taken, append(b.rows, historyRow(run))
	}
	return err
}

func (r *Reporter) commit(ctx context.Context, l *lake.Lake, o *lake.Offset, b *batch) (err error) {
	if err := define(o); err != nil {
		return err
	}
	if o.Position.Cursor, err = json.Marshal(b.cursor); err != nil {
		return err
	}
	writer, now := l.NewWriter(ctx, o, lake.Writing{Compression: r.Config.Compression, Encoding: r.Config.Encoding, Memory: writerMemory}), time.Now()
	for i := 0; err == nil && i < len(b.rows); i++ {
		err = b.rows[i].write(writer, o, now)
	}
	var files []lake.File
	if err == nil {
		files, err = writer.Finish()
	}
	if err != nil {
		writer.Abort(ctx)
		return err
	}
	_, err = l.Commit(ctx, o, files)
	return err
}
