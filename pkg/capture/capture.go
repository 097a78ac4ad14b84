// Package capture reads each source's log for one window, and commits the changes.
package capture

import (
	"context"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// Options adjusts a run.
type Options struct {
	job.Options
	// Wait makes a run wait for another that has the source, instead of reporting Busy.
	Wait bool
	// Signals, if set, is an s3://bucket/prefix under which a run creates an
	// object when snapshots wait. In a deployment that starts the state machine.
	Signals string
}

// Run captures up to the log's head, the end of the source's window, or shortly
// before ctx's deadline. It returns a report for each source, also with an
// error, and leaves nothing running.
func Run(ctx context.Context, c *config.Config, options Options) ([]job.Report, error) {
	return engine.Run(ctx, settings.Open(c), options.Options, "capture", func(ctx context.Context, e *engine.Engine) error {
		if err := e.Capture(ctx, options.Wait); err != nil || options.Signals == "" || options.DryRun != nil {
			return err
		}
		return e.AskForSnapshots(ctx, options.Signals)
	})
}
