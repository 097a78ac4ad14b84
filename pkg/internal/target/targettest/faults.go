package targettest

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"testing"

	"github.com/freshet-cdc/freshet/internal/suite"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// mostCalls ends the trials of a stage whose load makes more calls each time.
const mostCalls = 400

// The faults, as the names of tests have them.
const (
	aCrash         = "a crash"
	aLostReply     = "a lost reply"
	aRival         = "a rival"
	aLateStatement = "a late statement"
)

// errInjected is what a broken connection gives.
func errInjected() error { return &net.OpError{Op: "read", Net: "tcp", Err: errors.New("injected")} }

// stage is a change to the lake that can be made again and again, so that its trials share a world.
type stage struct {
	name    string
	keyless bool
	// change returns the table that it changed.
	change func(t *Table) *Table
	// usual names the faults that are tried without FRESHET_ALL, and short those of them that -short tries.
	usual, short []string
}

func stages() []stage {
	same := func(change func(*Table)) func(*Table) *Table { return func(t *Table) *Table { change(t); return t } }
	another := func(t *Table) *Table {
		return t.world.Table(fmt.Sprint("t", len(t.world.tables)), Plain("id"), t.world.snapshot("1", "2")...)
	}
	all := []string{aCrash, aLostReply, aRival, aLateStatement}
	return []stage{
		{name: "first load", usual: []string{aCrash, aLostReply}, short: []string{aLostReply}, change: another},
		{name: "changes", usual: all, short: []string{aRival, aLateStatement}, change: same((*Table).churn)},
		{name: "a log", usual: all, short: []string{aCrash, aLostReply}, keyless: true, change: same((*Table).churn)},
		{name: "reset", usual: []string{aCrash}, short: []string{aCrash}, change: same(func(t *Table) {
			reset := t.world.Row(change.Reset)
			t.Commit(append([]Row{reset}, t.world.snapshot("1", fmt.Sprint(reset.Seq))...)...)
		})},
		{name: "added column", usual: []string{aCrash}, short: []string{aCrash}, change: same(func(t *Table) {
			schema := t.layout.Schema()
			schema.Fields = append(schema.Fields, textField(fmt.Sprint("c", len(schema.Fields))))
			t.Evolve(schema, t.world.Row(change.Update, slices.Repeat([]string{"1"}, len(schema.Fields))...))
		})},
		{name: "new version", usual: all, short: []string{aCrash, aLateStatement}, change: same(func(t *Table) {
			t.Version(Plain("id"), t.world.snapshot("2", fmt.Sprint(t.world.Seq()))...)
		})},
		// An erasure has its whole table loaded again, so that table must not grow from trial to trial.
		{name: "erasure", change: func(t *Table) *Table {
			t = another(t)
			t.world.CatchUp()
			t.Erase("2")
			return t
		}},
	}
}

// churn updates a row, deletes one, and adds one. A table with no key also gets two rows that are alike in all.
func (t *Table) churn() {
	t.world.t.Helper()
	w, n := t.world, t.world.Seq()
	rows := []Row{w.Row(change.Update, "1", fmt.Sprint(n)), w.Row(change.Delete, t.log[len(t.log)-1].Values[0]), w.Row(change.Insert, fmt.Sprint(100+n), "new")}
	if len(t.layout.Key) == 0 {
		rows = append(w.snapshot("7", "7"), rows...)
	}
	t.Commit(rows...)
}

// fault loads a changed table, with something wrong at one call. It reports whether there was such a call.
type fault func(t *Table, call int) bool

func (s Suite) runFaults(t *testing.T) {
	t.Helper()
	faults := map[string]fault{aCrash: crash, aLostReply: lostReply, aRival: rival, aLateStatement: lateStatement}
	for name, f := range faults {
		for _, at := range stages() {
			if suite.Full() || slices.Contains(suite.Short(at.short, at.usual), name) {
				s.run(t, name+" at each call of "+at.name, func(w *World) { w.atEachCall(at, f) })
			}
		}
	}
}

func (w *World) atEachCall(at stage, f fault) {
	schema := Plain("id")
	if at.keyless {
		schema.Key = nil
	}
	first := w.Table("orders", schema, w.snapshot("1", "2")...)
	w.Load()
	strike := func(call int) (reached bool) {
		t := at.change(first)
		reached = f(t, call)
		w.CatchUp()
		t.Want()
		return reached
	}
	last := 0
	// Each target gets another sample. The stride is odd, since faults vary with a call's parity.
	for call := range suite.Calls(fmt.Sprintf("%s %T", w.t.Name(), w.Subject), 9) {
		if call >= mostCalls {
			w.t.Fatalf("a load made over %d calls", last)
		} else if !strike(call) {
			break
		}
		last = call
	}
	// A short load may end before the first call of a sample.
	if last < 2 && !strike(2) {
		w.t.Fatal("the suite misses a load's calls")
	}
}

// disturb makes a run with at in the place of one call, and with none after it if the loader dies there.
func (w *World) disturb(nth int, dies bool, at hook) (reached bool) {
	var (
		turn  sync.Mutex
		calls int
	)
	_, err := w.run(w.t.Context(), func(c call, do func() error) error {
		turn.Lock()
		defer turn.Unlock()
		// Reads make up most of the calls, and a fault at one differs little from one at the next write.
		if c.reads && calls < nth && !suite.Full() {
			return do()
		}
		switch calls++; {
		case calls == nth:
			w.t.Logf("call %d: %s", nth, c.name)
			return at(c, do)
		case calls > nth && dies:
			return errInjected()
		}
		return do()
	})
	if calls < nth {
		w.must(err)
	}
	return calls >= nth
}

func crash(t *Table, nth int) bool {
	w, swaps := t.world, len(t.log) == 2 && t.directory != t.first
	var before []string
	if swaps = swaps && w.suite.Skip[oneStep] == ""; swaps {
		before = t.read()
	}
	reached := w.disturb(nth, true, direct)
	if swaps && !slices.Equal(t.read(), before) {
		t.Want()
	}
	return reached
}

func lostReply(t *Table, nth int) bool {
	return t.world.disturb(nth, false, func(_ call, do func() error) error {
		_ = do() // The reply is lost, whatever it was.
		return errInjected()
	})
}

// rival moves the lake on, and has a second loader do all that it can, before the first one's call.
func rival(t *Table, nth int) bool {
	w := t.world
	return w.disturb(nth, false, func(_ call, do func() error) error {
		if t.churn(); nth%2 == 0 && t.directory != t.first {
			t.Version(Plain("id"), w.snapshot("1", "3")...)
		}
		if _, err := w.Run(w.t.Context()); err != nil {
			w.t.Errorf("the second loader failed: %v", err)
		}
		return do()
	})
}

// lateStatement has a call outlast its loader. It lands just before the next run's call of the same number, or two runs later.
func lateStatement(t *Table, nth int) bool {
	w, reached := t.world, false
	for _, during := range []bool{true, false} {
		if !suite.Full() && during != (nth%2 == 0) {
			continue
		} else if reached {
			t.churn()
		}
		var land sync.Once
		late := func() {}
		reached = w.disturb(nth, true, func(_ call, do func() error) error {
			late = func() { _ = do() } // Nobody is there to read the reply.
			return errInjected()
		}) || reached
		if t.churn(); during {
			w.disturb(nth, false, func(_ call, do func() error) error {
				land.Do(late)
				return do()
			})
		}
		w.CatchUp()
		if land.Do(late); w.suite.Unfenced {
			w.recheck()
		}
	}
	return reached
}

// recheck lets the time pass after which swapped versions are gone over again.
func (w *World) recheck() {
	cursor, err := w.Lake.Cursor(w.t.Context(), w.Config.ID)
	w.must(err)
	for _, p := range cursor.Tables {
		if !p.Recheck.IsZero() {
			p.Recheck = p.Recheck.AddDate(0, 0, -1)
		}
	}
	w.must(w.Lake.SaveCursor(w.t.Context(), w.Config.ID, cursor))
}
