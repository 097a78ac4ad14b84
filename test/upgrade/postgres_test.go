package upgrade

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// startPostgres returns a server that is the same system each time. Equal statements then give equal object and transaction ids.
func startPostgres(t *testing.T) *rig.Postgres {
	t.Helper()
	server := rig.StartPostgres(t, rig.PostgresOptions{Version: postgresVersion, Settings: []string{"autovacuum=off"}})
	drive.Must(t, server.Become(7_000_000_000_000_000_001))
	server.Query(t, "postgres", "CREATE DATABASE shop OWNER "+rig.PostgresOwner)
	return server
}

// writePostgres leaves a live table, and one whose snapshot was killed after some chunks.
func writePostgres(p project) {
	t, server := p.t, startPostgres(p.t)
	p = p.of("crm", server.URL(database))
	session := server.Connect(t, database)
	var history []string
	exec := func(statements ...string) {
		session.Exec(t, statements...)
		history = append(history, statements...)
	}
	value := func(query string) string { return server.Query(t, database, query).Text()[0][0] }
	exec("CREATE TABLE people (id int PRIMARY KEY, name text, tags text[], balance numeric(12,2), seen timestamptz)",
		"CREATE TABLE visits (id bigint PRIMARY KEY, page text)",
		"INSERT INTO people VALUES (1, 'Zoë', '{a,b}', 1.50, '2024-04-01 05:00:00+00'), (2, NULL, NULL, 'NaN', 'infinity')",
		"INSERT INTO visits SELECT i, 'page ' || i FROM generate_series(1, 60) i")
	// A later server has to be able to make its slot before the position.
	server.Query(t, database, reach("0/4000000"))
	p.Write("freshet.yaml", strings.Replace(config, "    snapshot: {", "    exclude: [visits]\n    snapshot: {", 1))
	p.do(0, "sync")
	const update = "UPDATE people SET balance = 2 WHERE id = 1"
	session.Exec(t, update)

	p.Write("freshet.yaml", strings.Replace(config, "parallel: 1", "parallel: 1, max_rows_per_second: 10", 1))
	slow := p.Start("sync", "crm")
	drive.Await(t, "two chunks", func() bool { return len(chunkRecords(p)) >= 2 })
	slow.Signal(syscall.SIGKILL)
	slow.Ended()
	p.Write("freshet.yaml", config)

	// What Freshet did to the server, in its order. The slot has the publication's name.
	name := value("SELECT pubname FROM pg_publication")
	p.writeLines("postgres.sql", append(history, "SET ROLE "+rig.MySQLUser,
		"CREATE PUBLICATION "+name+" WITH (publish_generated_columns = stored)",
		"COMMENT ON PUBLICATION "+name+" IS "+value("SELECT quote_literal(obj_description(oid, 'pg_publication')) FROM pg_publication"),
		"ALTER PUBLICATION "+name+" ADD TABLE ONLY people", update, "ALTER PUBLICATION "+name+" ADD TABLE ONLY visits", "RESET ROLE",
		"SELECT pg_create_logical_replication_slot('"+name+"', 'pgoutput', failover => true)",
		reach(value("SELECT pg_current_wal_lsn()")),
		"SELECT pg_replication_slot_advance('"+name+"', '"+p.Lake.Status(t).Position+"')"))
}

// reach returns a statement that takes the WAL beyond a place, and changes no row.
func reach(lsn string) string {
	return fmt.Sprintf("DO $$ BEGIN WHILE pg_current_wal_lsn() <= '%s' LOOP PERFORM pg_log_standby_snapshot(), pg_switch_wal(); END LOOP; END $$", lsn)
}

// chunkRecords returns the paths of those that have not been admitted yet.
func chunkRecords(p project) []string {
	return slices.DeleteFunc(p.Lake.Files(p.t, "_freshet/crm/work"), func(path string) bool {
		return filepath.Ext(path) != ".json" || filepath.Base(path) == "plan.json"
	})
}

func resumePostgres(t *testing.T, sample string) {
	server := startPostgres(t)
	server.Exec(t, database, lines(t, sample, "postgres.sql")...)
	p := open(t, sample, "crm", server.URL(database))
	p.wantStates(0, "public.people=live public.visits=snapshotting")
	read := len(chunkRecords(p))
	if read < 2 {
		t.Fatalf("the sample has %d chunks", read)
	}

	// Nothing else tells a row of a stored chunk from one that is read now.
	server.Exec(t, database, "UPDATE visits SET page = 'later'", "DELETE FROM people WHERE id = 2", "INSERT INTO people (id) VALUES (3)")
	p.do(0, "sync")
	p.wantOps("public.people", "c=1 d=1 r=2 u=1")
	p.wantOps("public.visits", "r=60 u=60")
	drive.Answers(t, "SELECT count(*) FROM "+p.Lake.Log("crm_public__visits")+" WHERE _op = 'r' AND page <> 'later'", fmt.Sprint(10*read))
	p.wantExportedOnce("public.people")
	p.wantWhole()
	p.Lake.EqualPostgres(t, server, database)
}
