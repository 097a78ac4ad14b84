package engine_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/suite"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/compare"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/internal/store/storetest"
	"github.com/freshet-cdc/freshet/pkg/internal/upkeep"
)

// TestEachStorageCallOfARewriteFails is TestEachStorageCallFails for the jobs that change files.
func TestEachStorageCallOfARewriteFails(t *testing.T) {
	server := rig.StartMySQL(t, rig.MySQLOptions{})
	s := newShop(t, server, "", "CREATE TABLE t (id INT PRIMARY KEY, v INT)", "INSERT INTO t VALUES (1,1), (2,2), (3,3), (4,4)")
	for _, statement := range []string{"DO 0", "UPDATE t SET v = 20 WHERE id = 2", "DELETE FROM t WHERE id = 3"} {
		s.session.Exec(t, statement)
		s.sync(t)
	}
	keeper := func(e *engine.Engine) *upkeep.Keeper {
		return &upkeep.Keeper{Lake: e.Lake, Config: s.config, Source: e.Config, Logger: e.Logger()}
	}
	maintain := func(ctx context.Context, e *engine.Engine) error {
		_, err := keeper(e).Maintain(ctx)
		return err
	}
	t.Run("compaction", func(t *testing.T) { everyRewriteFault(t, s, "", "d 3 3, r 1 1, r 2 2, r 3 3, r 4 4, u 2 20", maintain) })
	t.Run("erasure", func(t *testing.T) {
		everyRewriteFault(t, s, "", "d 2, d 3 3, r 1 1, r 3 3, r 4 4", func(ctx context.Context, e *engine.Engine) error {
			o, err := e.Reserve(ctx)
			if err == nil {
				_, err = keeper(e).Erase(ctx, upkeep.Erasure{Table: change.Name{Database: s.database, Table: "t"}, Key: []string{"2"}, Seq: o.Seq})
			}
			return err
		})
	})
	t.Run("retention", func(t *testing.T) {
		s.configure(t, "retention: {history: 1ms}")
		everyRewriteFault(t, s, "", "d 3, r 1 1, r 4 4, u 2 20", maintain)
	})
	t.Run("repair", func(t *testing.T) {
		s.session.Exec(t, "SET sql_log_bin = 0", "DELETE FROM t WHERE id = 1", "INSERT INTO t VALUES (5, 5)", "SET sql_log_bin = 1")
		latest := " QUALIFY _seq = max(_seq) OVER (PARTITION BY filename[:position('/erp_' IN filename)], id)"
		everyRewriteFault(t, s, latest, "d 1, d 3 3, r 4 4, r 5 5, u 2 20", func(ctx context.Context, e *engine.Engine) error {
			_, err := (&compare.Checker{Engine: e, Logger: e.Logger(), Repair: true}).Run(ctx)
			return err
		})
	})
}

// everyRewriteFault works on copies of the lake, which must all end with the wanted rows among those that a clause selects.
func everyRewriteFault(t *testing.T, s *shop, clause, want string, do func(context.Context, *engine.Engine) error) {
	root, trials, kinds := t.TempDir(), 0, []storetest.Fault{storetest.Died, storetest.Overtaken}
	if suite.Full() {
		kinds = append(kinds, storetest.Refused, storetest.Unanswered, storetest.Retried)
	}
	for _, kind := range kinds {
		for at := range suite.Calls(fmt.Sprint(t.Name(), kind), 5) {
			trial := audit.Lake{Dir: filepath.Join(root, fmt.Sprintf("%s-%d", kind, at)), Source: s.Source}
			if err := os.CopyFS(trial.Dir, os.DirFS(s.Dir)); err != nil {
				t.Fatal(err)
			}
			f := &storetest.Faulty{Fault: kind, At: int64(at), SpareReads: !suite.Full(), Overtake: func() {
				if err := s.work(t, trial.Dir, nil, do); err != nil {
					t.Errorf("the run that overtook at call %d: %v", at, err)
				}
			}}
			if err := s.work(t, trial.Dir, f, do); err != nil && !errors.Is(err, storetest.ErrInjected) {
				t.Errorf("%s at call %d gave an error of its own: %v", kind, at, err)
			}
			if err := s.work(t, trial.Dir, nil, do); err != nil {
				t.Fatalf("after %s at call %d: %v", kind, at, err)
			}
			trial.Listed(t)
			left := slices.DeleteFunc(trial.Files(t, "_freshet/erp/work"), func(path string) bool { return !strings.HasSuffix(path, ".staged") })
			if len(left) > 0 && kind != storetest.Overtaken && clause == "" {
				t.Errorf("after %s at call %d these are left: %q", kind, at, left)
			}
			if trials++; !f.Reached() {
				break
			}
		}
	}
	lakes := rig.DuckDB(t, "SELECT string_agg(concat_ws(' ', _op, id, v), ', ' ORDER BY _op, id), regexp_extract(filename, '([a-z]+-[0-9]+)/erp_', 1)"+
		" FROM (FROM read_parquet('"+root+"/*/"+s.directory("t")+"/*/*.parquet', filename = true)"+clause+") GROUP BY 2").Text()
	if len(lakes) != trials {
		t.Errorf("%d of %d lakes have rows", len(lakes), trials)
	}
	for _, row := range lakes {
		if row[0] != want {
			t.Errorf("after %s the log is %s, want %s", row[1], row[0], want)
		}
	}
	t.Logf("%d trials", trials)
}
