package table

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// Masks go by name, so a rename or a slip of the pen would publish what they
// are meant to hide. These checks stop that before anything is written.

// Exposure is a masked column of one table, which another may now have.
type Exposure struct {
	From   change.Name `json:"from"`
	Column string      `json:"column"`
}

// Holds reports whether the config masks the column there, and not in a table that may have it. Its schema is empty if unknown.
func (e Exposure) Holds(source *config.Source, name change.Name, schema change.Schema) bool {
	has := len(schema.Fields) == 0 || schema.Documents != "" ||
		slices.ContainsFunc(schema.Fields, func(f change.Field) bool { return strings.EqualFold(f.Name, e.Column) })
	return has && RulesFor(source, e.From).Hides(e.Column) && !RulesFor(source, name).Hides(e.Column)
}

func (e Exposure) String() string {
	return fmt.Sprintf("it may hold the masked column %q of %s; mask that here too, remove the old mask, or exclude the table", e.Column, e.From)
}

func (c Column) hidden() bool { return c.Mask == config.Hash || c.Mask == config.Drop }

// Hides reports whether a column's values are to be kept out of the lake.
func (r Rules) Hides(column string) bool { return Column{Mask: r.mask(column)}.hidden() }

// Hidden lists the columns that the rules hide.
func (r Rules) Hidden() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.Columns)), func(column string) bool { return !r.Hides(column) })
}

// Resembles reports whether one name could be a slip for the other.
func Resembles(a, b string) bool {
	return levenshtein.ComputeDistance(strings.ToLower(a), strings.ToLower(b)) <= min(2, len(a)/2)
}

func (l *Layout) exposes(rules Rules) bool {
	if l.Documents != nil {
		return slices.ContainsFunc(rules.Hidden(), func(path string) bool {
			return !slices.ContainsFunc(l.Documents.Masks, func(m change.Mask) bool { return m.Kind != change.Text && strings.EqualFold(m.Path, path) })
		})
	}
	return slices.ContainsFunc(l.Columns, func(c Column) bool { return !c.hidden() && rules.Hides(c.Name) })
}

func errExposed(masked, fresh string) error {
	return fmt.Errorf("the values of masked column %q may now be in column %q; mask the new one, or remove the old mask", masked, fresh)
}

func checkRenames(renames []change.Rename, rules Rules) error {
	for _, rename := range renames {
		if rules.Hides(rename.From) && !rules.Hides(rename.To) {
			return errExposed(rename.From, rename.To)
		}
	}
	return nil
}

// checkExposure is for changes that say nothing of renames, such as a swap.
func (l *Layout) checkExposure(before *Layout, rules Rules) error {
	gone := slices.IndexFunc(before.Columns, func(c Column) bool {
		return c.hidden() && find(l.Columns, c.Name) < 0 && rules.Hides(c.Name)
	})
	come := slices.IndexFunc(l.Columns, func(c Column) bool { return !c.hidden() && find(before.Columns, c.Name) < 0 })
	if gone < 0 || come < 0 {
		return nil
	}
	return errExposed(before.Columns[gone].Name, l.Columns[come].Name)
}

// Unmatched lists the columns that the rules mask and the table has never had. They may be yet to come.
func (l *Layout) Unmatched(rules Rules) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(rules.Columns)), func(name string) bool {
		return l.Documents != nil || find(l.Columns, name) >= 0 || find(l.Former, name) >= 0
	})
}

// Mistaken fails for rules that are more likely a mistake than meant for a column yet to come.
func (l *Layout) Mistaken(rules Rules) error {
	for _, name := range l.Unmatched(rules) {
		for _, c := range l.Columns {
			if rules.mask(c.Name) == "" && Resembles(name, c.Name) {
				return fmt.Errorf("columns names %q, which the table does not have, and leaves %q unmasked", name, c.Name)
			}
		}
	}
	i := find(l.Columns, rules.PartitionBy)
	if l.Documents == nil && rules.PartitionBy != "" && (i < 0 || !l.Columns[i].Type.Temporal()) && find(l.Former, rules.PartitionBy) < 0 {
		return fmt.Errorf("partition_by names %q, which is no date or timestamp column of the table", rules.PartitionBy)
	}
	return nil
}
