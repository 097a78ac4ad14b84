// Package conformance holds every source to the same promises: each test runs
// the built binaries against a real MySQL, PostgreSQL and MongoDB in turn.
package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/suite"
	"github.com/freshet-cdc/freshet/test/internal/drive"
	"github.com/freshet-cdc/freshet/test/internal/writes"
)

var (
	mysql    = rig.SharedMySQL(rig.MySQLOptions{})
	postgres = rig.SharedPostgres(rig.PostgresOptions{})
	mongodb  = rig.SharedMongoDB(rig.MongoDBOptions{})
	states   = rig.SharedStates()
)

func TestMain(m *testing.M) {
	defer mysql.Close()
	defer postgres.Close()
	defer mongodb.Close()
	defer states.Close()
	m.Run()
}

// database is an empty one, whose tables will have a key id, a number mark and a text email.
type database interface {
	url() string
	// schema is the first part of its tables' names.
	schema() string
	// settings are those of the source that it needs, as YAML flow entries.
	settings() []string
	// above is the condition that the id is greater than n.
	above(n int) string
	// columns are DuckDB's expressions for id, mark and email.
	columns() [3]string

	create(t *testing.T, table string)
	drop(t *testing.T, table string)
	rename(t *testing.T, from, to string)
	// apply makes one transaction of the writes, and commits it or not.
	apply(all []writes.Write, commit bool) error
	// rows returns each as "id mark email".
	rows(t *testing.T, table string) []string
}

const (
	insert = writes.Insert
	update = writes.Update
	remove = writes.Remove
	move   = writes.Move
)

// each runs a test on each kind of source.
func each(t *testing.T, test func(*pipeline)) {
	type kind struct {
		name string
		open func(*testing.T) database
	}
	for _, kind := range append([]kind{
		{"MySQL", func(t *testing.T) database { return newMySQL(t, mysql.Get(t)) }},
		{"PostgreSQL", newPostgres},
	}, suite.Draw(t.Name(),
		kind{"MongoDB", func(t *testing.T) database { return newMongoDB(t, false) }},
		kind{"MongoDB in columns", func(t *testing.T) database { return newMongoDB(t, true) }},
	)...) {
		t.Run(kind.name, func(t *testing.T) { test(newPipeline(t, kind.open(t))) })
	}
}

// pipeline is a database, and a directory in which the CLI copies it.
type pipeline struct {
	*drive.Project
	t  *testing.T
	db database
	// marks counts those that writes have been given.
	marks int
}

func newPipeline(t *testing.T, db database) *pipeline {
	p := &pipeline{Project: drive.Bare(t), t: t, db: db}
	p.Database = db.schema()
	p.configure()
	return p
}

func (p *pipeline) config(lake string, settings ...string) string {
	url := strings.Replace(p.db.url(), ":"+rig.MySQLPassword, "", 1)
	all := slices.Concat([]string{fmt.Sprintf("url: %q", url), `password: "${ERP_PASSWORD}"`}, p.db.settings(), settings)
	return fmt.Sprintf("{lake: %q, sources: {erp: {%s}}}", lake, strings.Join(all, ", "))
}

func (p *pipeline) configure(settings ...string) {
	p.Write("freshet.yaml", p.config("lake", settings...))
}

// fill creates a table with the ids 1 to rows.
func (p *pipeline) fill(table string, rows int) {
	p.t.Helper()
	p.db.create(p.t, table)
	p.do(table, insert, 1, rows)
}

// do writes to the ids first to last, in one transaction. A move adds 1,000 to each.
func (p *pipeline) do(table string, kind writes.Kind, first, last int) {
	p.t.Helper()
	var all []writes.Write
	for id := first; id <= last; id++ {
		p.marks++
		all = append(all, writes.Write{Table: table, Kind: kind, ID: id, To: id + 1000, Mark: p.marks})
	}
	drive.Must(p.t, p.db.apply(all, true))
}

// current returns a table's current state as the database's rows does.
func (p *pipeline) current(table string) (rows []string) {
	p.t.Helper()
	columns := p.db.columns()
	query := "SELECT " + strings.Join(columns[:], ", ") + " FROM " + p.Lake.Current(p.Lake.Table(p.t, p.Table(table)))
	for _, row := range rig.DuckDB(p.t, query).Text() {
		rows = append(rows, strings.Join(row, " "))
	}
	slices.Sort(rows)
	return rows
}

func (p *pipeline) wantState(table, want string) {
	p.t.Helper()
	if got := p.Lake.Table(p.t, p.Table(table)); got.State != want {
		p.t.Fatalf("%s is %s (%s), want %s", table, got.State, got.Cause, want)
	}
}

// wantEqual fails the test unless the lake is sound, and the tables are live and equal to the source's.
func (p *pipeline) wantEqual(tables ...string) {
	p.t.Helper()
	p.Lake.Sound(p.t)
	for _, table := range tables {
		p.wantState(table, "live")
		if got, want := p.current(table), slices.Sorted(slices.Values(p.db.rows(p.t, table))); !slices.Equal(got, want) {
			p.t.Errorf("%s has %d rows and the source %d:\n%.1000s\n%.1000s", table, len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
		}
	}
}
