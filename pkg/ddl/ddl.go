// Package ddl writes the SQL that defines tables and current-state views over
// the lake's files. It reads only the lake, and calls no database or engine.
package ddl

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/target/glue"
	"github.com/freshet-cdc/freshet/pkg/internal/target/script"
)

// Options choose the engine and the tables. Only Dialect is required.
type Options struct {
	// Dialect is one of Dialects.
	Dialect string
	// Source and Table are the only ones to define; empty for all.
	Source, Table string
	// Schema is the schema, database or dataset that the definitions go in.
	Schema string
	// Location is where the engine finds the lake, if not where the config has it.
	Location string
	// Connection is Snowflake's storage integration, BigQuery's connection or ClickHouse's named collection.
	Connection string
	// Logger is warned if the script cannot work as it stands, and of each table whose rows may not be the source's.
	Logger *slog.Logger
}

// Section is a part of a script. The first is of no table.
type Section struct {
	Source string `json:"source,omitempty"`
	// Table is "database.table".
	Table string `json:"table,omitempty"`
	// Log and View are the change log and the current state, as a query would write them. Each is empty if there is none.
	Log  string `json:"log,omitempty"`
	View string `json:"view,omitempty"`
	// Notes are for people. Statements have no semicolon at their end, and may be run again.
	Notes      []string `json:"notes"`
	Statements []string `json:"statements"`
}

// Script returns a whole script, or an error and nothing.
func Script(ctx context.Context, c *config.Config, options Options) ([]Section, error) {
	cfg := settings.Open(c)
	dialect, warning, err := choose(cfg, options)
	if err != nil {
		return nil, err
	}
	entries, err := survey(ctx, cfg, options)
	if err != nil {
		return nil, err
	}
	begin, logger := dialect.Begin(), cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	notes := []string{"Run this again after a schema change, and for new tables. It replaces its own definitions, and changes no file."}
	if warning != "" {
		notes = append(notes, warning)
		logger.Warn(warning)
	}
	sections, taken := []Section{{Notes: append(notes, begin.Notes...), Statements: begin.Statements}}, map[string]string{}
	for _, e := range entries {
		s := e.define(dialect)
		if other, clash := taken[s.Log]; clash && s.Log != "" {
			return nil, fmt.Errorf("%s and %s would both be %s; give one another name in table_options", other, s.Table, s.Log)
		}
		// Nobody sees the comments of a script that is piped to an engine.
		for _, doubt := range e.doubts() {
			logger.Warn(doubt, "source", s.Source, "table", s.Table)
		}
		sections, taken[s.Log] = append(sections, s), s.Table
	}
	return sections, nil
}

// define also drops whatever an earlier script made for the table and this one does not, so that nothing stale looks current.
func (e entry) define(dialect script.Dialect) Section {
	s := Section{Source: e.source, Table: e.table.String(), Notes: []string{}, Statements: []string{}}
	for _, name := range e.names {
		if e.current == nil || name != e.current.Name {
			s.Statements = append(s.Statements, dialect.Drop(glue.Names(name))...)
		}
	}
	if s.Notes = append(s.Notes, e.notes()...); e.current == nil {
		return s
	}
	e.current.Log, e.current.View = glue.Names(e.current.Name)
	defined := dialect.Define(*e.current)
	if defined.View == "" && len(e.table.Versions) > 1 {
		s.Statements = append(s.Statements, dialect.Drop("", e.current.View)...)
	}
	s.Log, s.View, s.Notes, s.Statements = defined.Log, defined.View, append(s.Notes, defined.Notes...), append(s.Statements, defined.Statements...)
	return s
}

func (e entry) notes() []string {
	notes := e.doubts()
	switch {
	case e.table.Purged:
		return []string{"Its files were purged."}
	case e.current == nil:
		return notes
	case e.state == string(table.Retired):
		notes = append(notes, "It is retired: its files stay, and get no more changes.")
	}
	if len(e.current.Layout.Key) == 0 && !e.own {
		notes = append(notes, "It has no key, and so no current state: this is its log.")
	}
	return notes
}

// doubts says why a table that is still selected may not show the source's rows.
func (e entry) doubts() (doubts []string) {
	switch t := e.table; {
	case t.Purged, e.state == string(table.Retired):
		return nil
	case e.state == string(table.Halted) || e.state == string(table.Stale):
		doubts = append(doubts, "It is "+e.state+", and gets no changes until freshet resume. Run this again after that.")
	case e.current == nil:
		return []string{"It is not in the lake yet. Run this again after freshet sync."}
	case !t.Current().Complete:
		doubts = append(doubts, "Its first snapshot is not complete, so it lacks rows until then.")
	case t.Last().Directory != e.current.Directory:
		doubts = append(doubts, "A new version is being read. Run this again when freshet status shows the table as live.")
	}
	if len(e.table.Unfilled) > 0 {
		doubts = append(doubts, "It was not backfilled, so rows may be missing or out of date. freshet status says which, and freshet snapshot reads them.")
	}
	return doubts
}
