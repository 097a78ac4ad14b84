package load

import (
	"context"
	"log/slog"
	"time"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/bigquery"
)

func (o *opener) bigQuery(t *settings.Target, source *settings.Source, logger *slog.Logger) target.Target {
	options := bigquery.Options{
		BigQueryOptions: *t.BigQuery, Target: t.ID, Source: source.ID, Scheme: source.URL.Scheme, Secret: o.secret(t), Logger: logger, Now: time.Now,
		Budget: o.budget,
		Tables: func(ctx context.Context) (int, error) { return o.followed(ctx, t) },
	}
	if source.ID == lake.Reports {
		options.Source = "freshet"
	}
	return bigquery.New(options)
}

// followed counts a target's tables, of all sources and the lake's own.
func (o *opener) followed(ctx context.Context, t *settings.Target) (tables int, _ error) {
	for _, source := range append([]*settings.Source{{ID: lake.Reports}}, o.sources...) {
		cursor, err := lake.New(o.store, source.ID).Cursor(ctx, t.ID)
		if err != nil {
			return 0, err
		}
		tables += len(cursor.Tables)
	}
	return tables, nil
}
