package admin

import (
	"context"
	"slices"
	"time"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// ResumeOptions says which tables to resume, and how.
type ResumeOptions struct {
	job.Options
	// Table is "database.table" or a bare name; empty for all that are halted or stale.
	Table string
	// NewVersion begins a new directory even where the old one could go on.
	NewVersion bool
	// NoSnapshot skips the snapshot that would make the lake equal to the source again.
	NoSnapshot bool
}

// Resumed is a table that has been released.
type Resumed struct {
	Source string `json:"source"`
	Table  string `json:"table"`
	// Was is "halted" or "stale".
	Was string `json:"was"`
	// Retired means that the source no longer has the table.
	Retired bool `json:"retired"`
	// Snapshot means that the next sync reads it again; Rows estimates how many rows that is.
	Snapshot bool  `json:"snapshot"`
	Rows     int64 `json:"rows"`
	// NewVersion means that it is known to go on in a new directory.
	NewVersion bool `json:"new_version"`
	// NotBackfilled says what the lake will lack for want of a snapshot.
	NotBackfilled []string `json:"not_backfilled,omitempty"`
}

// Resume releases halted tables, and has stale ones read again. It needs no
// database. If another run has the source, the one after it carries this out.
func Resume(ctx context.Context, c *config.Config, options ResumeOptions) ([]Resumed, error) {
	resumed := []Resumed{}
	err := engine.Each(ctx, settings.Open(c), options.Options, func(e *engine.Engine) error {
		// An archive has no snapshots, and is not read on while a table of its is stopped.
		choices := table.Choices{NewVersion: options.NewVersion, NoSnapshot: options.NoSnapshot || e.Config.URL.Scheme == settings.Snowplow}
		if err := e.Unlock(ctx); err != nil {
			return err
		}
		o, err := e.Lake.Read(ctx)
		if err != nil {
			return err
		}
		tables, err := e.Choose(o, options.Table)
		if err != nil {
			return err
		}
		request := lake.Request{Resume: &choices}
		var released []Resumed
		// This copy of the state is only looked at. The request changes the stored one.
		lost := o.Lost != ""
		o.GiveUpLog()
		for _, t := range tables {
			if !t.Stopped() {
				continue
			}
			one := Resumed{Source: e.Config.ID, Table: t.String(), Was: string(t.State), Retired: t.Gone}
			if one.Snapshot = t.Foresee(choices, table.RulesFor(e.Config, t.Name)); one.Snapshot {
				one.Rows = estimate(ctx, e, t)
			}
			if one.NewVersion = !one.Retired && t.Last() != nil && t.Last().Directory == ""; !one.Snapshot {
				one.NotBackfilled = slices.Concat(t.Unfilled, t.Due)
			}
			request.Tables, released = append(request.Tables, t.Name), append(released, one)
		}
		if len(released) == 0 && !lost {
			return nil
		}
		if err := e.Submit(ctx, request); err != nil {
			return err
		}
		resumed = append(resumed, released...)
		return nil
	})
	return resumed, err
}

// estimate asks the server, and goes by the lake's counts if that does not answer soon.
func estimate(ctx context.Context, e *engine.Engine, t *table.Table) int64 {
	const patience = 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if rows, err := e.Source.Estimate(ctx, t.Name, change.Where(e.Config.Options(t.Database, t.Table).Where)); err == nil {
		return rows
	}
	return max(0, t.Totals.SnapshotRows+t.Totals.Inserts-t.Totals.Deletes)
}
