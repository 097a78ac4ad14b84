package document

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// rule is a mask, with the part of its path that has yet to be matched.
type rule struct {
	path []byte
	kind change.MaskKind
}

// masker rewrites documents.
type masker struct {
	rules []rule
	mac   hash.Hash
	text  []byte
}

func newMasker(masks []change.Mask, key config.Secret) *masker {
	m := &masker{mac: hmac.New(sha256.New, []byte(key.Reveal()))}
	for _, mask := range masks {
		m.rules = append(m.rules, rule{path: []byte(mask.Path), kind: mask.Kind})
	}
	return m
}

// apply returns a document with its masks applied, which may be in the buffer.
func (m *masker) apply(buffer *[]byte, document Value) Value {
	if len(m.rules) == 0 {
		return document
	}
	*buffer = m.nested((*buffer)[:0], document, m.rules, "")
	return Of(*buffer)
}

// match returns the mask on a field, and the rules for what is inside it. A
// name with dots stands for that path, as it does in a documentKey.
func match(rules []rule, name []byte) (kind change.MaskKind, inner []rule) {
	for _, r := range rules {
		path, rest := r.path, name
		for {
			step, deeper, goesOn := bytes.Cut(path, []byte("."))
			part, more, dotted := bytes.Cut(rest, []byte("."))
			if !bytes.EqualFold(step, part) {
				break
			}
			if !goesOn {
				kind = stronger(kind, r.kind)
				break
			}
			if !dotted {
				inner = append(inner, rule{path: deeper, kind: r.kind})
				break
			}
			path, rest = deeper, more
		}
	}
	return kind, inner
}

func stronger(a, b change.MaskKind) change.MaskKind {
	if a == change.Drop || b == "" || a == change.Hash && b == change.Text {
		return a
	}
	return b
}

// nested appends a document or an array. Each element of an array has the array's own mask, and its rules.
func (m *masker) nested(dst []byte, v Value, rules []rule, own change.MaskKind) []byte {
	start := len(dst)
	dst = begin(dst)
	var index [20]byte
	for f, kept := v.Walk(), int64(0); f.Next(); {
		name := f.Name
		kind, inner := match(rules, name)
		if v.Type == bson.TypeArray {
			kind, inner, name = stronger(kind, own), append(inner, rules...), strconv.AppendInt(index[:0], kept, 10)
		}
		if kind != change.Drop {
			dst, kept = m.field(dst, name, f.Value, kind, inner), kept+1
		}
	}
	return finish(dst, start)
}

func (m *masker) field(dst, name []byte, v Value, kind change.MaskKind, inner []rule) []byte {
	switch {
	case v.Type == bson.TypeNull, kind == "" && (len(inner) == 0 || !v.nests()):
		return appendField(dst, name, v)
	case kind == "", kind == change.Hash && v.Type == bson.TypeArray:
		return m.nested(appendHeader(dst, v.Type, name), v, inner, kind)
	case kind == change.Text && v.Type == bson.TypeString:
		return appendField(dst, name, v)
	case len(inner) > 0 && v.nests():
		v.Data = m.nested(nil, v, inner, "")
	}
	switch {
	case kind == change.Text && v.Type == bson.TypeDecimal128:
		m.text = appendDecimal(m.text[:0], v)
	case kind == change.Text && v.Type != bson.TypeObjectID:
		m.text = AppendJSON(m.text[:0], v)
	case v.Type == bson.TypeBinary:
		m.text = append(m.text[:0], v.Data[5:]...)
	default:
		m.text = appendText(m.text[:0], v)
	}
	if kind == change.Hash {
		var sum [sha256.Size]byte
		m.mac.Reset()
		m.mac.Write(m.text)
		m.text = hex.AppendEncode(m.text[:0], m.mac.Sum(sum[:0]))
	}
	dst = binary.LittleEndian.AppendUint32(appendHeader(dst, bson.TypeString, name), uint32(len(m.text)+1))
	return append(append(dst, m.text...), 0)
}

// breaks reports whether a mask would lose a part of the value at a path, or tell equal numbers in it apart.
func (m *masker) breaks(path string) bool {
	kind, inner := match(m.rules, []byte(path))
	for _, r := range append(inner, rule{kind: kind}) {
		if r.kind == change.Drop || r.kind == change.Text {
			return true
		}
	}
	return false
}
