package rig

import (
	"slices"
	"strconv"
	"strings"
)

// Rows is a query's result with every value as text. NULL is nil.
type Rows [][]*string

// Text returns the values with NULL spelt "NULL", for results where that is unambiguous.
func (r Rows) Text() [][]string { return r.format(func(value string) string { return value }) }

// Lines returns each row of Text with spaces between its values.
func (r Rows) Lines() []string { return joinRows(r.Text()) }

// String prints one row to a line with its values quoted. Only equal results print the same.
func (r Rows) String() string { return strings.Join(joinRows(r.format(strconv.Quote)), "\n") }

// Sorted is String with its lines in order, for results whose own order means nothing.
func (r Rows) Sorted() string {
	return strings.Join(slices.Sorted(slices.Values(joinRows(r.format(strconv.Quote)))), "\n")
}

func joinRows(rows [][]string) []string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = strings.Join(row, " ")
	}
	return lines
}

func (r Rows) format(spell func(string) string) [][]string {
	text := make([][]string, len(r))
	for i, row := range r {
		text[i] = make([]string, len(row))
		for j, value := range row {
			text[i][j] = "NULL"
			if value != nil {
				text[i][j] = spell(*value)
			}
		}
	}
	return text
}
