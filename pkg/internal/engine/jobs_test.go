package engine_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/pkg/capture"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/pipeline"
	"github.com/freshet-cdc/freshet/pkg/snapshot"
)

func TestOverlappingSyncsReadEachRowOnce(t *testing.T) {
	s := newShop(t, mysql.Get(t), "snapshot: {max_rows_per_second: 200}", "CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT)",
		"INSERT INTO t VALUES ()"+strings.Repeat(", ()", 99))
	var read atomic.Int64
	options := job.Options{Progress: func(p job.Progress) {
		if p.Task == job.TaskSnapshot && p.Ended {
			read.Add(p.Rows)
		}
	}}
	var running sync.WaitGroup
	for range 3 {
		running.Go(func() {
			if reports, err := pipeline.Sync(t.Context(), public.Of(s.config), options); err != nil || len(reports[0].Pending) > 0 {
				t.Errorf("got %+v, %v", reports, err)
			}
		})
	}
	running.Wait()
	if s.Equal(t, s.server); read.Load() != 100 {
		t.Errorf("%d rows were read of 100", read.Load())
	}
}

func TestABrokenLedgerIsReportedAndHoldsUpNoRows(t *testing.T) {
	s := newShop(t, mysql.Get(t), "", "CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1)")
	s.sync(t)
	if err := os.WriteFile(filepath.Join(s.Dir, "_freshet/erp/ledger/offset.json"), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := snapshot.Run(t.Context(), public.Of(s.config), snapshot.Options{Table: "t"})
	if ops := s.Ops(t, s.directory("t")); err == nil || !strings.Contains(err.Error(), "stats and history") || ops != "r=2 t=1" {
		t.Errorf("got %v and %s, want the ledger's error and a second snapshot", err, ops)
	}
}

// A table of billions of rows cannot start its snapshot again for each migration.
func TestDDLThatSpoilsNoChunkKeepsThem(t *testing.T) {
	for statement, want := range map[string]string{
		"ALTER TABLE t ADD c INT, DROP a, MODIFY b INT": "r=8",
		"ALTER TABLE t ADD c INT DEFAULT 1":             "r=12 t=1",
	} {
		s := newShop(t, mysql.Get(t), "on_ddl: evolve, snapshot: {chunk_rows: 2, parallel: 1, max_rows_per_second: 1000}",
			"CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, a INT, b SMALLINT)", "INSERT INTO t (a, b) VALUES (1, 1)"+strings.Repeat(", (1, 1)", 7))
		// The run is interrupted in its third chunk, and a capture admits the first two.
		ctx, cancel := context.WithCancel(t.Context())
		logger := slog.New(slog.NewTextHandler(&chunkCounter{left: 3, reached: cancel}, &slog.HandlerOptions{Level: slog.LevelDebug}))
		if _, err := pipeline.Sync(ctx, public.Of(s.config), job.Options{Logger: logger}); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		if _, err := capture.Run(t.Context(), public.Of(s.config), capture.Options{}); err != nil || s.Ops(t, s.directory("t")) != "r=4" {
			t.Fatalf("got %v and %s, want half a snapshot", err, s.Ops(t, s.directory("t")))
		}
		s.session.Exec(t, statement)
		s.sync(t)
		if s.Equal(t, s.server); s.Ops(t, s.directory("t")) != want {
			t.Errorf("after %s the lake has %s, want %s", statement, s.Ops(t, s.directory("t")), want)
		}
	}
}

// chunkCounter watches a log for the moment at which a chunk has been read and is not recorded yet.
type chunkCounter struct {
	left    int
	reached func()
}

func (c *chunkCounter) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "read a chunk") {
		if c.left--; c.left == 0 {
			c.reached()
		}
	}
	return len(line), nil
}
