package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/target/flink"
)

// A source that takes over from a flink-cdc-multi job runs in cdc mode, whatever
// its config says, until it has caught up. In the other mode a snapshot would
// stand in for the changes since the offset, and the job's directories need those.

func flinkTargets(targets []*config.Target, source string) []*config.Target {
	return slices.DeleteFunc(slices.Clone(targets), func(t *config.Target) bool { return t.Flink == nil || !t.Follows(source) })
}

func (p *pass) mode() config.Mode {
	if p.o.TakingOver && p.Config.Mode == config.ModeSnapshotCDC {
		return config.ModeCDC
	}
	return p.Config.Mode
}

// connect opens the log at the checkpoint or, in the lake's first run, where an earlier job left off.
func (p *pass) connect() (change.Log, error) {
	if first := len(p.o.Position.Cursor) == 0 && len(p.o.Catalog) == 0; first {
		for _, t := range flinkTargets(p.targets, p.Config.ID) {
			if start, found, err := flink.TakeOver(p.ctx, p.Config, t.Flink, p.logger); err != nil {
				return nil, err
			} else if found {
				return p.takeOver(start, t.Flink.OffsetFile)
			}
		}
	}
	return p.Source.Log(p.ctx, p.o.Checkpoint())
}

func (p *pass) takeOver(start config.Start, file string) (change.Log, error) {
	from := *p.Config
	from.Mode, from.Start = config.ModeCDC, start
	p.heir, p.o.TakingOver = p.sourceOf(&from), true
	log, err := p.heir.Log(p.ctx, p.o.Checkpoint())
	var cause string
	if lost, is := errors.AsType[*change.LostError](err); is {
		cause = lost.Cause
	} else if refused, is := errors.AsType[*config.Error](err); is {
		cause = refused.Cause
	} else {
		return log, err
	}
	return nil, &config.Error{
		File: file, Cause: fmt.Sprintf("the log cannot be read from where the earlier job left off (%s)", cause),
		Remedy: "check that this is the job's server; else move the file away and start with a snapshot, which writes each row again as READ",
	}
}

// meetUndefined sees to a statement on a table whose definition could not be read before it.
func (p *pass) meetUndefined(effect change.Effect, account string) {
	t := p.o.Table(effect.Name)
	if t != nil && t.State != table.Waiting {
		return
	}
	p.rediscover = p.rediscover || effect.Outcome != change.Created
	switch missed := t != nil && (t.Missed || t.Resumed != nil); {
	case missed && (effect.Outcome == change.Replaced || effect.Outcome == change.Created):
		// It would go on as the new table, and no snapshot would make up for the old one's changes.
		t.Fail("it had changes that could not be decoded, since its definition was not known, before " + account)
	case !missed && (effect.Outcome == change.Replaced || effect.Outcome == change.Altered):
		p.warn(effect.Name.String(), "altered after the earlier job's offset, which halts nothing; map it to a new name if its directory is to keep the old columns")
	}
}

// endTakeOver comes once the log has been read to its head. From then on, a table that is newly selected gets its snapshot.
func (p *pass) endTakeOver() {
	if !p.o.TakingOver || slices.ContainsFunc(p.o.Tables, func(t *table.Table) bool { return t.State == table.Waiting }) {
		return
	}
	p.o.TakingOver = false
	for _, t := range p.o.Tables {
		if t.Bare && t.Capturing() {
			t.Inherit("the rows from before it took over from flink-cdc-multi")
		}
	}
}
