package clickhouse_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/clickhouse"
	"github.com/freshet-cdc/freshet/pkg/internal/target/targettest"
)

// newShards returns a subject in split mode, on two engines.
func newShards(t *testing.T, lines ...string) *subject {
	t.Helper()
	s := newSubject(t)
	s.servers = append(s.servers, second.Get(t))
	s.servers[1].Query(t, "CREATE DATABASE "+s.database)
	s.configure(append(lines, "split_mode: true")...)
	return s
}

func (s *subject) distribute(name, engine string) {
	s.query("CREATE TABLE $." + name + "_local (id Int64, value Nullable(String), _seq UInt64, gone UInt8) ENGINE = " + engine)
	s.query("CREATE TABLE $." + name + " AS $." + name + "_local ENGINE = Distributed('{cluster}', $, " + name + "_local, rand())")
}

const logEngine = "MergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 100"

func TestShardsGetRowsByWeight(t *testing.T) {
	t.Parallel()
	s := newShards(t)
	s.distribute("orders", "MergeTree ORDER BY id")
	s.distribute("visits", logEngine)
	w := s.world()
	orders := w.Table("orders", targettest.Plain("id"), inserts(w, 1, 8)...)
	w.Table("visits", targettest.Plain(), inserts(w, 1, 2000)...)
	w.Load()
	orders.Commit(w.Row(change.Delete, "4"), w.Row(change.Delete, "5"), w.Row(change.Update, "8", "new"))
	w.Load()
	s.want("SELECT arraySort(groupArray(id)) FROM $.orders_local", "[8]; [1,2,3,6,7]")
	s.want("SELECT round(count() / 500) FROM $.visits_local", "1; 3")

	s.configure("sharding_key: value", "split_mode: true")
	s.fails(w, "sharding_key is not part of its key")
	s.want("SELECT count() FROM (SELECT value FROM $.visits_local GROUP BY value HAVING count() > 1)", "0; 0")
	s.configure()
	s.fails(w, "is sharded by rand()", "split_mode: true")
}

func TestShardingKeyKeepsItsRowsTogether(t *testing.T) {
	t.Parallel()
	s := newShards(t, "sharding_key: value")
	s.distribute("visits", logEngine)
	w := s.world()
	rows := inserts(w, 1, 200)
	for i := range rows {
		rows[i].Values[1] = fmt.Sprint(i % 20)
	}
	w.Table("visits", targettest.Plain(), rows...)
	w.Load()
	s.want("SELECT groupUniqArray(n) FROM (SELECT count() AS n FROM $.visits_local GROUP BY value)", "[10]; [10]")
}

func TestWritingThroughADistributedTable(t *testing.T) {
	s, w := start(t, "save_mode_create_template: CREATE TABLE ${table} (id Int64, value Nullable(String)) ENGINE = Distributed(alone, ${database}, ${table}_local, id)")
	for _, name := range []string{"orders", "visits"} {
		s.query("CREATE TABLE $." + name + "_local (id Int64, value Nullable(String)) ENGINE = " + logEngine)
	}
	orders := w.Table("orders", targettest.Plain("id"), inserts(w, 1, 3)...)
	w.Table("visits", targettest.Plain(), inserts(w, 1, 3)...)
	var lost atomic.Bool
	s.watch(func(body []byte, send func()) error {
		if bytes.Contains(body, []byte("`visits` (")) && !lost.Swap(true) {
			send()
			return errors.New("the reply is lost")
		}
		return nil
	})
	if w.Load(); !lost.Load() {
		t.Error("no reply was lost")
	}
	orders.Commit(w.Row(change.Update, "1", "new"), w.Row(change.Delete, "2"))
	w.Load()
}

// door returns another address of a server's, which gives no answer of ClickHouse's while it is shut.
func door(t *testing.T, to *rig.ClickHouse, shut func() bool) string {
	t.Helper()
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: to.Addr})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if shut() {
			http.Error(w, "no healthy upstream", http.StatusServiceUnavailable)
			return
		}
		proxy.ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestFailover(t *testing.T) {
	s, w := start(t, "bulk_size: 2")
	var left atomic.Int64
	left.Store(1000)
	s.options.Hosts = []string{
		door(t, s.servers[0], func() bool { return true }), door(t, s.servers[0], func() bool { return left.Add(-1) < 0 }), s.servers[0].Addr,
	}
	visits := w.Table("visits", targettest.Plain(), inserts(w, 1, 5)...)
	w.Load()
	// The host goes away before the run, and then among its inserts.
	for _, requests := range []int64{0, 10} {
		left.Store(requests)
		visits.Commit(inserts(w, 1, 9)...)
		if w.Load(); left.Load() >= 0 {
			t.Errorf("the host was to fail after %d requests, and did not", requests)
		}
	}
	s.options.Hosts = s.options.Hosts[:2]
	visits.Commit(inserts(w, 1, 1)...)
	s.fails(w, "no answer from ClickHouse at "+s.options.Hosts[0], "nor at "+s.options.Hosts[1], "503")
}

func TestAnotherHostGoesOnWithADistributedTable(t *testing.T) {
	t.Parallel()
	s := newShards(t, "data_save_mode: ERROR_WHEN_DATA_EXISTS")
	s.distribute("visits", logEngine)
	w := s.world()
	visits := w.Table("visits", targettest.Plain(), inserts(w, 1, 9)...)
	w.Load()
	for _, away := range []bool{true, false} {
		// The first host fails one greeting, so the second is the one in use.
		s.watch(func(body []byte, _ func()) error {
			if away && bytes.HasPrefix(body, []byte("SELECT 1 AS one")) {
				away = false
				return errors.New("away")
			}
			return nil
		})
		visits.Commit(inserts(w, 1, 9)...)
		w.Load()
	}
}

func TestAHostWithNoRecordIsNotLoadedTwice(t *testing.T) {
	s, w := start(t)
	visits := w.Table("visits", targettest.Plain(), inserts(w, 1, 2)...)
	w.Load()
	s.query("DROP TABLE $._freshet_copies")
	visits.Commit(inserts(w, 3, 3)...)
	s.fails(w, "no record of it")
	s.want("SELECT count() FROM $.visits", "2")
}

func connect(t *testing.T, options config.ClickHouseOptions, transport http.RoundTripper, password string) (*clickhouse.Dialect, error) {
	t.Helper()
	options.Username = rig.ClickHouseUser
	d := clickhouse.New(&options, transport, func(context.Context) (config.Secret, error) { return config.NewSecret(password), nil }, target.NewBudget())
	defer d.Close(t.Context())
	return d, d.Connect(t.Context())
}

func TestTLS(t *testing.T) {
	t.Parallel()
	s := newSubject(t)
	secure := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.servers[0].Addr}))
	defer secure.Close()
	s.options.Hosts, s.options.TLS = []string{secure.Listener.Addr().String()}, true
	if _, err := connect(t, *s.options, nil, rig.ClickHousePassword); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("with an unknown certificate got %v", err)
	}
	s.around = func(_ http.RoundTripper, request *http.Request) (*http.Response, error) {
		return secure.Client().Transport.RoundTrip(request)
	}
	w := s.world()
	w.Table("orders", targettest.Plain("id"), inserts(w, 1, 2)...)
	w.Load()
}

func TestDebiansServer(t *testing.T) {
	t.Parallel()
	replica := func(host string) string { return "<replica><host>" + host + "</host><port>1</port></replica>" }
	server := rig.StartClickHouse(t, "<remote_servers><three>"+
		"<shard><weight>2</weight>"+replica("127.0.0.1")+replica("localhost")+"</shard>"+
		"<shard><weight>0</weight>"+replica("127.0.0.1")+"</shard>"+
		"<shard>"+replica("localhost")+"</shard></three></remote_servers>")
	options := config.ClickHouseOptions{Hosts: []string{server.Addr, "localhost:1"}, Database: "default"}
	const wrong = "not-the-password"
	if _, err := connect(t, options, nil, wrong); err == nil || !strings.Contains(err.Error(), "refused the login") || strings.Contains(err.Error(), wrong) {
		t.Errorf("with a wrong password got %v", err)
	}
	d, err := connect(t, options, nil, rig.ClickHousePassword)
	if err == nil || !strings.Contains(err.Error(), "runs ClickHouse 18.16") {
		t.Errorf("got %v, and want the version refused", err)
	}
	_, port, _ := net.SplitHostPort(server.Addr)
	got, err := d.Shards(t.Context(), "three")
	if want := []string{"[127.0.0.1:" + port + " localhost:1] [0 1]", "[127.0.0.1:" + port + "] []", "[localhost:1] [2]"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v, and want %q", got, err, want)
	}
	if _, err := d.Shards(t.Context(), "it's"); err == nil || !strings.Contains(err.Error(), "knows no cluster") {
		t.Errorf("got %v", err)
	}
}
