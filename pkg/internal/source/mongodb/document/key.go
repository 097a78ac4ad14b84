package document

import (
	"encoding/hex"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// ID names the field that every document has.
const ID = "_id"

// IDType names the column that has its type.
const IDType = "_id_type"

// Shape is what decides a collection's declared columns.
type Shape struct {
	Form config.Documents `json:"form"`
	// ShardKey has the dotted paths of a sharded collection's key.
	ShardKey []string `json:"shard_key,omitempty"`
}

// Schema returns the declared columns.
func (s Shape) Schema() change.Schema {
	text := change.Type{Kind: change.String}
	schema := change.Schema{Key: []string{ID, IDType}, Cased: true, Documents: string(s.Form)}
	if len(s.ShardKey) > 0 {
		schema.Key = append(schema.Key, "_shard_key")
	}
	for _, name := range schema.Key {
		schema.Fields = append(schema.Fields, change.Field{Name: name, Type: text})
	}
	if s.Form == config.DocString {
		schema.Fields = append(schema.Fields, change.Field{Name: "doc", Type: text, Long: true})
	}
	return schema
}

// AppendKey appends a document's key in the form of an event's documentKey, where a field's name is a dotted path.
func (s Shape) AppendKey(dst []byte, document Value) []byte {
	start := len(dst)
	dst = appendField(begin(dst), []byte(ID), document.Get(ID))
	for _, path := range s.ShardKey {
		if v := document.at(path); path != ID && !v.Absent() {
			dst = appendField(dst, []byte(path), v)
		}
	}
	return finish(dst, start)
}

// appendShardKey appends a documentKey's _shard_key. To the server a missing field of it is null.
func (s Shape) appendShardKey(dst []byte, key Value) []byte {
	separator := byte('{')
	for _, path := range s.ShardKey {
		dst, _ = appendString(append(dst, separator), []byte(path))
		if v := key.Get(path); v.Absent() {
			dst = append(dst, ":null"...)
		} else {
			dst = keyed.value(append(dst, ':'), v)
		}
		separator = ','
	}
	return append(dst, '}')
}

// AppendIdentity appends text that is the same for two documentKeys only if the lake takes them for one row.
func (s Shape) AppendIdentity(dst []byte, key Value) []byte {
	return s.appendShardKey(AppendID(dst, key.Get(ID)), key)
}

// AppendID is AppendIdentity for an _id alone.
func AppendID(dst []byte, id Value) []byte {
	return appendText(append(append(dst, typeName(id)...), ' '), id)
}

// Bracket is the same for values that a filter's $gte and $lt compare with each other.
func Bracket(id Value) string {
	if (id.Type == bson.TypeDouble || id.Type == bson.TypeDecimal128) && unreal(id) == "NaN" {
		return "NaN"
	}
	return typeName(id)
}

// appendText appends a value as the _id column has it. Hashes are taken of this text, so it must never change.
func appendText(dst []byte, v Value) []byte {
	switch v.Type {
	case bson.TypeObjectID:
		return hex.AppendEncode(dst, v.Data)
	case bson.TypeInt32, bson.TypeInt64, bson.TypeDouble, bson.TypeDecimal128:
		return appendExact(dst, v)
	case bson.TypeString:
		if utf8.Valid(v.Text()) {
			return append(dst, v.Text()...)
		}
	}
	return keyed.value(dst, v)
}

// typeName gives the names that the server's $type has.
func typeName(v Value) string {
	switch v.Type {
	case bson.TypeObjectID:
		return "objectId"
	case bson.TypeInt32, bson.TypeInt64, bson.TypeDouble, bson.TypeDecimal128:
		return "number"
	case bson.TypeString:
		if !utf8.Valid(v.Text()) {
			return "invalidString"
		}
		return "string"
	case bson.TypeMinKey:
		return "minKey"
	case bson.TypeMaxKey:
		return "maxKey"
	}
	return [...]string{
		bson.TypeEmbeddedDocument: "object", bson.TypeArray: "array", bson.TypeBinary: "binData", bson.TypeUndefined: "undefined",
		bson.TypeBoolean: "bool", bson.TypeDateTime: "date", bson.TypeNull: "null", bson.TypeRegex: "regex", bson.TypeDBPointer: "dbPointer",
		bson.TypeJavaScript: "javascript", bson.TypeSymbol: "symbol", bson.TypeCodeWithScope: "javascriptWithScope", bson.TypeTimestamp: "timestamp",
	}[v.Type]
}
