package engine

import (
	"fmt"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/exam"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/limit"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// turnAway stops a table that would be one too many to capture, and reports whether it did.
func (p *pass) turnAway(t *table.Table) bool {
	if len(p.o.Tables) <= limit.Tables || t.Capturing() {
		return false
	}
	captured := 0
	for _, other := range p.o.Tables {
		if other.Capturing() {
			if captured++; captured == limit.Tables {
				t.Fail(limit.ManyTables())
				return true
			}
		}
	}
	return false
}

// checkSelection refuses too many tables.
func checkSelection(selected int) error {
	if selected <= limit.Tables {
		return nil
	}
	return &config.Error{
		Cause:  fmt.Sprintf("%d tables are selected, and a source may have %d", selected, limit.Tables),
		Remedy: "narrow its tables, or share them among several sources, which may have the same url",
	}
}

// examineLimits finds what is beyond a limit, or within a tenth of it.
func examineLimits(o *lake.Offset, selected int, sheet *exam.Sheet) {
	near := func(count, most int) bool { return count >= most/10*9 }
	if !sheet.Fail(exam.Tables, checkSelection(selected)) && near(selected, limit.Tables) {
		sheet.Warn(exam.Tables, change.NewFault(fmt.Sprintf("%d tables are selected, and those beyond %d will not be captured", selected, limit.Tables),
			"share them among several sources, which may have the same url"))
	}
	for _, t := range o.Tables {
		if !t.Capturing() || t.Last().Layout.Documents == nil {
			continue
		}
		layout, advice := t.Last().Layout, "set documents: "+string(config.DocString)
		if layout.Documents.Form == change.Events {
			advice = "drop some of their columns in table_options"
		}
		if found := len(layout.Columns) - layout.Documents.Declared; near(found, limit.Fields) {
			sheet.Note(job.Warning, exam.Tables, t.String(), change.NewFault(fmt.Sprintf("%d columns have been found in its rows, and it may have %d", found, limit.Fields), advice))
		}
	}
}
