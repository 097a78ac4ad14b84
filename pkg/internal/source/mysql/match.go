package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/catalog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/row"
)

// Match implements change.Reader.
func (r *Reader) Match(_ context.Context, name change.Name, columns []string, keys []change.Key) (string, error) {
	table, err := definition(r.catalog, name)
	if err != nil {
		return "", err
	}
	equal := make([][]string, len(keys))
	for part, column := range columns {
		i := slices.IndexFunc(table.Columns, func(c catalog.Column) bool { return strings.EqualFold(c.Name, column) })
		if i < 0 {
			return "", change.ErrMoved
		}
		finder, err := row.NewFinder(&table.Columns[i], r.charsets, r.asText(name, column))
		if err != nil {
			return "", err
		}
		for n, key := range keys {
			sql, err := finder.Equal(key[part])
			if err != nil {
				return "", err
			}
			equal[n] = append(equal[n], sql)
		}
	}
	either := make([]string, len(keys))
	for n := range keys {
		either[n] = strings.Join(equal[n], " AND ")
	}
	return strings.Join(either, " OR "), nil
}

// asText reports whether a column has the text mask, without which no key holds a rescued value.
func (r *Reader) asText(name change.Name, column string) bool {
	for masked, mask := range r.source.config.Options(name.Database, name.Table).Columns {
		if mask == config.Text && strings.EqualFold(masked, column) {
			return true
		}
	}
	return false
}
