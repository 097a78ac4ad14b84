package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/limit"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

func badOptions(name change.Name, err error) error {
	return &config.Error{Cause: fmt.Sprintf("table_options of %s: %v", name, err), Remedy: "correct the config; nothing has been written with it"}
}

// reconfigure brings the stored tables in line with the config.
func (p *pass) reconfigure() error {
	if err := cmp.Or(p.checkSameDatabases(), p.checkMaskedTables(nil)); err != nil {
		return err
	}
	for _, t := range p.o.Tables {
		if !p.Source.Selects(t.Name) {
			if t.State != table.Retired {
				t.Retire("it is no longer selected")
				p.warn(t.String(), "no longer selected, and so retired; its files stay, and selecting it again takes a new snapshot")
			}
			continue
		}
		if !t.Capturing() {
			continue
		}
		rules := p.rules(t)
		if err := t.Reconfigure(rules, time.Now().UTC()); err != nil {
			return badOptions(t.Name, err)
		}
		layout := t.Last().Layout
		if columns := layout.Unmatched(rules); len(columns) > 0 {
			p.warn(t.String(), fmt.Sprintf("table_options masks %q, which the table does not have; the masks apply if they appear", columns))
		}
		if layout.Documents != nil && rules.PartitionBy != "" && layout.EventTime < 0 && t.Last().Used {
			p.warn(t.String(), fmt.Sprintf("partition_by names %q, which is no field of dates so far; rows go under their commit time", rules.PartitionBy))
		}
		if layout.Hourly != rules.Hourly {
			p.warn(t.String(), "partition has changed, and applies from the table's next version, since engines cannot read a mix")
		}
	}
	return nil
}

// checkSameDatabases catches a mistyped database, and two jobs that share a
// lake and a source id, before the position moves past anyone's changes.
func (p *pass) checkSameDatabases() error {
	var captured *table.Table
	for _, t := range p.o.Tables {
		if t.Capturing() {
			if captured = t; p.Config.MaySelect(t.Database) {
				return nil
			}
		}
	}
	if captured == nil {
		return nil
	}
	return &config.Error{
		Cause: fmt.Sprintf("in this lake source %s copies database %q, and %q selects nothing that it copies", p.Config.ID, captured.Database, p.Config.Tables),
		Remedy: "check the database's name; give another database its own lake or source id;" +
			" or, to move this source over, list both under tables for one run",
	}
}

// checkMaskedTables refuses masks for a table that does not exist, beside one of nearly that name that has none.
func (p *pass) checkMaskedTables(listed []change.Name) error {
	if len(p.Config.TableOptions) == 0 {
		return nil
	}
	known := map[string]bool{}
	for _, t := range p.o.Tables {
		known[t.String()] = true
		listed = append(listed, t.Name)
	}
	for _, name := range listed {
		known[name.String()] = true
	}
	for key, options := range p.Config.TableOptions {
		if known[key] || len(table.Rules{TableOptions: options}.Hidden()) == 0 {
			continue
		}
		for _, name := range listed {
			if _, named := p.Config.TableOptions[name.String()]; !named && p.Source.Selects(name) && table.Resembles(key, name.String()) {
				return &config.Error{
					Cause:  fmt.Sprintf("table_options masks columns of %s, which the source does not have, and none of %s", key, name),
					Remedy: fmt.Sprintf("correct the name, minding its case, or give %s an entry of its own", name),
				}
			}
		}
	}
	return nil
}

// discover gives definitions to the selected tables that have none. Without a
// log, it also checks those being read for a change.
func (p *pass) discover() (change.Discovery, error) {
	first := map[change.Name]bool{}
	found, err := p.log.Discover(p.ctx, func(name change.Name) bool {
		if p.o.Batch == 0 {
			// A first run with too many is refused, without reading them all.
			if first[name] = true; len(first) > limit.Tables {
				return false
			}
		}
		t := p.o.Table(name)
		return t == nil || t.State == table.Waiting || t.State == table.Retired ||
			p.Config.Mode == config.ModeSnapshot && t.State == table.Live && len(t.Snapshots) > 0
	}, p.cutoff)
	if err != nil {
		return found, err
	}
	if err = p.checkMaskedTables(slices.Clone(found.Listed)); err == nil && p.o.Batch == 0 {
		err = checkSelection(len(found.Listed))
	}
	if err != nil {
		p.phase = spoiled
		return found, err
	}
	clear(p.intakes)
	for _, name := range found.Defined {
		if err := p.adopt(p.o.Notice(name)); err != nil {
			p.phase = spoiled
			return found, err
		}
	}
	return found, nil
}

func (p *pass) adopt(t *table.Table) error {
	schema, err := p.log.Schema(t.Name)
	switch {
	case err != nil:
		t.Fail(err.Error())
		return nil
	case t.State == table.Live && schema.Equal(t.Last().Layout.Schema()), p.turnAway(t):
		return nil
	}
	t.Exposed = slices.DeleteFunc(t.Exposed, func(e table.Exposure) bool { return !e.Holds(p.Config, t.Name, schema) })
	if len(t.Exposed) > 0 {
		t.Fail(t.Exposed[0].String())
		return nil
	}
	if err := p.release(t, t.Release(false, p.rules(t))); err != nil {
		return err
	}
	if err := t.Adopt(schema, p.rules(t), time.Now().UTC()); err != nil {
		// Later on, one table's options must not hold up the others.
		if p.o.Batch == 0 {
			return badOptions(t.Name, err)
		}
		t.Fail("table_options: " + err.Error())
	} else if t.Capturing() && len(t.Last().Layout.Key) == 0 {
		p.warn(t.String(), "the table has no key, so the lake has its rows and changes but no current state; name one with key in table_options")
	}
	return nil
}

// discoverAtHead also settles the tables that the server does not list, which
// can only be judged when no statement about them lies ahead.
func (p *pass) discoverAtHead() error {
	found, err := p.discover()
	if err != nil {
		return err
	}
	accounted := map[change.Name]bool{}
	for _, name := range slices.Concat(found.Listed, found.Unsettled) {
		accounted[name] = true
	}
	for _, name := range found.Listed {
		// It is unsettled, and the next pass must come back to it.
		p.o.Notice(name)
	}
	known := map[string]bool{}
	for _, t := range p.o.Tables {
		known[t.String()] = true
		switch {
		case accounted[t.Name]:
		case t.State == table.Waiting && t.Missed:
			t.Fail("the log has its changes, but the user cannot see the table; grant the right to read it, or exclude it")
		case t.State == table.Waiting, t.State == table.Live && p.Config.Mode == config.ModeSnapshot:
			t.Retire("the source no longer has it")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Config.TableOptions)) {
		if !known[name] {
			p.warn(name, "table_options names a table that the source does not have; its options apply if it appears")
		}
	}
	for _, pattern := range p.Config.Tables {
		alone := config.Source{URL: p.Config.URL, Tables: []string{pattern}}
		if !known[pattern] && !slices.ContainsFunc(p.o.Tables, func(t *table.Table) bool { return alone.Selects(t.Database, t.Table) }) {
			p.warn("", fmt.Sprintf("no table matches %q yet; check its spelling, exclude, and that the user may read it", pattern))
		}
	}
	return nil
}
