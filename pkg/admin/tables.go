package admin

import (
	"context"
	"slices"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/exam"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// SourceTable is a table as its server describes it.
type SourceTable struct {
	// Database is the schema, for PostgreSQL.
	Database string `json:"database"`
	Table    string `json:"table"`
	// Rows and Bytes are the server's estimates.
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
	// Key is empty if it has none.
	Key []string `json:"key"`
	// Refused means that it cannot be read as it is. Doctor says why.
	Refused bool `json:"refused,omitempty"`
}

// TablesOptions says whose tables to list.
type TablesOptions struct {
	// Source is its id, which is required.
	Source string
}

// Tables lists those that a source selects. It needs only the right to read them, and does not look at the lake.
func Tables(ctx context.Context, c *config.Config, options TablesOptions) ([]SourceTable, error) {
	cfg := settings.Open(c)
	source, err := cfg.Source(options.Source)
	if err != nil {
		return nil, err
	}
	offline := *source
	offline.Mode = settings.ModeSnapshot
	e, sheet := examiner(cfg, &offline, nil), &exam.Sheet{}
	defer e.Source.Close()
	found, err := e.List(ctx, change.Checkpoint{}, sheet)
	if i := slices.IndexFunc(sheet.Findings, func(f job.Finding) bool { return f.Verdict == job.Problem }); err == nil && len(found) == 0 && i >= 0 {
		f := sheet.Findings[i]
		err = change.NewFault(f.Detail, f.Advice, f.Statements...)
	}
	tables := []SourceTable{}
	for _, t := range found {
		tables = append(tables, SourceTable{Database: t.Database, Table: t.Table, Rows: t.Rows, Bytes: t.Bytes, Key: append([]string{}, t.Schema.Key...), Refused: t.Refused})
	}
	return tables, err
}
