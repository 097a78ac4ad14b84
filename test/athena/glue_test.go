package athena

import (
	"fmt"
	"strings"
	"testing"
)

// glueProject is read through the glue target's tables and views.
type glueProject struct{ *project }

func newGlueProject(t *testing.T) *glueProject {
	t.Helper()
	return &glueProject{newProject(t)}
}

func (p *glueProject) athena() string { return "athena: {type: glue, database: " + p.Database + "}" }

// configure writes freshet.yaml. Each option is a line of YAML under the source.
func (p *glueProject) configure(targets string, options ...string) {
	p.t.Helper()
	p.Write("freshet.yaml", p.Config(p.lake(), p.Server.Addr(), options...)+"targets: {"+targets+"}\n")
}

// name returns a table's or a view's name for Trino.
func (p *glueProject) name(table string) string {
	return fmt.Sprintf(`"%s"."%s"`, p.Database, p.Directory(table))
}

// tables lists the Glue database, without the prefix that all its names have.
func (p *glueProject) tables() string {
	p.t.Helper()
	return strings.ReplaceAll(p.column("SHOW TABLES FROM "+p.Database), p.Directory(""), "")
}

// wantView compares a view with SELECT * of its table, for columns that both engines print alike.
func (p *glueProject) wantView(source, view string) {
	p.t.Helper()
	const own = 5
	got := p.query("SELECT * FROM " + p.name(view))
	for i, row := range got {
		got[i] = row[:len(row)-own]
	}
	p.wantRows(view, got, p.Server.Query(p.t, "SELECT * FROM "+p.Database+"."+source))
}
