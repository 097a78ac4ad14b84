package iceberg

import (
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// keyColumn spells a key as text, for deletes to go by. Iceberg allows them no
// float, and Trino 434 ignores those by bytes, without an error.
const keyColumn = "_freshet_key"

// shape is a table's columns, and how to get them from the lake's rows.
type shape struct {
	// layout is a stored one, of the source's present columns and then _rescued.
	layout  *table.Layout
	columns []lake.Numbered
	// spelled means that the table has a keyColumn.
	spelled bool
	// word, text and cells hold a value on its way into a cell.
	word, text change.Column
	cells      []byte
}

// shapeOf gives a column the ID that it has in the catalog, or else one that was never used.
func shapeOf(layout *table.Layout, c *current) *shape {
	present := *layout
	present.Former = nil
	text := change.Type{Kind: change.String}
	s := &shape{layout: present.AsStored(), text: change.Column{Type: text}}
	fields := s.layout.Fields()
	fields = fields[:len(fields)-1]
	if !s.keyed() {
		fields = append(fields, change.Field{Name: table.OpColumn, Type: text})
	}
	fields = append(fields,
		change.Field{Name: table.SeqColumn, Type: change.Type{Kind: change.Int64}},
		change.Field{Name: table.TimeColumn, Type: change.Type{Kind: change.Instant}},
		change.Field{Name: table.RescuedColumn, Type: text, Long: true})
	s.spelled = slices.ContainsFunc(s.layout.Key, func(i int) bool {
		return slices.Contains([]change.Kind{change.Binary, change.Float, change.Double}, fields[i].Type.Kind)
	})
	if s.spelled {
		fields = append(fields, change.Field{Name: keyColumn, Type: text})
	}
	had, last := iceberg.NewSchema(0), 0
	if c.metadata != nil {
		had, last = c.metadata.schema(), c.metadata.LastColumnID
	}
	for _, field := range fields {
		old, found := had.FindFieldByName(field.Name)
		if !found || !old.Type.Equals(icebergType(field.Type)) {
			last++
			old.ID = last
		}
		s.columns = append(s.columns, lake.Numbered{Field: field, ID: old.ID})
	}
	return s
}

func (s *shape) keyed() bool { return len(s.layout.Key) > 0 }

// key returns the columns that deletes go by.
func (s *shape) key() (columns []lake.Numbered) {
	if s.spelled {
		return s.columns[len(s.columns)-1:]
	}
	for _, i := range s.layout.Key {
		columns = append(columns, s.columns[i])
	}
	return columns
}

// appendKey appends their cells, given those of the lake's key.
func (s *shape) appendKey(dst, key []byte) []byte {
	if !s.spelled {
		return append(dst, key...)
	}
	s.text.Truncate(0)
	s.text.Extend(hex.AppendEncode(s.text.Bytes, key))
	return s.text.AppendCell(dst, 0)
}

// appendCells appends one for each of the columns.
func (s *shape) appendCells(dst []byte, rows *change.Rows, row int) []byte {
	rescued := len(rows.Columns) - 1
	for i := range rescued {
		dst = rows.Columns[i].AppendCell(dst, row)
	}
	if !s.keyed() {
		s.text.Truncate(0)
		s.text.Extend(append(s.text.Bytes, byte(rows.Ops[row])))
		dst = s.text.AppendCell(dst, 0)
	}
	s.word.Truncate(0)
	s.word.AddWord(uint64(rows.Seqs[row]))
	s.word.AddWord(uint64(rows.Times[row]))
	dst = rows.Columns[rescued].AppendCell(s.word.AppendCell(s.word.AppendCell(dst, 0), 1), row)
	if s.spelled {
		s.cells = s.layout.AppendKey(s.cells[:0], rows, row)
		dst = s.appendKey(dst, s.cells)
	}
	return dst
}

// schema has no identifier fields, which could not be optional, as a key from the config is.
func (s *shape) schema() *iceberg.Schema {
	fields := make([]iceberg.NestedField, len(s.columns))
	for i, c := range s.columns {
		fields[i] = iceberg.NestedField{ID: c.ID, Name: c.Name, Type: icebergType(c.Type)}
	}
	return iceberg.NewSchema(0, fields...)
}

// is reports whether a schema has just these columns.
func (s *shape) is(schema *iceberg.Schema) bool {
	return slices.EqualFunc(s.columns, schema.Fields(), func(c lake.Numbered, field iceberg.NestedField) bool { return c.ID == field.ID })
}

func icebergType(t change.Type) iceberg.Type {
	switch t.Kind {
	case change.Bool:
		return iceberg.BooleanType{}
	case change.Int32:
		return iceberg.Int32Type{}
	case change.Int64:
		return iceberg.Int64Type{}
	case change.Decimal:
		return iceberg.DecimalTypeOf(t.Precision, t.Scale)
	case change.Float:
		return iceberg.Float32Type{}
	case change.Double:
		return iceberg.Float64Type{}
	case change.Date:
		return iceberg.DateType{}
	case change.LocalTime:
		return iceberg.TimestampType{}
	case change.Instant:
		return iceberg.TimestampTzType{}
	case change.Binary:
		return iceberg.BinaryType{}
	default:
		return iceberg.StringType{}
	}
}

// glueColumns are what the catalog shows. Engines read the schema in the metadata.
func glueColumns(schema *iceberg.Schema) (columns []types.Column) {
	for _, field := range schema.Fields() {
		name := field.Type.String()
		switch t := field.Type.(type) {
		case iceberg.Int64Type:
			name = "bigint"
		case iceberg.TimestampTzType:
			name = "timestamp"
		case iceberg.DecimalType:
			name = change.Type{Kind: change.Decimal, Precision: t.Precision(), Scale: t.Scale()}.String()
		}
		columns = append(columns, types.Column{Name: &field.Name, Type: &name, Parameters: map[string]string{
			"iceberg.field.id": strconv.Itoa(field.ID), "iceberg.field.optional": "true", "iceberg.field.current": "true",
		}})
	}
	return columns
}
