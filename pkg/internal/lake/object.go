package lake

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// Objects writes a table's rows as JSON objects, each on one line. It is for one goroutine.
type Objects struct {
	members []member
	// unfit has the members of _rescued that a row's invalid text adds.
	unfit   []byte
	compact bytes.Buffer
}

type member struct {
	// name is quoted, and has its colon.
	name []byte
	// column is its place in the layout.
	column int
	// sparse members are left out where they are null, and nested ones hold JSON.
	sparse, nested bool
}

// NewObjects takes a version's own layout. Its members are a View's columns, and then the former ones, as in AsStored.
func NewObjects(layout *table.Layout) *Objects {
	o, declared := &Objects{}, len(layout.Columns)
	if layout.Documents != nil {
		declared = layout.Documents.Declared
	}
	for i, c := range slices.Concat(layout.Columns, layout.Former) {
		if c.Mask != config.Drop {
			name := append(change.AppendJSONString(nil, c.As), ':')
			nested := c.Origin == change.JSONOrigin && c.Mask == "" && c.Type.Kind == change.String
			o.members = append(o.members, member{name: name, column: i, sparse: i >= declared, nested: nested})
		}
	}
	return o
}

// Append appends a row, without the layout's columns that it lacks. The object has _rescued only if there is any.
func (o *Objects) Append(dst []byte, view View, row int, lacks []int) []byte {
	start := len(dst)
	o.unfit = o.unfit[:0]
	for i, c := range view.Columns {
		if m := &o.members[i]; (!m.sparse || !c.Nulls[row]) && !slices.Contains(lacks, m.column) {
			dst = o.value(append(append(dst, ','), m.name...), m, c, row)
		}
	}
	if rescued := view.Rescued; !rescued.Nulls[row] || len(o.unfit) > 0 {
		dst = append(dst, `,"`+table.RescuedColumn+`":`...)
		members := len(dst)
		if !rescued.Nulls[row] {
			dst = append(dst, bytes.TrimSuffix(rescued.Value(row), []byte("}"))...)
		}
		dst = closeObject(append(dst, o.unfit...), members)
	}
	return closeObject(dst, start)
}

// closeObject ends the members from start on, of which the first has a comma before it like the rest.
func closeObject(dst []byte, start int) []byte {
	if len(dst) == start {
		return append(dst, "{}"...)
	}
	dst[start] = '{'
	return append(dst, '}')
}

func (o *Objects) value(dst []byte, m *member, c *change.Column, row int) []byte {
	if m.nested && !c.Nulls[row] && utf8.Valid(c.Value(row)) {
		if o.compact.Reset(); json.Compact(&o.compact, c.Value(row)) == nil {
			return append(dst, o.compact.Bytes()...)
		}
	}
	dst, valid := c.AppendJSON(dst, row)
	if !valid {
		o.unfit = append(append(append(o.unfit, ','), m.name...), `"0x`...)
		o.unfit = append(hex.AppendEncode(o.unfit, c.Value(row)), '"')
	}
	return dst
}

// before returns the _before of a batch. An image that has nothing but the key tells nothing, and is null.
func (p *Presenter) before(layout *table.Layout, rows *change.Rows) *change.Column {
	texts := &change.Column{Type: change.Type{Kind: change.String}}
	if images := rows.Before; images != nil && len(images.Of) > 0 {
		objects, view := NewObjects(layout), p.present(layout, images.Columns, len(images.Of))
		for i, row := range images.Of {
			for len(texts.Nulls) < row {
				texts.AddNull()
			}
			if lacks := images.Lacks[i]; len(lacks) == 0 || len(lacks) < len(layout.Columns)-len(layout.Key) {
				texts.Extend(objects.Append(texts.Bytes, view, i, lacks))
			}
		}
	}
	for len(texts.Nulls) < rows.Len() {
		texts.AddNull()
	}
	return texts
}
