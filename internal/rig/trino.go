package rig

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// motoGlue is what moto needs before Trino can use its Glue.
//
//go:embed moto_glue.py
var motoGlue string

const trinoConfig = `coordinator=true
node-scheduler.include-coordinator=true
http-server.http.port=%[1]d
discovery.uri=http://%[2]s:%[1]d
plugin.dir=%[3]s
node.environment=rig
node.bind-ip=%[2]s
node.internal-address=%[2]s
node.external-address=%[2]s
tracing.enabled=false
web-ui.enabled=false
task.concurrency=1
task.max-worker-threads=2
query.max-hash-partition-count=1
query.min-hash-partition-count=1
`

// moto ignores segments, so with several Trino would get each partition several times.
// Athena reads the folders under a table's location too.
const trinoHive = `connector.name=hive
hive.metastore=glue
hive.metastore.glue.partitions-segments=1
hive.table-statistics-enabled=false
hive.parquet.time-zone=UTC
hive.recursive-directories=true
hive.allow-drop-table=true
`

const trinoIceberg = `connector.name=iceberg
iceberg.catalog.type=glue
`

const trinoAWS = `hive.metastore.glue.endpoint-url=%[1]s
hive.metastore.glue.region=%[2]s
hive.metastore.glue.aws-access-key=%[3]s
hive.metastore.glue.aws-secret-key=%[3]s
fs.hadoop.enabled=false
fs.native-s3.enabled=true
s3.endpoint=%[1]s
s3.region=%[2]s
s3.path-style-access=true
s3.aws-access-key=%[3]s
s3.aws-secret-key=%[3]s
`

// Trino stands in for Athena. Its catalog awsdatacatalog, the default for
// queries, is a moto's Glue and S3. Like Athena it keeps timestamps to the
// millisecond, unless a query sets awsdatacatalog.timestamp_precision.
// The catalog iceberg has the same Glue's Iceberg tables.
type Trino struct {
	url     string
	scratch *scratch
	process *process
}

// NewTrino starts a Trino over a moto, which takes some fifteen seconds.
func NewTrino(over *AWS) (*Trino, error) {
	bin, err := ToolTrino.Install()
	if err != nil {
		return nil, err
	}
	t := new(Trino)
	if t.scratch, err = newScratch(); err != nil {
		return nil, err
	}
	home := filepath.Join(bin, "..", "opt", "trino-server")
	err = errors.Join(
		os.MkdirAll(t.scratch.path("etc/catalog"), 0o755),
		os.WriteFile(t.scratch.path("etc/catalog/awsdatacatalog.properties"), fmt.Appendf(nil, trinoHive+trinoAWS, over.Endpoint, awsRegion, awsKey), 0o644),
		os.WriteFile(t.scratch.path("etc/catalog/iceberg.properties"), fmt.Appendf(nil, trinoIceberg+trinoAWS, over.Endpoint, awsRegion, awsKey), 0o644),
		// Loading only the plugins that are needed shortens the start.
		os.Mkdir(t.scratch.path("plugin"), 0o755),
		os.Symlink(filepath.Join(home, "plugin", "hive"), t.scratch.path("plugin/hive")),
		os.Symlink(filepath.Join(home, "plugin", "iceberg"), t.scratch.path("plugin/iceberg")),
	)
	if err == nil {
		err = onFreePort(func(port int) error { return t.start(filepath.Join(bin, "java"), home, port) })
	}
	if err != nil {
		return nil, errors.Join(err, t.scratch.remove())
	}
	return t, nil
}

func (t *Trino) start(java, home string, port int) (err error) {
	config, log := t.scratch.path("etc/config.properties"), t.scratch.path("log")
	if err := os.WriteFile(config, fmt.Appendf(nil, trinoConfig, port, loopback, t.scratch.path("plugin")), 0o644); err != nil {
		return err
	}
	// Most of a short life goes on loading classes, so the JVM neither verifies nor optimises them.
	// At that tier its room for compiled code is by default so small that it compiles the same methods again.
	cmd := exec.Command(java, "-Xms1G", "-Xmx1G", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256M", "-XX:-UseCodeCacheFlushing", "-Xmn400M",
		"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote", "-Duser.timezone=UTC", "-Dfile.encoding=UTF-8",
		"-Djava.io.tmpdir="+t.scratch.dir, "-Dconfig="+config, "-cp", filepath.Join(home, "lib", "*"), "io.trino.server.TrinoServer")
	cmd.Dir, cmd.Env, t.url = t.scratch.dir, isolatedAWSEnv(), "http://"+loopbackAddr(port)
	t.process, err = serve(cmd, log, syscall.SIGKILL, func() error {
		if text, err := os.ReadFile(log); err != nil || !strings.Contains(string(text), "SERVER STARTED") {
			return cmp.Or(err, errors.New("still starting"))
		}
		return nil
	})
	return err
}

// StartTrino starts a Trino that lasts as long as the test.
func StartTrino(tb testing.TB, over *AWS) *Trino {
	tb.Helper()
	t, err := NewTrino(over)
	check(tb, err)
	closeAfter(tb, t)
	return t
}

// SharedTrino returns a Trino for a whole test package, over that package's moto.
func SharedTrino(over *Shared[*AWS]) *Shared[*Trino] {
	return share(func() (*Trino, error) {
		server, err := over.get()
		if err != nil {
			return nil, err
		}
		return NewTrino(server)
	})
}

// Close ends the server.
func (t *Trino) Close() error {
	t.process.kill()
	return t.scratch.remove()
}

// Query is Rows for a test.
func (t *Trino) Query(tb testing.TB, query string, settings ...string) Rows {
	tb.Helper()
	rows, err := t.Rows(tb.Context(), query, settings...)
	check(tb, err)
	return rows
}

// Rows runs one query in UTC, under session settings of the form name=value.
// Values are as Trino's protocol spells them, which for bytes is base64.
func (t *Trino) Rows(ctx context.Context, query string, settings ...string) (Rows, error) {
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		// For some seconds after its start, the server has not found itself as a worker.
		rows, err := t.try(ctx, query, settings)
		if err == nil || !strings.Contains(err.Error(), "No nodes available") || time.Now().After(deadline) {
			return rows, err
		}
	}
}

func (t *Trino) try(ctx context.Context, query string, settings []string) (Rows, error) {
	var rows Rows
	page, err := trinoRequest(ctx, http.MethodPost, t.url+"/v1/statement", query, settings)
	for ; err == nil; page, err = trinoRequest(ctx, http.MethodGet, page.NextURI, "", nil) {
		rows = append(rows, jsonRows(page.Data)...)
		if page.NextURI == "" {
			return rows, nil
		}
	}
	return nil, fmt.Errorf("trino: %w\nquery: %s", err, query)
}

type trinoPage struct {
	NextURI string
	Data    [][]json.RawMessage
	Error   *struct{ Message string }
}

func trinoRequest(ctx context.Context, method, url, body string, settings []string) (page trinoPage, err error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return page, err
	}
	request.Header = http.Header{
		"X-Trino-User": {"rig"}, "X-Trino-Catalog": {"awsdatacatalog"}, "X-Trino-Time-Zone": {"UTC"},
		"X-Trino-Session": settings, "X-Trino-Client-Capabilities": {"PARAMETRIC_DATETIME"},
	}
	page, err = fetchJSON[trinoPage](request)
	if err == nil && page.Error != nil {
		err = errors.New(page.Error.Message)
	}
	return page, err
}
