package clickhouse

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
)

// layout is a lake table, as the options have it loaded.
type layout struct {
	// fields are the columns of a stored layout, which end with _rescued, and then the lake's others and the delete marker.
	fields []field
	// key and shardKey are indexes of fields.
	key, shardKey []int
	// upserts is false for a log.
	upserts bool
}

type field struct {
	target.Column
	// source is the source's name for it, if it has one.
	source string
	// certain means that it is part of the source's own key, and so never null.
	certain bool
}

func (f field) sourced() bool { return f.source != "" }

func layOut(t target.Table, o *config.ClickHouseOptions) (l layout, err error) {
	for _, c := range slices.Concat(t.Layout.Columns, t.Layout.Former) {
		if c.Mask != config.Drop {
			former := t.Layout.Index(c.As) < 0
			l.fields = append(l.fields, field{target.Column{Name: c.As, Type: c.Stored(), Former: former}, c.Name, slices.Contains(t.Layout.OwnKey, c.Name)})
		}
	}
	marker := "_is_deleted"
	for l.index(marker) >= 0 {
		marker += "_"
	}
	add := func(name string, kind change.Kind) {
		l.fields = append(l.fields, field{Column: target.Column{Name: name, Type: change.Type{Kind: kind}}})
	}
	add(table.RescuedColumn, change.String)
	add(table.OpColumn, change.String)
	add(table.SeqColumn, change.Int64)
	add(table.TimeColumn, change.Instant)
	add(table.PositionColumn, change.String)
	add(marker, change.Bool)

	key, shardKey := t.Layout.KeyNames(), []string(nil)
	// The options are about the source's tables, and not those that the lake adds.
	if t.Lake.Source() != lake.Reports && t.Source.Table != t.Source.Database+"_ddl" {
		if shardKey = o.ShardingKey; o.PrimaryKey != nil {
			key = o.PrimaryKey
		}
	}
	if l.key, err = l.indexes("primary_key", key); err != nil {
		return l, err
	} else if l.shardKey, err = l.indexes("sharding_key", shardKey); err != nil {
		return l, err
	}
	if l.upserts = o.SupportUpsert && len(l.key) > 0; l.shardKey == nil {
		l.shardKey = l.key
	}
	if l.upserts && !subset(l.shardKey, l.key) {
		return l, fmt.Errorf("sharding_key is not part of its key (%s), so a row's changes could go to different shards; name columns of the key, or remove it", strings.Join(key, ", "))
	}
	return l, nil
}

func subset[T comparable](some, all []T) bool {
	return !slices.ContainsFunc(some, func(item T) bool { return !slices.Contains(all, item) })
}

func (l layout) index(name string) int {
	return slices.IndexFunc(l.fields, func(f field) bool { return f.Name == name })
}

func (l layout) marker() int { return len(l.fields) - 1 }

func (l layout) indexes(option string, names []string) (indexes []int, _ error) {
	for _, name := range names {
		i := l.index(name)
		if i < 0 {
			i = slices.IndexFunc(l.fields, func(f field) bool { return strings.EqualFold(f.source, name) })
		}
		if i < 0 || !l.fields[i].sourced() || l.fields[i].Former {
			return nil, fmt.Errorf("it has no column %q, which %s names; correct that, or leave the table to another target", name, option)
		}
		indexes = append(indexes, i)
	}
	return indexes, nil
}

// match returns a table's column for each field, or nil. The lake's names come first, then the source's, in any case.
func (l layout) match(t *listed) []*defined {
	matched := make([]*defined, len(l.fields))
	for _, same := range []func(field, string) bool{
		func(f field, name string) bool { return name == f.Name },
		func(f field, name string) bool { return name == f.source },
		func(f field, name string) bool {
			return strings.EqualFold(name, f.Name) || strings.EqualFold(name, f.source)
		},
	} {
		for i, f := range l.fields {
			for n := 0; n < len(t.columns) && matched[i] == nil; n++ {
				if c := &t.columns[n]; same(f, c.Name) && !slices.Contains(matched, c) {
					matched[i] = c
				}
			}
		}
	}
	return matched
}

// nativeType is the type that holds a lake column's values as they are.
func nativeType(t change.Type) string {
	switch t.Kind {
	case change.Bool:
		return "Bool"
	case change.Int32:
		return "Int32"
	case change.Int64:
		return "Int64"
	case change.Decimal:
		return fmt.Sprintf("Decimal(%d, %d)", t.Precision, t.Scale)
	case change.Float:
		return "Float32"
	case change.Double:
		return "Float64"
	case change.Date:
		return "Date32"
	case change.LocalTime, change.Instant:
		return "DateTime64(6, 'UTC')"
	}
	return "String"
}

// columnType is the field's type in a table that Freshet creates.
func (f field) columnType(inKey bool) string {
	switch {
	case f.sourced() && (!inKey || !f.certain), f.Name == table.RescuedColumn, f.Name == table.PositionColumn:
		return "Nullable(" + nativeType(f.Type) + ")"
	case f.sourced(), f.Name == table.TimeColumn:
		return nativeType(f.Type)
	case f.Name == table.OpColumn:
		return "LowCardinality(String)"
	case f.Name == table.SeqColumn:
		return "UInt64"
	}
	return "UInt8"
}
