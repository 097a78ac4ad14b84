package engine_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/suite"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/ledger"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/store/storetest"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// work runs a job on the pipe's source and a lake in dir, through a faulty store if there is one.
func (s *pipe) work(t *testing.T, dir string, f *storetest.Faulty, do func(context.Context, *engine.Engine) error) error {
	t.Helper()
	objects, err := store.Open(t.Context(), dir)
	if err != nil {
		t.Error(err)
		return err
	}
	if f != nil {
		f.Store, objects = objects, f
	}
	e := engine.New(s.config, s.config.Sources[0], objects, ledger.NewFiles(objects), job.Options{})
	defer e.Source.Close()
	_, err = e.Record(t.Context(), "test", do)
	return err
}

// churn makes seeded changes, and returns how many log rows of each kind they amount to.
func churn(t *testing.T, s *shop, random *rand.Rand, first int) map[string]int {
	counts := map[string]int{}
	run := func(ops, statement string) {
		result, err := s.session.Execute(statement)
		if err != nil {
			t.Fatal(err)
		}
		for _, op := range ops {
			counts[string(op)] += int(result.AffectedRows)
		}
	}
	for i := first; i < first+12; i++ {
		run("c", fmt.Sprintf("INSERT INTO t (id, v) VALUES (%d, %d)", i, random.IntN(100)))
		run("u", fmt.Sprint("UPDATE t SET v = v + 1 WHERE MOD(id, 5) = ", random.IntN(5)))
		run("d", fmt.Sprint("DELETE FROM t WHERE id = ", random.IntN(i)))
		run("dc", fmt.Sprint("UPDATE t SET id = -id WHERE id = ", 1+random.IntN(i)))
	}
	return counts
}

// TestEachStorageCallFails makes every storage call of a job go wrong in every
// way, each on a fresh copy of the lake, and then lets the job run undisturbed.
// Every copy must end with just the rows of a lake that met no fault.
func TestEachStorageCallFails(t *testing.T) {
	// Its own server, so that other tests' statements do not lengthen each run's log.
	server := rig.StartMySQL(t, rig.MySQLOptions{})
	random := rand.New(rand.NewPCG(2, 7))
	s := newShop(t, server, "snapshot: {chunk_rows: 4, parallel: 2}",
		"CREATE TABLE t (id INT PRIMARY KEY, v INT)", "INSERT INTO t VALUES (1,1), (2,2), (3,3), (4,4), (5,5), (6,6)")
	syncing := func(ctx context.Context, e *engine.Engine) error { return e.Sync(ctx) }
	want := map[string]int{"r": 6}
	add := func(counts map[string]int) {
		for op, n := range counts {
			want[op] += n
		}
	}
	t.Run("first sync", func(t *testing.T) { everyFault(t, s, 5, want, syncing) })

	add(churn(t, s, random, 10))
	t.Run("capture", func(t *testing.T) { everyFault(t, s, 1, want, syncing) })

	s.session.Exec(t, "ALTER TABLE t ADD c INT")
	add(churn(t, s, random, 30))
	s.sync(t)
	add(churn(t, s, random, 50))
	t.Run("release of held rows", func(t *testing.T) {
		everyFault(t, s, 1, want, func(ctx context.Context, e *engine.Engine) error {
			request := lake.Request{Tables: []change.Name{{Database: s.database, Table: "t"}}, Resume: &table.Choices{}}
			if err := e.Submit(ctx, request); err != nil {
				return err
			}
			return e.Sync(ctx)
		})
	})
}

func everyFault(t *testing.T, s *shop, stride int, want map[string]int, do func(context.Context, *engine.Engine) error) {
	root, trials, failures := t.TempDir(), 0, 0
	for _, kind := range []storetest.Fault{storetest.Refused, storetest.Unanswered, storetest.Retried, storetest.Died, storetest.Overtaken} {
		for at := range suite.Calls(fmt.Sprint(kind), stride) {
			trial := audit.Lake{Dir: fmt.Sprintf("%s/%s-%d", root, kind, at), Source: s.Source}
			if err := os.CopyFS(trial.Dir, os.DirFS(s.Dir)); err != nil {
				t.Fatal(err)
			}
			f := &storetest.Faulty{Fault: kind, At: int64(at), SpareReads: !suite.Full(), Overtake: func() {
				if err := s.work(t, trial.Dir, nil, do); err != nil {
					t.Errorf("the run that overtook at call %d: %v", at, err)
				}
			}}
			if err := s.work(t, trial.Dir, f, do); errors.Is(err, storetest.ErrInjected) {
				failures++
			} else if err != nil {
				t.Errorf("%s at call %d gave an error of its own: %v", kind, at, err)
			}
			if err := s.work(t, trial.Dir, nil, do); err != nil {
				t.Fatalf("after %s at call %d: %v", kind, at, err)
			}
			trial.Listed(t)
			if left := slices.Concat(trial.Files(t, "_freshet/erp/work/staged"), trial.Files(t, "_freshet/erp/held")); len(left) > 0 && kind != storetest.Overtaken {
				t.Errorf("after %s at call %d these are left: %q", kind, at, left)
			}
			if trials++; !f.Reached() {
				break
			}
		}
	}
	if failures < trials/4 {
		t.Errorf("only %d of %d faults were reported", failures, trials)
	}
	if err := s.work(t, s.Dir, nil, do); err != nil {
		t.Fatal(err)
	}
	s.Equal(t, s.server)
	s.Sound(t)
	var ops []string
	for _, op := range slices.Sorted(maps.Keys(want)) {
		ops = append(ops, fmt.Sprintf("%s=%d", op, want[op]))
	}
	if got := s.Ops(t, s.directory("t")); got != strings.Join(ops, " ") {
		t.Errorf("the undisturbed lake has %s, want %s", got, ops)
	}
	// One query judges all the copies: each change, in order, with its values.
	history := "SELECT string_agg(concat_ws(' ', _op, id, v, _position), ', ' ORDER BY _seq, id) FROM "
	wantHistory := rig.DuckDB(t, history+s.Log(s.directory("t"))).Text()[0][0]
	lakes := rig.DuckDB(t, strings.Replace(history, " FROM ", ", regexp_extract(filename, '([a-z]+-[0-9]+)/erp_', 1) FROM ", 1)+
		"read_parquet('"+root+"/*/"+s.directory("t")+"/*/*.parquet', filename = true, union_by_name = true) GROUP BY 2").Text()
	if len(lakes) != trials {
		t.Errorf("%d of %d lakes have rows", len(lakes), trials)
	}
	for _, row := range lakes {
		if row[0] != wantHistory {
			t.Errorf("after %s the log is\n%s\nwant\n%s", row[1], row[0], wantHistory)
		}
	}
	t.Logf("%d trials, of which %d failed and were run again", trials, failures)
}
