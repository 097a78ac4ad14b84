package document

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// dialect says how numbers are written.
type dialect int

const (
	// relaxed is the standard's, which keeps integers, doubles and decimals apart.
	relaxed dialect = iota
	// keyed writes equal numbers alike, since the server takes them for one key.
	keyed
	// longs is relaxed, with each 64-bit integer in its $numberLong.
	longs
)

// The first millisecond of the year 1, and of the year 10000.
const firstMilli, endMilli = -62135596800000, 253402300800000

// AppendJSON appends a value as relaxed Extended JSON. One that the standard
// cannot express is written as its bytes, under $bson.
func AppendJSON(dst []byte, v Value) []byte { return relaxed.value(dst, v) }

func (d dialect) value(dst []byte, v Value) []byte {
	if written, ok := d.standard(dst, v); ok {
		return written
	}
	dst = strconv.AppendInt(append(dst, `{"$bson":{"type":`...), int64(v.Type), 10)
	return append(base64.StdEncoding.AppendEncode(append(dst, `,"base64":"`...), v.Data), `"}}`...)
}

func (d dialect) standard(dst []byte, v Value) ([]byte, bool) {
	switch v.Type {
	case bson.TypeString:
		return appendString(dst, unprefixed(v.Data))
	case bson.TypeEmbeddedDocument, bson.TypeArray:
		return d.members(dst, v)
	case bson.TypeInt32, bson.TypeInt64:
		if d == longs && v.Type == bson.TypeInt64 {
			return append(strconv.AppendInt(append(dst, `{"$numberLong":"`...), int64(v.Word()), 10), `"}`...), true
		}
		return strconv.AppendInt(dst, int64(v.Word()), 10), true
	case bson.TypeDouble, bson.TypeDecimal128:
		return d.fraction(dst, v), true
	case bson.TypeObjectID:
		return append(hex.AppendEncode(append(dst, `{"$oid":"`...), v.Data), `"}`...), true
	case bson.TypeBoolean:
		return strconv.AppendBool(dst, v.Data[0] != 0), true
	case bson.TypeNull:
		return append(dst, "null"...), true
	case bson.TypeDateTime:
		return appendDate(dst, int64(v.Word())), true
	case bson.TypeBinary:
		return appendBinary(dst, v.Data[4], v.Data[5:])
	case bson.TypeTimestamp:
		dst = strconv.AppendUint(append(dst, `{"$timestamp":{"t":`...), v.Word()>>32, 10)
		return append(strconv.AppendUint(append(dst, `,"i":`...), v.Word()&math.MaxUint32, 10), "}}"...), true
	case bson.TypeRegex:
		pattern, options, _ := bytes.Cut(v.Data[:len(v.Data)-1], []byte{0})
		dst, ok := wrap(dst, `{"$regularExpression":{"pattern":`, pattern, "")
		dst, also := wrap(dst, `,"options":`, options, "}}")
		// Parsers sort the options.
		return dst, ok && also && slices.IsSorted(options)
	case bson.TypeJavaScript:
		return wrap(dst, `{"$code":`, unprefixed(v.Data), "}")
	case bson.TypeSymbol:
		return wrap(dst, `{"$symbol":`, unprefixed(v.Data), "}")
	case bson.TypeCodeWithScope:
		return d.scoped(dst, v.Data[4:])
	case bson.TypeDBPointer:
		id := len(v.Data) - 12
		dst, ok := wrap(dst, `{"$dbPointer":{"$ref":`, unprefixed(v.Data[:id]), `,"$id":{"$oid":"`)
		return append(hex.AppendEncode(dst, v.Data[id:]), `"}}}`...), ok
	case bson.TypeUndefined:
		return append(dst, `{"$undefined":true}`...), true
	case bson.TypeMinKey:
		return append(dst, `{"$minKey":1}`...), true
	case bson.TypeMaxKey:
		return append(dst, `{"$maxKey":1}`...), true
	}
	return dst, false
}

// members appends a document or an array. Most of a snapshot's time is spent
// here, so it walks the fields itself, and checks a name while it finds its end.
func (d dialect) members(dst []byte, v Value) (_ []byte, ok bool) {
	named, brackets := v.Type != bson.TypeArray, "[]"
	if named {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for rest := v.Walk().rest; len(rest) > 0; {
		checked := 1 + plainPrefix(rest[1:])
		end := checked
		for end < len(rest) && rest[end] != 0 {
			end++
		}
		if end == len(rest) {
			return dst, false
		}
		kind, name, data := bson.Type(rest[0]), rest[1:end], rest[end+1:]
		size := sizeOf(kind, data)
		if size < 0 || size > len(data) || named && reserved(name) {
			return dst, false
		}
		if named && checked == end {
			dst = append(appendQuoted(dst, rest, end), ':')
		} else if named {
			if dst, ok = wrap(dst, "", name, ":"); !ok {
				return dst, false
			}
		}
		switch {
		case kind == bson.TypeString && size <= shortString && plainPrefix(data[4:]) == size-5:
			dst = appendQuoted(dst, data[3:], size-4)
		case kind == bson.TypeInt32:
			dst = strconv.AppendInt(dst, int64(int32(binary.LittleEndian.Uint32(data))), 10)
		default:
			dst = d.value(dst, Value{Type: kind, Data: data[:size]})
		}
		if rest = data[size:]; len(rest) > 0 {
			dst = append(dst, ',')
		}
	}
	return append(dst, brackets[1]), true
}

// A longer string is not worth checking twice.
const shortString = 64

// appendQuoted appends the bytes between from[0] and from[end], with quotes in the place of those two.
func appendQuoted(dst, from []byte, end int) []byte {
	const block = 16
	start := len(dst)
	// A copy of a fixed size is two instructions, and not a call.
	if end < block && len(from) >= block && cap(dst)-start >= block {
		*(*[block]byte)(dst[start : start+block]) = [block]byte(from)
		dst = dst[:start+end+1]
	} else {
		dst = append(dst, from[:end+1]...)
	}
	dst[start], dst[start+end] = '"', '"'
	return dst
}

// reserved reports whether a parser would take a document with this field for a value of another type.
func reserved(name []byte) bool { return len(name) > 0 && name[0] == '$' && wrapper(name) }

func wrapper(name []byte) bool {
	switch string(name[1:]) {
	case "binary", "bson", "code", "date", "dbPointer", "maxKey", "minKey", "numberDecimal", "numberDouble", "numberInt", "numberLong",
		"oid", "regex", "regularExpression", "scope", "symbol", "timestamp", "undefined", "uuid":
		return true
	}
	return false
}

func (d dialect) scoped(dst, data []byte) ([]byte, bool) {
	code := prefixed(data, 1, 4)
	if code < 0 || code > len(data) || prefixed(data[code:], 5, 0) != len(data)-code {
		return dst, false
	}
	dst, ok := wrap(dst, `{"$code":`, unprefixed(data[:code]), `,"$scope":`)
	dst, also := d.members(dst, Of(data[code:]))
	return append(dst, '}'), ok && also
}

func appendDate(dst []byte, millis int64) []byte {
	if millis < 0 || millis >= endMilli {
		return append(strconv.AppendInt(append(dst, `{"$date":{"$numberLong":"`...), millis, 10), `"}}`...)
	}
	// This is RFC3339Nano, which package time takes several times as long for.
	year, month, day := time.UnixMilli(millis).UTC().Date()
	second, fraction := int(millis/1000%change.SecondsPerDay), int(millis%1000)
	pair := func(dst []byte, n int, after byte) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10), after) }
	dst = append(append(dst, `{"$date":"`...), byte('0'+year/1000), byte('0'+year/100%10))
	dst = pair(pair(pair(dst, year%100, '-'), int(month), '-'), day, 'T')
	dst = pair(pair(pair(dst, second/3600, ':'), second/60%60, ':'), second%60, '.')
	if fraction == 0 {
		return append(dst[:len(dst)-1], `Z"}`...)
	}
	return append(bytes.TrimRight(pair(dst, fraction/10, byte('0'+fraction%10)), "0"), `Z"}`...)
}

func appendBinary(dst []byte, subtype byte, data []byte) ([]byte, bool) {
	if subtype == bson.TypeBinaryBinaryOld {
		// It repeats its length, which parsers put back.
		if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) != len(data)-4 {
			return dst, false
		}
		data = data[4:]
	}
	dst = base64.StdEncoding.AppendEncode(append(dst, `{"$binary":{"base64":"`...), data)
	return append(hex.AppendEncode(append(dst, `","subType":"`...), []byte{subtype}), `"}}`...), true
}

func wrap(dst []byte, before string, text []byte, after string) ([]byte, bool) {
	dst, ok := appendString(append(dst, before...), text)
	return append(dst, after...), ok
}

// plain reports whether a byte is ASCII that needs no escape.
func plain(char byte) bool { return char-' ' < utf8.RuneSelf-' ' && char != '"' && char != '\\' }

// plainPrefix counts leading plain bytes, eight at a time.
func plainPrefix(text []byte) (n int) {
	const each = 0x0101010101010101
	for ; n+8 <= len(text); n += 8 {
		word := binary.LittleEndian.Uint64(text[n:])
		// Subtracting sets the high bit of a byte that is less than what it loses. A borrow spoils only later bytes.
		if others := (word | (word - each*' ') | ((word ^ each*'"') - each) | ((word ^ each*'\\') - each)) & (each * 0x80); others != 0 {
			return n + bits.TrailingZeros64(others)/8
		}
	}
	for n < len(text) && plain(text[n]) {
		n++
	}
	return n
}

// appendString reports false for text that is not UTF-8.
func appendString(dst, text []byte) ([]byte, bool) {
	n := plainPrefix(text)
	if dst, text = append(append(dst, '"'), text[:n]...), text[n:]; len(text) == 0 {
		return append(dst, '"'), true
	}
	var union byte
	copied := 0
	for i, char := range text {
		if union |= char; char >= ' ' && char != '"' && char != '\\' {
			continue
		}
		dst, copied = append(append(dst, text[copied:i]...), '\\'), i+1
		if short := bytes.IndexByte([]byte("\"\\\n\r\t\b\f"), char); short >= 0 {
			dst = append(dst, `"\nrtbf`[short])
		} else {
			dst = hex.AppendEncode(append(dst, "u00"...), text[i:i+1])
		}
	}
	return append(append(dst, text[copied:]...), '"'), union < utf8.RuneSelf || utf8.Valid(text)
}
