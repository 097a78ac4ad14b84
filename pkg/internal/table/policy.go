package table

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// Action is what was done about a statement, as the DDL table records it.
type Action string

// The actions. Passed is also for statements on tables that are not captured.
const (
	Passed     Action = "passed"
	Began      Action = "created"
	Emptied    Action = "reset"
	Evolved    Action = "evolved"
	Versioned  Action = "new_version"
	Reread     Action = "resnapshot"
	NotReread  Action = "not_backfilled"
	Held       Action = "halted"
	Abandoned  Action = "stale"
	Terminated Action = "retired"
)

// Event is a statement's effect on a table, with the table's schema after it.
type Event struct {
	change.Effect
	Schema change.Schema
	// Undefined is why there is no Schema.
	Undefined error
	Time      time.Time
	// Account tells a person which statement it was, and where in the log.
	Account string
}

// Apply follows a statement. It reports whether a reset row must now be
// written to the last version.
//
// A halt changes nothing about how the table is followed: it acts as evolve
// does, on versions that are held. Resume then has only to publish them.
func (t *Table) Apply(e Event, rules Rules) (_ Action, reset bool) {
	arrives := e.Outcome == change.Created || e.Outcome == change.Replaced
	// Whatever else it was owed, a table that is not being followed has missed rows.
	behind := len(t.Versions) == 0 || !t.Capturing() && !t.Gone && (t.Resumed == nil || !t.Resumed.NoSnapshot)
	if arrives || e.Outcome == change.Dropped {
		t.Gone = !arrives
	}
	switch {
	case e.Outcome == change.Passed, t.State == Retired && !arrives:
		return Passed, false
	case t.State == Stale:
		return Abandoned, false
	case e.Outcome == change.Obscured && t.State == Waiting && rules.Mode != config.ModeCDC:
		return Passed, false
	case e.Outcome == change.Obscured:
		t.Fail(e.Cause + ": " + e.Account)
		return Abandoned, false
	case e.Outcome == change.Dropped:
		return t.drop(e, rules), false
	case t.State == Waiting && !arrives:
		return Passed, false
	case e.Undefined != nil:
		return t.lose(e, rules), false
	case e.Outcome == change.Truncated:
		t.emptied()
		return Emptied, true
	case e.Outcome == change.Rewritten:
		t.Owe(e.Unlogged)
		return t.outlook(Passed, rules), false
	}
	if behind && e.Outcome == change.Replaced {
		t.Bare, t.Inherited = true, false
	}
	return t.redefine(e, rules)
}

// newborn reports whether the table was created in the open batch and has had
// no row. Nobody knows of it yet, so its first migration need stop nothing.
func (t *Table) newborn() bool {
	return t.State == Live && len(t.Versions) == 1 && t.Last().Directory == "" && t.Last().Complete && !t.Last().Used && !t.Bare
}

func (t *Table) halt(e Event) {
	if t.State != Halted {
		t.State, t.Cause = Halted, e.Account
	} else if strings.Count(t.Cause, "; then ") < 3 {
		t.Cause += "; then " + e.Account
	}
}

func (t *Table) drop(e Event, rules Rules) Action {
	switch {
	case t.State == Waiting && t.Missed && rules.Mode == config.ModeCDC:
		t.Fail("it had changes that could not be decoded, since its definition was not known, before " + e.Account)
		return Abandoned
	case t.newborn():
		t.Versions = nil
	case t.State == Halted, t.State == Live && rules.OnDDL == config.Halt:
		t.halt(e)
		t.Snapshots, t.Due = nil, nil
		return Held
	}
	t.Retire("it was dropped or renamed: " + e.Account)
	return Terminated
}

// lose handles a statement after which the table's definition is unknown or unusable.
func (t *Table) lose(e Event, rules Rules) Action {
	if !errors.Is(e.Undefined, change.ErrUndefined) {
		t.Fail(e.Undefined.Error() + ": " + e.Account)
		return Abandoned
	}
	// A table that came from elsewhere has to be read anyway, and its definition with it.
	if !t.Capturing() || e.Outcome == change.Replaced && t.State == Live && rules.OnDDL != config.Halt && rules.WillRead() {
		t.Wait()
		return Reread
	}
	t.Fail("its definition is not known after " + e.Account)
	return Abandoned
}

func (t *Table) redefine(e Event, rules Rules) (Action, bool) {
	if err := checkRenames(e.Renames, rules); err != nil {
		t.Fail(err.Error() + ": " + e.Account)
		return Abandoned, false
	}
	first, empty := len(t.Versions) == 0, e.Outcome == change.Created
	switch {
	case t.newborn() && e.Outcome == change.Altered:
		t.Versions, empty = nil, true
	case t.State == Halted, t.State == Live && rules.OnDDL == config.Halt:
		t.halt(e)
	case !t.Capturing():
		t.revive()
	}
	fresh, err := t.reshape(e.Schema, rules, e.Time, e.Renamed || rules.OnDDL == config.Version)
	if err != nil {
		t.Fail(err.Error() + ": " + e.Account)
		return Abandoned, false
	}
	action := Evolved
	if first {
		action = Began
	} else if fresh && len(t.Versions) > 1 {
		action = Versioned
	}
	switch {
	case empty:
		t.emptied()
		return t.outlook(action, rules), t.Last().Used || t.Last().Extends
	case e.Outcome == change.Replaced:
		t.Owe(cmp.Or(e.Unlogged, "the rows of the table that was renamed to it"))
		t.Restart()
	case e.Unlogged != "":
		t.Owe(e.Unlogged)
	}
	if e.Rekeyed {
		t.Restart()
	}
	return t.outlook(action, rules), false
}

// outlook names the weightiest thing that follows from a statement.
func (t *Table) outlook(action Action, rules Rules) Action {
	switch {
	case t.State == Halted:
		return Held
	case len(t.Due) == 0, action == Versioned:
		return action
	case rules.WillRead(), t.owesFirst(rules):
		return Reread
	}
	return NotReread
}

func (t *Table) revive() {
	t.State, t.Cause, t.Gone, t.Missed, t.Purged, t.Resumed = Live, "", false, false, false, nil
}

// reshape gives the last version a new layout, or begins a new version if it
// must or is told to, and reports which.
func (t *Table) reshape(schema change.Schema, rules Rules, now time.Time, fresh bool) (bool, error) {
	last := t.Last()
	if last != nil {
		layout, err := last.Layout.derive(schema, rules)
		if err == nil {
			err = layout.checkExposure(last.Layout, rules)
		}
		if err != nil {
			return false, err
		}
		if !fresh && layout.follows(last.Layout) && (!last.Held || t.State == Halted) {
			t.extend(layout, now)
			return false, nil
		}
	}
	layout, err := NewLayout(schema, rules)
	if err == nil && last == nil {
		err = layout.Mistaken(rules)
	}
	if err != nil {
		return false, err
	}
	t.begin(layout, now)
	return true, nil
}

func (t *Table) extend(layout *Layout, now time.Time) {
	last := t.Last()
	if column := layout.reprinted(last.Layout); column != "" {
		t.Owe(fmt.Sprintf("the text of masked column %q, whose type changed", column))
	}
	if t.State == Halted && !last.Held {
		t.Versions = append(t.Versions, &Version{ID: last.ID + 1, Since: now, Held: true, Extends: true, Layout: layout})
	} else {
		last.Layout = layout
	}
}

func (t *Table) begin(layout *Layout, now time.Time) {
	last, held := t.Last(), t.State == Halted
	switch {
	case last == nil:
		t.Versions = []*Version{{ID: 1, Since: now, Layout: layout.found(1)}}
	case len(t.Versions) > 1 && !last.Used && !last.Complete && !last.Extends && last.Held == held && last.Layout.Name == layout.Name:
		// Nobody has seen this version, so a migration of many statements needs only the one.
		last.Layout = layout.found(last.ID)
	default:
		t.Versions = append(t.Versions, &Version{ID: last.ID + 1, Since: now, Held: held, Layout: layout.found(last.ID + 1)})
	}
	t.Owe(olderRows)
	t.Restart()
}
