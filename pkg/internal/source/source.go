// Package source has what every database's source is made from. Those are the packages below it.
package source

import (
	"log/slog"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/credential"
)

// Setup is what a source needs to know of a job.
type Setup struct {
	Config *config.Source
	Keeper *credential.Keeper
	Logger *slog.Logger
	// Lake is the lake's location. It only keeps the names of what two lakes make on one server apart.
	Lake string
	// DryRun forbids any change to the server, and so also any acknowledgement.
	DryRun bool
	// Longs has MongoDB's documents tell 64-bit integers from 32-bit ones, for a target that needs to know.
	Longs bool
}
