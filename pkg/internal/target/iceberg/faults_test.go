package iceberg_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/freshet-cdc/freshet/internal/suite"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
)

var errInjected = errors.New("injected")

// stage is a change to a lake whose first rows have been loaded, unless it is fresh.
type stage struct {
	name           string
	fresh, keyless bool
	tidy           *target.Tidying
	change         func(*world)
}

func first(w *world) { w.version(row{'r', 2, 1, 10}, row{'r', 2, 2, 20}, row{'d', 5, 3, 0}) }

func changes(w *world) { w.commit(row{'u', 11, 1, 11}, row{'d', 12, 2, 0}, row{'c', 13, 4, 40}) }

func stages() []stage {
	return []stage{
		{name: "first load", fresh: true, change: first},
		{name: "changes", change: changes},
		{name: "a log", keyless: true, change: changes},
		{name: "late rows and a reset", change: func(w *world) { w.commit(row{'t', 3, 0, 0}, row{'r', 4, 3, 30}, row{'r', 4, 2, 21}) }},
		{name: "new version", change: func(w *world) { w.version(row{'r', 20, 2, 22}) }},
		{name: "erasure", change: func(w *world) { w.erase(2, 20) }},
		{name: "maintenance", tidy: &target.Tidying{}, change: func(w *world) { changes(w); w.load(nil) }},
	}
}

// atEachCall runs a trial for each call of each stage's load. The trial gets a world that has yet to load
// the stage, and reports whether there was such a call. Afterwards all must be in order.
func atEachCall(t *testing.T, trial func(w *world, s stage, call int) bool) {
	t.Parallel()
	for _, s := range stages() {
		for call := range suite.Calls(t.Name()+s.name, 5) {
			reached := false
			passed := t.Run(fmt.Sprintf("%s, call %d", s.name, call), func(t *testing.T) {
				w := newWorld(t)
				if w.keyless = s.keyless; !s.fresh {
					first(w)
					w.load(nil)
				}
				s.change(w)
				if reached = trial(w, s, call); !reached && call < 6 {
					t.Fatal("the hook misses calls")
				}
				w.load(s.tidy)
			})
			if !reached || !passed {
				break
			}
		}
	}
}

// run loads with at in the place of one call, and with none after it if the loader dies there.
func (w *world) run(s stage, call int, dies bool, at hook) (reached bool, err error) {
	var (
		turn  sync.Mutex
		calls int
	)
	_, err = w.follower(func(name string, do func() error) error {
		// Reads make up most of the calls, and a fault at one differs little from one at the next write.
		read := strings.HasPrefix(name, "get ") || strings.HasPrefix(name, "read ") || strings.HasPrefix(name, "AWSGlue.Get")
		turn.Lock()
		defer turn.Unlock()
		if read && calls < call && !suite.Full() {
			return do()
		}
		switch calls++; {
		case calls == call:
			w.t.Logf("at %s", name)
			return at(name, do)
		case calls > call && dies:
			return errInjected
		}
		return do()
	}, s.tidy).Run(w.t.Context())
	return calls >= call, err
}

func TestCrashAtEachCall(t *testing.T) {
	atEachCall(t, func(w *world, s stage, call int) bool {
		before := w.read()
		reached, _ := w.run(s, call, true, direct)
		if got := w.read(); !slices.Equal(got, before) {
			w.want()
		}
		if w.load(nil); s.name == "erasure" && w.count(folder, ".parquet") != 1 {
			w.t.Error("files from before the erasure are left")
		}
		return reached
	})
}

func TestLostReplyAtEachCall(t *testing.T) {
	atEachCall(t, func(w *world, s stage, call int) bool {
		reached, err := w.run(s, call, false, func(_ string, do func() error) error {
			_ = do() // The reply is lost, whatever it was.
			return errInjected
		})
		if err != nil && !strings.Contains(err.Error(), errInjected.Error()) {
			w.t.Errorf("the error %q hides its cause", err)
		}
		return reached
	})
}

// The lake moves on, and a second loader does all its work and deletes all that it can, before the first one's call.
func TestOvertakenAtEachCall(t *testing.T) {
	atEachCall(t, func(w *world, s stage, call int) bool {
		reached, err := w.run(s, call, false, func(_ string, do func() error) error {
			w.commit(row{'u', 31, 1, 12}, row{'c', 32, 5, 50})
			w.load(&target.Tidying{})
			return do()
		})
		must(w.t, err)
		w.want()
		return reached
	})
}
