package table

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/limit"
)

// Documents is the part of a layout that only a table of documents has. Its
// source declares a few columns, and writers find the rest as they go.
type Documents struct {
	Form string `json:"form"`
	// Declared counts the source's own columns, which come first.
	Declared int `json:"declared"`
	// Masks are applied by the source, since they reach inside values.
	Masks       []change.Mask `json:"masks,omitempty"`
	PartitionBy string        `json:"partition_by,omitempty"`
	// Lineage names the records of found columns, of which the layout has the first so many.
	Lineage string `json:"lineage"`
	Records int    `json:"records,omitempty"`
}

func (r Rules) paths() (masks []change.Mask) {
	for _, path := range slices.Sorted(maps.Keys(r.Columns)) {
		masks = append(masks, change.Mask{Path: path, Kind: change.MaskKind(r.Columns[path])})
	}
	return masks
}

// within reports whether a path is a field, or lies inside it.
func within(path, field string) bool {
	top, _, _ := strings.Cut(path, ".")
	return strings.EqualFold(top, field)
}

// deriveDocuments keeps the columns that were found, as long as the declared ones stay as they are.
func (l *Layout) deriveDocuments(schema change.Schema, rules Rules) (*Layout, error) {
	plain := rules
	if plain.PartitionBy = ""; schema.Documents != change.Events {
		plain.Columns = nil
	}
	next, err := (&Layout{Hourly: l.Hourly}).deriveColumns(schema, plain)
	if err != nil {
		return nil, err
	}
	next.Shape, next.HashKey = rules.shape(), rules.HashKey
	next.Documents = &Documents{Form: schema.Documents, Declared: len(schema.Fields), Masks: rules.paths(), PartitionBy: rules.PartitionBy}
	for _, mask := range next.Documents.Masks {
		if mask.Kind == change.Drop && next.inKey(mask.Path) {
			return nil, fmt.Errorf("%q is part of the key and cannot be dropped, only hashed", mask.Path)
		}
	}
	if l.Documents != nil && l.Schema().Equal(schema) {
		next.Documents.Lineage, next.Documents.Records = l.Documents.Lineage, l.Documents.Records
		next.Columns = append(next.Columns, l.Columns[l.Documents.Declared:]...)
	}
	next.findEventTime()
	return next, nil
}

func (l *Layout) inKey(path string) bool {
	return slices.ContainsFunc(l.OwnKey, func(name string) bool { return within(path, name) })
}

// findEventTime ignores case, as for any table, but prefers the exact spelling.
func (l *Layout) findEventTime() {
	l.EventTime = -1
	by := l.Documents.PartitionBy
	for i, c := range l.Columns {
		if by != "" && c.Type.Temporal() && (c.Name == by || l.EventTime < 0 && strings.EqualFold(c.Name, by)) {
			l.EventTime = i
		}
	}
}

// followsDocuments is for layouts of which at least one is of documents.
func (l *Layout) followsDocuments(before *Layout) bool {
	return l.Schema().Equal(before.Schema()) && slices.Equal(l.Documents.Masks, before.Documents.Masks) && l.HashKey == before.HashKey
}

// found returns a layout for a new version. Writers that agree on the version and its rules share its records.
func (l *Layout) found(version int) *Layout {
	if d := l.Documents; d != nil {
		d.Lineage = fingerprint("", fmt.Sprintf("%d %q %d %q", version, d.Form, d.Declared, d.Masks))
	}
	return l
}

// Lacks returns those of some fields that have no found column, or fails if there is no room for them.
func (l *Layout) Lacks(fields []change.Field) ([]change.Field, error) {
	lacking := l.lacks(fields)
	switch {
	case len(lacking) == 0 || len(l.Columns)-l.Documents.Declared+len(lacking) <= limit.Fields:
		return lacking, nil
	case l.Documents.Form == change.Events:
		return nil, &change.TableError{Cause: fmt.Sprintf("the events have more than %d different schemas; drop some of their columns in table_options", limit.Fields)}
	}
	return nil, &change.TableError{Cause: fmt.Sprintf("its documents have more than %d different top-level fields; set documents: %s", limit.Fields, config.DocString)}
}

func (l *Layout) lacks(fields []change.Field) (lacking []change.Field) {
	has := map[string]bool{}
	for _, c := range l.Columns[l.Documents.Declared:] {
		has[c.Name] = true
	}
	for _, field := range fields {
		if !has[field.Name] {
			has[field.Name], lacking = true, append(lacking, field)
		}
	}
	return lacking
}

// Widened returns the layout with the columns of its next record.
func (l *Layout) Widened(fields []change.Field) *Layout {
	next, documents, taken := *l, *l.Documents, newNames(l.Hourly)
	documents.Records++
	next.Documents, next.Columns = &documents, slices.Clone(l.Columns)
	for _, c := range l.Columns {
		taken[c.As] = true
	}
	for _, field := range l.lacks(fields) {
		next.Columns = append(next.Columns, Column{Field: field, As: taken.take(cmp.Or(field.Name, "_"))})
	}
	next.findEventTime()
	return &next
}
