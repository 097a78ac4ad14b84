package admin

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/internal/exam"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/ledger"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// Doctor checks the source that options name, or all, with the lake and the DynamoDB table. It changes
// nothing, and takes no lease. What is wrong is a finding: it fails only for an unknown source, or if ctx is cancelled.
func Doctor(ctx context.Context, c *config.Config, options job.Options) ([]job.Finding, error) {
	cfg := settings.Open(c)
	sources, err := cfg.ChosenSources(options.Source)
	if err != nil {
		return nil, err
	}
	findings, whole := []job.Finding{}, len(sources) == len(cfg.Sources)
	var tables []exam.Table
	for _, source := range sources {
		sheet := &exam.Sheet{Source: source.ID}
		own, listed := examine(ctx, cfg, source, sheet)
		findings, tables = append(findings, sheet.Findings...), append(tables, own...)
		whole = whole && listed && source.URL.Scheme != settings.Snowplow
	}
	for _, t := range cfg.Targets {
		if whole {
			findings = append(findings, examineSelection(t, tables)...)
		}
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil, ctx.Err()
	}
	return findings, nil
}

// examiner returns an engine that may change nothing. Its warnings would repeat the findings, so it logs none.
func examiner(cfg *settings.Config, source *settings.Source, s store.Store) *engine.Engine {
	return engine.New(cfg, source, s, nil, job.Options{DryRun: io.Discard})
}

func examine(ctx context.Context, cfg *settings.Config, source *settings.Source, sheet *exam.Sheet) (_ []exam.Table, listed bool) {
	var state *lake.Offset
	s, err := store.Open(ctx, cfg.Lake)
	if err == nil {
		state, err = lake.New(s, source.ID).Examine(ctx)
	}
	// A source's function may write only under its own id.
	if !sheet.Fail(exam.Lake, err) && !sheet.Fail(exam.Lake, exam.Store(ctx, s, cfg.Lake, lake.New(s, source.ID).CheckKey())) {
		sheet.Pass(exam.Lake, cfg.Lake+" takes conditional writes")
	}
	if table := cfg.AWS.DynamoDBTable; table != "" {
		sheet.Fail(exam.Ledger, ledger.CheckDynamoDB(ctx, table, source.ID))
		sheet.Pass(exam.Ledger, "table "+table+" may be read and written")
	}
	e := examiner(cfg, source, s)
	defer e.Source.Close()
	return e.Examine(ctx, state, sheet)
}

// examineSelection finds a target's patterns that match none of all the sources' tables.
func examineSelection(t *settings.Target, tables []exam.Table) []job.Finding {
	sheet := &exam.Sheet{Target: t.ID}
	for _, pattern := range t.Tables {
		alone := settings.Target{Tables: []string{pattern}}
		// The lake's own tables are in the database freshet.
		if !strings.HasPrefix(pattern, "freshet.") && !slices.ContainsFunc(tables, func(t exam.Table) bool { return alone.Selects(t.Database, t.Table) }) {
			sheet.Warn(exam.Config, change.NewFault("no source has a table that matches "+pattern, "correct the target's tables"))
		}
	}
	return sheet.Findings
}
