package table

import (
	"slices"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// AsStored returns the layout of the directory's rows as they are read back:
// masked, under the lake's names, the former columns after the present ones,
// and _rescued last. Writing rows under it changes nothing in them.
func (l *Layout) AsStored() *Layout {
	stored := &Layout{Name: l.Name, Hourly: l.Hourly, EventTime: -1}
	for _, c := range slices.Concat(l.Columns, l.Former) {
		if c.Mask != config.Drop {
			stored.Columns = append(stored.Columns, Column{Field: change.Field{Name: c.As, Type: c.Stored(), Long: c.Long && c.Mask != config.Hash}, As: c.As})
		}
	}
	// Dropped, since it is no column of the source's: writers take it for their own _rescued.
	rescued := change.Field{Name: RescuedColumn, Type: change.Type{Kind: change.String}}
	stored.Columns = append(stored.Columns, Column{Field: rescued, As: RescuedColumn, Mask: config.Drop})
	for _, name := range l.KeyNames() {
		stored.Key = append(stored.Key, stored.Index(name))
	}
	return stored
}

// Stored returns the stored layout that has every column of the version's files: AsStored, and then any _before.
func (v *Version) Stored() *Layout {
	stored := v.Layout.AsStored()
	if stored.Before = v.Before; v.Before {
		before := change.Field{Name: BeforeColumn, Type: change.Type{Kind: change.String}}
		stored.Columns = append(stored.Columns, Column{Field: before, As: BeforeColumn, Mask: config.Drop})
	}
	return stored
}

// TakesBefore is false if a source's column got the name _before when that was not yet reserved.
func (l *Layout) TakesBefore() bool {
	return !slices.ContainsFunc(slices.Concat(l.Columns, l.Former), func(c Column) bool { return c.As == BeforeColumn })
}

// Index returns the position of the column that the lake has under a name, or -1.
func (l *Layout) Index(as string) int {
	return slices.IndexFunc(l.Columns, func(c Column) bool { return c.As == as })
}

// Only narrows a stored layout to its key and some other columns, in that order.
func (l *Layout) Only(names ...string) *Layout {
	narrow := &Layout{Name: l.Name, Hourly: l.Hourly, EventTime: -1}
	for i, name := range append(l.KeyNames(), names...) {
		if i < len(l.Key) {
			narrow.Key = append(narrow.Key, i)
		}
		if narrow.Index(name) < 0 {
			narrow.Columns = append(narrow.Columns, l.Columns[l.Index(name)])
		}
	}
	return narrow
}

// AppendKey appends the cells of a row's key, for a stored layout.
func (l *Layout) AppendKey(dst []byte, rows *change.Rows, row int) []byte {
	for _, i := range l.Key {
		dst = rows.Columns[i].AppendCell(dst, row)
	}
	return dst
}

// AddDelete appends, to rows of a stored layout, a d row that has a key's cells and nothing else.
func (l *Layout) AddDelete(rows *change.Rows, key []byte, stamp change.Stamp) {
	for _, i := range l.Key {
		key = rows.Columns[i].AddCell(key)
	}
	for i := range rows.Columns {
		if !slices.Contains(l.Key, i) {
			rows.Columns[i].AddNull()
		}
	}
	rows.End(change.Delete, stamp)
}

// Named returns the column, present or former, that the source has under a name.
func (l *Layout) Named(name string) (Column, bool) {
	all := slices.Concat(l.Columns, l.Former)
	if i := l.same(all, name); i >= 0 {
		return all[i], true
	}
	return Column{}, false
}

// Hashes reports whether a column's whole values are hashed.
func (l *Layout) Hashes(c Column) bool {
	return c.Mask == config.Hash || l.Documents != nil && slices.ContainsFunc(l.Documents.Masks, func(m change.Mask) bool {
		return m.Kind == change.Hash && strings.EqualFold(m.Path, c.Name)
	})
}
