// Package postgres_test drives the built CLI against real PostgreSQL servers.
// No test is parallel: creating a slot waits for all of a server's open transactions.
package postgres_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/sample"
	"github.com/freshet-cdc/freshet/internal/suite"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

var servers = sync.OnceValue(func() map[string]*rig.Shared[*rig.Postgres] {
	shared := map[string]*rig.Shared[*rig.Postgres]{}
	for _, version := range rig.PostgresVersions() {
		shared[version] = rig.SharedPostgres(rig.PostgresOptions{Version: version})
	}
	return shared
})

func TestMain(m *testing.M) {
	for _, server := range servers() {
		defer server.Close()
	}
	m.Run()
}

// core runs a test on the newest server and, in the long suite, the oldest. full runs it on the newest. With FRESHET_ALL=1 both run on all.
func core(t *testing.T, test func(t *testing.T, version string)) { coreSince(t, "", test) }
func full(t *testing.T, test func(t *testing.T, version string)) { fullSince(t, "", test) }

// coreSince and fullSince leave out the versions before the first that has a feature.
func coreSince(t *testing.T, first string, test func(t *testing.T, version string)) {
	for _, version := range sample.PostgresVersions() {
		if version >= first {
			t.Run(version, func(t *testing.T) { test(t, version) })
		}
	}
}

func fullSince(t *testing.T, first string, test func(t *testing.T, version string)) {
	if suite.Full() {
		coreSince(t, first, test)
	} else {
		test(t, rig.PostgresVersions()[0])
	}
}

// project is a working directory and a database of its own.
type project struct {
	*drive.Project
	t        *testing.T
	server   *rig.Postgres
	database string
}

// open returns a project on a shared server, after running the statements.
func open(t *testing.T, version string, statements ...string) *project {
	t.Helper()
	return openOn(t, servers()[version].Get(t), statements...)
}

func openOn(t *testing.T, server *rig.Postgres, statements ...string) *project {
	t.Helper()
	p := &project{Project: drive.Bare(t), t: t, server: server, database: server.NewDatabase(t)}
	p.configure()
	p.exec(statements...)
	return p
}

func own(t *testing.T, version string, settings ...string) *rig.Postgres {
	t.Helper()
	return rig.StartPostgres(t, rig.PostgresOptions{Version: version, Settings: settings})
}

func (p *project) url() string {
	return fmt.Sprintf("postgres://%s@%s/%s", rig.MySQLUser, p.server.Addr(), p.database)
}

// configure writes freshet.yaml. Each option is a line of YAML under the source.
func (p *project) configure(options ...string) { p.configureURL(p.url(), options...) }

func (p *project) configureURL(url string, options ...string) {
	lines := append([]string{"url: " + url, "password: ${ERP_PASSWORD}"}, options...)
	p.Write("freshet.yaml", "lake: lake\nsources:\n  erp:\n    "+strings.Join(lines, "\n    ")+"\n")
}

// exec runs statements as the tables' owner, and admin as the superuser.
func (p *project) exec(statements ...string) {
	p.t.Helper()
	p.server.Exec(p.t, p.database, statements...)
}

func (p *project) admin(statements ...string) {
	p.t.Helper()
	p.exec(append([]string{"RESET ROLE"}, statements...)...)
}

func (p *project) session() *rig.PostgresSession { return p.server.Connect(p.t, p.database) }

// ask returns a query's values, with spaces between them.
func (p *project) ask(query string) string {
	p.t.Helper()
	return flat(p.server.Query(p.t, p.database, query))
}

func flat(rows rig.Rows) string {
	var values []string
	for _, row := range rows.Text() {
		values = append(values, row...)
	}
	return strings.Join(values, " ")
}

// slot returns something of the database's slot, or "" if it has none.
func (p *project) slot(expression string) string {
	p.t.Helper()
	return p.ask("SELECT " + expression + " FROM pg_replication_slots WHERE database = current_database()")
}

func (p *project) published() string {
	p.t.Helper()
	return p.ask("SELECT prrelid::regclass::text FROM pg_publication_rel ORDER BY 1")
}

func (p *project) sync() job.Report {
	p.t.Helper()
	return p.Run(0, "sync", "--json").Report()
}

// check syncs, and fails the test unless each table then equals its source.
func (p *project) check() job.Report {
	p.t.Helper()
	report := p.sync()
	p.Lake.EqualPostgres(p.t, p.server, p.database)
	return report
}

// stops syncs, and fails the test unless that needs a person, for a cause with each of the texts.
func (p *project) stops(texts ...string) {
	p.t.Helper()
	p.Run(3, "sync").Prints(texts...)
}

// recover resumes whatever has stopped, and checks the lake.
func (p *project) recover() {
	p.t.Helper()
	p.Run(0, "resume")
	p.check()
}

// lake asks DuckDB, with LOG for all rows of a table of the schema public.
func (p *project) lake(table, query string) string {
	p.t.Helper()
	return flat(rig.DuckDB(p.t, strings.ReplaceAll(query, "LOG", p.Lake.Log("erp_public__"+table))))
}

func (p *project) wantOps(table, want string) {
	p.t.Helper()
	drive.Equal(p.t, "the rows of "+table, p.Lake.Ops(p.t, "erp_public__"+table), want)
}

// statements returns the DDL table.
func (p *project) statements() string {
	p.t.Helper()
	if len(p.Lake.Files(p.t, "erp_public__public_ddl")) == 0 {
		return ""
	}
	return p.lake("public_ddl", "SELECT statement, '->', action FROM LOG ORDER BY _seq")
}

const (
	createT = "CREATE TABLE t (id int PRIMARY KEY, a int, b text)"
	fillT   = "INSERT INTO t VALUES (1, 10, 'a'), (2, 20, 'b')"
)
