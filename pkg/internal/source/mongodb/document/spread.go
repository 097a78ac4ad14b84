package document

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// exactKey is where _rescued has the fields that the columns alone would not give back.
const exactKey = "$exact"

// The origins of found columns of strings. One with none has any value: a string as itself, the others as JSON.
const (
	ofStrings   = "string"
	ofObjectIDs = "objectId"
	ofDecimals  = "decimal"
	ofJSON      = change.JSONOrigin
)

// spread gives each top-level field a column.
type spread struct {
	intake   change.Intake
	typed    bool
	declared int
	// fields are the found columns, index finds them by name, and values has one document's.
	fields []change.Field
	index  map[string]int
	values []Value
	// inexact names the document's fields that go under exactKey.
	inexact [][]byte
	buffer  []byte
}

func newSpread(shape Shape, intake change.Intake) *spread {
	s := &spread{intake: intake, typed: shape.Form == config.TopLevelType, declared: len(shape.Schema().Fields), index: map[string]int{}}
	s.refresh()
	return s
}

func (s *spread) refresh() {
	s.fields = s.intake.Fields()[s.declared:]
	s.values = make([]Value, len(s.fields))
	for i, field := range s.fields {
		s.index[field.Name] = i
	}
}

// sort finds each field's column, and adds those that are missing.
func (s *spread) sort(document Value) error {
	clear(s.values)
	s.inexact = s.inexact[:0]
	var lacking []change.Field
	hasID := false
	f := document.Walk()
	for f.Next() {
		i, found := s.index[string(f.Name)]
		exact := false
		switch {
		case string(f.Name) == ID:
			exact, hasID = !hasID && keyKeeps(f.Value), true
		case f.Value.Type == bson.TypeNull:
			// It tells no type, and in a column it looks like no field at all.
		case found && s.values[i].Absent():
			s.values[i], exact = f.Value, s.typed || !ambiguous(f.Value)
		case !found && utf8.Valid(f.Name):
			lacking = append(lacking, s.fieldFor(string(f.Name), f.Value))
		}
		if !exact {
			s.inexact = append(s.inexact, f.Name)
		}
	}
	if f.malformed() {
		return &change.TableError{Cause: "it has a document that is not valid BSON; find it with the server's validate command"}
	}
	if len(lacking) == 0 {
		return nil
	}
	if err := s.intake.Widen(lacking); err != nil {
		return err
	}
	s.refresh()
	return s.sort(document)
}

// keyKeeps reports whether the key's columns give an _id back.
func keyKeeps(id Value) bool {
	switch id.Type {
	case bson.TypeDouble, bson.TypeDecimal128:
		return false
	case bson.TypeEmbeddedDocument, bson.TypeCodeWithScope:
		return bytes.Equal(keyed.value(nil, id), relaxed.value(nil, id))
	}
	return true
}

// ambiguous reports whether a value is a string that reads as the JSON of another.
func ambiguous(v Value) bool {
	text := bytes.TrimLeft(v.Text(), " \t\r\n")
	return len(text) > 0 && bytes.IndexByte([]byte(`{["-0123456789tfn`), text[0]) >= 0 && json.Valid(text)
}

func (s *spread) fieldFor(name string, v Value) change.Field {
	field := change.Field{Name: name, Type: change.Type{Kind: change.String}}
	switch {
	case !s.typed:
		field.Long = true
	case v.Type == bson.TypeBoolean:
		field.Type.Kind = change.Bool
	case v.Type == bson.TypeInt32, v.Type == bson.TypeInt64:
		field.Type.Kind = change.Int64
	case v.Type == bson.TypeDouble:
		field.Type.Kind = change.Double
	case v.Type == bson.TypeDateTime:
		field.Type = change.Type{Kind: change.Instant, Scale: 3}
	case v.Type == bson.TypeBinary && v.Data[4] == bson.TypeBinaryGeneric:
		field.Type.Kind, field.Long = change.Binary, true
	case v.Type == bson.TypeString:
		field.Origin, field.Long = ofStrings, true
	case v.Type == bson.TypeObjectID:
		field.Origin = ofObjectIDs
	case v.Type == bson.TypeDecimal128:
		field.Origin = ofDecimals
	default:
		field.Origin, field.Long = ofJSON, true
	}
	return field
}

// add appends the values of the document that sort has seen.
func (s *spread) add(columns []change.Column, document Value) {
	for i, v := range s.values {
		if c := &columns[s.declared+i]; v.Absent() {
			c.AddNull()
		} else if !put(c, s.fields[i].Origin, v) {
			c.AddRescued(string(AppendJSON(nil, v)))
		}
	}
	if len(s.inexact) == 0 {
		return
	}
	s.buffer = begin(s.buffer[:0])
	for f := document.Walk(); f.Next(); {
		if slices.ContainsFunc(s.inexact, func(name []byte) bool { return bytes.Equal(name, f.Name) }) {
			s.buffer = appendField(s.buffer, f.Name, f.Value)
		}
	}
	s.buffer = finish(s.buffer, 0)
	columns[0].Note(exactKey, string(AppendJSON(nil, Of(s.buffer))))
}

// put reports false for a value that the column cannot hold.
func put(c *change.Column, origin string, v Value) bool {
	switch kind, word := c.Type.Kind, v.Word(); {
	case v.Type == bson.TypeString && kind == change.String && (origin == "" || origin == ofStrings) && utf8.Valid(v.Text()):
		c.AddBytes(v.Text())
	case kind == change.String && (origin == "" || origin == ofJSON):
		c.Extend(AppendJSON(c.Bytes, v))
	case kind == change.Int64 && (v.Type == bson.TypeInt32 || v.Type == bson.TypeInt64), kind == change.Double && v.Type == bson.TypeDouble:
		c.AddWord(word)
	case kind == change.Bool && v.Type == bson.TypeBoolean:
		c.AddWord(uint64(min(v.Data[0], 1)))
	case kind == change.Instant && v.Type == bson.TypeDateTime && int64(word) >= firstMilli && int64(word) < endMilli:
		c.AddWord(word * 1000)
	case kind == change.Binary && v.Type == bson.TypeBinary && v.Data[4] == bson.TypeBinaryGeneric:
		c.AddBytes(v.Data[5:])
	case origin == ofObjectIDs && v.Type == bson.TypeObjectID:
		c.Extend(hex.AppendEncode(c.Bytes, v.Data))
	case origin == ofDecimals && v.Type == bson.TypeDecimal128:
		c.Extend(appendDecimal(c.Bytes, v))
	default:
		return false
	}
	return true
}
