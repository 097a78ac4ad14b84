// Package mongodb is the source for MongoDB and DocumentDB: a change stream
// and collections' documents, as column batches.
package mongodb

import (
	"context"
	"log/slog"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/credential"
	"github.com/freshet-cdc/freshet/pkg/internal/source"
)

// Source is one deployment. It connects when it is first used.
type Source struct {
	config *config.Source
	keeper *credential.Keeper
	logger *slog.Logger
	longs  bool
	// internal matches the server's own collections, and those that it fills and then renames.
	internal *regexp.Regexp

	// retention is in nanoseconds, and zero until it is known.
	retention atomic.Int64

	mutex   sync.Mutex
	servers map[config.URL]*server
}

// New returns the source that a config describes.
func New(setup source.Setup) *Source {
	return &Source{
		config: setup.Config, keeper: setup.Keeper, logger: setup.Logger, longs: setup.Longs, servers: map[config.URL]*server{},
		internal: regexp.MustCompile(`^(system\.|tmp\.(agg_out|mr)\.|tmp[[:alnum:]]{5}\.(rename|convertToCapped|create))`),
	}
}

// Selects implements change.Source. The server's own databases have no change stream.
func (s *Source) Selects(name change.Name) bool {
	return s.config.Selects(name.Database, name.Table) && s.maySelect(name.Database) && !s.internal.MatchString(name.Table)
}

func (s *Source) maySelect(database string) bool {
	return s.config.MaySelect(database) && !slices.Contains([]string{"admin", "config", "local"}, database)
}

// Teardown implements change.Source. Nothing is ever created on the server.
func (s *Source) Teardown(context.Context, change.Checkpoint) ([]string, error) { return nil, nil }

// Close drops the connections. A later call makes new ones.
func (s *Source) Close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, connected := range s.servers {
		connected.close()
	}
	clear(s.servers)
	s.retention.Store(0)
}

func (s *Source) connect(ctx context.Context, url config.URL) (*server, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if connected := s.servers[url]; connected != nil {
		return connected, nil
	}
	connected, err := credential.Dial(ctx, s.keeper, url, dial, refusedLogin)
	if err == nil {
		s.servers[url] = connected
	}
	return connected, err
}

func (s *Source) hashKey(ctx context.Context) (config.Secret, error) {
	return s.keeper.Fetch(ctx, s.config.HashKey)
}

// hides reports whether any collection has values that must not be stored.
func (s *Source) hides() bool {
	for _, options := range s.config.TableOptions {
		for _, mask := range options.Columns {
			if mask != config.Text {
				return true
			}
		}
	}
	return false
}
