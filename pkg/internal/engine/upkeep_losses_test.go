package engine_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/internal/ledger"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// beforeRewrite is a store that calls a hook before a rewrite is asked for.
type beforeRewrite struct {
	store.Store
	do func()
}

func (b beforeRewrite) Put(ctx context.Context, key string, body []byte, expect store.Version) (store.Version, error) {
	if strings.HasSuffix(key, "/request.json") {
		b.do()
	}
	return b.Store.Put(ctx, key, body, expect)
}

// Retention has read a row and the update that supersedes it. The update's file is then lost, and the old row is right again.
func TestRetentionDropsNoRowThatARepairReliesOn(t *testing.T) {
	for name, during := range map[string]bool{"retention ends after the repair": false, "retention ends during the repair": true} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, mysql.Get(t), "retention: {history: 1ms}, table_options: {t: {partition_by: day}}",
				"CREATE TABLE t (id INT PRIMARY KEY, day DATE)", "INSERT INTO t VALUES (1, '2024-04-01'), (2, '2024-04-01')")
			s.sync(t)
			// Retention goes by the server's clock.
			s.session.Exec(t, "SET timestamp = UNIX_TIMESTAMP() - 60", "UPDATE t SET day = '2024-04-02' WHERE id = 1")
			s.sync(t)
			s.session.Exec(t, "SET sql_log_bin = 0", "UPDATE t SET day = '2024-04-01'", "SET sql_log_bin = 1")
			retain := func(ctx context.Context, e *engine.Engine) (bool, error) {
				report, err := s.keeper(e).Maintain(ctx)
				return report.Finished, err
			}
			for range 2 {
				if s.hurry(t, retain) {
					t.Fatal("retention did not stop after each file")
				}
			}
			if err := os.RemoveAll(filepath.Join(s.Dir, s.directory("t"), "dt=2024-04-02")); err != nil {
				t.Fatal(err)
			}
			finish := sync.OnceFunc(func() {
				if _, err := retain(t.Context(), s.watch(t, func(string) error { return nil })); err != nil {
					t.Error(err)
				}
			})
			objects, err := store.Open(t.Context(), s.Dir)
			if err != nil {
				t.Fatal(err)
			} else if during {
				objects = beforeRewrite{objects, finish}
			}
			e := engine.New(s.config, s.config.Sources[0], objects, ledger.NewFiles(objects), job.Options{})
			defer e.Source.Close()
			if report, err := repairWith(t, e); err != nil || !report.Tables[0].Repaired || len(report.Tables[0].LostFiles) != 1 {
				t.Fatalf("the repair ended with %+v and %v", report, err)
			}
			finish()
			s.Equal(t, s.server)
		})
	}
}
