package pipeline

import (
	"context"
	"fmt"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/upkeep"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/load"
)

// PurgeOptions says which tables to purge.
type PurgeOptions struct {
	job.Options
	// Table is "database.table" or a bare name; empty for all of the source's that are retired.
	Table string
	// Confirm, if set, is shown what is about to go. Its error ends the purge.
	Confirm func([]Purged) error
}

// Purged is a table whose files are deleted.
type Purged struct {
	Source string `json:"source"`
	Table  string `json:"table"`
	Files  int64  `json:"files"`
	Bytes  int64  `json:"bytes"`
}

// Purge deletes the files of a source's retired tables, in all versions, and
// has the targets drop them. It needs no database.
func Purge(ctx context.Context, c *config.Config, options PurgeOptions) ([]Purged, error) {
	cfg := settings.Open(c)
	purged := []Purged{}
	if options.Source == "" {
		return purged, &settings.Error{Cause: "a purge deletes a source's files, and no source is named", Remedy: "name it"}
	}
	if options.DryRun != nil {
		return purged, &settings.Error{Cause: "a purge has no dry run", Remedy: "leave DryRun unset"}
	}
	err := engine.Each(ctx, cfg, options.Options, func(e *engine.Engine) error {
		tables, planned, err := retired(ctx, e, options.Table)
		if err == nil && len(tables) > 0 && options.Confirm != nil {
			err = options.Confirm(planned)
		}
		if err != nil {
			return err
		}
		for i, t := range tables {
			if planned[i].Files, planned[i].Bytes, err = keeperOf(cfg, e).Purge(ctx, t.Name); err != nil {
				return err
			}
			purged = append(purged, planned[i])
			left, err := formerTargets(ctx, cfg, e.Lake, t.Name)
			if err != nil {
				return err
			}
			for _, task := range left {
				e.Logger().Warn(task)
			}
		}
		return nil
	})
	if err == nil && len(purged) > 0 && len(cfg.Targets) > 0 {
		if _, err := load.Run(ctx, c, load.Options{Source: options.Source, Logger: options.Logger, Wait: true}); err != nil {
			return purged, fmt.Errorf("the files are gone, and the next load drops the tables: %w", err)
		}
	}
	return purged, err
}

func keeperOf(cfg *settings.Config, e *engine.Engine) *upkeep.Keeper {
	return &upkeep.Keeper{Lake: e.Lake, Config: cfg, Source: e.Config, Logger: e.Logger(), Wait: true}
}

func retired(ctx context.Context, e *engine.Engine, name string) (tables []*table.Table, planned []Purged, _ error) {
	o, err := e.Lake.Read(ctx)
	if err != nil {
		return nil, nil, err
	}
	chosen, err := e.Choose(o, name)
	if err != nil {
		return nil, nil, err
	}
	for _, t := range chosen {
		if t.State != table.Retired && name != "" {
			return nil, nil, &settings.Error{
				Cause:  fmt.Sprintf("%s is %s, and only a retired table is purged", t.Name, t.State),
				Remedy: "exclude it in the config, or resume it if it was dropped, and sync first",
			}
		} else if t.State == table.Retired && (name != "" || !t.Purged || t.Totals.Files > 0) {
			tables = append(tables, t)
			planned = append(planned, Purged{Source: e.Config.ID, Table: t.String(), Files: t.Totals.Files, Bytes: t.Totals.Bytes})
		}
	}
	return tables, planned, nil
}
