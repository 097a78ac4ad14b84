package rig

import (
	"context"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// PostgresSession is one connection of the superuser, for one goroutine at a time.
type PostgresSession struct{ *pgconn.PgConn }

// Root opens a session that the caller must Close. It has the superuser's rights, and is in UTC.
func (p *Postgres) Root(database string) (*PostgresSession, error) {
	// Unlike the port, the socket cannot belong to another server.
	config, err := pgconn.ParseConfig(fmt.Sprintf("host='%s' port=%d user=postgres sslmode=disable", p.home(), p.port))
	if err != nil {
		return nil, err
	}
	config.Database = database
	config.RuntimeParams = map[string]string{"client_encoding": "UTF8", "timezone": "UTC", "datestyle": "ISO, MDY"}
	conn, err := pgconn.ConnectConfig(context.Background(), config)
	if err != nil {
		return nil, fmt.Errorf("connect to PostgreSQL as the superuser: %w", err)
	}
	return &PostgresSession{conn}, nil
}

// Owner is Root in the role of PostgresOwner, which then owns what the session creates. RESET ROLE leaves it.
func (p *Postgres) Owner(database string) (*PostgresSession, error) {
	session, err := p.Root(database)
	if err == nil {
		if err = session.Run("SET ROLE " + PostgresOwner); err != nil {
			_ = session.Close() // The first error says more.
		}
	}
	return session, err
}

// Connect opens an Owner session that lasts as long as the test.
func (p *Postgres) Connect(tb testing.TB, database string) *PostgresSession {
	tb.Helper()
	session, err := p.Owner(database)
	check(tb, err)
	tb.Cleanup(func() { _ = session.Close() }) // the test may have closed it
	return session
}

// Exec runs the statements in order, in one new Owner session.
func (p *Postgres) Exec(tb testing.TB, database string, statements ...string) {
	tb.Helper()
	session, err := p.Owner(database)
	check(tb, err)
	defer session.Close()
	session.Exec(tb, statements...)
}

// Query runs the query in a new Root session.
func (p *Postgres) Query(tb testing.TB, database, query string) Rows {
	tb.Helper()
	session, err := p.Root(database)
	check(tb, err)
	defer session.Close()
	return session.Query(tb, query)
}

// NewDatabase creates an empty database of PostgresOwner's and returns its name. No such name is a
// prefix of another. Its slots are dropped after the test, since they pin the whole server's WAL.
func (p *Postgres) NewDatabase(tb testing.TB) string {
	tb.Helper()
	name := fmt.Sprintf("db%05d", p.databases.Add(1))
	p.Query(tb, "postgres", "CREATE DATABASE "+name+" OWNER "+PostgresOwner)
	tb.Cleanup(func() {
		// The test may have stopped the server.
		if session, err := p.Root("postgres"); err == nil {
			defer session.Close()
			_ = session.Run("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE NOT active AND database = '" + name + "'")
		}
	})
	return name
}

// Close ends the session.
func (s *PostgresSession) Close() error { return s.PgConn.Close(context.Background()) }

// Run runs the statements in order, and stops at the first that fails.
func (s *PostgresSession) Run(statements ...string) error {
	for _, statement := range statements {
		if _, err := s.Rows(statement); err != nil {
			return err
		}
	}
	return nil
}

// Rows returns the last result of the query, each value as the server prints it.
func (s *PostgresSession) Rows(query string) (Rows, error) {
	results, err := s.PgConn.Exec(context.Background(), query).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%.300s: %w", query, err)
	}
	var rows Rows
	for _, result := range results[max(0, len(results)-1):] {
		for _, values := range result.Rows {
			row := make([]*string, len(values))
			for i, value := range values {
				if value != nil {
					row[i] = new(string(value))
				}
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// Exec is Run for a test.
func (s *PostgresSession) Exec(tb testing.TB, statements ...string) {
	tb.Helper()
	check(tb, s.Run(statements...))
}

// Query is Rows for a test.
func (s *PostgresSession) Query(tb testing.TB, query string) Rows {
	tb.Helper()
	rows, err := s.Rows(query)
	check(tb, err)
	return rows
}
