package conformance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/writes"
)

// session is what the rig's sessions of either SQL database do.
type session interface {
	Run(statements ...string) error
	Exec(tb testing.TB, statements ...string)
	Query(tb testing.TB, query string) rig.Rows
}

type sqlDatabase struct {
	session
	address, home string
}

func newMySQL(t *testing.T, server *rig.MySQL) database {
	name, session := server.NewDatabase(t), server.Connect(t)
	session.Exec(t, "USE "+name)
	return sqlDatabase{session: session, address: server.URL(name), home: name}
}

func newPostgres(t *testing.T) database {
	server := postgres.Get(t)
	name := server.NewDatabase(t)
	return sqlDatabase{session: server.Connect(t, name), address: server.URL(name), home: "public"}
}

func (d sqlDatabase) url() string        { return d.address }
func (d sqlDatabase) schema() string     { return d.home }
func (d sqlDatabase) settings() []string { return nil }
func (d sqlDatabase) above(n int) string { return fmt.Sprint("id > ", n) }
func (d sqlDatabase) columns() [3]string { return [3]string{"id", "mark", "email"} }

func (d sqlDatabase) create(t *testing.T, table string) {
	d.Exec(t, "CREATE TABLE "+table+" (id INT PRIMARY KEY, mark INT, email VARCHAR(99))")
}

func (d sqlDatabase) drop(t *testing.T, table string) { d.Exec(t, "DROP TABLE "+table) }

func (d sqlDatabase) rename(t *testing.T, from, to string) {
	d.Exec(t, "ALTER TABLE "+from+" RENAME TO "+to)
}

func (d sqlDatabase) apply(all []writes.Write, commit bool) error {
	return d.Run(writes.SQL(all, commit)...)
}

func (d sqlDatabase) rows(t *testing.T, table string) (rows []string) {
	for _, row := range d.Query(t, "SELECT id, mark, email FROM "+table).Text() {
		rows = append(rows, strings.Join(row, " "))
	}
	return rows
}
