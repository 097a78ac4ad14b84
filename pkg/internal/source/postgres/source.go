// Package postgres is the source for PostgreSQL: a logical slot's changes and
// tables' rows, as column batches.
package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/credential"
	"github.com/freshet-cdc/freshet/pkg/internal/source"
	"github.com/freshet-cdc/freshet/pkg/internal/source/postgres/wire"
)

// Source is one database of a server. It connects when it is first used.
type Source struct {
	config *config.Source
	logger *slog.Logger
	keeper *credential.Keeper
	lake   string
	dryRun bool
	// warned has the warnings given, so that a job of many passes gives each once.
	warned  sync.Map
	control source.Control[*wire.Conn]
}

// New returns the source that a config describes.
func New(setup source.Setup) *Source {
	s := &Source{config: setup.Config, keeper: setup.Keeper, logger: setup.Logger, lake: setup.Lake, dryRun: setup.DryRun}
	s.control.Dial = func(ctx context.Context) (*wire.Conn, error) { return s.dial(ctx, s.config.URL) }
	s.control.Sound = func(conn *wire.Conn, _ error) bool { return conn.Idle() }
	return s
}

// Close drops the shared connection. A later call makes a new one.
func (s *Source) Close() { s.control.Close() }

func (s *Source) warn(message string) {
	if _, given := s.warned.LoadOrStore(message, true); !given {
		s.logger.Warn(message)
	}
}

func (s *Source) dial(ctx context.Context, url config.URL) (*wire.Conn, error) {
	return credential.Dial(ctx, s.keeper, url, wire.Dial, func(err error) bool { return wire.Code(err) == wire.BadPassword })
}

func (s *Source) withControl(ctx context.Context, use func(*wire.Conn) error) error {
	return s.control.Use(ctx, use)
}

// one is wire.One on the shared connection.
func one[T any](ctx context.Context, s *Source, sql string, parameters ...string) (row T, _ error) {
	err := s.withControl(ctx, func(conn *wire.Conn) (err error) {
		row, err = wire.One[T](ctx, conn, sql, parameters...)
		return err
	})
	return row, err
}

func (s *Source) run(ctx context.Context, statements string) error {
	return s.withControl(ctx, func(conn *wire.Conn) error { return conn.Run(ctx, statements) })
}

// write runs statements in one transaction that is not read-only.
func (s *Source) write(ctx context.Context, statements string) error {
	return s.run(ctx, "BEGIN READ WRITE; "+statements+"; COMMIT")
}

// Selects implements change.Source.
func (s *Source) Selects(name change.Name) bool { return s.config.Selects(name.Database, name.Table) }

// Estimate implements change.Source.
func (s *Source) Estimate(ctx context.Context, name change.Name, where change.Condition) (int64, error) {
	var plans []struct {
		Plan struct {
			Rows float64 `json:"Plan Rows"`
		}
	}
	err := s.withControl(ctx, func(conn *wire.Conn) error {
		query := wire.Query{SQL: "EXPLAIN (FORMAT JSON) SELECT FROM " + wire.QuoteName(name) + conditions(where)}
		err := s.beginPatiently(ctx, conn, name, change.Cutoff(ctx), func() error {
			return conn.Each(ctx, query, func(values [][]byte) error { return json.Unmarshal(values[0], &plans) })
		})
		if err != nil {
			return err
		}
		return conn.Run(ctx, "COMMIT")
	})
	if err != nil {
		return 0, err
	} else if len(plans) != 1 {
		return 0, fmt.Errorf("the server has %d plans for reading %s", len(plans), name)
	}
	return int64(plans[0].Plan.Rows), nil
}
