package postgres_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/pipeline"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// occupySlot reads the slot as another program would, and acknowledges nothing.
func (p *project) occupySlot() (release func()) {
	p.t.Helper()
	conn, err := pgconn.Connect(p.t.Context(), p.server.URL(p.database)+"?replication=database&sslmode=disable")
	drive.Must(p.t, err)
	name := p.slot("slot_name")
	options := pglogrepl.StartReplicationOptions{PluginArgs: []string{"proto_version '1'", fmt.Sprintf("publication_names '%s'", name)}}
	drive.Must(p.t, pglogrepl.StartReplication(p.t.Context(), conn, name, 0, options))
	drive.Await(p.t, "the slot to be taken", func() bool { return p.slot("active") == "t" })
	return func() { drive.Must(p.t, conn.Close(context.Background())) }
}

// syncWaiting starts a sync, and returns once that says that it is waiting.
func (p *project) syncWaiting(what string) *drive.Process {
	p.t.Helper()
	run := p.Start("sync")
	drive.Await(p.t, "the run to wait", func() bool { return strings.Contains(run.Stderr.String(), "waiting for "+what) })
	return run
}

func TestSnapshotWaitsForAWriterFromBeforeThePublication(t *testing.T) {
	core(t, func(t *testing.T, version string) {
		p := open(t, version, "CREATE TABLE other (id int PRIMARY KEY)")
		p.sync()
		p.exec(createT)
		writer, unrelated := p.session(), p.session()
		unrelated.Exec(t, "BEGIN", "INSERT INTO other VALUES (1)")
		writer.Exec(t, "BEGIN", fillT)
		run := p.syncWaiting("transaction")
		writer.Exec(t, "INSERT INTO t VALUES (3)", "COMMIT")
		run.Wait(0)
		p.Lake.EqualPostgres(t, p.server, p.database)
	})
}

// With a synchronous standby that never answers, a commit is in the log and not visible.
func TestReadsWaitForALoggedCommitToBeVisible(t *testing.T) {
	core(t, func(t *testing.T, version string) {
		server := own(t, version, "synchronous_standby_names=absent", "synchronous_commit=local")
		for name, statements := range map[string]string{
			"look-up":        "UPDATE t SET b = repeat('y', 9000); UPDATE t SET a = 0",
			"first snapshot": "UPDATE late SET id = 2",
			"new column":     "ALTER TABLE t ADD c int DEFAULT 6; INSERT INTO t VALUES (3)",
		} {
			t.Run(name, func(t *testing.T) {
				p := openOn(t, server, createT, "ALTER TABLE t ALTER b SET STORAGE EXTERNAL", fillT)
				p.configure("on_ddl: evolve")
				p.sync()
				p.exec("CREATE TABLE late (id int PRIMARY KEY)", "INSERT INTO late VALUES (1)")
				session, done := p.session(), make(chan error, 1)
				go func() { done <- session.Run("SET synchronous_commit = on", statements) }()
				const stuck = " FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
				drive.Await(t, "the commit to wait", func() bool { return p.ask("SELECT count(*)"+stuck) == "1" })
				run := p.syncWaiting("transaction")
				p.ask("SELECT pg_cancel_backend(pid)" + stuck)
				drive.Must(t, <-done)
				run.Wait(0)
				p.Lake.EqualPostgres(t, p.server, p.database)
			})
		}
	})
}

// syncUntilDeadline has a deadline, as a Lambda does, and fails the test unless it ends by itself. It returns the error's text.
func (p *project) syncUntilDeadline() string {
	p.t.Helper()
	cfg, err := config.Parse(fmt.Appendf(nil, "{lake: %q, sources: {erp: {url: %q}}}", p.Lake.Dir, p.server.URL(p.database)), "test")
	drive.Must(p.t, err)
	ctx, cancel := context.WithTimeout(p.t.Context(), 6*time.Second)
	defer cancel()
	_, err = pipeline.Sync(ctx, cfg, job.Options{})
	drive.Must(p.t, ctx.Err())
	return fmt.Sprint(err)
}

// runsOutOfTime fails the test unless a sync with a deadline commits nothing.
func (p *project) runsOutOfTime(says ...string) {
	p.t.Helper()
	before := p.Lake.Status(p.t).Position
	drive.Contains(p.t, p.syncUntilDeadline(), says...)
	drive.Equal(p.t, "the position", p.Lake.Status(p.t).Position, before)
}

func TestLookUpWaitsOnlyUntilTheCutoff(t *testing.T) {
	full(t, func(t *testing.T, version string) {
		server := own(t, version, "synchronous_standby_names=absent", "synchronous_commit=local")
		toasted := func(t *testing.T, rows int) *project {
			p := openOn(t, server, createT, "ALTER TABLE t ALTER b SET STORAGE EXTERNAL",
				fmt.Sprintf("INSERT INTO t SELECT i, i, repeat('y', 2500) FROM generate_series(1, %d) i", rows))
			p.sync()
			return p
		}
		// A few rows are looked up at the commit, and many in the middle of their transaction.
		for rows, says := range map[int]string{2: "out of time: another session keeps public.t locked", 2001: "takes longer than one run may"} {
			t.Run(fmt.Sprint("locked, ", rows, " rows"), func(t *testing.T) {
				p := toasted(t, rows)
				p.exec("UPDATE t SET a = 0")
				holder := p.session()
				holder.Exec(t, "BEGIN", "LOCK t")
				p.runsOutOfTime(says)
				holder.Exec(t, "COMMIT")
				p.check()
				p.wantOps("t", fmt.Sprintf("r=%d u=%[1]d", rows))
			})
		}
		t.Run("not visible", func(t *testing.T) {
			p := toasted(t, 2)
			session, done := p.session(), make(chan error, 1)
			go func() { done <- session.Run("SET synchronous_commit = on", "UPDATE t SET a = 0") }()
			const stuck = " FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
			drive.Await(t, "the commit to wait", func() bool { return p.ask("SELECT count(*)"+stuck) == "1" })
			p.runsOutOfTime("out of time while waiting for transaction")
			p.ask("SELECT pg_cancel_backend(pid)" + stuck)
			drive.Must(t, <-done)
			p.check()
			p.wantOps("t", "r=2 u=2")
		})
	})
}

func TestSnapshotWaitsForALockOnlyUntilTheCutoff(t *testing.T) {
	full(t, func(t *testing.T, version string) {
		for _, planned := range []bool{false, true} {
			p := open(t, version, createT, fillT)
			p.Run(0, "capture")
			if planned {
				// A snapshot that failed on its rows has its plan, and goes straight to a chunk.
				p.configure("table_options: {t: {where: '1 / (a - 10) >= 0'}}")
				p.Run(1, "sync")
			}
			holder := p.session()
			holder.Exec(t, "BEGIN", "LOCK t")
			drive.Contains(t, p.syncUntilDeadline(), "out of time: another session keeps public.t locked")
			holder.Exec(t, "COMMIT")
			p.configure()
			p.check()
		}
	})
}

func TestLockedTableHoldsUpNoOther(t *testing.T) {
	full(t, func(t *testing.T, version string) {
		p := open(t, version, createT)
		p.sync()
		p.exec(fillT, "CREATE TABLE late (id int PRIMARY KEY)", "INSERT INTO late VALUES (1)")
		holder := p.session()
		holder.Exec(t, "BEGIN", "LOCK late IN SHARE MODE")
		drive.Contains(t, p.Run(0, "capture").Stderr, "has a table locked")
		p.wantOps("t", "c=2")
		holder.Exec(t, "COMMIT")
		p.check()
		p.wantOps("late", "r=1")
	})
}

func TestChunksCoverEveryKindOfKey(t *testing.T) {
	core(t, func(t *testing.T, version string) {
		p := open(t, version, "CREATE TYPE size AS ENUM ('s', 'm', 'l')", "CREATE DOMAIN fit AS size", "CREATE TYPE pair AS (x int, y text)")
		// Not every build has ICU.
		collation := p.ask(`SELECT quote_ident(max(collname)) FROM pg_collation WHERE collname IN ('und-x-icu', 'POSIX')`)
		for i, key := range []string{
			"md5(i::text)::uuid", "(CASE i % 2 WHEN 0 THEN 'a' ELSE 'B' END || i) COLLATE " + collation, "i / 7.0", "(1 / i::float8)::real", "int8send(i * 255)",
			"timestamptz '2024-03-31' + i * interval '1.000001 s'", "(enum_range(NULL::size))[1 + i % 3]::fit", "(i % 9, 'a,\"')::pair", "ARRAY[i % 5, i]", "i::bit(9)", "i::char(4)",
		} {
			p.exec(fmt.Sprintf("CREATE TABLE t%d AS SELECT %s AS k, i %% 100 AS n, i FROM generate_series(1, 300) i", i, key),
				fmt.Sprintf("ALTER TABLE t%d ADD PRIMARY KEY (k, n, i)", i))
		}
		p.exec("ANALYZE t0, t1, t2, t3, t4, t5, t6, t7, t8, t9, t10", "INSERT INTO t6 SELECT k, n, -i FROM t6")
		p.configure("snapshot: {chunk_rows: 110}")
		if report := p.check(); report.SnapshotRows != 12*300 || report.Files < 12*3 {
			t.Errorf("%d rows in %d files, want each row once, in small files", report.SnapshotRows, report.Files)
		}
		p.restore()
		p.check()
	})
}
