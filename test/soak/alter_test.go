package soak

import (
	"fmt"
	"slices"
)

// alteration is a schema change. A database that has no such change makes the nearest that it has.
type alteration struct {
	table, column string
	action        action
}

type action string

const (
	addColumn action = "add a column"
	// addFilled changes every row without logging it, and so calls for a snapshot.
	addFilled  action = "add a column with a default"
	dropColumn action = "drop a column"
	// retype calls for a new version.
	retype   action = "change a column's type"
	addIndex action = "add an index"
	empty    action = "empty the table"
)

func (w *writer) alter() error {
	w.alterations++
	table := pick(w.random, journal, guarded, scratch)
	extras, actions := w.extras[table], []action{addColumn, addFilled, addIndex}
	if len(extras) > 2 {
		actions = nil
	}
	if len(extras) > 0 {
		actions = append(actions, dropColumn, dropColumn)
	}
	// An export need not have all of a version that has been replaced, and journal's is held to the account.
	if len(extras) > 0 && table != journal {
		actions = append(actions, retype)
	}
	if table == scratch {
		actions = append(actions, empty)
	}
	change := alteration{table: table, column: fmt.Sprint("extra", w.alterations), action: pick(w.random, actions...)}
	switch change.action {
	case dropColumn:
		change.column, w.extras[table] = extras[0], slices.Clone(extras[1:])
	case retype:
		change.column = extras[len(extras)-1]
	case addColumn, addFilled, addIndex:
		w.extras[table] = append(extras, change.column)
	}
	w.log.Printf("alter %+v", change)
	if err := w.db.alter(change); err != nil || change.action != empty {
		return err
	}
	return w.fill(table)
}

// statements are for either SQL database, given its way to make a column text.
func (a alteration) statements(toText string) []string {
	alter := "ALTER TABLE " + a.table + " "
	add := alter + "ADD " + a.column + " INT"
	return map[action][]string{
		addColumn:  {add},
		addFilled:  {add + " NOT NULL DEFAULT 7"},
		addIndex:   {add, fmt.Sprintf("CREATE INDEX by_%s ON %s (%[1]s)", a.column, a.table)},
		dropColumn: {alter + "DROP COLUMN " + a.column},
		retype:     {alter + fmt.Sprintf(toText, a.column)},
		empty:      {"TRUNCATE " + a.table},
	}[a.action]
}
