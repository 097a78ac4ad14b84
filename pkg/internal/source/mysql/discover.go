package mysql

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/binlog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/catalog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/wire"
)

// survey is definitions as the server has them now, which is later than the cursor.
type survey struct {
	tables    map[change.Name]*catalog.Table
	databases map[string]catalog.Collation
	listed    []change.Name
	// unsettled has the tables that statements after the cursor change, and
	// created those of them that do not exist before.
	unsettled, created map[change.Name]bool
}

func newSurvey() *survey {
	return &survey{
		tables: map[change.Name]*catalog.Table{}, databases: map[string]catalog.Collation{},
		unsettled: map[change.Name]bool{}, created: map[change.Name]bool{},
	}
}

func (l *Log) selection() string {
	return fmt.Sprintf("%q except %q", l.source.config.Tables, l.source.config.Exclude)
}

// complete reports whether the catalog has every selected table and database
// that exists at the cursor, so that one it lacks has yet to be created.
func (l *Log) complete() bool { return l.surveyed == l.selection() }

// awaited reports whether something that the server has and the catalog lacks
// is most likely created in the part of the log that is about to be read.
func (l *Log) awaited() bool { return l.complete() && !l.caughtUp && !l.offline }

// Discover implements change.Log. Today's definition holds at the cursor only
// if no statement between the cursor and the head touches the table, so that
// stretch of the log is searched after the definitions have been read.
func (l *Log) Discover(ctx context.Context, wanted func(change.Name) bool, cutoff time.Time) (change.Discovery, error) {
	l.cutoff = cutoff
	found, err := l.survey(ctx, wanted)
	if err == nil && !l.offline && (len(found.tables)+len(found.databases) > 0 || !l.complete()) {
		err = l.lookAhead(ctx, found)
	}
	if err != nil {
		return change.Discovery{}, classify(err)
	}
	for database, collation := range found.databases {
		if collation.Name != "" || !l.complete() {
			l.catalog.PutDatabase(database, collation)
		}
	}
	discovery := change.Discovery{Listed: found.listed, Unsettled: slices.SortedFunc(maps.Keys(found.unsettled), change.Name.Compare)}
	for _, name := range slices.SortedFunc(maps.Keys(found.tables), change.Name.Compare) {
		switch {
		case !found.unsettled[name]:
			if l.catalog.Put(name, found.tables[name]); l.source.Selects(name) {
				discovery.Defined = append(discovery.Defined, name)
			}
		case !l.complete() && l.catalog.Table(name) == nil && !found.created[name]:
			l.catalog.Put(name, nil)
		}
	}
	l.surveyed = l.selection()
	return discovery, nil
}

func (l *Log) survey(ctx context.Context, wanted func(change.Name) bool) (*survey, error) {
	found := newSurvey()
	if err := l.surveyDatabases(ctx, found); err != nil {
		return nil, err
	}
	names, err := catalog.List(ctx, l.source, l.source.config.MaySelect)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		name = l.server.Fold(name)
		// A migration that is under way will swap its working table in.
		selected := l.source.Selects(name)
		working := !selected && !l.offline && l.source.shadow.MatchString(name.Table) && !l.catalog.Has(name)
		if (working || selected && wanted(name)) && (l.catalog.Has(name) || !l.awaited()) {
			table, err := catalog.Read(ctx, l.source, l.server, name)
			if errors.Is(err, catalog.ErrNoTable) || working && wire.Code(err) != 0 {
				continue
			} else if err == nil && selected && table.Foreign {
				err = l.checkForeignKeys(ctx, name)
			}
			if err != nil {
				return nil, err
			}
			if found.tables[name] = table; working && l.source.config.Selects(name.Database, name.Table) {
				l.source.logger.Warn("left out as a migration tool's working table; to copy it, name it in tables", "table", name.String())
			}
		}
		if selected {
			found.listed = append(found.listed, name)
		}
	}
	return found, nil
}

// surveyDatabases reads the default character sets, which new tables inherit.
func (l *Log) surveyDatabases(ctx context.Context, found *survey) error {
	rows, err := l.source.Query(ctx, "SHOW DATABASES")
	if err != nil {
		return err
	}
	var visible []string
	for _, row := range rows {
		database := l.server.Fold(change.Name{Database: row[0]}).Database
		if !l.source.config.MaySelect(database) {
			continue
		}
		if visible = append(visible, database); !l.catalog.HasDatabase(database) && !l.awaited() {
			if found.databases[database], err = catalog.ReadDatabaseCharset(ctx, l.source, database); err != nil {
				return err
			}
		}
	}
	if !l.complete() && len(visible) == 0 {
		return &config.Error{
			Cause:  fmt.Sprintf("%s has no database that matches %q, or the user may not see it", l.source.config.URL.Addr(), l.source.config.Tables),
			Remedy: "check the database's name in url and tables, and GRANT SELECT on it",
		}
	}
	if l.offline {
		return nil
	}
	h, err := l.source.head(ctx, l.server)
	if err != nil {
		return err
	}
	return h.check(visible)
}

// define tries today's definition for a table that has just come from one that
// is not followed, by LIKE or RENAME, so that none of its changes is passed over.
func (l *Log) define(ctx context.Context, name change.Name) error {
	// Each try reads the rest of the log.
	const mostSearches = 16
	if l.catalog.Table(name) != nil || l.searches >= mostSearches {
		return nil
	}
	l.searches++
	if cutoff := l.cutoff; !cutoff.IsZero() {
		l.cutoff = time.Now().Add(time.Until(cutoff) / 3)
		defer func() { l.cutoff = cutoff }()
	}
	found := newSurvey()
	table, err := catalog.Read(ctx, l.source, l.server, name)
	if err == nil {
		found.tables[name] = table
		if err = l.lookAhead(ctx, found); err == nil && !found.unsettled[name] {
			l.catalog.Put(name, table)
		}
	}
	if errors.Is(err, catalog.ErrNoTable) || errors.Is(err, change.ErrOutOfTime) || wire.Code(err) != 0 {
		return nil
	}
	return err
}

// lookAhead strikes from a survey whatever the rest of the log changes.
func (l *Log) lookAhead(ctx context.Context, found *survey) error {
	h, err := l.source.head(ctx, l.server)
	if err != nil {
		return err
	}
	// A scratch catalog that has the surveyed names, so that unparsed statements can be matched to them.
	scratch, at := catalog.New(), l.cursor.Place
	for name := range found.tables {
		scratch.Put(name, nil)
	}
	return await(ctx, flushPatience, "the server to send the rest of its binlog", func() (bool, error) {
		if at.Reached(h.Place) {
			return true, nil
		}
		err := l.scan(ctx, at, func(t *binlog.Transaction) (bool, error) {
			at = t.End
			seen, err := l.cursor.seen(t)
			for i := 0; i < len(t.Steps) && err == nil && !seen; i++ {
				err = l.strike(found, scratch, t.Steps[i].Statement)
			}
			return !at.Reached(h.Place), err
		})
		return at.Reached(h.Place), err
	})
}

func (l *Log) strike(found *survey, scratch *catalog.Catalog, logged *binlog.Statement) error {
	statement, err := l.transcode(logged)
	if err != nil {
		return err
	}
	result := scratch.Apply(l.server, statement, catalog.Scope{Tracks: l.source.config.MaySelect, Knows: func(change.Name) bool { return false }})
	for _, effect := range result.Effects {
		if effect.Outcome == change.Created && !found.unsettled[effect.Name] {
			found.created[effect.Name] = true
		}
		if effect.Outcome != change.Passed && effect.Outcome != change.Truncated {
			found.unsettled[effect.Name] = true
		}
	}
	for _, database := range result.Databases {
		if _, surveyed := found.databases[database]; surveyed {
			found.databases[database] = catalog.Collation{}
		}
	}
	return nil
}
