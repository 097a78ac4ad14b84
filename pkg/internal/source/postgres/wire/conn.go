// Package wire is a connection to a PostgreSQL server, on which neither the
// environment nor the server's defaults change any value.
package wire

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/credential"
	"github.com/freshet-cdc/freshet/pkg/internal/limit"
)

const loginTimeout, farewell = 15 * time.Second, 2 * time.Second

// RowOverhead is what the protocol adds to a row of one column.
const RowOverhead = 6

// session sets whatever the server's version has. An extension's type is
// compared by its own operators only if their schema is on the search path.
const session = `SELECT pg_catalog.set_config(name, value, false) FROM (VALUES
  ('DateStyle', 'ISO, MDY'), ('IntervalStyle', 'postgres'), ('TimeZone', 'UTC'), ('extra_float_digits', '3'), ('bytea_output', 'hex'),
  ('standard_conforming_strings', 'on'), ('quote_all_identifiers', 'off'), ('array_nulls', 'on'), ('row_security', 'off'),
  ('default_transaction_read_only', 'on'), ('default_transaction_isolation', 'read committed'), ('synchronous_commit', 'local'),
  ('statement_timeout', '0'), ('transaction_timeout', '0'), ('idle_in_transaction_session_timeout', '0'), ('idle_session_timeout', '0'),
  ('lock_timeout', '60s'), ('jit', 'off'), ('max_parallel_workers_per_gather', '0'),
  ('search_path', concat_ws(', ', nullif(current_setting('search_path'), ''),
    (SELECT string_agg(DISTINCT opcnamespace::regnamespace::text, ', ') FROM pg_opclass WHERE opcnamespace <> 'pg_catalog'::regnamespace)))
) wanted (name, value) WHERE current_setting(name, true) IS NOT NULL`

// Conn is one connection, for one goroutine at a time.
type Conn struct {
	*pgconn.PgConn
	url config.URL
}

// Dial connects and logs in.
func Dial(ctx context.Context, at config.URL) (*Conn, error) {
	c, err := login(ctx, at, map[string]string{})
	if err != nil {
		return nil, err
	}
	if err := c.Run(ctx, session); err != nil {
		c.Close()
		return nil, err
	}
	// With this a query ends soon after its client has died. Some operating systems refuse it.
	_ = c.Run(ctx, "SET client_connection_check_interval = '1s'")
	return c, nil
}

// DialReplication connects for the commands of the replication protocol.
func DialReplication(ctx context.Context, at config.URL) (*Conn, error) {
	return login(ctx, at, map[string]string{"replication": "database"})
}

func login(ctx context.Context, at config.URL, parameters map[string]string) (*Conn, error) {
	settings, err := blank(at.Options)
	if err != nil {
		return nil, err
	}
	settings.Host, settings.Port, settings.Database = at.Host, uint16(at.Port), at.Database
	settings.User, settings.Password, settings.RuntimeParams = at.User, at.Password.Reveal(), parameters
	parameters["application_name"], parameters["client_encoding"] = "freshet", "UTF8"
	if settings.TLSConfig, err = credential.TLS(at, at.Host); err != nil {
		return nil, err
	}
	if at.TLS == config.TLSPreferred {
		settings.Fallbacks = []*pgconn.FallbackConfig{{Host: settings.Host, Port: settings.Port}}
	}
	// A server that has vanished is noticed within a minute, however long a query may take.
	dialer := net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 15 * time.Second, Interval: 5 * time.Second, Count: 9}}
	settings.DialFunc, settings.ConnectTimeout = dialer.DialContext, loginTimeout
	settings.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		frontend := pgproto3.NewFrontend(bufio.NewReaderSize(r, 256<<10), w)
		frontend.SetMaxBodyLen(limit.Message())
		return frontend
	}
	conn, err := pgconn.ConnectConfig(ctx, settings)
	if err != nil {
		return nil, explainLogin(ctx, at, err)
	}
	return &Conn{PgConn: conn, url: at}, nil
}

// blank returns the driver's settings. It cannot be told to ignore PG* variables, so each is overridden.
func blank(options string) (*pgconn.Config, error) {
	text := "host=localhost port=5432 user=none password=none dbname=none connect_timeout=0 sslmode=disable sslkey='' sslcert='' sslrootcert=''" +
		" sslcertmode=disable sslpassword='' sslnegotiation=postgres target_session_attrs=any min_protocol_version=3.0 max_protocol_version=3.0 require_auth=''"
	given, _ := url.ParseQuery(options) // The config encoded them.
	switch binding := given.Get("channel_binding"); binding {
	case "", "prefer", "require", "disable":
		text += " channel_binding='" + binding + "'"
	default:
		return nil, &config.Error{Cause: "the URL's channel_binding parameter is not valid", Remedy: "use prefer, require or disable"}
	}
	if os.Getenv("PGSERVICE") != "" {
		// Only another service overrides that one.
		file, err := os.CreateTemp("", "freshet-service-")
		if err != nil {
			return nil, err
		}
		defer os.Remove(file.Name())
		if _, err := file.WriteString("[none]\n"); errors.Join(err, file.Close()) != nil {
			return nil, fmt.Errorf("cannot write %s; unset PGSERVICE", file.Name())
		}
		text += " service=none servicefile='" + file.Name() + "'"
	}
	return pgconn.ParseConfig(text)
}

// Close drops the connection, also in the middle of a result.
func (c *Conn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	_ = c.PgConn.Close(ctx) // The socket is closed either way.
	// After an interrupted query the driver is asking the server to cancel it.
	select {
	case <-c.CleanupDone():
	case <-ctx.Done():
	}
}

// Idle reports whether the connection is whole, and in no query and no transaction.
func (c *Conn) Idle() bool { return !c.IsClosed() && !c.IsBusy() && c.TxStatus() == 'I' }

// Run runs statements that hold none of the user's SQL.
func (c *Conn) Run(ctx context.Context, statements string) error {
	return c.explain(ctx, c.Exec(ctx, statements).Close())
}

// Query is one statement, with its parameters as text.
type Query struct {
	SQL        string
	Parameters []string
	// Binary asks for the result in the binary format.
	Binary bool
}

// Each visits a query's rows, in which NULL is nil. The values hold only
// during the visit. An error from visit is returned as it is, and closes the connection.
func (c *Conn) Each(ctx context.Context, q Query, visit func(values [][]byte) error) error {
	parameters := make([][]byte, len(q.Parameters))
	for i, text := range q.Parameters {
		parameters[i] = append([]byte{}, text...)
	}
	var formats []int16
	if q.Binary {
		formats = []int16{1}
	}
	result := c.ExecParams(ctx, q.SQL, parameters, nil, nil, formats)
	for result.NextRow() {
		if err := visit(result.Values()); err != nil {
			c.Close()
			return err
		}
	}
	_, err := result.Close()
	return c.explain(ctx, err)
}

// Select returns a query's rows, with each column in the field of its name.
func Select[T any](ctx context.Context, c *Conn, sql string, parameters ...string) (rows []T, _ error) {
	err := c.Each(ctx, Query{SQL: "SELECT row_to_json(result) FROM (" + sql + ") result", Parameters: parameters}, func(values [][]byte) error {
		rows = append(rows, *new(T))
		return json.Unmarshal(values[0], &rows[len(rows)-1])
	})
	return rows, err
}

// One is Select for a query with one row. With none it returns the zero value.
func One[T any](ctx context.Context, c *Conn, sql string, parameters ...string) (row T, _ error) {
	rows, err := Select[T](ctx, c, sql, parameters...)
	if len(rows) > 0 {
		row = rows[0]
	}
	return row, err
}
