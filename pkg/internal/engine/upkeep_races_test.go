package engine_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/compare"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/ledger"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/upkeep"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/pipeline"
)

// watched is a store that calls a hook before each reading of a table's file, and fails with its error.
type watched struct {
	store.Store
	before func(key string) error
}

func (w watched) Read(ctx context.Context, key string, offset int64, into []byte) error {
	if strings.HasSuffix(key, ".parquet") {
		if err := w.before(key); err != nil {
			return err
		}
	}
	return w.Store.Read(ctx, key, offset, into)
}

// watch returns an engine on a watched store.
func (s *pipe) watch(t *testing.T, before func(key string) error) *engine.Engine {
	objects, err := store.Open(t.Context(), s.Dir)
	if err != nil {
		t.Fatal(err)
	}
	e := engine.New(s.config, s.config.Sources[0], watched{objects, before}, ledger.NewFiles(objects), job.Options{})
	t.Cleanup(func() { e.Source.Close() })
	return e
}

func (s *pipe) keeper(e *engine.Engine) *upkeep.Keeper {
	return &upkeep.Keeper{Lake: e.Lake, Config: s.config, Source: e.Config, Logger: e.Logger()}
}

func repairWith(t *testing.T, e *engine.Engine) (report job.Verification, err error) {
	_, err = e.Record(t.Context(), "test", func(ctx context.Context, e *engine.Engine) (err error) {
		report, err = (&compare.Checker{Engine: e, Logger: e.Logger(), Repair: true}).Run(ctx)
		return err
	})
	return report, err
}

func TestARepairKeepsAFileWhoseDownloadBrokeOff(t *testing.T) {
	s := newShop(t, mysql.Get(t), "", "CREATE TABLE t (id INT PRIMARY KEY, v INT)", "INSERT INTO t VALUES (1, 1)")
	s.sync(t)
	s.session.Exec(t, "UPDATE t SET v = 2")
	s.sync(t)
	if _, err := repairWith(t, s.watch(t, func(string) error { return io.ErrUnexpectedEOF })); err == nil || !strings.Contains(err.Error(), "broke off") {
		t.Errorf("the repair ended with %v", err)
	}
	s.wantLog(t, "r=1 u=1")
}

func TestARepairOutlivesTheNewFilesThatItReads(t *testing.T) {
	for name, remove := range map[string]func(*shop, string) error{
		"compacted": func(s *shop, _ string) error {
			_, err := s.keeper(s.watch(t, func(string) error { return nil })).Maintain(t.Context())
			return err
		},
		"lost": func(s *shop, key string) error { return os.Remove(filepath.Join(s.Dir, key)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, mysql.Get(t), "", "CREATE TABLE t (id INT PRIMARY KEY, v INT)", "INSERT INTO t VALUES (1, 1), (2, 2)")
			s.sync(t)
			s.session.Exec(t, "SET sql_log_bin = 0", "UPDATE t SET v = 10 WHERE id = 1", "SET sql_log_bin = 1")
			var reads atomic.Int64
			report, err := repairWith(t, s.watch(t, func(key string) (err error) {
				switch reads.Add(1) {
				case 1:
					_, err = s.session.Execute("UPDATE t SET v = 20 WHERE id = 2")
				case 2:
					err = remove(s, key)
				}
				return err
			}))
			if err != nil || !report.Tables[0].Repaired {
				t.Fatalf("the repair ended with %+v and %v", report, err)
			}
			s.Equal(t, s.server)
		})
	}
}

func TestAnErasureFollowsHeldFilesThatAreReleasedMeanwhile(t *testing.T) {
	s := newShop(t, mysql.Get(t), "", "CREATE TABLE t (id INT PRIMARY KEY, v INT)", "INSERT INTO t VALUES (1, 1)")
	s.sync(t)
	s.session.Exec(t, "ALTER TABLE t ADD a INT", "INSERT INTO t VALUES (2, 2, 2)", "DELETE FROM t WHERE id = 2")
	s.sync(t)
	name := change.Name{Database: s.database, Table: "t"}
	e := s.watch(t, func(string) error { return nil })
	o, err := e.Reserve(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	resume := sync.OnceValue(func() error {
		return e.Submit(t.Context(), lake.Request{Tables: []change.Name{name}, Resume: &table.Choices{}})
	})
	erased, err := s.keeper(s.watch(t, func(string) error { return resume() })).Erase(t.Context(), upkeep.Erasure{Table: name, Key: []string{"2"}, Seq: o.Seq})
	if err != nil || erased.Rows != 2 {
		t.Errorf("the erasure ended with %+v and %v", erased, err)
	}
	s.wantLog(t, "d=1 r=1")
}

func TestAnErasureNamesWhatAnOldVersionKeeps(t *testing.T) {
	for alteration, want := range map[string]string{
		"DROP PRIMARY KEY, ADD PRIMARY KEY (id)":                         "had another key, so a d row there keeps the row's email",
		"DROP PRIMARY KEY, MODIFY id DECIMAL(5,1), ADD PRIMARY KEY (id)": `another text, since its column "id" has another type`,
	} {
		s := newShop(t, mysql.Get(t), "on_ddl: version", "CREATE TABLE t (id INT NOT NULL, email CHAR(9) PRIMARY KEY)", "INSERT INTO t VALUES (1, 'a@b.c')")
		s.sync(t)
		s.session.Exec(t, "ALTER TABLE t "+alteration)
		s.sync(t)
		key := rig.DuckDB(t, "SELECT id::VARCHAR FROM read_parquet('"+s.Dir+"/"+s.directory("t")+"_v*/*/*.parquet')").Text()[0][0]
		s.session.Exec(t, "DELETE FROM t")
		erased, err := pipeline.Erase(t.Context(), public.Of(s.config), pipeline.EraseOptions{Options: job.Options{Source: "erp"}, Table: "t", Key: []string{key}})
		if err != nil || len(erased.Left) != 1 || !strings.Contains(erased.Left[0], want) {
			t.Errorf("after %s the erasure ended with %+v and %v", alteration, erased, err)
		}
	}
}

func TestCompactionKeepsWhatItHasMergedWhenAGroupOutlastsTheRun(t *testing.T) {
	s := newShop(t, mysql.Get(t), "table_options: {t: {partition_by: day}}", "CREATE TABLE t (id INT PRIMARY KEY, day DATE)")
	s.sync(t)
	for i, days := range []string{"'2024-04-01'", "'2024-04-02'"} {
		for n := range 2 + 38*i {
			s.session.Exec(t, fmt.Sprintf("INSERT INTO t VALUES (%d, %s)", 100*i+n, days))
			s.sync(t)
		}
	}
	synctest.Test(t, func(t *testing.T) {
		// The bubble's clock starts in the year 2000, and the files are to be old.
		time.Sleep(100 * 365 * 24 * time.Hour)
		ctx, cancel := context.WithTimeout(t.Context(), 150*time.Second)
		defer cancel()
		report, err := s.keeper(s.watch(t, func(string) error { time.Sleep(40 * time.Second); return nil })).Maintain(ctx)
		if err != nil || report.Finished || report.FilesRemoved != 2 {
			t.Errorf("the run ended with %+v and %v", report, err)
		}
	})
	s.wantLog(t, "c=42")
}

// hurried is a context and a store, with which a job finds that it is late at every pause.
type hurried struct {
	context.Context
	store.Store
	opened atomic.Bool
}

func (h *hurried) Get(ctx context.Context, key string) ([]byte, store.Version, error) {
	defer h.opened.Store(strings.Contains(key, "/jobs/"))
	return h.Store.Get(ctx, key)
}

func (h *hurried) Deadline() (time.Time, bool) { return time.Unix(1, 0), h.opened.Swap(false) }

// hurry does one step of a job.
func (s *pipe) hurry(t *testing.T, do func(context.Context, *engine.Engine) (bool, error)) (finished bool) {
	t.Helper()
	objects, err := store.Open(t.Context(), s.Dir)
	if err == nil {
		h := &hurried{Context: t.Context(), Store: objects}
		e := engine.New(s.config, s.config.Sources[0], h, ledger.NewFiles(objects), job.Options{})
		defer e.Source.Close()
		_, err = e.Record(t.Context(), "test", func(_ context.Context, e *engine.Engine) (err error) {
			finished, err = do(h, e)
			return err
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return finished
}

func manyRows(count int) []string {
	return []string{
		"SET cte_max_recursion_depth = 1000000",
		fmt.Sprintf("INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) SELECT i, i FROM n", count),
	}
}

func TestARepairThatIsTakenUpAgainWritesNoRowTwice(t *testing.T) {
	s := newShop(t, mysql.Get(t), "snapshot: {chunk_rows: 20000}", append([]string{"CREATE TABLE t (id INT PRIMARY KEY, v INT)"}, manyRows(100_000)...)...)
	s.sync(t)
	s.session.Exec(t, "SET sql_log_bin = 0", "UPDATE t SET v = 0 WHERE id <= 50", "DELETE FROM t WHERE id > 99950", "SET sql_log_bin = 1")
	var report job.Verification
	repair := func(ctx context.Context, e *engine.Engine) (_ bool, err error) {
		report, err = (&compare.Checker{Engine: e, Logger: e.Logger(), Repair: true}).Run(ctx)
		return report.Finished, err
	}
	jobs, saved := filepath.Join(s.Dir, "_freshet/erp/jobs"), ""
	for runs := 1; !s.hurry(t, repair); runs++ {
		saved = t.TempDir()
		if err := os.CopyFS(saved, os.DirFS(jobs)); err != nil || runs == 100 {
			t.Fatalf("run %d: %v", runs, err)
		}
	}
	// As if the last run had been killed after its commit.
	if err := errors.Join(os.Remove(jobs+"/../verified.json"), os.RemoveAll(jobs), os.CopyFS(jobs, os.DirFS(saved))); err != nil {
		t.Fatal(err)
	}
	if !s.hurry(t, repair) {
		t.Fatal("the last run did not go on from its place")
	}
	if c := report.Tables[0]; c.Rows != 100_000 || c.Different.Count != 50 || c.Extra.Count != 50 || !c.Repaired {
		t.Errorf("the repair ended with %+v", c)
	}
	s.wantLog(t, "d=50 r=100050")
	s.Equal(t, s.server)
}

func TestRetentionStopsAndGoesOnAtEveryPause(t *testing.T) {
	for key, want := range map[string]string{"PRIMARY KEY": "d=100 r=19900 u=20000", "": "c=20000 d=20100 r=40000"} {
		s := newShop(t, mysql.Get(t), "retention: {history: 1ms}", append([]string{"CREATE TABLE t (id INT " + key + ", v INT)"}, manyRows(40_000)...)...)
		s.sync(t)
		s.session.Exec(t, "UPDATE t SET v = 0 WHERE id % 2 = 0", "DELETE FROM t WHERE id % 2 = 1 AND id < 200")
		s.sync(t)
		retain := func(ctx context.Context, e *engine.Engine) (bool, error) {
			report, err := s.keeper(e).Maintain(ctx)
			return report.Finished, err
		}
		runs := 1
		for runs < 100 && !s.hurry(t, retain) {
			runs++
		}
		// One run reads the compacted file, and each further one judges a part of its rows.
		if runs < 4 || runs == 100 {
			t.Errorf("with the key %q it took %d runs", key, runs)
		}
		s.wantLog(t, want)
	}
}

// wantLog fails the test unless the rows of the table t are, by _op, as in "c=2 r=10".
func (s *shop) wantLog(t *testing.T, want string) {
	t.Helper()
	if got := s.Ops(t, s.directory("t")); got != want {
		t.Errorf("the table has the rows %q, want %q", got, want)
	}
}
