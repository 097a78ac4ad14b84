package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/upkeep"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/load"
)

// EraseOptions names a row.
type EraseOptions struct {
	job.Options
	// Table is "database.table" or a bare name.
	Table string
	// Key has the text of each key column, in the key's order and before any
	// mask. For a collection the _id is enough.
	Key []string
}

// Erased is what an erasure came to. It never has the key.
type Erased struct {
	Source string `json:"source"`
	Table  string `json:"table"`
	// Rows counts those that are gone, and Files those that were rewritten.
	Rows  int64 `json:"rows"`
	Files int64 `json:"files"`
	// Left is what a person has to see to.
	Left []string `json:"left"`
}

var errLogUnread = errors.New("the lake's rows were erased, but the row may be in the log, which could not be read")

// Erase removes a key's rows from every version and held file of a table, and
// from the targets. One d row stays, with the key alone. If it fails, repeat it.
func Erase(ctx context.Context, c *config.Config, options EraseOptions) (Erased, error) {
	cfg := settings.Open(c)
	done := Erased{Source: options.Source, Table: options.Table, Left: []string{}}
	if options.Source == "" || options.Table == "" || len(options.Key) == 0 {
		return done, &settings.Error{Cause: "an erasure needs a source, a table and a key", Remedy: "name all three"}
	}
	if options.DryRun != nil {
		return done, &settings.Error{Cause: "an erasure has no dry run", Remedy: "leave DryRun unset"}
	}
	unfinished := engine.Each(ctx, cfg, options.Options, func(e *engine.Engine) error {
		_, err := e.Record(ctx, "erase", func(ctx context.Context, e *engine.Engine) error { return erase(ctx, cfg, e, options, &done) })
		return err
	})
	// What is gone from the lake must leave the targets too.
	if unfinished != nil && !errors.Is(unfinished, errLogUnread) {
		return done, unfinished
	}
	if len(cfg.Targets) > 0 {
		loads, err := load.Run(ctx, c, load.Options{Source: options.Source, Logger: options.Logger, Wait: true})
		if err != nil || slices.ContainsFunc(loads, func(l load.Report) bool { return !l.CaughtUp }) {
			done.Left = append(done.Left, "a target may still have the row, until freshet load has caught up")
		}
		if err != nil {
			return done, errors.Join(unfinished, err)
		}
	}
	for _, t := range cfg.Targets {
		if t.Type == settings.Snowflake || t.Type == settings.BigQuery {
			done.Left = append(done.Left, "if the target "+t.ID+" had the row, its time travel and fail-safe keep it until they expire")
		} else if t.Flink != nil && t.Follows(done.Source) {
			done.Left = append(done.Left, "the target "+t.ID+" never rewrites a file, so the row is still under "+t.Flink.Path)
		}
	}
	if strings.HasPrefix(cfg.Lake, "s3://") {
		done.Left = append(done.Left, "if the bucket keeps old versions of objects, or is replicated, the rows are in those until they expire")
	} else if strings.HasPrefix(cfg.Lake, "hdfs://") {
		done.Left = append(done.Left, "HDFS snapshots keep the rows until they are deleted, and a run that died may have left some in _freshet/.local for a day")
	}
	return done, unfinished
}

func erase(ctx context.Context, cfg *settings.Config, e *engine.Engine, options EraseOptions, done *Erased) error {
	if err := e.Unlock(ctx); err != nil {
		return err
	}
	o, err := e.Lake.Read(ctx)
	if err != nil {
		return err
	}
	chosen, err := e.Choose(o, options.Table)
	if err != nil {
		return err
	}
	name := chosen[0].Name
	var unread error
	if done.Source, done.Table = e.Config.ID, name.String(); chosen[0].Capturing() {
		// The source's own delete is often still in the log, with the row's values.
		if _, unread = e.Overtake(ctx, nil); unread != nil {
			done.Left = append(done.Left, fmt.Sprintf("the log could not be read (%v), and may still have the row; erase it again after the next capture", unread))
		}
	}
	if o, err = e.Reserve(ctx); err != nil {
		return err
	}
	t := o.Table(name)
	if err := checkErasable(t, options.Key); err != nil {
		return err
	}
	erased, err := keeperOf(cfg, e).Erase(ctx, upkeep.Erasure{Table: name, Key: options.Key, Seq: o.Seq})
	done.Rows, done.Files, done.Left = erased.Rows, erased.Files, append(done.Left, erased.Left...)
	if erased.Present && t.State != table.Retired {
		if e.Config.URL.Scheme == settings.Snowplow {
			done.Left = append(done.Left, "the archive still has the event, and a new version of the table brings it back")
		} else {
			done.Left = append(done.Left, "the source still had the row; delete it there and erase it again, or a change, a repair or a snapshot brings it back")
		}
	}
	if err == nil {
		var left []string
		left, err = formerTargets(ctx, cfg, e.Lake, name)
		done.Left = append(done.Left, left...)
	}
	switch {
	case err != nil:
		return err
	case erased.Rows == 0:
		return notFound(t, unread, erased.Left)
	case unread != nil:
		return fmt.Errorf("%w: %w", errLogUnread, unread)
	}
	return nil
}

// notFound blames the key only if everything was searched.
func notFound(t *table.Table, unread error, unsearched []string) error {
	spelling := "write each value as the text mask would, minding its case, in the order " + strings.Join(t.Last().Layout.KeyNames(), ", ")
	switch {
	case unread != nil:
		return fmt.Errorf("nothing was erased, but the row may be in the log, which could not be read: %w", unread)
	case len(unsearched) > 0:
		return &settings.Error{Cause: fmt.Sprintf("nothing was erased, but not all of %s could be searched", t.Name), Remedy: "see what is left to do, and " + spelling}
	}
	return &settings.Error{Cause: fmt.Sprintf("no row of %s has this key", t.Name), Remedy: spelling}
}

// formerTargets says what to do about each target that has had the table, and that the config no longer has, or no longer gives it.
func formerTargets(ctx context.Context, cfg *settings.Config, l *lake.Lake, name change.Name) (left []string, _ error) {
	ids, err := l.Targets(ctx)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if t, err := cfg.Target(id); err == nil {
			if t.Export != nil && !t.Selects(name.Database, name.Table) {
				left = append(left, fmt.Sprintf("if the target %s once selected the table, its files are still in %s", id, t.Export.Path))
			}
			continue
		}
		cursor, err := l.Cursor(ctx, id)
		if err != nil {
			return nil, err
		}
		for _, p := range cursor.Tables {
			if p.Name == name {
				left = append(left, fmt.Sprintf("the config no longer has the target %s (%s); drop its table %s, and delete any files under _iceberg/%[1]s/%[3]s/ in the lake",
					id, cursor.Destination, p.As))
			}
		}
	}
	return left, nil
}

func checkErasable(t *table.Table, key []string) error {
	if t == nil || t.Last() == nil {
		return &settings.Error{Cause: "the table has no rows in the lake", Remedy: "freshet status lists the tables"}
	}
	layout := t.Last().Layout
	switch names := layout.KeyNames(); {
	case len(names) == 0:
		return &settings.Error{Cause: fmt.Sprintf("%s has no key", t.Name), Remedy: "name one with key in table_options, and sync"}
	case len(key) > len(names) || len(key) < len(names) && layout.Documents == nil:
		return &settings.Error{Cause: fmt.Sprintf("the key of %s is %s", t.Name, strings.Join(names, ", ")), Remedy: "give one --key for each of its columns, in that order"}
	case slices.ContainsFunc(t.Snapshots, func(s *table.Snapshot) bool { return s.Seq != 0 }):
		return fmt.Errorf("a snapshot of %s is under way, and may have read the row; let freshet sync finish it, and erase then", t.Name)
	}
	return nil
}
