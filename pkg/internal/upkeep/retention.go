package upkeep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/scan"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// retainEvery is how often a scheduled run goes through a table, since that reads all of it.
const retainEvery = 24 * time.Hour

func (k *Keeper) retain(ctx context.Context, j *scan.Job[progress], before time.Time) error {
	o := k.o
	// The table that an earlier run left unfinished goes first.
	unfinished := func(t *table.Table) bool {
		return slices.ContainsFunc(t.Versions, func(v *table.Version) bool { return v.Directory != "" && v.Directory == j.State.Directory })
	}
	tables := slices.Clone(o.Tables)
	if i := slices.IndexFunc(tables, unfinished); i >= 0 {
		tables[0], tables[i] = tables[i], tables[0]
	}
	if j.State.Done == nil {
		j.State.Done = map[string]time.Time{}
	}
	for _, t := range tables {
		rules := k.Source.Options(t.Database, t.Table).Retention
		if !unfinished(t) && (rules == config.Retention{} || k.Scheduled && time.Since(j.State.Done[t.String()]) < retainEvery) {
			continue
		}
		err := k.retainTable(ctx, j, o, t, rules, before)
		if _, large := errors.AsType[*change.TableError](err); large {
			// One table holds up no other. What it has staged is sound.
			k.refusals[t.String()] = fmt.Errorf("retention of %s: %w", t, err)
			err = k.commit(ctx)
		}
		if errors.Is(err, scan.ErrSpoiled) {
			return errors.Join(j.Reset(ctx, j.State.with(thinning{})), lake.ErrSuperseded)
		} else if err != nil {
			return err
		}
		j.State.Done[t.String()] = time.Now().UTC()
		if err := j.Reset(ctx, j.State.with(thinning{})); err != nil {
			return err
		}
	}
	return nil
}

func (k *Keeper) retainTable(ctx context.Context, j *scan.Job[progress], o *lake.Offset, t *table.Table, rules config.Retention, before time.Time) error {
	current := t.Current()
	if current == nil || !current.Complete {
		return nil
	}
	for i, v := range t.Versions[:slices.Index(t.Versions, current)] {
		if _, followed := k.holds[v.Directory]; v.Held || followed || rules.Versions == 0 || time.Since(t.Versions[i+1].Since) < rules.Versions {
			continue
		}
		list, err := k.Lake.List(ctx, k.inventory, v.Directory)
		if err != nil {
			return err
		}
		old := slices.DeleteFunc(list.Files, func(f lake.Entry) bool { return !f.Added.Before(before) || !k.holds.Frees(v.Directory, f) })
		if err := k.remove(ctx, o.Target(t, v, nil), old, nil); err != nil {
			return err
		}
	}
	if err := k.commit(ctx); err != nil || rules.History == 0 {
		return err
	}
	if state := &j.State; state.Directory != current.Directory || state.History != rules.History || state.Losses != t.Losses {
		fresh := thinning{Directory: current.Directory, History: rules.History, Losses: t.Losses, Before: time.Now().Add(-rules.History).UnixMicro()}
		if err := j.Reset(ctx, state.with(fresh)); err != nil {
			return err
		}
	}
	return k.thin(ctx, j, o.Target(t, current, current.Stored()), before)
}
