package target_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/suite"
)

var errInjected = errors.New("injected")

// stage is a change to the lake, and the table that Glue should have after it.
type stage struct {
	name   string
	commit func(*world)
	want   string
}

// The versions share some partitions, so that a late write for one would land in the other's place.
func history() []stage {
	return []stage{
		{"first load", func(w *world) { w.commit("orders", "a b", begin(false, "id"), complete) }, "id: orders/a orders/b"},
		{"new column", func(w *world) { w.commit("orders", "c d", reshape("id", "note")) }, "id note: orders/a orders/b orders/c orders/d"},
		{"new version", func(w *world) {
			w.commit("orders", "b", begin(false, "sku"))
			w.commit("orders", "e", complete)
		}, "sku: orders2/b orders2/e"},
		{"more rows", func(w *world) { w.commit("orders", "a c") }, "sku: orders2/a orders2/b orders2/c orders2/e"},
	}
}

// atEachCall runs a trial for each call of each stage's load. The trial gets a
// world that has yet to load the stage, and reports whether there was such a call.
func atEachCall(t *testing.T, trial func(w *world, stage, call int) bool) {
	t.Parallel()
	for i, s := range history()[:3] {
		for call := range suite.Calls(t.Name()+s.name, 5) {
			reached := false
			passed := t.Run(fmt.Sprintf("%s, call %d", s.name, call), func(t *testing.T) {
				w := newWorld(t)
				for _, earlier := range history()[:i] {
					earlier.commit(w)
				}
				w.load()
				s.commit(w)
				if reached = trial(w, i, call); !reached && call < 10 {
					t.Fatal("the hook misses calls")
				}
			})
			if !reached || !passed {
				break
			}
		}
	}
}

// run loads with at in the place of one call, and with none after it if the loader dies there.
func (w *world) run(call int, dies bool, at hook) (reached bool, err error) {
	var (
		turn  sync.Mutex
		calls int
	)
	_, err = w.follower(func(name string, do func() error) error {
		turn.Lock()
		defer turn.Unlock()
		switch calls++; {
		case calls == call:
			w.t.Logf("at %.150s", name)
			return at(name, do)
		case calls > call && dies:
			return errInjected
		}
		return do()
	}).Run(w.t.Context())
	return calls >= call, err
}

func TestCrashAtEachCall(t *testing.T) {
	atEachCall(t, func(w *world, stage, call int) bool {
		reached, _ := w.run(call, true, direct)
		// Across a first load or a swap, the view has one version whole at every moment.
		if _, read, _ := strings.Cut(w.catalog()["erp_shop__orders_current"], " of "); stage != 1 {
			allowed := []string{"", history()[stage].want}
			if stage > 0 {
				allowed[0] = history()[stage-1].want
			}
			if !slices.Contains(allowed, read) {
				w.t.Errorf("the view reads %q, want one of %q", read, allowed)
			}
		}
		w.load()
		w.want("orders", history()[stage].want)
		return reached
	})
}

func TestLostReplyAtEachCall(t *testing.T) {
	atEachCall(t, func(w *world, stage, call int) bool {
		reached, err := w.run(call, false, func(_ string, do func() error) error {
			_ = do() // The reply is lost, whatever it was.
			return errInjected
		})
		if err != nil {
			if !strings.Contains(err.Error(), errInjected.Error()) {
				w.t.Errorf("the error %q hides its cause", err)
			}
			w.load()
		}
		w.want("orders", history()[stage].want)
		return reached
	})
}

// overtake has the lake move on, and a second loader do all its work, before the first one's call.
func overtake(w *world, stage int) hook {
	return func(_ string, do func() error) error {
		history()[stage+1].commit(w)
		w.load()
		return do()
	}
}

func TestOvertakenAtEachCall(t *testing.T) {
	atEachCall(t, func(w *world, stage, call int) bool {
		reached, err := w.run(call, false, overtake(w, stage))
		if must(w.t, err); reached {
			w.want("orders", history()[stage+1].want)
		}
		return reached
	})
}

func TestOvertakenAndDeadAtEachCall(t *testing.T) {
	atEachCall(t, func(w *world, stage, call int) bool {
		reached, _ := w.run(call, true, overtake(w, stage))
		if !reached {
			return false
		}
		// Time passes.
		cursor, err := w.lake.Cursor(w.t.Context(), "athena")
		must(w.t, err)
		if progress := cursor.Tables[0]; !progress.Recheck.IsZero() {
			progress.Recheck = progress.Recheck.Add(-time.Hour)
		}
		must(w.t, w.lake.SaveCursor(w.t.Context(), "athena", cursor))
		w.load()
		w.want("orders", history()[stage+1].want)
		return true
	})
}
