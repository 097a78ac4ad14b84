package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/exam"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/quality"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// examineTables holds the config to the tables. It spoils o.
func (e *Engine) examineTables(ctx context.Context, o *lake.Offset, tables []exam.Table, sheet *exam.Sheet) {
	var names []change.Name
	for _, t := range tables {
		if names = append(names, t.Name); len(t.Schema.Fields) > 0 {
			e.examineTable(ctx, o.Table(t.Name), t, sheet)
		}
	}
	p := &pass{Engine: e, o: o}
	sheet.Fail(exam.Config, p.checkSameDatabases())
	sheet.Fail(exam.Config, p.checkMaskedTables(slices.Clone(names)))
	e.examineNames(ctx, names, sheet)
	e.examineNamesakes(names, sheet)
	examineLimits(o, len(tables), sheet)
	if len(tables) > 0 {
		sheet.Pass(exam.Tables, fmt.Sprintf("%d selected, and each can be copied", len(tables)))
		sheet.Pass(exam.Config, "the tables and columns that it names exist")
	}
	if len(tables) > 0 && !slices.ContainsFunc(tables, func(t exam.Table) bool { return t.Refused }) {
		sheet.Pass(exam.Keys, "each table has a key")
	}
}

// examineTable takes the table's state in the lake, or nil.
func (e *Engine) examineTable(ctx context.Context, stored *table.Table, t exam.Table, sheet *exam.Sheet) {
	note := func(verdict job.Verdict, err error) bool {
		if err != nil {
			err = change.NewFault(err.Error(), "correct its table_options")
		}
		return sheet.Note(verdict, exam.Config, t.String(), err)
	}
	rules, verdict := table.RulesFor(e.Config, t.Name), job.Problem
	if !t.Refused {
		sheet.Note(job.Problem, exam.Config, t.String(), e.checkWhere(ctx, t.Name, change.Where(rules.Where)))
	}
	if stored != nil && stored.Capturing() {
		// Options may outlive a column that the lake has had.
		verdict = job.Warning
		note(job.Problem, stored.Reconfigure(rules, time.Now()))
	}
	layout, err := table.NewLayout(t.Schema, rules)
	if note(job.Problem, err) {
		return
	}
	if columns := layout.Unmatched(rules); len(columns) > 0 {
		note(verdict, fmt.Errorf("columns names %q, which the table does not have", columns))
	}
	// Only partition_by is left to be mistaken.
	rules.Columns = nil
	note(verdict, layout.Mistaken(rules))
	// A document's fields are known only from what has been copied.
	if layout.Documents == nil {
		for _, misfit := range quality.Misfits(rules.Checks, layout) {
			sheet.Note(job.Problem, exam.Config, t.String(), misfit)
		}
	}
	// What is wrong with a refused table may be what keeps its key from counting.
	if len(layout.Key) == 0 && !t.Refused {
		fault := change.NewFault("it has no key, so the lake will have its rows and changes but no current state",
			"add a primary key, or name columns that are unique together with key: [...] in its table_options")
		if t.AddKey != "" {
			fault.Statements = []string{t.AddKey}
			fault.Advice = "which rebuilds the table and is a schema change; or name columns that are unique together with key: [...] in its table_options"
		}
		sheet.Note(job.Warning, exam.Keys, t.String(), fault)
	}
}

// examineNames finds what the config says of tables that are not there. Those may be yet to come.
func (e *Engine) examineNames(ctx context.Context, names []change.Name, sheet *exam.Sheet) {
	advice := func(text string) string {
		if i := slices.IndexFunc(names, func(name change.Name) bool { return table.Resembles(text, name.String()) }); i >= 0 {
			return "did you mean " + names[i].String() + "?"
		}
		return "check its spelling and case, and that it is selected and the user may read it"
	}
	for _, key := range slices.Sorted(maps.Keys(e.Config.TableOptions)) {
		if !slices.ContainsFunc(names, func(name change.Name) bool { return name.String() == key }) {
			sheet.Warn(exam.Config, change.NewFault("table_options names "+key+", which the source does not have", advice(key)))
		}
	}
	for _, pattern := range e.Config.Exclude {
		if database, name, _ := strings.Cut(pattern, "."); !strings.ContainsAny(pattern, `\*?[/`) {
			if _, err := e.Source.Estimate(ctx, change.Name{Database: database, Table: name}, nil); errors.Is(err, change.ErrMoved) {
				sheet.Warn(exam.Config, change.NewFault("exclude names "+pattern+", which the source does not have", advice(pattern)))
			}
		}
	}
	for _, pattern := range e.Config.Tables {
		alone := config.Source{URL: e.Config.URL, Tables: []string{pattern}}
		if !slices.ContainsFunc(names, func(name change.Name) bool { return alone.Selects(name.Database, name.Table) }) {
			sheet.Warn(exam.Config, change.NewFault("no table matches "+pattern, advice(pattern)))
		}
	}
}

// examineNamesakes finds tables that the lake tells apart only by a trailing _, so that a query could take one for the other.
func (e *Engine) examineNamesakes(names []change.Name, sheet *exam.Sheet) {
	rivals := map[string][]string{}
	for _, name := range names {
		as := table.Sanitize(name.Database) + "__" + table.RulesFor(e.Config, name).Name
		rivals[as] = append(rivals[as], name.String())
	}
	for _, as := range slices.Sorted(maps.Keys(rivals)) {
		if len(rivals[as]) > 1 {
			sheet.Warn(exam.Config, change.NewFault(
				fmt.Sprintf("%s are each called %s_%s in the lake, where all but one get _ appended", strings.Join(rivals[as], " and "), e.Config.ID, as),
				"tell them apart with name: in table_options; freshet status shows which directory is whose"))
		}
	}
}
