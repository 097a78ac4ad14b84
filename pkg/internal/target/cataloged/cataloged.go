// Package cataloged opens the targets that keep their tables in the Glue Data Catalog. Maintain needs these and no others.
package cataloged

import (
	"context"
	"log/slog"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/store/awsconf"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/glue"
	"github.com/freshet-cdc/freshet/pkg/internal/target/iceberg"
)

// Open returns a glue or an iceberg target over the lake s, which is at location. It sends no request.
func Open(ctx context.Context, t *config.Target, s store.Store, location string, budget *target.Budget, logger *slog.Logger) (target.Target, error) {
	cfg, err := awsconf.Load(ctx)
	if err != nil {
		return nil, err
	} else if t.Type == config.Glue {
		return glue.New(cfg, t.Database, location, logger), nil
	}
	return iceberg.New(cfg, t, s, location, budget), nil
}
