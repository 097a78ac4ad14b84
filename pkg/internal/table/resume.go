package table

import (
	"fmt"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// Choices are how a person wants a table resumed.
type Choices struct {
	NewVersion bool `json:"new_version,omitempty"`
	NoSnapshot bool `json:"no_snapshot,omitempty"`
}

// Resume releases a halted or stale table. It returns what Release does.
func (t *Table) Resume(choices Choices, rules Rules) []*Version {
	if !t.Stopped() {
		return nil
	}
	released := t.Release(choices.NewVersion && !t.Gone, rules)
	switch {
	case t.Gone:
		t.Retire("it was dropped or renamed")
	case t.Last() != nil && t.Last().Withdrawn:
		t.Wait()
		t.Resumed = &Choices{}
	case t.State == Stale:
		t.Wait()
		t.Resumed = &Choices{NewVersion: choices.NewVersion && len(released) == 0, NoSnapshot: choices.NoSnapshot}
	default:
		if t.revive(); choices.NoSnapshot {
			t.waive()
		}
	}
	return released
}

// Release returns the versions whose held files the same batch must publish,
// or delete if they are Withdrawn.
func (t *Table) Release(newVersion bool, rules Rules) (released []*Version) {
	for i := 0; i < len(t.Versions); i++ {
		v := t.Versions[i]
		if !v.Held || v.Withdrawn {
			continue
		}
		if released = append(released, v); v.Layout.exposes(rules) {
			v.Withdrawn = true
			continue
		}
		if v.Extends && newVersion {
			if !v.Complete {
				t.Owe(olderRows)
				t.Restart()
			}
		} else if v.Extends {
			before := t.Versions[i-1]
			v.Directory, v.Since, v.Used, v.Complete = before.Directory, before.Since, v.Used || before.Used, v.Complete || before.Complete
			v.Before = v.Before || before.Before
			t.Versions, i = slices.Delete(t.Versions, i-1, i), i-1
		}
		v.Held, v.Extends = false, false
	}
	return released
}

// Foresee resumes a copy of the stored table, and reports whether the next run will read it again.
func (t *Table) Foresee(choices Choices, rules Rules) bool {
	if t.Resume(choices, rules); t.State == Waiting {
		return !t.Resumed.NoSnapshot || t.owesFirst(rules)
	}
	if t.State == Live && t.Reconfigure(rules, time.Now()) == nil {
		t.Settle(rules, 0, time.Now())
	}
	return t.Filling()
}

// Adopt gives a waiting or retired table the definition that its source has.
func (t *Table) Adopt(schema change.Schema, rules Rules, now time.Time) error {
	last, resumed := t.Last(), t.Resumed
	bare := last == nil && resumed == nil && rules.Mode == config.ModeCDC
	if bare && t.Missed {
		t.Fail("it had changes that could not be decoded, since a later statement altered it before its definition was known;" +
			" a later start avoids that")
		return nil
	}
	if layout, err := NewLayout(schema, rules); err == nil && last == nil && len(layout.Unmatched(rules)) > 0 {
		return fmt.Errorf("columns names %q, which the table does not have", layout.Unmatched(rules))
	}
	fresh := last != nil && (resumed != nil && resumed.NewVersion || rules.OnDDL == config.Version && !last.Layout.Schema().Equal(schema))
	if _, err := t.reshape(schema, rules, now, fresh); err != nil {
		return err
	}
	t.revive()
	switch {
	case bare:
		t.emptied()
		t.Bare = true
	case resumed != nil && resumed.NoSnapshot:
		t.Owe("the changes that went by while it was stale")
		t.waive()
	default:
		t.Fill()
	}
	return nil
}

// Reconfigure follows a change in the config of a table that is being captured.
func (t *Table) Reconfigure(rules Rules, now time.Time) error {
	if where := rules.where(); where != t.Where {
		if t.Filling() {
			t.Restart()
		} else if t.Where != "" {
			t.note("any rows that the earlier where left out")
		}
		t.Where = where
	}
	layout := t.Last().Layout
	if layout.Shape == rules.shape() {
		return nil
	}
	if err := layout.Mistaken(rules); err != nil {
		return err
	}
	fresh, err := t.reshape(layout.Schema(), rules, now, false)
	if fresh && rules.Mode != config.ModeCDC {
		t.Fill()
	}
	return err
}
