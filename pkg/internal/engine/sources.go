package engine

import (
	"context"
	"log/slog"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/credential"
	"github.com/freshet-cdc/freshet/pkg/internal/source"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mongodb"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql"
	"github.com/freshet-cdc/freshet/pkg/internal/source/postgres"
	"github.com/freshet-cdc/freshet/pkg/internal/source/snowplow"
)

func newSource(cfg *config.Config, one *config.Source, keeper *credential.Keeper, logger *slog.Logger, dryRun bool) change.Source {
	setup := source.Setup{Config: one, Keeper: keeper, Logger: logger, Lake: cfg.Lake, DryRun: dryRun, Longs: len(flinkTargets(cfg.Targets, one.ID)) > 0}
	switch one.URL.Scheme {
	case config.PostgreSQL:
		return postgres.New(setup)
	case config.MongoDB:
		return mongodb.New(setup)
	case config.Snowplow:
		return snowplow.New(setup)
	default:
		return mysql.New(setup)
	}
}

// Teardown removes what the source has made on its server, while no other run is reading the log.
func (e *Engine) Teardown(ctx context.Context) (removed []string, _ error) {
	err := e.leased(ctx, true, func(p *pass) (err error) {
		removed, err = e.Source.Teardown(ctx, p.o.Checkpoint())
		return err
	})
	return removed, err
}
