package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/pipeline"
)

var mysql = rig.SharedMySQL(rig.MySQLOptions{})

func TestMain(m *testing.M) {
	defer mysql.Close()
	m.Run()
}

// pipe is a lake, and the config that fills it from a source.
type pipe struct {
	audit.Lake
	from   string
	config *config.Config
}

// newPipe takes the source's URL, and its settings as YAML flow entries.
func newPipe(t *testing.T, url, settings string) *pipe {
	t.Helper()
	s := &pipe{Lake: audit.Lake{Dir: t.TempDir(), Source: "erp"}, from: url}
	s.configure(t, settings)
	return s
}

// shop is a MySQL database and a lake that copies it.
type shop struct {
	*pipe
	server   *rig.MySQL
	session  *rig.Session
	database string
}

// newShop runs the statements in a new database. Settings are the source's, as YAML flow entries.
func newShop(t *testing.T, server *rig.MySQL, settings string, statements ...string) *shop {
	t.Helper()
	s := &shop{server: server, session: server.Connect(t), database: server.NewDatabase(t)}
	s.session.Exec(t, append([]string{"USE " + s.database}, statements...)...)
	s.pipe = newPipe(t, server.URL(s.database), settings)
	return s
}

func (s *pipe) configure(t *testing.T, settings string) {
	t.Helper()
	text := fmt.Sprintf("{lake: %q, sources: {erp: {url: %q, %s}}}", s.Dir, s.from, settings)
	var err error
	if s.config, err = config.Parse([]byte(strings.ReplaceAll(text, ", }", "}")), "test"); err != nil {
		t.Fatal(err)
	}
}

func (s *pipe) sync(t *testing.T) job.Report {
	t.Helper()
	reports, err := pipeline.Sync(t.Context(), public.Of(s.config), job.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return reports[0]
}

func (s *shop) directory(table string) string { return "erp_" + s.database + "__" + table }
