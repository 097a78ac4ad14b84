// Package mysql is the source for MySQL and MariaDB: the binlog and tables'
// rows, as column batches.
package mysql

import (
	"context"
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/credential"
	"github.com/freshet-cdc/freshet/pkg/internal/source"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/binlog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/catalog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/charset"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/wire"
)

// controlPatience exceeds the session's wait for a metadata lock.
const controlPatience = 2 * time.Minute

// Source is one server. It connects when it is first used.
type Source struct {
	config  *config.Source
	logger  *slog.Logger
	keeper  *credential.Keeper
	shadow  *regexp.Regexp
	control source.Control[*control]
}

// control keeps what it has learned of its server, since the next connection may lead to another.
type control struct {
	*wire.Conn
	server *catalog.Server
}

// New returns the source that a config describes.
func New(setup source.Setup) *Source {
	s := &Source{config: setup.Config, keeper: setup.Keeper, logger: setup.Logger, shadow: regexp.MustCompile(`^_.+_(gho|ghc|ghk|del|new|old)$`)}
	s.control.Dial = func(ctx context.Context) (*control, error) {
		conn, err := s.dial(ctx, s.config.URL)
		if err == nil {
			conn.Patience = controlPatience
		}
		return &control{Conn: conn}, err
	}
	s.control.Sound = func(_ *control, err error) bool { return err == nil || wire.Code(err) != 0 }
	return s
}

// Teardown implements change.Source. Nothing is ever created on the server.
func (s *Source) Teardown(context.Context, change.Checkpoint) ([]string, error) { return nil, nil }

// Close drops the shared connection. A later call makes a new one.
func (s *Source) Close() { s.control.Close() }

func (s *Source) dial(ctx context.Context, url config.URL) (*wire.Conn, error) {
	return credential.Dial(ctx, s.keeper, url, wire.Dial, func(err error) bool { return wire.Code(err) == mysql.ER_ACCESS_DENIED_ERROR })
}

// stream reads the log on a connection of its own.
func (s *Source) stream(ctx context.Context, from binlog.Place, wants func(database, table string) bool) (*binlog.Reader, error) {
	conn, err := s.dial(ctx, s.config.URL)
	if err != nil {
		return nil, err
	}
	return binlog.Open(ctx, conn, from, wants)
}

func (s *Source) withControl(ctx context.Context, use func(*wire.Conn) error) error {
	return s.control.Use(ctx, func(c *control) error { return use(c.Conn) })
}

// Query implements catalog.Querier.
func (s *Source) Query(ctx context.Context, sql string) (rows [][]string, err error) {
	err = s.withControl(ctx, func(conn *wire.Conn) error {
		rows, err = conn.Query(ctx, sql)
		return err
	})
	return rows, err
}

func (s *Source) records(ctx context.Context, sql string) (records []map[string]string, err error) {
	err = s.withControl(ctx, func(conn *wire.Conn) error {
		records, err = conn.Records(ctx, sql)
		return err
	})
	return records, err
}

func (s *Source) describe(ctx context.Context) (server *catalog.Server, err error) {
	err = s.control.Use(ctx, func(c *control) error {
		if c.server == nil {
			c.server, err = catalog.ReadServer(ctx, c.Conn)
		}
		server = c.server
		return err
	})
	return server, err
}

func (s *Source) charsets(ctx context.Context) *charset.Set {
	return charset.NewSet(func(sql string) ([][]string, error) { return s.Query(ctx, sql) })
}

// Selects implements change.Source. The working tables of gh-ost and
// pt-online-schema-change are left out, unless the config names one outright.
func (s *Source) Selects(name change.Name) bool {
	if !s.config.Selects(name.Database, name.Table) {
		return false
	}
	return !s.shadow.MatchString(name.Table) || slices.Contains(s.config.Tables, name.String())
}

// Estimate implements change.Source. The optimizer's guess is fresher than
// information_schema's, which may be a day old.
func (s *Source) Estimate(ctx context.Context, name change.Name, where change.Condition) (int64, error) {
	plan, err := s.records(ctx, "EXPLAIN FORMAT=TRADITIONAL SELECT 1 FROM "+quoteName(name)+conditions(where...))
	if err != nil || len(plan) == 0 {
		return 0, interpret(err)
	}
	rows, _ := strconv.ParseInt(plan[0]["rows"], 10, 64)
	return rows, nil
}

func quoteName(name change.Name) string {
	return catalog.Quote(name.Database) + "." + catalog.Quote(name.Table)
}
