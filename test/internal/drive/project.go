// Package drive runs the built freshet binary as a user would, for the tests beside it.
package drive

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/rig"
)

// Project is a working directory and a database of its own. No output of a
// command, and no file left in the directory, may hold the password.
type Project struct {
	Dir      string
	Server   *rig.MySQL
	Database string
	// Lake is ./lake, as the source erp has it.
	Lake audit.Lake
	// Env is all of a command's environment.
	Env []string

	t      *testing.T
	binary string
}

// New returns a project with an empty database.
func New(t *testing.T, server *rig.MySQL) *Project {
	t.Helper()
	p := Bare(t)
	p.Server, p.Database = server, server.NewDatabase(t)
	return p
}

// Bare returns a project with no MySQL server, for another kind of source.
func Bare(t *testing.T) *Project {
	t.Helper()
	p := &Project{Dir: t.TempDir(), t: t, binary: rig.Build(t, "./cmd/freshet")}
	p.Lake = audit.Lake{Dir: filepath.Join(p.Dir, "lake"), Source: "erp"}
	p.Env = []string{
		"PATH=" + filepath.Dir(p.binary) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + p.Dir, "TMPDIR=" + p.Dir, "TERM=xterm", "ERP_PASSWORD=" + rig.MySQLPassword,
		"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_REGION=us-east-1",
		"AWS_EC2_METADATA_DISABLED=true", "SNOWFLAKE_DISABLE_PLATFORM_DETECTION=true", lazyCollector,
	}
	t.Cleanup(func() { NoPasswordIn(t, p.Dir) })
	return p
}

// URL returns the database's URL, with its password.
func (p *Project) URL() string { return p.Server.URL(p.Database) }

// Table returns "database.table".
func (p *Project) Table(name string) string { return p.Database + "." + name }

// Directory returns where the source erp keeps a table.
func (p *Project) Directory(table string) string { return "erp_" + p.Database + "__" + table }

// Exec runs statements in the database, as root.
func (p *Project) Exec(statements ...string) {
	p.t.Helper()
	p.Server.Exec(p.t, append([]string{"USE " + p.Database, "/*!80000 SET cte_max_recursion_depth = 10000000 */"}, statements...)...)
}

// CreateOrders creates the table orders, with the ids 1 to rows.
func (p *Project) CreateOrders(rows int) {
	p.t.Helper()
	p.Exec("CREATE TABLE orders (id INT PRIMARY KEY, total DECIMAL(10,2), note VARCHAR(200), placed DATETIME)", InsertOrders(1, rows))
}

// InsertOrders returns one statement that adds the ids first to last. Each
// row is about 150 bytes that do not compress, placed on one of three days.
func InsertOrders(first, last int) string {
	return fmt.Sprintf("INSERT INTO orders (id, total, note, placed) WITH RECURSIVE n (i) AS (SELECT %d UNION ALL SELECT i + 1 FROM n WHERE i < %d)"+
		" SELECT i, i / 4, SHA2(i, 512), TIMESTAMP '2024-04-01 05:00:00' + INTERVAL (i %% 3) DAY FROM n", first, last)
}

// Config returns a config for the source erp at addr. Each option is a line of YAML under the source.
func (p *Project) Config(lake, addr string, options ...string) string {
	lines := append([]string{fmt.Sprintf("url: mysql://%s@%s/%s", rig.MySQLUser, addr, p.Database), "password: ${ERP_PASSWORD}"}, options...)
	return "lake: " + lake + "\nsources:\n  erp:\n    " + strings.Join(lines, "\n    ") + "\n"
}

// Configure writes freshet.yaml, for the project's lake and server.
func (p *Project) Configure(options ...string) {
	p.t.Helper()
	p.Write("freshet.yaml", p.Config("lake", p.Server.Addr(), options...))
}

// Write replaces a file in the directory.
func (p *Project) Write(name, content string) {
	p.t.Helper()
	Must(p.t, os.WriteFile(filepath.Join(p.Dir, name), []byte(content), 0o644))
}

// Read returns a file in the directory.
func (p *Project) Read(name string) string {
	p.t.Helper()
	content, err := os.ReadFile(filepath.Join(p.Dir, name))
	Must(p.t, err)
	return string(content)
}

// WantOps fails the test unless the table's rows in the lake are, by _op, as in "c=2 r=10".
func (p *Project) WantOps(table, want string) {
	p.t.Helper()
	if got := p.Lake.Ops(p.t, p.Directory(table)); got != want {
		p.t.Errorf("%s has the rows %q, want %q", table, got, want)
	}
}

// WantEqual fails the test unless the lake is sound, and each table equals its source.
func (p *Project) WantEqual() {
	p.t.Helper()
	p.Lake.Equal(p.t, p.Server)
	p.Lake.Sound(p.t)
}

// NoPasswordIn fails the test if a file under dir holds the password.
func NoPasswordIn(t *testing.T, dir string) {
	t.Helper()
	Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(rig.MySQLPassword)) {
			t.Errorf("%s holds the password", path)
		}
		return err
	}))
}
