// Package row decodes MySQL's two row formats, the binlog's and a result
// set's, straight into column batches, and gives the same value from both.
//
// A decoder is compiled once for a table's definition. It splits a row into
// cells and converts those it needs, with no map or boxed value per row.
package row

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/catalog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/charset"
)

// form is how a column's value is converted. The types of one form differ only in size.
type form uint8

const (
	signed form = iota
	unsigned
	float
	bit
	year
	decimal
	date
	clock
	datetime
	timestamp
	text
	bytes
	enum
	set
	json
	address
)

// State says what a row image has for a column.
type State uint8

const (
	// Present is a value.
	Present State = iota
	// Patch is a JSON value given as differences from Cell.Base.
	Patch
	// Null is NULL.
	Null
	// Absent is a column that the image leaves out.
	Absent
	// Unreadable is the number of an ENUM or SET whose label only the table can tell.
	Unreadable
)

// Cell is one column of a row, undecoded and without its length.
type Cell struct {
	State      State
	Data, Base []byte
}

// Missing reports whether the cell's value has to be looked up.
func (c *Cell) Missing() bool { return c.State >= Absent }

// column is what converting one column's cells takes.
type column struct {
	*catalog.Column
	form form
	// A cell has a fixed size, or else a length of prefix bytes before it.
	size, prefix int
	charset      *charset.Decoder
	trim         bool
	// groups are those of a logged decimal.
	groups []group
}

// errCorrupt means that a cell holds what no value of its type could.
var errCorrupt = errors.New("it is not a value of the column's type")

// Schema returns a table as the lake types it.
func Schema(table *catalog.Table) change.Schema {
	schema := change.Schema{Fields: make([]change.Field, len(table.Columns))}
	for i := range table.Columns {
		c := &table.Columns[i]
		schema.Fields[i] = change.Field{Name: c.Name, Type: lakeType(c), Long: long(c), Origin: origin(c)}
	}
	for _, part := range table.Key {
		schema.Key = append(schema.Key, part.Column)
	}
	return schema
}

func origin(c *catalog.Column) string {
	switch {
	case c.Type == catalog.Time:
		return change.TimeOrigin
	case c.Type == catalog.BigInt && c.Unsigned, c.Type == catalog.Bit && c.Length == 64:
		return change.UnsignedOrigin
	}
	return ""
}

func lakeType(c *catalog.Column) change.Type {
	uint64s := change.Type{Kind: change.Decimal, Precision: 20}
	switch formOf(c) {
	case signed, unsigned:
		switch {
		case c.Type == catalog.BigInt && c.Unsigned:
			return uint64s
		case c.Type == catalog.BigInt, c.Type == catalog.Int && c.Unsigned:
			return change.Type{Kind: change.Int64}
		}
		return change.Type{Kind: change.Int32}
	case year:
		return change.Type{Kind: change.Int32}
	case bit:
		switch c.Length {
		case 1:
			return change.Type{Kind: change.Bool}
		case 64:
			return uint64s
		}
		return change.Type{Kind: change.Int64}
	case float:
		if c.Type == catalog.Float {
			return change.Type{Kind: change.Float}
		}
		return change.Type{Kind: change.Double}
	case decimal:
		if c.Length <= change.MaxDigits {
			return change.Type{Kind: change.Decimal, Precision: c.Length, Scale: c.Scale}
		}
	case date:
		return change.Type{Kind: change.Date}
	case datetime:
		return change.Type{Kind: change.LocalTime, Scale: c.Scale}
	case timestamp:
		return change.Type{Kind: change.Instant, Scale: c.Scale}
	case bytes:
		return change.Type{Kind: change.Binary}
	}
	return change.Type{Kind: change.String}
}

func formOf(c *catalog.Column) form {
	switch c.Type {
	case catalog.TinyInt, catalog.SmallInt, catalog.MediumInt, catalog.Int, catalog.BigInt:
		if c.Unsigned {
			return unsigned
		}
		return signed
	case catalog.Float, catalog.Double:
		return float
	case catalog.Bit:
		return bit
	case catalog.Year:
		return year
	case catalog.Decimal:
		return decimal
	case catalog.Date:
		return date
	case catalog.Time:
		return clock
	case catalog.DateTime:
		return datetime
	case catalog.Timestamp:
		return timestamp
	case catalog.Char, catalog.VarChar, catalog.TinyText, catalog.Text, catalog.MediumText, catalog.LongText:
		return text
	case catalog.Enum:
		return enum
	case catalog.Set:
		return set
	case catalog.JSON:
		return json
	case catalog.UUID, catalog.Inet4, catalog.Inet6:
		return address
	}
	return bytes
}

func long(c *catalog.Column) bool {
	name := string(c.Type)
	return strings.HasSuffix(name, "text") || strings.HasSuffix(name, "blob") ||
		c.Type == catalog.JSON || c.Type == catalog.Geometry || c.Type == catalog.Vector
}

func compile(c *catalog.Column, charsets *charset.Set) (column, error) {
	compiled := column{Column: c, form: formOf(c), trim: c.Type == catalog.Char}
	name := c.Charset
	switch compiled.form {
	case json, address:
		name = "utf8mb4"
	case decimal:
		compiled.groups = decimalGroups(c.Length, c.Scale)
	}
	var err error
	if name != "" {
		if compiled.charset, err = charsets.Decoder(name); err != nil {
			return compiled, &change.TableError{Cause: fmt.Sprintf("column %s: %v", catalog.Quote(c.Name), err)}
		}
	}
	return compiled, nil
}

// keyed keeps two keys that differ at the source from becoming one in UTF-8.
func (c *column) keyed() {
	if c.form == text {
		c.charset = c.charset.Exact()
	}
}

// blame makes a conversion's error the table's, unless it is the connection's.
func (c *column) blame(err error) error {
	if errors.Is(err, errCorrupt) || errors.Is(err, change.ErrDecimal) {
		return &change.TableError{Cause: fmt.Sprintf("a value of column %s cannot be decoded: %v", catalog.Quote(c.Name), err)}
	}
	return err
}

// addText converts to UTF-8. Readers refuse a whole file for one invalid
// string, so such bytes are rescued, in hex.
func (c *column) addText(out *change.Column, data []byte) error {
	start := len(out.Bytes)
	converted, err := c.charset.Append(out.Bytes, data)
	if err != nil {
		if !errors.Is(err, charset.ErrInvalid) {
			return err
		}
		out.AddRescued("0x" + hex.EncodeToString(data))
		return nil
	}
	for c.trim && len(converted) > start && converted[len(converted)-1] == ' ' {
		converted = converted[:len(converted)-1]
	}
	out.Extend(converted)
	return nil
}

func addUnsigned(out *change.Column, value uint64) {
	if out.Type.Precision > 0 {
		out.AddInt128(0, value)
	} else {
		out.AddWord(value)
	}
}

func (c *column) addBits(out *change.Column, data []byte) error {
	value := bigEndian(data)
	if len(data) > 8 || c.Length < 64 && value>>c.Length != 0 {
		return errCorrupt
	}
	addUnsigned(out, value)
	return nil
}

func littleEndian(data []byte) uint64 {
	switch len(data) {
	case 8:
		return binary.LittleEndian.Uint64(data)
	case 4:
		return uint64(binary.LittleEndian.Uint32(data))
	}
	var value uint64
	for i, b := range data {
		value |= uint64(b) << (8 * i)
	}
	return value
}

func signedLittleEndian(data []byte) uint64 {
	spare := 64 - 8*len(data)
	return uint64(int64(littleEndian(data)<<spare) >> spare)
}

func bigEndian(data []byte) uint64 {
	var value uint64
	for _, b := range data {
		value = value<<8 | uint64(b)
	}
	return value
}
