package rig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The shell's own output formats blur types and NULL, so DuckDB writes each row as a JSON list of strings.
const duckDBScript = `%s
;
COPY (SELECT list_value(*COLUMNS(*)) AS cells FROM (SELECT COLUMNS(*)::VARCHAR FROM (
%s
))) TO '%s' (FORMAT json);
`

// QueryDuckDB runs one query in an empty in-memory DuckDB whose time zone is UTC, after any setup
// statements. Values are as DuckDB casts them to VARCHAR.
func QueryDuckDB(query string, setup ...string) (Rows, error) {
	dir, err := os.MkdirTemp("", "freshet-duckdb-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	script, result := filepath.Join(dir, "query.sql"), filepath.Join(dir, "rows.json")
	text := fmt.Appendf(nil, duckDBScript, strings.Join(setup, "\n;\n"), strings.TrimRight(query, "; \t\n"), strings.ReplaceAll(result, "'", "''"))
	if err := os.WriteFile(script, text, 0o600); err != nil {
		return nil, err
	}
	// Only setup statements can leave something behind for the next query.
	if len(setup) == 0 {
		err = readInIdleShell(script)
	} else {
		err = readInNewShell(script)
	}
	if err != nil {
		return nil, fmt.Errorf("%w\nquery: %s", err, query)
	}
	lines, err := os.ReadFile(result)
	if err != nil {
		return nil, err
	}
	var rows Rows
	for line := range bytes.Lines(lines) {
		var row struct{ Cells []*string }
		if err := json.Unmarshal(line, &row); err != nil {
			return nil, fmt.Errorf("read DuckDB's result: %w", err)
		}
		rows = append(rows, row.Cells)
	}
	return rows, nil
}

// DuckDB is QueryDuckDB for a test.
func DuckDB(tb testing.TB, query string, setup ...string) Rows {
	tb.Helper()
	rows, err := QueryDuckDB(query, setup...)
	check(tb, err)
	return rows
}
