// Package change is the vocabulary that sources, the lake and the jobs share:
// schemas, column batches and log positions. It imports no driver.
package change

import (
	"cmp"
	"fmt"
	"slices"
)

// Name is a table's name at the source.
type Name struct {
	Database string `json:"database"`
	Table    string `json:"table"`
}

func (n Name) String() string { return n.Database + "." + n.Table }

// Compare orders names by database, then table.
func (n Name) Compare(other Name) int {
	return cmp.Or(cmp.Compare(n.Database, other.Database), cmp.Compare(n.Table, other.Table))
}

// Kind is one of the Parquet types that every reader of the lake supports.
type Kind string

// The kinds. LocalTime is a wall clock with no zone; Instant is in UTC.
const (
	Bool      Kind = "boolean"
	Int32     Kind = "int32"
	Int64     Kind = "int64"
	Decimal   Kind = "decimal"
	Float     Kind = "float"
	Double    Kind = "double"
	Date      Kind = "date"
	LocalTime Kind = "timestamp"
	Instant   Kind = "timestamp_utc"
	Binary    Kind = "binary"
	String    Kind = "string"
)

// The most digits that a decimal holds in a word, and at all.
const (
	WordDigits = 18
	MaxDigits  = 38
)

// Type is the type of a column's values.
type Type struct {
	Kind Kind `json:"kind"`
	// Precision is a decimal's number of digits.
	Precision int `json:"precision,omitempty"`
	// Scale counts the digits after the point: of a decimal, or of the seconds
	// in a timestamp's text.
	Scale int `json:"scale,omitempty"`
}

// Wide reports whether values are held as bytes instead of words.
func (t Type) Wide() bool {
	return t.Kind == Binary || t.Kind == String || t.Kind == Decimal && t.Precision > WordDigits
}

// Temporal reports whether values can place a row in an event-time partition.
func (t Type) Temporal() bool { return t.Kind == Date || t.Kind == LocalTime || t.Kind == Instant }

// String names the Parquet type, so types that are stored alike print alike.
func (t Type) String() string {
	if t.Kind == Decimal {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	return string(t.Kind)
}

// Field is a source column.
type Field struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
	// Long marks a column whose values may run to megabytes.
	Long bool `json:"long,omitempty"`
	// Origin is the source's own name for what a column holds, if its type does not tell.
	Origin string `json:"origin,omitempty"`
}

// The origins of a decimal that is an unsigned 64-bit integer, and of a string that is a TIME.
const (
	UnsignedOrigin = "uint64"
	TimeOrigin     = "time"
)

// Schema is a source table's columns, in source order, and its own key.
type Schema struct {
	Fields []Field  `json:"fields"`
	Key    []string `json:"key,omitempty"`
	// Cased means that names which differ only in case are of different columns.
	Cased bool `json:"cased,omitempty"`
	// Documents is set if the rows are documents, and names the form that they
	// are written in. Their Intake may then have further columns, and masks.
	Documents string `json:"documents,omitempty"`
}

// Events is the form of Documents whose declared columns are masked later, as
// any table's are. Their source masks only the columns that it finds.
const Events = "events"

// Index returns the position of a field, or -1.
func (s Schema) Index(name string) int {
	return slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name == name })
}

// Equal reports whether two schemas are alike in all.
func (s Schema) Equal(other Schema) bool {
	return slices.Equal(s.Fields, other.Fields) && slices.Equal(s.Key, other.Key) && s.Cased == other.Cased && s.Documents == other.Documents
}
