package admin

import (
	"context"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// TornDown is what was removed from a source's server.
type TornDown struct {
	Source string `json:"source"`
	// Removed describes each thing, as in "slot freshet_erp".
	Removed []string `json:"removed"`
}

// Teardown removes what Freshet has created on the server of the source that
// options name: PostgreSQL's slot and publication. It leaves the lake as it is.
// If the source runs again, its tables are stale.
func Teardown(ctx context.Context, c *config.Config, options job.Options) (TornDown, error) {
	done := TornDown{Source: options.Source, Removed: []string{}}
	if options.Source == "" {
		return done, &settings.Error{Cause: "a teardown ends a source's capture, and no source is named", Remedy: "name it"}
	}
	if options.DryRun != nil {
		return done, &settings.Error{Cause: "a teardown has no dry run", Remedy: "leave DryRun unset"}
	}
	err := engine.Each(ctx, settings.Open(c), options, func(e *engine.Engine) error {
		removed, err := e.Teardown(ctx)
		done.Source, done.Removed = e.Config.ID, append(done.Removed, removed...)
		return err
	})
	return done, err
}
