package soak

import (
	"sync/atomic"
	"testing"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
	"github.com/freshet-cdc/freshet/test/internal/writes"
)

// postgres is a primary. For each failover it gets a new standby, to which its slots are synchronised.
type postgres struct {
	t       *testing.T
	name    string
	server  atomic.Pointer[rig.Postgres]
	standby *rig.Postgres
	session *rig.PostgresSession
}

func newPostgres(t *testing.T) database {
	p := &postgres{t: t}
	server := rig.StartPostgres(t, rig.PostgresOptions{})
	p.name = server.NewDatabase(t)
	p.use(server)
	return p
}

func (p *postgres) use(server *rig.Postgres) {
	p.server.Store(server)
	p.session = server.Connect(p.t, p.name)
}

func (p *postgres) url(link string) string { return sqlURL("postgres", link, p.primary(), p.name) }
func (p *postgres) primary() string        { return p.server.Load().Addr() }
func (p *postgres) schema() string         { return "public" }
func (p *postgres) key() string            { return "id" }
func (p *postgres) settings() []string     { return nil }

func (p *postgres) create(table string) error {
	more := ""
	if table == scratch {
		more = ", bulk TEXT STORAGE EXTERNAL DEFAULT repeat('which the log leaves out', 100)"
	}
	return p.session.Run("CREATE TABLE " + table + " (id INT PRIMARY KEY, mark INT, email VARCHAR(99)" + more + ")")
}

func (p *postgres) apply(all []writes.Write, commit bool) error {
	return p.session.Run(writes.SQL(all, commit)...)
}

func (p *postgres) alter(change alteration) error {
	return p.session.Run(change.statements("ALTER %s TYPE VARCHAR(20)")...)
}

func (p *postgres) restart(crashed func()) {
	server := p.server.Load()
	server.Kill()
	crashed()
	drive.Must(p.t, server.Restart())
	p.use(server)
}

func (p *postgres) ask(server *rig.Postgres, query string) string {
	return server.Query(p.t, p.name, query).Text()[0][0]
}

// standBy needs the slots to move past the standby's beginning.
func (p *postgres) standBy(capture func()) {
	if p.standby != nil {
		return
	}
	server := p.server.Load()
	p.ask(server, "SELECT pg_create_physical_replication_slot('standby', true)")
	p.standby = server.StartStandby(p.t, "primary_slot_name=standby", "hot_standby_feedback=on")
	await(p.t, "the slots to reach the standby", func() bool {
		p.ask(server, "SELECT pg_log_standby_snapshot()")
		capture()
		p.catchUp()
		return p.ask(p.standby, "SELECT pg_sync_replication_slots(); SELECT count(*) FROM pg_replication_slots WHERE synced AND NOT temporary") == "2"
	})
}

func (p *postgres) catchUp() {
	end := p.ask(p.server.Load(), "SELECT pg_current_wal_flush_lsn()")
	await(p.t, "the standby", func() bool { return p.ask(p.standby, "SELECT pg_last_wal_replay_lsn() >= '"+end+"'") == "t" })
}

func (p *postgres) failOver(crashed func()) {
	p.catchUp()
	drive.Must(p.t, p.server.Load().Close())
	crashed()
	await(p.t, "the promotion", func() bool { return p.ask(p.standby, "SELECT NOT pg_is_in_recovery() OR pg_promote()") == "t" })
	p.use(p.standby)
	p.standby = nil
}

func (p *postgres) wantEqual(lake audit.Lake) { lake.EqualPostgres(p.t, p.server.Load(), p.name) }
