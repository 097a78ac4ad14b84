// Package wire is a connection to a MySQL server. go-mysql logs in and runs
// small queries; the two bulk streams, binlog events and table rows, are read
// here without copying each packet.
package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/credential"
)

const loginTimeout = 15 * time.Second

// LockPatience is the session's lock_wait_timeout.
const LockPatience = time.Minute

// The session is set whole, so that the server's defaults change no value.
// Reading may pause for as long as an upload or a large transaction takes.
const session = "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES', autocommit = 1," +
	" sql_select_limit = 18446744073709551615, sql_big_selects = 1, sql_auto_is_null = 0, sql_quote_show_create = 1," +
	" max_sort_length = 16384, lock_wait_timeout = 60, net_write_timeout = 3600, wait_timeout = 86400"

// Conn is one connection, for one goroutine at a time. After an error that the
// server did not send, it is of no further use.
type Conn struct {
	client *client.Conn
	socket net.Conn
	url    config.URL
	packets
	// Patience is how long the server may stay silent; zero is for ever.
	Patience time.Duration
	// Cutoff, if set, ends reading packets with change.ErrOutOfTime.
	Cutoff time.Time
}

// Dial connects and logs in.
func Dial(ctx context.Context, url config.URL) (*Conn, error) {
	secure, err := credential.TLS(url, url.Host)
	if err != nil {
		return nil, err
	}
	c, err := login(ctx, url, secure)
	// The library has no error value for a server without TLS.
	if err != nil && url.TLS == config.TLSPreferred && strings.Contains(err.Error(), "does not support TLS") {
		c, err = login(ctx, url, nil)
	}
	if err != nil {
		return nil, explainLogin(ctx, url, err)
	}
	settings := session + ", max_execution_time = 0"
	if c.MariaDB() {
		settings = session + ", max_statement_time = 0"
	}
	for _, statement := range []string{settings, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"} {
		if _, err := c.Query(ctx, statement); err != nil {
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

func login(ctx context.Context, url config.URL, secure *tls.Config) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", url.Addr())
	if err != nil {
		return nil, err
	}
	c := &Conn{socket: socket, url: url}
	defer c.Watch(ctx)()
	dialed := func(context.Context, string, string) (net.Conn, error) { return socket, nil }
	c.client, err = client.ConnectWithDialer(ctx, "tcp", url.Addr(), url.User, url.Password.Reveal(), "", dialed,
		func(conn *client.Conn) error {
			conn.SetTLSConfig(secure)
			conn.SetAttributes(map[string]string{"program_name": "freshet"})
			// One framing for every server version.
			conn.UnsetCapability(mysql.CLIENT_DEPRECATE_EOF)
			conn.UnsetCapability(mysql.CLIENT_QUERY_ATTRIBUTES)
			return conn.SetCollation("utf8mb4_general_ci")
		})
	if err != nil {
		_ = socket.Close()
		if ctx.Err() != nil {
			return nil, errors.New("no answer to the login")
		}
		return nil, err
	}
	return c, nil
}

// MariaDB reports whether the server is MariaDB.
func (c *Conn) MariaDB() bool { return strings.Contains(c.client.GetServerVersion(), "MariaDB") }

// Watch breaks the connection if ctx ends before the returned function is called.
func (c *Conn) Watch(ctx context.Context) func() bool {
	return context.AfterFunc(ctx, func() { _ = c.socket.Close() })
}

// Close drops the connection, also in the middle of a stream.
func (c *Conn) Close() {
	if !c.streaming {
		// Saying goodbye keeps a warning out of the server's log.
		_ = c.socket.SetDeadline(time.Now().Add(time.Second))
		_ = c.client.Quit()
	}
	_ = c.socket.Close()
}

// Query runs a statement and returns its rows as the server's text. NULL is "".
func (c *Conn) Query(ctx context.Context, sql string) ([][]string, error) {
	_, rows, err := c.query(ctx, sql)
	return rows, err
}

// Records is Query with each row's values by their columns' names.
func (c *Conn) Records(ctx context.Context, sql string) ([]map[string]string, error) {
	fields, rows, err := c.query(ctx, sql)
	records := make([]map[string]string, len(rows))
	for i, row := range rows {
		records[i] = make(map[string]string, len(row))
		for j, value := range row {
			records[i][string(fields[j].Name)] = value
		}
	}
	return records, err
}

func (c *Conn) query(ctx context.Context, sql string) ([]*mysql.Field, [][]string, error) {
	defer c.Watch(ctx)()
	c.wait(time.Time{})
	result, err := c.client.Execute(sql)
	if err != nil {
		return nil, nil, c.Explain(ctx, err)
	}
	if result.Resultset == nil {
		return nil, nil, nil
	}
	rows := make([][]string, len(result.RowDatas))
	for i, data := range result.RowDatas {
		for range result.Fields {
			value, _, n, err := mysql.LengthEncodedString(data)
			if err != nil {
				return nil, nil, c.Explain(ctx, err)
			}
			rows[i], data = append(rows[i], string(value)), data[n:]
		}
	}
	return result.Fields, rows, nil
}

// wait sets how long the next read may take.
func (c *Conn) wait(cutoff time.Time) {
	if limit := time.Now().Add(c.Patience); c.Patience > 0 && (cutoff.IsZero() || limit.Before(cutoff)) {
		cutoff = limit
	}
	_ = c.socket.SetReadDeadline(cutoff)
}
