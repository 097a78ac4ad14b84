package load

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/credential"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/store/gcs"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/cataloged"
	"github.com/freshet-cdc/freshet/pkg/internal/target/clickhouse"
	"github.com/freshet-cdc/freshet/pkg/internal/target/export"
	"github.com/freshet-cdc/freshet/pkg/internal/target/snowflake"
	"github.com/freshet-cdc/freshet/pkg/internal/target/warehouse"
)

// opener has what the sources of one target share.
type opener struct {
	budget   *target.Budget
	location string
	store    store.Store
	secrets  credential.Keeper
	// sources are all of the config's, whichever this run loads.
	sources []*settings.Source
}

func newOpener(cfg *settings.Config, s store.Store) *opener {
	return &opener{location: cfg.Lake, store: s, sources: cfg.Sources, budget: target.NewBudget()}
}

// open sends no request, so that an idle run calls nothing but the lake. The lake's own tables are a source with only an ID.
func (o *opener) open(ctx context.Context, t *settings.Target, source *settings.Source, logger *slog.Logger) (target.Target, error) {
	switch t.Type {
	case settings.Glue, settings.Iceberg:
		return cataloged.Open(ctx, t, o.store, o.location, o.budget, logger)
	case settings.ClickHouse:
		return warehouse.New(clickhouse.New(t.ClickHouse, nil, o.secret(t), o.budget)), nil
	case settings.Snowflake:
		return warehouse.New(snowflake.New(t.Snowflake, o.location, o.secret(t), nil, logger)), nil
	case settings.BigQuery:
		return o.bigQuery(t, source, logger), nil
	case settings.Envelope, settings.NDJSON:
		return export.New(export.Setup{Config: t, Source: source, Open: o.destination(t), Budget: o.budget, Logger: logger}), nil
	}
	return nil, fmt.Errorf("there is no loader for a %s target", t.Type)
}

// secret returns the way to what a target logs in with.
func (o *opener) secret(t *settings.Target) func(context.Context) (settings.Secret, error) {
	return func(ctx context.Context) (settings.Secret, error) { return o.secrets.Fetch(ctx, t.Secret()) }
}

// destination opens the store that an export writes to.
func (o *opener) destination(t *settings.Target) func(context.Context) (store.Store, error) {
	return func(ctx context.Context) (store.Store, error) {
		if !strings.HasPrefix(t.Export.Path, gcs.Scheme) {
			return store.Open(ctx, t.Export.Path)
		}
		credentials, err := o.secret(t)(ctx)
		if err != nil {
			return nil, err
		}
		return gcs.Open(ctx, t.Export.Path, credentials)
	}
}
