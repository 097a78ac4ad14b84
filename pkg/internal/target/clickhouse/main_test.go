package clickhouse_test

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/clickhouse"
	"github.com/freshet-cdc/freshet/pkg/internal/target/targettest"
	"github.com/freshet-cdc/freshet/pkg/internal/target/warehouse"
)

// The shards have two names for one address, so that each can have a port of its own in host. Nothing
// connects to the native ports: the engine takes the cluster "alone" for itself.
const clusters = `<tcp_port>2</tcp_port><macros><cluster>pair</cluster></macros><remote_servers><pair>
<shard><weight>1</weight><internal_replication>true</internal_replication><replica><host>127.0.0.1</host><port>1</port></replica></shard>
<shard><weight>3</weight><internal_replication>true</internal_replication><replica><host>localhost</host><port>1</port></replica></shard>
</pair><alone><shard><replica><host>127.0.0.1</host><port>2</port></replica></shard></alone>
<second><shard><replica><host>localhost</host><port>1</port></replica></shard></second></remote_servers>`

var (
	first  = rig.SharedChDB(clusters)
	second = rig.SharedChDB(clusters)
)

func TestMain(m *testing.M) {
	defer first.Close()
	defer second.Close()
	m.Run()
}

// subject is a database of its own, on one server or on each of two shards.
type subject struct {
	t        *testing.T
	servers  []*rig.ClickHouse
	database string
	options  *config.ClickHouseOptions
	// prepare, if set, comes before each table is opened, and around, if set, stands between the target and its transport.
	prepare func(target.Table)
	around  func(next http.RoundTripper, request *http.Request) (*http.Response, error)
}

// newSubject takes lines of YAML for the target.
func newSubject(t *testing.T, lines ...string) *subject {
	t.Helper()
	s := &subject{t: t, servers: []*rig.ClickHouse{first.Get(t)}}
	s.database = s.servers[0].NewDatabase(t)
	s.configure(lines...)
	return s
}

func (s *subject) configure(lines ...string) {
	s.t.Helper()
	hosts := s.servers[0].Addr
	if len(s.servers) > 1 {
		hosts += "," + strings.Replace(s.servers[1].Addr, "127.0.0.1", "localhost", 1)
	}
	lines = append([]string{"type: clickhouse", "host: " + hosts, "database: " + s.database, "username: " + rig.ClickHouseUser, "password: " + rig.ClickHousePassword}, lines...)
	c, err := config.Parse([]byte("lake: ./lake\nsources: {erp: {url: 'mysql://cdc@127.0.0.1/shop'}}\ntargets:\n  subject:\n    "+strings.Join(lines, "\n    ")), "freshet.yaml")
	if err != nil {
		s.t.Fatal(err)
	}
	s.options = c.Targets[0].ClickHouse
}

func suiteOf(fresh func(*testing.T) *subject) targettest.Suite {
	return targettest.Suite{
		New:   func(t *testing.T, _ string) targettest.Subject { return fresh(t) },
		Reads: func(_ *http.Request, body []byte) bool { return bytes.HasPrefix(body, []byte("SELECT")) },
	}
}

func (s *subject) world() *targettest.World {
	return suiteOf(func(*testing.T) *subject { return s }).NewWorld(s.t)
}

// start begins a parallel test.
func start(t *testing.T, lines ...string) (*subject, *targettest.World) {
	t.Helper()
	t.Parallel()
	s := newSubject(t, lines...)
	return s, s.world()
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

type prepared struct {
	*warehouse.Target
	prepare func(target.Table)
}

func (p prepared) Open(ctx context.Context, t target.Table) (target.Copy, error) {
	p.prepare(t)
	return p.Target.Open(ctx, t)
}

func (s *subject) Target(w targettest.Wiring) target.Target {
	transport := w.Transport
	if s.around != nil {
		transport = roundTripper(func(request *http.Request) (*http.Response, error) { return s.around(w.Transport, request) })
	}
	secret := func(context.Context) (config.Secret, error) { return s.options.Password, nil }
	made := warehouse.New(clickhouse.New(s.options, transport, secret, target.NewBudget()))
	if made.Pause = time.Millisecond; s.prepare != nil {
		return prepared{made, s.prepare}
	}
	return made
}

// query runs a statement on each server, with $ for the database, and returns all their rows.
func (s *subject) query(statement string) (rows rig.Rows) {
	s.t.Helper()
	for _, server := range s.servers {
		rows = append(rows, server.Query(s.t, strings.ReplaceAll(statement, "$", s.database))...)
	}
	return rows
}

// want compares a query's rows, as in "1 a; 2 b".
func (s *subject) want(query, want string) {
	s.t.Helper()
	lines := s.query(query).Lines()
	if got := strings.Join(lines, "; "); got != want {
		s.t.Errorf("%s\n got %s\nwant %s", query, got, want)
	}
}

// fails makes a run, whose error must have all the parts.
func (s *subject) fails(w *targettest.World, parts ...string) {
	s.t.Helper()
	_, err := w.Run(s.t.Context())
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			s.t.Fatalf("got the error %v, and want one with %q", err, part)
		}
	}
}

// stored returns the name that a table's rows are under.
func (s *subject) stored(t target.Table) string {
	if len(s.servers) > 1 {
		return s.options.Table.Fill(t.Parts) + "_local"
	}
	return s.options.Table.Fill(t.Parts)
}

func (s *subject) Read(t target.Table, columns []target.Column) [][]*string {
	s.t.Helper()
	engines := s.query("SELECT engine FROM system.tables WHERE database = '$' AND name = '" + s.stored(t) + "'").Text()
	if len(engines) == 0 {
		return nil
	}
	var cells []string
	for _, c := range columns {
		cell := "toString(`" + c.Name + "`)"
		if c.Type.Kind == change.Binary {
			cell = "lower(hex(`" + c.Name + "`))"
		}
		cells = append(cells, cell)
	}
	from := "$.`" + s.stored(t) + "`"
	if engines[0][0] == "ReplacingMergeTree" {
		from += " FINAL"
	}
	return s.query("SELECT " + strings.Join(cells, ", ") + " FROM " + from)
}

func (s *subject) Drop(t target.Table) {
	s.query("DROP TABLE $.`" + s.options.Table.Fill(t.Parts) + "` SYNC")
	s.query("DROP TABLE IF EXISTS $.`" + s.stored(t) + "` SYNC")
}

func (s *subject) Holds(text string) bool {
	for _, server := range s.servers {
		tables := server.Query(s.t, "SELECT name FROM system.tables WHERE engine != 'Distributed' AND database = '"+s.database+"'").Text()
		if slices.ContainsFunc(tables, func(name []string) bool {
			return len(server.Query(s.t, fmt.Sprintf("SELECT 1 FROM %s.`%s` WHERE position(toString(tuple(*)), unhex('%s')) > 0 SETTINGS apply_deleted_mask = 0",
				s.database, name[0], hex.EncodeToString([]byte(text))))) > 0
		}) {
			return true
		}
	}
	return false
}
