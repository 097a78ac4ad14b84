package clickhouse

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// method is how changes are written to a table.
type method string

const (
	// appended inserts every row of the log.
	appended method = "appended"
	// versioned inserts every change, and leaves it to a ReplacingMergeTree to keep the one with the highest _seq.
	versioned method = "versioned"
	// ledgered deletes a key's row and inserts the new one. A table of Freshet's has each key's highest _seq.
	ledgered method = "ledgered"
)

// shape is what has been found out about a table in order to write to it.
type shape struct {
	listed *listed
	// columns are those that are written, and key those of them that make up the key.
	columns, key []*column
	upserts      bool
	// versions means that its engine allows the versioned method, and stamps that it has _seq.
	versions, stamps bool
	// expiry has the columns by which a TTL could delete a key's marker before its row.
	expiry []string
	// writers take the inserts: the table itself, or in split mode one for each of shards.
	writers []post
	shards  []shard
	// reached has a table on each of shards, once they have been needed.
	reached []post
	// claimed means that all of these have been told whose turn it is.
	claimed bool
}

// family returns the engine's name as it is without replication, and its arguments likewise.
func (t *listed) family() (name string, arguments []string) {
	if strings.HasPrefix(t.Definition, t.Engine+"(") {
		_, arguments, _ = cutList(t.Definition)
	}
	arguments = slices.DeleteFunc(arguments, func(argument string) bool { return argument[0] == '\'' })
	return strings.TrimPrefix(strings.TrimPrefix(t.Engine, "Replicated"), "Shared"), arguments
}

// deduplicates reports whether the table passes over an insert whose token it has seen.
func (t *listed) deduplicates() bool {
	if family, _ := t.family(); family != t.Engine {
		return !regexp.MustCompile(`\breplicated_deduplication_window(_seconds)? = 0\b`).MatchString(t.Definition)
	}
	return regexp.MustCompile(`\bnon_replicated_deduplication_window = '?[1-9]`).MatchString(t.Definition)
}

// shapeOf fails for a table that could not be kept right.
func (s *site) shapeOf(ctx context.Context, t *listed, k *kept) (*shape, error) {
	sh := &shape{listed: t, upserts: s.layout.upserts, writers: []post{s.at(t.Name)}}
	matched, local := s.layout.match(t), t
	if t.Engine == "Distributed" {
		var err error
		if local, err = s.distribute(ctx, sh, matched); err != nil {
			return nil, err
		}
	}
	family, arguments := local.family()
	marker := s.layout.marker()
	if family == "ReplacingMergeTree" && len(arguments) == 2 && arguments[0] == table.SeqColumn {
		// The engine says which column is the marker.
		i := slices.IndexFunc(t.columns, func(c defined) bool { return c.Name == unquote(arguments[1]) })
		if sh.versions = i >= 0 && !slices.Contains(matched[:marker], &t.columns[i]); sh.versions {
			matched[marker] = &t.columns[i]
		}
	}
	if err := s.bind(sh, matched, k); err != nil {
		return nil, err
	}
	var key []string
	for _, c := range sh.key {
		key = append(key, c.name)
	}
	_, order, _ := cutList("(" + local.SortingKey + ")")
	for i, item := range order {
		// A lone column keeps the parentheses that it was written in.
		if before, inner, after := cutList(item); before == "" && after == "" && len(inner) == 1 {
			item = inner[0]
		}
		order[i] = unquote(item)
	}
	sh.versions = sh.versions && sh.stamps && subset(order, key)
	sh.expiry = slices.DeleteFunc(local.expiresBy(), func(name string) bool { return name == table.TimeColumn || slices.Contains(key, name) })
	switch {
	case !strings.HasSuffix(family, "MergeTree"):
		return nil, fmt.Errorf("%s has the engine %s, to which rows cannot be written exactly once; use one of the MergeTree family", s.home(), local.Engine)
	case sh.upserts && family != "MergeTree" && family != "ReplacingMergeTree":
		return nil, fmt.Errorf("%s has the engine %s, which would merge rows; use MergeTree or ReplacingMergeTree, or set support_upsert: false", s.home(), local.Engine)
	case family == "ReplacingMergeTree" && (len(key) == 0 || !subset(key, order)):
		return nil, fmt.Errorf("%s is a ReplacingMergeTree that is not ordered by all of the key (%s), so it would take different rows for one;"+
			" change its ORDER BY or engine, or set primary_key", s.home(), strings.Join(key, ", "))
	case !sh.upserts && !local.deduplicates():
		window := "replicated_deduplication_window"
		if family == local.Engine {
			window = "non_" + window
		}
		return nil, fmt.Errorf("%s does not deduplicate inserts, so a retry could append rows twice; run ALTER TABLE %s MODIFY SETTING %s = %d",
			s.home(), ident(local.Name), window, dedupWindow)
	}
	return sh, nil
}

// bind pairs the fields with the table's columns.
func (s *site) bind(sh *shape, matched []*defined, k *kept) error {
	byField := make([]*column, len(matched))
	for i, f := range s.layout.fields {
		inKey := slices.Contains(s.layout.key, i)
		switch c := matched[i]; {
		case c != nil && (c.Default == "" || c.Default == "DEFAULT"):
			byField[i] = s.newColumn(i, c)
			byField[i].keyed = inKey
			sh.columns = append(sh.columns, byField[i])
			sh.stamps = sh.stamps || f.Name == table.SeqColumn
		case inKey && (c != nil || !k.Made):
			return fmt.Errorf("%s has no column %s to write to, which is part of the key; add it, or set primary_key", s.home(), ident(f.Name))
		case c == nil && f.sourced() && !f.Former && !k.Made && s.options.SchemaSaveMode != config.IgnoreSchema:
			return fmt.Errorf("%s lacks a column of the source's, and Freshet does not alter a table that it did not make; run ALTER TABLE %[1]s ADD COLUMN %s %s,"+
				" or set schema_save_mode: IGNORE to load only the columns that it has", s.home(), ident(f.Name), f.columnType(false))
		case inKey:
			return fmt.Errorf("save_mode_create_template lacks the key's column %s; add it, or ${rowtype_fields}", ident(f.Name))
		}
	}
	for _, i := range s.layout.key {
		sh.key = append(sh.key, byField[i])
	}
	if len(sh.columns) == 0 {
		return fmt.Errorf("%s has none of the source's columns; check the target's table", s.home())
	}
	return nil
}

// settle chooses a new copy's method. Rows that others wrote have no _seq that means anything.
func (sh *shape) settle(k *kept, empty bool) {
	switch {
	case !sh.upserts:
		k.Method = appended
	case sh.versions && empty && len(sh.expiry) == 0:
		k.Method = versioned
	default:
		k.Method, k.Match = ledgered, sh.match()
	}
	k.Shape, k.Stamped = sh.digest(k.Method), sh.stamps && empty
}

// digest changes when rows that were written by a method can no longer be built on.
func (sh *shape) digest(m method) string {
	switch m {
	case versioned:
		return digest(sh.weights(), fmt.Sprint(sh.versions))
	case ledgered:
		parts := []string{sh.weights()}
		for _, c := range sh.key {
			parts = append(parts, c.name, c.to.text, fmt.Sprint(c.to.nullable))
		}
		return digest(parts...)
	}
	return ""
}

func (sh *shape) weights() string {
	var weights []uint64
	for _, shard := range sh.shards {
		weights = append(weights, shard.weight)
	}
	return fmt.Sprint(weights)
}

func (sh *shape) writes(field int) bool {
	return slices.ContainsFunc(sh.columns, func(c *column) bool { return c.field == field })
}

// has reports whether any row meets a condition.
func (sh *shape) has(ctx context.Context, condition string) (bool, error) {
	for _, at := range sh.writers {
		if rows, err := query[struct{}](ctx, at.server, fmt.Sprintf("SELECT 1 FROM %s WHERE %s LIMIT 1", at, condition)); err != nil || len(rows) > 0 {
			return err == nil, err
		}
	}
	return false, nil
}

// fence is the SQL that is true while it is this loader's turn at a table.
func (s *site) fence(sh *shape, at post) string {
	if at != s.at(sh.listed.Name) {
		return s.turn(at)
	}
	return s.turn(at) + " AND " + s.still(sh.listed)
}

// remove deletes the rows that meet a condition.
func (s *site) remove(ctx context.Context, sh *shape, condition string, light bool) error {
	return s.mutate(ctx, sh, func(at post, fence string) string {
		if light {
			return fmt.Sprintf("DELETE FROM %s WHERE %s AND %s", at, condition, fence)
		}
		return fmt.Sprintf("ALTER TABLE %s DELETE WHERE %s AND %s", at, condition, fence)
	})
}

// mutate runs a mutation wherever the rows are, and waits for it. One that is fenced out
// changes nothing and does not fail: the next statement does.
func (s *site) mutate(ctx context.Context, sh *shape, statement func(at post, fence string) string) error {
	holders := sh.writers
	if sh.shards != nil {
		if err := s.reach(ctx, sh); err != nil {
			return err
		}
		holders = sh.reached
	}
	if !sh.claimed {
		if err := s.save(ctx, sh); err != nil {
			return err
		}
	}
	for _, at := range holders {
		sql := statement(at, s.fence(sh, at))
		settings := roomFor(sql, s.writing())
		// The fence is then judged once, when the statement arrives.
		settings.Set("mutations_execute_subqueries_on_initiator", "1")
		// Other replicas carry it out before they merge or mutate what is inserted later.
		settings.Set("mutations_sync", "1")
		settings.Set("lightweight_deletes_sync", "1")
		if err := at.write(ctx, []byte(sql), settings); err != nil {
			return err
		}
	}
	return nil
}
