// Package snowplow is the source for an archive of Snowplow's enriched events.
// The archive's run= folders are its log, and it has no tables to read.
package snowplow

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/credential"
	"github.com/freshet-cdc/freshet/pkg/internal/source"
)

// Source is one archive, which it only ever reads.
type Source struct {
	config *config.Source
	keeper *credential.Keeper
	logger *slog.Logger
	open   func(context.Context) (archive, error)
	now    func() time.Time
}

// New returns the source that a config describes. It sends no request.
func New(setup source.Setup) *Source {
	return &Source{
		config: setup.Config, keeper: setup.Keeper, logger: setup.Logger, now: time.Now,
		open: func(ctx context.Context) (archive, error) { return openArchive(ctx, setup.Config.URL.Archive) },
	}
}

func (s *Source) events() change.Name {
	return change.Name{Database: s.config.URL.Database, Table: "events"}
}

func (s *Source) badEvents() change.Name {
	return change.Name{Database: s.config.URL.Database, Table: "bad_events"}
}

// Selects implements change.Source.
func (s *Source) Selects(name change.Name) bool { return name == s.events() || name == s.badEvents() }

// Log implements change.Source.
func (s *Source) Log(ctx context.Context, from change.Checkpoint) (_ change.Log, err error) {
	l := &log{Source: s, position: from.Position}
	options := s.config.Options(s.events().Database, s.events().Table)
	if err := checkOptions(options); err != nil {
		return nil, err
	}
	key, err := s.keeper.Fetch(ctx, s.config.HashKey)
	if err != nil {
		return nil, fmt.Errorf("hash_key: %w", err)
	}
	l.decoder = newDecoder(newMasker(options.Columns, key))
	if l.state, err = loadState(from); err != nil {
		return nil, err
	}
	if l.archive, err = s.open(ctx); err != nil {
		return nil, err
	}
	return l, nil
}

func errNoTables() error {
	return fmt.Errorf("%w: an archive of events has no tables, and is read only by capture", change.ErrRefused)
}

// Reader implements change.Source.
func (s *Source) Reader(context.Context, change.Checkpoint) (change.Reader, error) {
	return nil, errNoTables()
}

// Estimate implements change.Source.
func (s *Source) Estimate(context.Context, change.Name, change.Condition) (int64, error) {
	return 0, errNoTables()
}

// Teardown implements change.Source. Nothing is ever created in the archive.
func (s *Source) Teardown(context.Context, change.Checkpoint) ([]string, error) { return nil, nil }

// Close implements change.Source.
func (s *Source) Close() {}
