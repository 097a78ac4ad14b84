// Package export tests the targets that write files, envelope, ndjson and flink-cdc-multi, from
// outside: the freshet binary copies real databases, and DuckDB reads what it writes.
package export

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

var (
	mysql    = rig.SharedMySQL(rig.MySQLOptions{})
	mongodb  = rig.SharedMongoDB(rig.MongoDBOptions{Version: rig.NewestMongoDB})
	postgres = rig.SharedPostgres(rig.PostgresOptions{})
	moto     = rig.SharedAWS()
	gcs      = rig.SharedGCS()
	hdfs     = rig.SharedHDFS()
)

func TestMain(m *testing.M) {
	defer mysql.Close()
	defer mongodb.Close()
	defer postgres.Close()
	defer moto.Close()
	defer gcs.Close()
	defer hdfs.Close()
	m.Run()
}

const (
	envelopes = "targets: {raw: {type: envelope, path: raw}}\n"
	// secret is in every value that is hashed or dropped.
	secret = "s3cr3t"
)

type project struct {
	*drive.Project
	t *testing.T
}

func onMySQL(t *testing.T) *project {
	t.Helper()
	t.Parallel()
	return &project{drive.New(t, mysql.Get(t)), t}
}

// configure writes freshet.yaml. Each option is a line of YAML under the source.
func (p *project) configure(url, targets string, options ...string) {
	p.t.Helper()
	lines := append([]string{"url: " + url, "hash_key: pepper"}, options...)
	text := "lake: lake\nsources:\n  erp:\n    " + strings.Join(lines, "\n    ") + "\n" + targets
	p.Write("freshet.yaml", strings.ReplaceAll(text, rig.MySQLPassword, "${ERP_PASSWORD}"))
}

func hashed(text string) string {
	mac := hmac.New(sha256.New, []byte("pepper"))
	mac.Write([]byte(text))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

// files reads a table's Parquet files in a folder of the project.
func (p *project) files(folder, table string) string {
	return "read_parquet('" + filepath.Join(p.Dir, folder, p.Directory(table), "*", "*.parquet") + "', union_by_name = true)"
}

func (p *project) want(query string, want ...string) {
	p.t.Helper()
	drive.Answers(p.t, query, want...)
}

// wantChanges compares a table's envelopes, but for the snapshot's, with some like "u BEFORE AFTER".
func (p *project) wantChanges(table string, want ...string) {
	p.t.Helper()
	p.want("SELECT op, before, after FROM "+p.files("raw", table)+" WHERE op <> 'r' ORDER BY (source->>'_seq')::BIGINT, op = 't'", want...)
}

// wantNowhere fails if a row of a table has a text, in the lake or among the envelopes.
func (p *project) wantNowhere(table, text string) {
	p.t.Helper()
	for _, folder := range []string{"lake", "raw"} {
		p.want("SELECT count(*) > 0, count(*) FILTER (contains(whole::VARCHAR, '"+text+"')) FROM "+p.files(folder, table)+" whole", "true 0")
	}
}
