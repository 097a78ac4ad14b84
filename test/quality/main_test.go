// Package quality tests data quality checks and the lake's own tables from
// outside: the freshet binary copies real databases, and DuckDB reads the results.
package quality

import (
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/maintain"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

var mysql = rig.SharedMySQL(rig.MySQLOptions{})

func TestMain(m *testing.M) {
	defer mysql.Close()
	m.Run()
}

// checks returns a source's option that gives one table some checks.
func checks(table string, entries ...string) string {
	return "table_options: {" + table + ": {checks: {" + strings.Join(entries, ", ") + "}}}"
}

// ask returns DuckDB's answer, a line for each row. The lake's own tables have their names.
func ask(t *testing.T, lake audit.Lake, query string) string {
	t.Helper()
	for _, name := range []string{"job_history", "data_quality_metrics", "data_quality_summary"} {
		query = strings.ReplaceAll(query, name, lake.Log(name))
	}
	return strings.Join(rig.DuckDB(t, query).Lines(), "\n")
}

func report(t *testing.T, p *drive.Project, code int) maintain.Report {
	t.Helper()
	return drive.Decode[drive.Document[maintain.Report]](t, p.Run(code, "maintain", "--json").Stdout).Results[0]
}
