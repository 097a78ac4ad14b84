package soak

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
	"github.com/freshet-cdc/freshet/test/internal/writes"
)

// mysql is a primary, and from the first failover on a replica. They change places.
type mysql struct {
	t       *testing.T
	name    string
	server  atomic.Pointer[rig.MySQL]
	replica *rig.MySQL
	// down means that the replica has crashed as a primary.
	down    bool
	session *rig.Session
}

func startMySQL(t *testing.T) *rig.MySQL {
	return rig.StartMySQL(t, rig.MySQLOptions{Flags: []string{
		"--gtid-mode=ON", "--enforce-gtid-consistency", "--max-binlog-size=65536", "--binlog-row-image=NOBLOB", "--relay-log=relay", "--skip-replica-start",
	}})
}

func newMySQL(t *testing.T) database {
	m := &mysql{t: t}
	server := startMySQL(t)
	m.name = server.NewDatabase(t)
	m.use(server)
	return m
}

func (m *mysql) use(server *rig.MySQL) {
	m.server.Store(server)
	m.session = server.Connect(m.t)
	m.session.Exec(m.t, "USE "+m.name)
}

func (m *mysql) url(link string) string { return sqlURL("mysql", link, m.primary(), m.name) }
func (m *mysql) primary() string        { return m.server.Load().Addr() }
func (m *mysql) schema() string         { return m.name }
func (m *mysql) key() string            { return "id" }
func (m *mysql) settings() []string     { return nil }

func sqlURL(scheme, link, primary, database string) string {
	if link != "" {
		primary = link
	}
	return fmt.Sprintf("%s://%s@%s/%s", scheme, rig.MySQLUser, primary, database)
}

func (m *mysql) create(table string) error {
	more := ""
	if table == scratch {
		more = ", bulk TEXT DEFAULT ('which the log leaves out')"
	}
	return m.session.Run("CREATE TABLE " + table + " (id INT PRIMARY KEY, mark INT, email VARCHAR(99)" + more + ")")
}

func (m *mysql) apply(all []writes.Write, commit bool) error {
	return m.session.Run(writes.SQL(all, commit)...)
}

func (m *mysql) alter(change alteration) error {
	return m.session.Run(change.statements("MODIFY %s VARCHAR(20)")...)
}

func (m *mysql) restart(crashed func()) {
	server := m.server.Load()
	server.Kill()
	crashed()
	drive.Must(m.t, server.Restart())
	m.use(server)
}

func (m *mysql) standBy(func()) {
	if m.replica == nil {
		m.replica = startMySQL(m.t)
	} else if m.down {
		drive.Must(m.t, m.replica.Restart())
	}
	m.down = false
	m.replica.Exec(m.t, "STOP REPLICA", "RESET REPLICA ALL", fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = %d,"+
		" SOURCE_USER = 'root', SOURCE_AUTO_POSITION = 1", m.server.Load().Port()), "START REPLICA")
	m.catchUp()
}

func (m *mysql) catchUp() {
	executed := strings.ReplaceAll(m.server.Load().Query(m.t, "SELECT @@gtid_executed").Text()[0][0], "\n", "")
	if m.replica.Query(m.t, fmt.Sprintf("SELECT WAIT_FOR_EXECUTED_GTID_SET('%s', %.0f)", executed, patience.Seconds())).Text()[0][0] != "0" {
		m.t.Fatalf("the replica did not catch up:\n%s", m.replica.Log())
	}
}

func (m *mysql) failOver(crashed func()) {
	m.catchUp()
	old := m.server.Load()
	old.Kill()
	crashed()
	m.replica.Exec(m.t, "STOP REPLICA", "RESET REPLICA ALL")
	m.use(m.replica)
	m.replica, m.down = old, true
}

func (m *mysql) wantEqual(lake audit.Lake) { lake.Equal(m.t, m.server.Load()) }
