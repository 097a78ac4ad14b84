package pipeline

import (
	"context"
	"slices"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/admin"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/load"
)

// DoctorOptions adjusts Doctor.
type DoctorOptions struct {
	job.Options
	// Deployed has the stack's functions make the checks, each from its own network and with its own role and config.
	Deployed bool
}

// Doctor checks the source that options name, or all, and then every target. It changes nothing.
func Doctor(ctx context.Context, c *config.Config, options DoctorOptions) ([]job.Finding, error) {
	cfg := settings.Open(c)
	var findings, targets []job.Finding
	var err error
	if options.Deployed {
		findings, err = askFunctions(ctx, cfg, options.Source)
	} else if findings, err = admin.Doctor(ctx, c, options.Options); err == nil {
		targets, err = load.Doctor(ctx, c, load.DoctorOptions{})
	}
	// A source's checks may also find something about a target.
	place := func(f job.Finding) int {
		return slices.IndexFunc(cfg.Targets, func(t *settings.Target) bool { return t.ID == f.Target })
	}
	findings = append(findings, targets...)
	slices.SortStableFunc(findings, func(a, b job.Finding) int { return place(a) - place(b) })
	return findings, err
}
