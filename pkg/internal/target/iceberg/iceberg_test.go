package iceberg_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/freshet-cdc/freshet/internal/suite"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/targettest"
)

// loaded starts a parallel test with the first rows loaded.
func loaded(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	w := newWorld(t)
	first(w)
	w.load(nil)
	return w
}

// calls loads, and returns those that have a text.
func (w *world) calls(text string) (calls []string) {
	w.t.Helper()
	var turn sync.Mutex
	_, err := w.follower(func(call string, do func() error) error {
		if turn.Lock(); strings.Contains(call, text) {
			calls = append(calls, call)
		}
		turn.Unlock()
		return do()
	}, nil).Run(w.t.Context())
	must(w.t, err)
	return calls
}

func (w *world) fails(text string) {
	w.t.Helper()
	if _, err := w.follower(direct, nil).Run(w.t.Context()); err == nil || !strings.Contains(err.Error(), text) {
		w.t.Fatalf("got the error %v, want %q", err, text)
	}
}

// Batches are committed in another order than that of their _seq, among loads of all kinds and compactions.
func TestRowsInAnyOrder(t *testing.T) {
	for seed := range suite.Short[uint64](4, 8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w, random := newWorld(t), rand.New(rand.NewPCG(seed, 0))
			w.keyless = seed%4 == 3
			first(w)
			var waiting [][]row
			for seq := int64(10); seq < 150; {
				var batch []row
				for range 1 + random.IntN(4) {
					r := row{change.Op("cuuuuddd"[random.IntN(8)]), seq, 1 + random.Int64N(8), seq}
					if seq++; random.IntN(25) == 0 {
						r = row{op: change.Reset, seq: r.seq}
					}
					batch = append(batch, r)
				}
				if waiting = append(waiting, batch); random.IntN(5) == 0 {
					continue
				}
				i := len(waiting) - 1
				if random.IntN(4) == 0 {
					i = random.IntN(len(waiting))
				}
				w.commit(waiting[i]...)
				switch waiting = slices.Delete(waiting, i, i+1); random.IntN(10) {
				case 0, 1, 2, 3:
					w.load(nil)
				case 4:
					w.load(&target.Tidying{})
				case 5:
					w.compact()
				case 6, 7:
					w.hurry(nil)
				}
			}
			w.load(nil)
		})
	}
}

func TestCostFollowsWhatIsNew(t *testing.T) {
	w := loaded(t)
	if calls := w.calls(""); len(calls) != 3 {
		t.Errorf("an idle run made the calls %q", calls)
	}
	var costs []int
	for seq := range int64(110) {
		w.commit(row{'u', 10 + seq, 1, seq})
		costs = append(costs, len(w.calls("")))
	}
	if w.want(); slices.Max(costs) > costs[0] {
		t.Errorf("the runs made so many calls: %v", costs)
	}
	if n := len(w.table().Metadata().Snapshots()); n != 100 {
		t.Errorf("the table has %d snapshots", n)
	}
}

func TestASnapshotsChunksAreReadOnce(t *testing.T) {
	w := loaded(t)
	w.commit(row{'d', 30, 12, 0})
	w.load(nil)
	for id := range int64(5) {
		w.commit(row{'r', 20, 10 + id, 1})
		if calls := w.calls("read "); len(calls) != 2 {
			t.Errorf("want this chunk and the later delete, and got %q", calls)
		}
	}
	w.want()
}

// late is always past its deadline.
type late struct{ context.Context }

func (late) Deadline() (time.Time, bool) { return time.Unix(1, 0), true }

// stops ends the run for the table, as its own deadline would.
func stops(err error) error {
	if errors.Is(err, change.ErrOutOfTime) {
		return target.ErrNotYet
	}
	return err
}

type hurriedTarget struct{ target.Target }

func (h hurriedTarget) Open(ctx context.Context, t target.Table) (target.Copy, error) {
	opened, err := h.Target.Open(ctx, t)
	return hurriedCopy{opened}, err
}

func (h hurriedTarget) Tidy(ctx context.Context, t target.Table, how target.Tidying) error {
	return h.Target.(target.Tidier).Tidy(late{ctx}, t, how)
}

type hurriedCopy struct{ target.Copy }

func (h hurriedCopy) Add(ctx context.Context, step target.Step) error {
	return stops(h.Copy.Add(late{ctx}, step))
}

// hurry makes a run that stops wherever it first can, and reports whether it caught up.
func (w *world) hurry(tidy *target.Tidying) bool {
	w.t.Helper()
	f := w.follower(direct, tidy)
	f.Target = hurriedTarget{f.Target}
	report, err := f.Run(w.t.Context())
	must(w.t, err)
	return report.CaughtUp
}

func many(op change.Op, seq, from, count int64) (rows []row) {
	for i := range count {
		rows = append(rows, row{op, seq + i, from + i, seq})
	}
	return rows
}

func TestALoadGoesOnAfterItsDeadline(t *testing.T) {
	w := loaded(t)
	old := w.expected()
	w.version(many('c', 10, 0, 3000)...)
	w.commit(many('u', 4000, 2000, 3000)...)
	runs := 1
	for ; runs < 4; runs++ {
		if w.hurry(nil) || !slices.Equal(w.read(), old) {
			t.Fatalf("run %d showed a part of the new version", runs)
		}
		if runs == 1 {
			w.compact()
		}
		w.commit(row{'d', 8000 + int64(runs), int64(runs), 0})
	}
	for ; !w.hurry(nil); runs++ {
		if runs > 30 {
			t.Fatal("the runs get nowhere")
		}
	}
	w.want()

	// A fold that was put down is finished before what came since.
	w.hurry(&target.Tidying{})
	w.commit(row{'d', 9000, 77, 0})
	w.load(nil)
	if n := w.count("_freshet/erp/jobs/", ".run"); n > 0 {
		t.Errorf("%d sorted runs are left", n)
	}
}

func TestALoadStartsOverWithoutItsSortedRuns(t *testing.T) {
	w := loaded(t)
	changes(w)
	if w.hurry(nil) {
		t.Fatal("the run was not cut short")
	}
	must(t, w.lake.Clear(t.Context(), "jobs/target-ice/"+name))
	w.load(nil)
}

func TestMaintenanceWaitsUntilItIsDue(t *testing.T) {
	w := loaded(t)
	changes(w)
	for _, step := range []struct {
		how     target.Tidying
		deletes string
		files   int
	}{
		{target.Tidying{Scheduled: true}, "1", 3},
		{target.Tidying{Grace: time.Hour}, "0", 4},
		{target.Tidying{Scheduled: true}, "0", 1},
	} {
		w.load(&step.how)
		if deletes, files := w.table().CurrentSnapshot().Summary.Properties["total-delete-files"], w.count(folder, ".parquet"); deletes != step.deletes || files != step.files {
			t.Errorf("after %+v the table has %s delete files, and its folder %d files", step, deletes, files)
		}
	}
	w.commit(row{'d', 20, 1, 0})
	w.config.FoldEvery = time.Nanosecond
	if w.load(&target.Tidying{Scheduled: true}); w.count(folder, ".parquet") != 1 {
		t.Error("the table was not folded")
	}
}

func TestAVersionWaitsForItsLastFiles(t *testing.T) {
	w := loaded(t)
	old := w.expected()
	w.version(row{'r', 20, 7, 70})
	unpublished := lake.New(targettest.HookStore(w.store, func(call string, do func() error) error {
		if strings.HasPrefix(call, "copy ") {
			return errInjected
		}
		return do()
	}), "erp")
	if err := w.commitTo(unpublished, []row{{'r', 20, 8, 80}}, func(*table.Table) {}); !errors.Is(err, errInjected) {
		t.Fatal(err)
	}
	if w.calls(""); !slices.Equal(w.read(), old) {
		t.Errorf("the table has %q", w.read())
	}
	_, err := w.lake.Open(t.Context())
	must(t, err)
	w.load(nil)
}

func TestATableThatIsSetBackIsWrittenAnew(t *testing.T) {
	w := loaded(t)
	before, err := w.database().Find(t.Context(), name)
	must(t, err)
	changes(w)
	w.load(nil)
	w.replace(before.Parameters)
	w.commit(row{'c', 20, 9, 90})
	w.load(nil)
}

func (w *world) replace(parameters map[string]string) {
	w.t.Helper()
	found, err := w.database().Find(w.t.Context(), name)
	must(w.t, err)
	must(w.t, w.database().Put(w.t.Context(), &types.TableInput{Name: new(name), Parameters: parameters}, found))
}

func TestOnlyAnErasureTakesEarlierSnapshots(t *testing.T) {
	w := loaded(t)
	w.erase(2, 20)
	w.load(nil)
	// As another engine leaves one before it commits.
	_, err := w.store.Put(t.Context(), folder+"data/pending", nil, store.Absent)
	must(t, err)
	w.version(row{'r', 30, 7, 70})
	w.load(nil)
	if snapshots, pending := len(w.table().Metadata().Snapshots()), w.count(folder, "pending"); snapshots != 2 || pending != 1 {
		t.Errorf("a new version left %d of 2 snapshots, and %d of another engine's files", snapshots, pending)
	}
}

func TestALostFileOfALogHasNoRepair(t *testing.T) {
	w := newWorld(t)
	w.keyless = true
	first(w)
	objects, err := w.store.List(t.Context(), name+"/", 0)
	must(t, err)
	must(t, w.store.Delete(t.Context(), objects[0].Key))
	w.fails("cannot be repaired")
}

func TestWhatAPersonBreaks(t *testing.T) {
	w := loaded(t)
	must(t, w.database().Drop(t.Context(), name))
	changes(w)
	w.load(nil)

	must(t, w.store.Delete(t.Context(), strings.TrimPrefix(w.table().MetadataLocation(), w.dir+"/")))
	w.commit(row{'c', 20, 9, 90})
	w.fails("drop the Glue table")

	must(t, w.database().Drop(t.Context(), name))
	must(t, w.database().Put(t.Context(), &types.TableInput{Name: new(name)}, nil))
	w.fails("Freshet did not create it")
	w.config.Exclude = []string{"shop.*"}
	w.calls("")
	if found, err := w.database().Find(t.Context(), name); found == nil || w.count(folder, "") > 0 {
		t.Errorf("leaving dropped another's table, or kept its own files; error: %v", err)
	}

	must(t, w.database().Drop(t.Context(), name))
	w.config.Exclude = nil
	w.load(nil)
	w.commit(row{'c', 21, 10, 100})
	objects, err := w.store.List(t.Context(), name+"/", 0)
	must(t, err)
	must(t, w.store.Delete(t.Context(), objects[len(objects)-1].Key))
	w.fails("verify --repair")
}
