package rig

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

// The one login of a ClickHouse.
const (
	ClickHouseUser     = "loader"
	ClickHousePassword = "pa55-w0rd-of-ch"
)

// ClickHouse is a running server, or the engine behind a stand-in for one.
type ClickHouse struct {
	// Addr is that of its HTTP interface.
	Addr string

	scratch   *scratch
	process   *process
	databases atomic.Int64
}

const debianClickHouse = `<yandex>
<logger><console>1</console><level>warning</level></logger>
<listen_host>127.0.0.1</listen_host><http_port>%d</http_port>
<path>%s/data/</path><mark_cache_size>10000000</mark_cache_size><timezone>UTC</timezone>
<users_config>config.xml</users_config><profiles><default/></profiles><quotas><default/></quotas>
<users><%[3]s><password>%[4]s</password><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota></%[3]s></users>
%[5]s</yandex>`

// StartClickHouse starts Debian's server for as long as the test lasts. It is of 2018, and so is
// good for logins and clusters but not for loading. The config is more XML for the server's.
func StartClickHouse(tb testing.TB, config string) *ClickHouse {
	tb.Helper()
	program, err := exec.LookPath("clickhouse-server")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/clickhouse-server")
	}
	if err != nil {
		tb.Fatal("clickhouse-server is not installed: install Debian's package of that name, as .ci/run does")
	}
	c, err := newClickHouse(func(dir string, port int) (string, *exec.Cmd) {
		return fmt.Sprintf(debianClickHouse, port, dir, ClickHouseUser, ClickHousePassword, config), exec.Command(program, "--config-file="+dir+"/config.xml")
	})
	check(tb, err)
	closeAfter(tb, c)
	return c
}

func newClickHouse(prepare func(dir string, port int) (config string, _ *exec.Cmd)) (_ *ClickHouse, err error) {
	c := new(ClickHouse)
	if c.scratch, err = newScratch(); err != nil {
		return nil, err
	}
	err = onFreePort(func(port int) (err error) {
		config, cmd := prepare(c.scratch.dir, port)
		if err := os.WriteFile(c.scratch.path("config.xml"), []byte(config), 0o600); err != nil {
			return err
		}
		c.Addr, cmd.Dir = loopbackAddr(port), c.scratch.dir
		c.process, err = serve(cmd, c.scratch.path("log"), syscall.SIGKILL, func() error {
			_, err := c.Rows("SELECT 'ready'")
			return err
		})
		return err
	})
	if err != nil {
		return nil, errors.Join(err, c.scratch.remove())
	}
	return c, nil
}

// Close ends the server and discards its data.
func (c *ClickHouse) Close() error {
	c.process.kill()
	return c.scratch.remove()
}

// Rows runs a statement. Values that are not text are as JSON has them.
func (c *ClickHouse) Rows(statement string) (Rows, error) {
	request, err := http.NewRequest(http.MethodPost, "http://"+c.Addr+"/?default_format=JSONCompact", strings.NewReader(statement))
	if err != nil {
		return nil, err
	}
	request.Header.Set("X-ClickHouse-User", ClickHouseUser)
	request.Header.Set("X-ClickHouse-Key", ClickHousePassword)
	result, err := fetchJSON[struct{ Data [][]json.RawMessage }](request)
	if err != nil {
		return nil, fmt.Errorf("%w\nstatement: %s", err, statement)
	}
	return jsonRows(result.Data), nil
}

// Query is Rows for a test.
func (c *ClickHouse) Query(tb testing.TB, statement string) Rows {
	tb.Helper()
	rows, err := c.Rows(statement)
	check(tb, err)
	return rows
}

// NewDatabase creates an empty one, and returns its name.
func (c *ClickHouse) NewDatabase(tb testing.TB) string {
	tb.Helper()
	name := fmt.Sprint("db", c.databases.Add(1))
	c.Query(tb, "CREATE DATABASE "+name)
	return name
}
