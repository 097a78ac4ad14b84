package table

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// Rules are the settings that bear on one table.
type Rules struct {
	config.TableOptions
	Mode   config.Mode
	Hourly bool
	// HashKey is a fingerprint, which tells when the key has changed.
	HashKey string
}

// RulesFor reads a table's rules from its source's config.
func RulesFor(source *config.Source, name change.Name) Rules {
	rules := Rules{TableOptions: source.Options(name.Database, name.Table), Mode: source.Mode, Hourly: source.Partition == config.Hour}
	rules.Name = Sanitize(cmp.Or(rules.Name, name.Table))
	if slices.Contains(slices.Collect(maps.Values(rules.Columns)), config.Hash) {
		rules.HashKey = HashKeyOf(source)
	}
	return rules
}

// HashKeyOf returns the fingerprint of a source's hash key.
func HashKeyOf(source *config.Source) string { return fingerprint(source.HashKey.Reveal(), "hash key") }

// Digest returns a short fingerprint of a text.
func Digest(text string) string { return fingerprint("", text) }

func fingerprint(key, text string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:8])
}

// shape covers the rules that a layout depends on.
func (r Rules) shape() string {
	return fingerprint("", fmt.Sprintf("%q %q %q %q %q", r.Name, r.Key, r.PartitionBy, r.Columns, r.HashKey))
}

func (r Rules) mask(column string) config.Mask {
	for name, mask := range r.Columns {
		if strings.EqualFold(name, column) {
			return mask
		}
	}
	return ""
}

// Layout says how a table's rows are written. It is never changed, only replaced.
type Layout struct {
	// Name is the table's name in the lake.
	Name string `json:"name"`
	// Columns has every source column, in source order.
	Columns []Column `json:"columns"`
	// Former are the columns that earlier files of the directory have, and these lack.
	Former []Column `json:"former,omitempty"`
	// OwnKey is the source's key. Key is the one in force, as indexes of Columns.
	OwnKey []string `json:"own_key,omitempty"`
	Key    []int    `json:"key,omitempty"`
	// EventTime is the index of the column to partition by, or -1.
	EventTime int        `json:"event_time"`
	Hourly    bool       `json:"hourly,omitempty"`
	HashKey   string     `json:"hash_key_fingerprint,omitempty"`
	Shape     string     `json:"rules_fingerprint"`
	Cased     bool       `json:"cased,omitempty"`
	Documents *Documents `json:"documents,omitempty"`
	// Before is set only in a stored layout, whose last column is then _before.
	Before bool `json:"-"`
}

// Column is a source column and its place in the lake.
type Column struct {
	change.Field
	// As is its name in the lake. A dropped column keeps one, and is not written.
	As   string      `json:"as"`
	Mask config.Mask `json:"mask,omitempty"`
}

// Stored returns the type that the files have.
func (c Column) Stored() change.Type {
	if c.Mask != "" {
		return change.Type{Kind: change.String}
	}
	return c.Type
}

// Schema returns what the layout was made from.
func (l *Layout) Schema() change.Schema {
	schema := change.Schema{Fields: l.Fields(), Key: l.OwnKey, Cased: l.Cased}
	if l.Documents != nil {
		schema.Fields, schema.Documents = schema.Fields[:l.Documents.Declared], l.Documents.Form
	}
	return schema
}

// Fields returns all its columns as a source fills them.
func (l *Layout) Fields() []change.Field {
	fields := make([]change.Field, len(l.Columns))
	for i, c := range l.Columns {
		fields[i] = c.Field
	}
	return fields
}

// KeyNames returns the key's columns as the lake names them.
func (l *Layout) KeyNames() []string {
	key := make([]string, len(l.Key))
	for n, i := range l.Key {
		key[n] = l.Columns[i].As
	}
	return key
}

// HashesKey reports whether the key's values are to be kept out of storage.
func (l *Layout) HashesKey() bool {
	if l.Documents != nil {
		return slices.ContainsFunc(l.Documents.Masks, func(m change.Mask) bool { return m.Kind == change.Hash && l.inKey(m.Path) })
	}
	return slices.ContainsFunc(l.Key, func(i int) bool { return l.Columns[i].Mask == config.Hash })
}

// CheckKeys fails if a row from the given one on has a key that its column cannot hold.
func (l *Layout) CheckKeys(rows *change.Rows, from int) error {
	if l.Documents != nil {
		// Their keys are text, and what is rescued beside them is notes.
		return nil
	}
	for _, i := range l.Key {
		if rescued := rows.Columns[i].Rescued; len(rescued) > 0 && rescued[len(rescued)-1].Row >= from && l.Columns[i].Mask == "" {
			return &change.TableError{Cause: fmt.Sprintf(
				"key column %q has a value that is no valid %s; set columns: {%[1]q: text} in the table's table_options",
				l.Columns[i].Name, l.Columns[i].Type)}
		}
	}
	return nil
}

// find looks for a name from the config, whose case matters only if it has to.
func find(columns []Column, name string) int {
	if i := slices.IndexFunc(columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
}

// same looks for the column that the source takes a name for.
func (l *Layout) same(columns []Column, name string) int {
	i := find(columns, name)
	if l.Cased && i >= 0 && columns[i].Name != name {
		return -1
	}
	return i
}

// NewLayout lays a table out for a new directory.
func NewLayout(schema change.Schema, rules Rules) (*Layout, error) {
	return (&Layout{Hourly: rules.Hourly}).derive(schema, rules)
}

// derive lays a table out under the column names that l has given already.
func (l *Layout) derive(schema change.Schema, rules Rules) (*Layout, error) {
	if schema.Documents != "" {
		return l.deriveDocuments(schema, rules)
	}
	return l.deriveColumns(schema, rules)
}

func (l *Layout) deriveColumns(schema change.Schema, rules Rules) (*Layout, error) {
	next := &Layout{Name: rules.Name, OwnKey: schema.Key, Hourly: l.Hourly, Shape: rules.shape(), Cased: schema.Cased}
	taken := newNames(l.Hourly)
	for _, c := range slices.Concat(l.Former, l.Columns) {
		taken[c.As] = true
	}
	for _, field := range schema.Fields {
		c := Column{Field: field, Mask: rules.mask(field.Name)}
		if i := next.same(l.Columns, field.Name); i >= 0 {
			c.As = l.Columns[i].As
		} else {
			c.As = taken.take(field.Name)
		}
		if next.Columns = append(next.Columns, c); c.Mask == config.Hash {
			next.HashKey = rules.HashKey
		}
	}
	next.Former = slices.DeleteFunc(slices.Concat(l.Former, l.Columns), func(c Column) bool { return next.same(next.Columns, c.Name) >= 0 })
	if next.EventTime = find(next.Columns, rules.PartitionBy); next.EventTime >= 0 && !next.Columns[next.EventTime].Type.Temporal() {
		next.EventTime = -1
	}
	key := schema.Key
	if len(key) == 0 {
		key = rules.Key
	}
	for _, name := range key {
		i := find(next.Columns, name)
		switch {
		case i < 0:
			return nil, fmt.Errorf("key names the column %q, which the table does not have", name)
		case next.Columns[i].Mask == config.Drop:
			return nil, fmt.Errorf("column %q is part of the key and cannot be dropped, only hashed", name)
		}
		next.Key = append(next.Key, i)
	}
	return next, nil
}

// follows reports whether files of both layouts can share a directory.
func (l *Layout) follows(before *Layout) bool {
	if l.Name != before.Name || !slices.Equal(l.KeyNames(), before.KeyNames()) {
		return false
	}
	if l.Documents != nil || before.Documents != nil {
		return l.followsDocuments(before)
	}
	for _, c := range l.Columns {
		i := l.same(before.Columns, c.Name)
		if i < 0 && l.same(before.Former, c.Name) >= 0 {
			return false
		}
		if i >= 0 && (c.Mask != before.Columns[i].Mask || c.Stored().String() != before.Columns[i].Stored().String() ||
			c.Mask == config.Hash && l.HashKey != before.HashKey) {
			return false
		}
	}
	return true
}

// reprinted names a column that is written as text, or hashed, and whose text its new type changes.
func (l *Layout) reprinted(before *Layout) string {
	for _, c := range l.Columns {
		if i := l.same(before.Columns, c.Name); i >= 0 && c.Mask != "" && c.Mask != config.Drop && !printAlike(c.Type, before.Columns[i].Type) {
			return c.Name
		}
	}
	return ""
}

func printAlike(a, b change.Type) bool {
	exact := func(t change.Type) bool {
		return t.Kind == change.Int32 || t.Kind == change.Int64 || t.Kind == change.Decimal
	}
	return a.Scale == b.Scale && (a.Kind == b.Kind || exact(a) && exact(b))
}
