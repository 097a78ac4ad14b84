// Package athena tests the glue and iceberg targets from outside: the freshet binary and
// the load function copy a real MySQL into moto, and Trino and pyiceberg read it through Glue.
package athena

import (
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

var (
	mysql = rig.SharedMySQL(rig.MySQLOptions{})
	moto  = rig.SharedAWS()
	trino = rig.SharedTrino(moto)
)

func TestMain(m *testing.M) {
	defer mysql.Close()
	defer moto.Close()
	defer trino.Close()
	m.Run()
}

// project has its lake on S3. Its Glue database has the name of its MySQL one.
type project struct {
	*drive.Project
	t      *testing.T
	bucket string
}

func newProject(t *testing.T) *project {
	t.Helper()
	t.Parallel()
	p := &project{Project: drive.New(t, mysql.Get(t)), t: t, bucket: moto.Get(t).NewBucket(t)}
	p.Env = append(p.Env, moto.Get(t).Env()...)
	return p
}

func (p *project) lake() string { return "s3://" + p.bucket + "/ods" }

func (p *project) query(query string, settings ...string) rig.Rows {
	p.t.Helper()
	return trino.Get(p.t).Query(p.t, query, settings...)
}

// column returns the first column of a query's rows, joined by spaces.
func (p *project) column(query string) string {
	p.t.Helper()
	var values []string
	for _, row := range p.query(query).Text() {
		values = append(values, row[0])
	}
	return strings.Join(values, " ")
}

func (p *project) wantRows(what string, got, want rig.Rows) {
	p.t.Helper()
	if got.Sorted() != want.Sorted() {
		p.t.Fatalf("%s has\n%s\nand the source\n%s", what, got.Sorted(), want.Sorted())
	}
}
