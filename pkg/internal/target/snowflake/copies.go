package snowflake

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/target/warehouse"
)

// mostLooks is enough to complete a swap and then look twice.
const mostLooks = 6

// listing is what there is of a site.
type listing struct {
	// tables are Freshet's rows of SHOW TABLES, by name.
	tables map[string]row
	// origins and cursors are by copy.
	origins map[string]warehouse.Origin
	cursors map[string]row
	// live is the copy whose comment the readers' table has, and home when that table was created.
	live, home string
}

// broken reports whether a copy cannot be built on. Copies gives such a one no directory, so that it fits no table.
func broken(c warehouse.Copy) bool { return c.Directory == "" }

// Copies implements warehouse.Site. It first completes a swap that has begun.
func (s *site) Copies(ctx context.Context) ([]warehouse.Copy, error) {
	var doubted *listing
	for range mostLooks {
		l, err := s.list(ctx)
		if err != nil {
			return nil, err
		}
		if id := l.moving(); id != "" {
			if err := s.move(ctx, l, id); err != nil {
				return nil, err
			}
			continue
		}
		copies, err := s.describe(ctx, l)
		// The tables and the cursors are not read at one moment, so a whole copy can look broken, once.
		if err != nil || !slices.ContainsFunc(copies, func(c warehouse.Copy) bool { return broken(c) && !l.leftOver(c) }) || l.equal(doubted) {
			s.cursors = l.cursors
			return copies, err
		}
		doubted = l
	}
	return nil, warehouse.ErrMoved
}

func (l *listing) moving() string {
	for id, cursor := range l.cursors {
		if cursor["HOME"] == moving {
			return id
		}
	}
	return ""
}

// leftOver reports whether a copy has given way to the live one.
func (l *listing) leftOver(c warehouse.Copy) bool {
	return !c.Live && l.cursors[c.ID] == nil && l.live != "" && l.cursors[l.live]["HOME"] == l.home
}

func (l *listing) equal(other *listing) bool {
	return other != nil && l.home == other.home && maps.EqualFunc(l.cursors, other.cursors, maps.Equal) &&
		maps.EqualFunc(l.tables, other.tables, func(row, row) bool { return true })
}

func (s *site) list(ctx context.Context) (*listing, error) {
	tables, err := s.query(ctx, "SHOW TABLES IN SCHEMA "+s.dialect.schema()+" STARTS WITH "+literal(s.name))
	if err != nil {
		return nil, err
	}
	l := &listing{tables: map[string]row{}, origins: map[string]warehouse.Origin{}, cursors: map[string]row{}}
	for _, t := range tables {
		var o warehouse.Origin
		name := t["name"]
		text, marked := strings.CutPrefix(t["comment"], strings.TrimSpace(mark))
		if err := lake.RefuseNewer("the comment of "+s.dialect.qualify(name), []byte(text)); marked && err != nil && s.owns(name) {
			return nil, err
		}
		_ = json.Unmarshal([]byte(text), &o) // Without an origin it is no copy's.
		switch {
		case marked && name == s.cursorName():
			l.tables[name] = t
		case marked && o.ID != "" && (name == s.name || name == s.asideName(o.ID) || name == s.deletedName(o.ID)):
			l.tables[name], l.origins[o.ID] = t, o
			if name == s.name {
				created, err := time.Parse(time.RFC3339Nano, t["created_on"])
				if err != nil {
					return nil, fmt.Errorf("read when %s was created: %w", name, err)
				}
				l.live, l.home = o.ID, created.UTC().Format(time.RFC3339Nano)
			}
		case name == s.cursorName() && s.table.Layout == nil:
			return &listing{}, nil
		case (name == s.name || name == s.cursorName()) && s.table.Layout != nil:
			return nil, fmt.Errorf("%s is not Freshet's, or its comment was changed; rename or drop it, or set the target's table to another pattern", s.dialect.qualify(name))
		}
	}
	if l.tables[s.cursorName()] == nil {
		return l, nil
	}
	cursors, err := s.query(ctx, "SELECT COPY_ID, HOME, PLACE, COLUMN_NAMES FROM "+s.cursor())
	for _, cursor := range cursors {
		l.cursors[cursor["COPY_ID"]] = cursor
	}
	return l, err
}

// move takes a swap one step further.
func (s *site) move(ctx context.Context, l *listing, id string) (err error) {
	from := l.tables[s.asideName(id)]
	switch {
	case from != nil && s.table.Layout != nil:
		kind := "TABLE"
		if from["kind"] == "TRANSIENT" {
			kind = "TRANSIENT TABLE"
		}
		// Unlike ALTER TABLE ... SWAP, this keeps the grants with the name, and a repeat does not swap back.
		b := new(script)
		s.require(b, at(id, moving))
		b.add("CREATE OR REPLACE %s %s CLONE %s COPY GRANTS;", kind, s.dialect.qualify(s.name), s.dialect.qualify(from["name"]))
		b.add("DROP TABLE IF EXISTS %s;", s.dialect.qualify(from["name"]))
		_, err = s.run(ctx, b, "")
	case l.live == id:
		_, err = s.query(ctx, fmt.Sprintf("UPDATE %s SET HOME = %s WHERE %s", s.cursor(), literal(l.home), at(id, moving)))
	default:
		// Its rows have gone, or the table is being left.
		_, err = s.query(ctx, fmt.Sprintf("DELETE FROM %s WHERE %s", s.cursor(), at(id, moving)))
	}
	return err
}

func (s *site) describe(ctx context.Context, l *listing) (copies []warehouse.Copy, _ error) {
	for _, id := range slices.Sorted(maps.Keys(l.origins)) {
		c := warehouse.Copy{Origin: l.origins[id], Live: id == l.live}
		whole, err := s.fill(ctx, l, &c)
		if err != nil {
			return nil, err
		} else if !whole {
			c.Directory = ""
		}
		copies = append(copies, c)
	}
	return copies, nil
}

// fill reads a copy's place and columns, and reports whether it still has all that was loaded into it.
func (s *site) fill(ctx context.Context, l *listing, c *warehouse.Copy) (bool, error) {
	var loaded []string
	cursor := l.cursors[c.ID]
	housed := c.Live && cursor["HOME"] == l.home || !c.Live && cursor["HOME"] == aside && l.tables[s.asideName(c.ID)] != nil
	readable := json.Unmarshal([]byte(cursor["PLACE"]), &c.Place) == nil && json.Unmarshal([]byte(cursor["COLUMN_NAMES"]), &loaded) == nil
	switch {
	case !housed || !readable:
		return false, nil
	case c.Directory != s.table.Directory:
		// Another version's is only ever dropped.
		return true, nil
	case len(s.keys()) > 0 && l.tables[s.deletedName(c.ID)] == nil:
		return false, nil
	}
	columns, err := s.query(ctx, "DESCRIBE TABLE "+s.home(c))
	for _, column := range columns {
		c.Columns = append(c.Columns, warehouse.Column{Name: column["name"], Type: described(column["type"])})
		loaded = slices.DeleteFunc(loaded, func(name string) bool { return name == column["name"] })
	}
	return len(loaded) == 0, err
}
