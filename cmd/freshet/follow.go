package main

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/pipeline"
)

// follow syncs until ctx ends. Only the first round's failure is final: it is
// likely a mistake, where a later one is likely an outage.
func (a *app) follow(ctx context.Context, t target, interval time.Duration) {
	stopped := map[string][]job.Stop{}
	warned := &warnings{}
	a.logger = slog.New(onceHandler{Handler: a.logger.Handler(), warned: warned})
	for first := true; ctx.Err() == nil; first = false {
		reports, err := pipeline.Sync(ctx, public.Of(t.config), a.options(t))
		if ctx.Err() != nil {
			err = nil
			for i := range reports {
				reports[i].Error = ""
			}
		}
		o := a.reported(t, reports, err)
		if first && err != nil {
			finish(ctx, a, o)
			return
		}
		o.lines = nil
		for _, r := range o.results {
			whole := r.Error == "" && ctx.Err() == nil
			if first && whole || r.Changes+r.SnapshotRows > 0 {
				o.lines = append(o.lines, summary(r, false))
			}
			for _, l := range r.Targets {
				if first || l.Files > 0 {
					o.lines = append(o.lines, loaded(l)...)
				}
			}
			if whole && !slices.Equal(r.Stopped, stopped[r.Source]) {
				stopped[r.Source] = r.Stopped
				if o.lines = append(o.lines, t.explain(r.Source, r.Stopped)...); len(r.Stopped) == 0 {
					o.lines = append(o.lines, r.Source+": no table is stopped any more")
				}
			}
		}
		if err := o.print(a.results(), a.json); err != nil {
			a.logger.Warn("the result was not printed", "error", err)
		}
		for _, err := range failures(err) {
			a.logger.Error("the round failed", "error", err, "retry_in", interval)
		}
		warned.endRound()
		select {
		case <-ctx.Done():
		case <-time.After(interval):
		}
	}
}
