// Package quality evaluates the config's checks on tables' current state. It needs no database.
package quality

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/scan"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/upkeep"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// mostRaces ends a run that keeps being overtaken.
const mostRaces = 5

// Checker makes one run for one source.
type Checker struct {
	Lake   *lake.Lake
	Source *config.Source
	Logger *slog.Logger
	// Scheduled evaluates only what is due, and does not wait for another run.
	Scheduled bool
	// Stop and Memory, if set, replace those of the scan.Job.
	Stop   time.Time
	Memory int

	// done has the tables that this run has evaluated.
	done map[string]bool
}

// Run evaluates the checks, or stops shortly before ctx's deadline. It adds each
// table's latest result to the report, also if it is busy or fails.
func (c *Checker) Run(ctx context.Context, report *job.Maintenance) error {
	tables := slices.DeleteFunc(slices.Sorted(maps.Keys(c.Source.TableOptions)), func(name string) bool { return len(c.checks(name).List) == 0 })
	if len(tables) == 0 {
		return nil
	}
	c.done = map[string]bool{}
	var err error
	if !report.Busy {
		// The lease that erase takes, so that no sorted copy of a row outlasts its erasure.
		err = scan.Leased(ctx, c.Lake, upkeep.Lease, !c.Scheduled, func() error { return c.persist(ctx, tables) })
	}
	report.Finished = report.Finished && err == nil
	if _, busy := errors.AsType[*store.HeldError](err); busy || errors.Is(err, change.ErrOutOfTime) {
		err = nil
	}
	ctx, cancel := store.Afterwards(ctx)
	defer cancel()
	stored, failure := openResults(ctx, c.Lake)
	if failure != nil {
		return errors.Join(err, failure)
	}
	for _, name := range tables {
		if latest, has := stored.State.Latest[name]; has {
			report.Quality = append(report.Quality, job.Quality{Table: name, Valid: latest.Valid, Message: latest.Message, Checked: latest.Began})
		} else {
			report.Unchecked = append(report.Unchecked, name)
		}
	}
	return err
}

func (c *Checker) checks(name string) config.Checks { return c.Source.TableOptions[name].Checks }

func (c *Checker) persist(ctx context.Context, tables []string) (err error) {
	for range mostRaces {
		if err = c.attempt(ctx, slices.Clone(tables)); !errors.Is(err, lake.ErrSuperseded) {
			return err
		}
	}
	return fmt.Errorf("%w, %d times over; the next run goes on with the checks", err, mostRaces)
}

func (c *Checker) attempt(ctx context.Context, tables []string) error {
	o, err := c.Lake.Open(ctx)
	if err != nil || o.Batch == 0 {
		return err
	}
	j, err := scan.Open[progress](ctx, c.Lake, "quality")
	if err != nil {
		return err
	}
	j.Stop, j.Memory = cmp.Or(c.Stop, j.Stop), cmp.Or(c.Memory, j.Memory)
	// Read after the job, so that saving that fails if another run has added a result since.
	stored, err := openResults(ctx, c.Lake)
	if err != nil {
		return err
	}
	latest := stored.State.Latest
	// The longest wait goes first, so that one large table cannot take every run's time.
	slices.SortStableFunc(tables, func(a, b string) int { return latest[a].Began.Compare(latest[b].Began) })
	if i := slices.Index(tables, j.State.Table); i >= 0 && j.State.Began.After(latest[j.State.Table].Began) {
		tables = slices.Insert(slices.Delete(tables, i, i+1), 0, j.State.Table)
	} else if j.State.Table != "" {
		if err := j.Reset(ctx, progress{}); err != nil {
			return err
		}
	}
	for _, name := range tables {
		s := newSubject(o, name, c.checks(name).List)
		if s.pending || name != j.State.Table && !c.due(s, latest[name]) {
			continue
		} else if len(c.done) > 0 && change.Late(j.Stop) {
			return change.ErrOutOfTime
		}
		if err := c.check(ctx, j, s, latest[name].Began); err != nil {
			return fmt.Errorf("check %s: %w", name, err)
		}
	}
	return nil
}

func (c *Checker) due(s *subject, latest verdict) bool {
	every := c.checks(s.name).Every
	// A little early, or a tick that comes a second too soon would put it off by a whole period.
	return !c.done[s.name] && (!c.Scheduled || latest.Rules != s.fingerprint || time.Since(latest.Began) >= every-min(every/10, 10*time.Minute))
}

func (c *Checker) check(ctx context.Context, j *scan.Job[progress], s *subject, last time.Time) error {
	if j.State.Table != s.name || j.State.Rules != s.fingerprint {
		// A later time than the last, whatever the clocks say, since that tells results apart.
		began := time.UnixMilli(max(time.Now().UnixMilli(), last.UnixMilli()+1)).UTC()
		if err := j.Reset(ctx, progress{Table: s.name, Rules: s.fingerprint, Began: began, Tallies: make([]tally, len(s.rules))}); err != nil {
			return err
		}
	}
	result, err := s.evaluate(ctx, c.Lake, j)
	if errors.Is(err, scan.ErrSpoiled) {
		if err := j.Reset(ctx, progress{}); err != nil {
			return err
		}
		return lake.ErrSuperseded
	} else if err != nil {
		return err
	}
	if err := keep(ctx, c.Lake, result, s.fingerprint); err != nil {
		return err
	}
	c.done[s.name] = true
	c.Logger.Debug("checked", "table", s.name, "valid", result.Valid)
	return j.Reset(ctx, progress{})
}
