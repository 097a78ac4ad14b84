package engine_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/pipeline"
)

// runsOutOfTime syncs with a deadline, as a Lambda has, and fails the test unless that ends by itself and commits no update.
func (s *shop) runsOutOfTime(t *testing.T, says string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 6*time.Second)
	defer cancel()
	if _, err := pipeline.Sync(ctx, public.Of(s.config), job.Options{}); ctx.Err() != nil || !strings.Contains(fmt.Sprint(err), says) {
		t.Errorf("the run ended with %v, and its context with %v", err, ctx.Err())
	}
	if ops := s.Ops(t, s.directory("t")); strings.Contains(ops, "u") {
		t.Errorf("the lake has %s", ops)
	}
}

func TestLookUpWaitsOnlyUntilTheCutoff(t *testing.T) {
	server := rig.StartMySQL(t, rig.MySQLOptions{Flags: []string{"--binlog-row-image=MINIMAL", "--plugin-load-add=semisync_source.so"}})
	filled := func(t *testing.T, rows int) *shop {
		s := newShop(t, server, "", "CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT)",
			fmt.Sprintf("INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < %d) SELECT i, i, i FROM n", rows))
		s.sync(t)
		return s
	}
	converges := func(t *testing.T, s *shop, rows int) {
		s.sync(t)
		s.Equal(t, server)
		if got, want := s.Ops(t, s.directory("t")), fmt.Sprintf("r=%d u=%[1]d", rows); got != want {
			t.Errorf("the lake has %s, want %s", got, want)
		}
	}
	// A few rows are looked up at the commit, and many in the middle of their transaction.
	for rows, says := range map[int]string{2: ".t locked", 501: "takes longer than one run may"} {
		t.Run(fmt.Sprint("locked, ", rows, " rows"), func(t *testing.T) {
			s := filled(t, rows)
			s.session.Exec(t, "UPDATE t SET a = 0", "LOCK TABLES t WRITE")
			s.runsOutOfTime(t, says)
			s.session.Exec(t, "UNLOCK TABLES")
			converges(t, s, rows)
		})
	}
	t.Run("not visible", func(t *testing.T) {
		s, admin, done := filled(t, 2), server.Connect(t), make(chan error, 1)
		admin.Exec(t, "SET GLOBAL rpl_semi_sync_source_timeout = 600000", "SET GLOBAL rpl_semi_sync_source_enabled = ON")
		go func() { done <- s.session.Run("UPDATE t SET a = 0") }()
		for len(done) == 0 && admin.Query(t, "SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_source_wait_sessions'").Text()[0][1] != "1" {
			time.Sleep(10 * time.Millisecond)
		}
		s.runsOutOfTime(t, "out of time while waiting for logged transactions")
		admin.Exec(t, "SET GLOBAL rpl_semi_sync_source_enabled = OFF")
		if err := <-done; err != nil {
			t.Fatal(err)
		}
		converges(t, s, 2)
	})
}
