package snowflake

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/warehouse"
)

const (
	idLength = 16
	// mark starts the comment of each table that Freshet makes. The label of its copy follows.
	mark = "Loaded by Freshet, which needs this comment as it is. "
)

// label's format is also that of the copy's row in the cursor table.
type label struct {
	lake.Header
	warehouse.Origin
}

// The homes of a copy that is not live.
const (
	aside  = "aside"
	moving = "moving"
)

// site is the warehouse.Site of one table. Its calls come one at a time.
type site struct {
	dialect *Dialect
	table   target.Table
	name    string
	columns []column
	// cursors are the cursor table's rows as Copies last saw them, by copy.
	cursors map[string]row
}

func (s *site) cursorName() string { return s.name + "$CURSOR" }

func (s *site) asideName(id string) string { return s.name + "$" + strings.ToUpper(id) }

func (s *site) deletedName(id string) string { return s.asideName(id) + "_DELETED" }

// owns tells the site's tables from those of another whose name begins alike.
func (s *site) owns(name string) bool { return name == s.name || strings.HasPrefix(name, s.name+"$") }

func (s *site) cursor() string { return s.dialect.qualify(s.cursorName()) }

// home returns the table that has a copy's rows.
func (s *site) home(c *warehouse.Copy) string {
	if c.Live {
		return s.dialect.qualify(s.name)
	}
	return s.dialect.qualify(s.asideName(c.ID))
}

// at is the condition that a copy's row has a home.
func at(id, home string) string {
	return "COPY_ID = " + literal(id) + " AND HOME = " + literal(home)
}

// unmoved is the condition that a copy is where it was seen.
func (s *site) unmoved(c *warehouse.Copy) string { return at(c.ID, s.cursors[c.ID]["HOME"]) }

func (s *site) keys() []column {
	return slices.DeleteFunc(slices.Clone(s.columns), func(c column) bool { return !c.key })
}

func asJSON[T label | target.Place | []string](value T) string {
	text, _ := json.Marshal(value) // These types never fail.
	return string(text)
}

// Columns implements warehouse.Site.
func (s *site) Columns() []warehouse.Column {
	columns := make([]warehouse.Column, len(s.columns))
	for i, c := range s.columns {
		columns[i] = warehouse.Column{Name: c.spelled, Type: typeOf(c.Type)}
	}
	return columns
}

func (s *site) createCursor(b *script) {
	b.add("CREATE TABLE IF NOT EXISTS %s (COPY_ID VARCHAR COLLATE '', HOME VARCHAR COLLATE '', PLACE VARCHAR COLLATE '',"+
		" COLUMN_NAMES VARCHAR COLLATE '', RESET_SEQ NUMBER(19,0)) COMMENT = %s;", s.cursor(), literal(mark))
}

// Create implements warehouse.Site.
func (s *site) Create(ctx context.Context, o warehouse.Origin) error {
	// Each try has tables of its own, so that one which lands late cannot touch those of the next.
	o.ID = lake.NewID()
	b, comment := new(script), literal(mark+asJSON(label{lake.Header{Format: lake.Format}, o}))
	rows, deleted := s.dialect.qualify(s.asideName(o.ID)), s.dialect.qualify(s.deletedName(o.ID))
	s.createCursor(b)
	b.add("CREATE TABLE %s (%s) COMMENT = %s;", rows, join(s.columns, ", ", column.definition), comment)
	if keys := s.keys(); len(keys) > 0 {
		b.add("CREATE TABLE %s (%s, _SEQ NUMBER(19,0)) COMMENT = %s;", deleted, join(keys, ", ", column.definition), comment)
	}
	b.add("INSERT INTO %s (COPY_ID, HOME, PLACE, COLUMN_NAMES, RESET_SEQ) VALUES (%s, %s, %s, '[]', -1);",
		s.cursor(), literal(o.ID), literal(aside), literal(asJSON(target.Place{})))
	_, err := s.run(ctx, b, drop(rows)+drop(deleted))
	return err
}

// Widen implements warehouse.Site.
func (s *site) Widen(ctx context.Context, c *warehouse.Copy, columns []warehouse.Column) error {
	if broken(*c) {
		return lake.ErrSuperseded
	}
	b := new(script)
	s.require(b, s.unmoved(c))
	for _, column := range columns {
		b.add("ALTER TABLE %s ADD COLUMN IF NOT EXISTS %s;", s.home(c), define(column.Name, column.Type))
	}
	_, err := s.run(ctx, b, "")
	return err
}

// Show implements warehouse.Site.
func (s *site) Show(ctx context.Context, c *warehouse.Copy) error {
	if broken(*c) {
		return lake.ErrSuperseded
	} else if c.Live {
		return nil
	}
	b := new(script)
	b.add("BEGIN TRANSACTION;")
	b.add("UPDATE %s SET HOME = %s WHERE %s;", s.cursor(), literal(moving), at(c.ID, aside))
	b.add("IF (SQLROWCOUNT = 0) THEN ROLLBACK; RETURN %s; END IF;", literal(moved))
	b.add("DELETE FROM %s WHERE COPY_ID <> %s AND HOME <> %s;", s.cursor(), literal(c.ID), literal(aside))
	b.add("COMMIT;")
	if _, err := s.run(ctx, b, ""); err != nil {
		return err
	}
	copies, err := s.Copies(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(copies, func(now warehouse.Copy) bool { return now.ID == c.ID && now.Live && !broken(now) })
	if i < 0 {
		return lake.ErrSuperseded
	}
	*c = copies[i]
	for _, former := range copies {
		if _, has := s.cursors[former.ID]; !has {
			if err := s.Drop(ctx, &former); err != nil {
				return err
			}
		}
	}
	return nil
}

// Drop implements warehouse.Site.
func (s *site) Drop(ctx context.Context, c *warehouse.Copy) error {
	b := new(script)
	s.createCursor(b)
	b.add("DELETE FROM %s WHERE %s;", s.cursor(), s.unmoved(c))
	b.add("SELECT COUNT(*) INTO :matches FROM %s WHERE COPY_ID = %s;", s.cursor(), literal(c.ID))
	b.add("IF (matches > 0) THEN RETURN %s; END IF;", literal(moved))
	b.add("DROP TABLE IF EXISTS %s;", s.dialect.qualify(s.asideName(c.ID)))
	b.add("DROP TABLE IF EXISTS %s;", s.dialect.qualify(s.deletedName(c.ID)))
	if c.Live {
		b.add("SELECT COUNT(*) INTO :matches FROM %s WHERE HOME <> %s;", s.cursor(), literal(aside))
		b.add("IF (matches = 0) THEN DROP TABLE IF EXISTS %s; END IF;", s.home(c))
	}
	if s.table.Layout == nil {
		b.add("SELECT COUNT(*) INTO :matches FROM %s;", s.cursor())
		b.add("IF (matches = 0) THEN DROP TABLE IF EXISTS %s; END IF;", s.cursor())
	}
	_, err := s.run(ctx, b, "")
	return err
}
