package ddl

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/script"
	"github.com/freshet-cdc/freshet/pkg/job"
)

const parallelListings = 16

// entry is a table of the lake.
type entry struct {
	source, state string
	table         *table.Table
	// own means that it is one of Freshet's, such as a DDL table. chosen means that the script is to have it.
	own, chosen bool
	// current is nil if there is no version to read. names are all that its versions have had.
	current *script.Table
	names   []string
}

// survey returns the chosen tables.
func survey(ctx context.Context, cfg *settings.Config, options Options) (entries []entry, _ error) {
	// Nothing here reads the run history.
	local := *cfg
	local.AWS.DynamoDBTable = ""
	err := engine.Each(ctx, &local, job.Options{Source: options.Source}, func(e *engine.Engine) error {
		o, err := e.Lake.Read(ctx)
		if err != nil {
			return err
		}
		chosen := o.All()
		if options.Table != "" && o.Batch > 0 {
			// A DDL table can be named too.
			if chosen, err = e.Choose(&lake.Offset{Tables: o.All()}, options.Table); err != nil {
				return err
			}
		}
		entries = append(entries, entriesOf(e.Lake, o, chosen)...)
		return nil
	})
	if err != nil {
		return nil, err
	} else if len(entries) == 0 {
		return nil, &settings.Error{Cause: "the lake has no tables yet", Remedy: "check the lake's location, or run freshet sync first"}
	}
	s, err := store.Open(ctx, cfg.Lake)
	if err != nil {
		return nil, err
	}
	if options.Source == "" {
		reports := lake.New(s, lake.Reports)
		o, err := reports.Read(ctx)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entriesOf(reports, o, o.All())...)
	}
	err = findEmpty(ctx, s, entries)
	return slices.DeleteFunc(entries, func(e entry) bool { return !e.chosen }), err
}

func entriesOf(l *lake.Lake, o *lake.Offset, chosen []*table.Table) (entries []entry) {
	for i, t := range o.All() {
		e := entry{source: l.Source(), table: t, own: i >= len(o.Tables), chosen: slices.Contains(chosen, t)}
		if e.source == lake.Reports {
			e.source, e.own = "", true
		}
		if !e.own {
			e.state, _ = o.StateOf(t)
		}
		var current *target.Table
		if current, e.names = target.Readable(t); current != nil {
			e.current = &script.Table{Table: *current, OffsetFile: "_freshet/" + l.Source() + "/offset.json"}
		}
		entries = append(entries, e)
	}
	return entries
}

// findEmpty goes by the files, since those are what an engine will find.
func findEmpty(ctx context.Context, s store.Store, entries []entry) error {
	var tables []*script.Table
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelListings)
	for _, e := range entries {
		if t := e.current; t != nil {
			tables = append(tables, t)
			group.Go(func() error {
				files, err := s.List(ctx, t.Directory+"/", 1)
				t.Empty = len(files) == 0
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var filled []string
	for _, t := range tables {
		if !t.Empty {
			filled = append(filled, t.Directory)
		}
	}
	for _, t := range tables {
		t.Filled = filled
	}
	return nil
}
