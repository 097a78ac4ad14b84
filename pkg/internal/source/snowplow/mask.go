package snowplow

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
)

// rule is a mask, with the part of its dotted path that has yet to be matched.
type rule struct {
	path string
	mask config.Mask
}

// masker masks the JSON columns. The lake masks the fixed ones.
type masker struct {
	// hides means that any column at all has values to keep out of storage.
	hides bool
	// rules are by family.
	rules map[string][]rule
	mac   hash.Hash
}

// family is a JSON column's name without its version. Masks go by that, lest a schema's next version show what they hide.
func family(column string) string { return strings.TrimRight(column, "0123456789") }

func newMasker(masks map[string]config.Mask, key config.Secret) *masker {
	m := &masker{rules: map[string][]rule{}, mac: hmac.New(sha256.New, []byte(key.Reveal()))}
	for path, mask := range masks {
		if column, inner, _ := strings.Cut(strings.ToLower(path), "."); mask != config.Text {
			m.hides, m.rules[family(column)] = true, append(m.rules[family(column)], rule{path: inner, mask: mask})
		}
	}
	return m
}

// apply returns nil for an entity that is dropped.
func (m *masker) apply(e entity) ([]byte, error) {
	switch rules := m.rules[family(e.column)]; {
	case len(rules) == 0:
		return e.json, nil
	case ends(rules, config.Drop):
		return nil, nil
	default:
		return m.value(nil, e.json, rules)
	}
}

// ends reports whether a mask is on the value itself.
func ends(rules []rule, mask config.Mask) bool {
	for _, r := range rules {
		if r.path == "" && r.mask == mask {
			return true
		}
	}
	return false
}

// within returns the rules for a member. A name with dots stands for that path.
func within(rules []rule, name string) (inner []rule) {
	name = strings.ToLower(name) + "."
	for _, r := range rules {
		if r.path == "" {
			continue
		} else if rest, found := strings.CutPrefix(r.path+".", name); found {
			inner = append(inner, rule{path: strings.TrimSuffix(rest, "."), mask: r.mask})
		} else if strings.HasPrefix(name, r.path+".") {
			inner = append(inner, rule{mask: r.mask})
		}
	}
	return inner
}

// value appends a masked value. A hash is of a string's text, so that it equals a fixed column's, and else of the JSON.
func (m *masker) value(dst, value []byte, rules []rule) (_ []byte, err error) {
	start, hashed := len(dst), ends(rules, config.Hash)
	switch {
	case len(rules) == 0, value[0] == 'n':
		return append(dst, value...), nil
	case value[0] == '[':
		return m.nested(dst, value, rules)
	case value[0] == '{':
		dst, err = m.nested(dst, value, rules)
	case value[0] == '"' && hashed:
		var text string
		err = json.Unmarshal(value, &text)
		dst = append(dst, text...)
	default:
		dst = append(dst, value...)
	}
	if err != nil || !hashed {
		return dst, err
	}
	m.mac.Reset()
	m.mac.Write(dst[start:])
	return append(hex.AppendEncode(append(dst[:start], '"'), m.mac.Sum(nil)), '"'), nil
}

// nested appends an object or an array. Each element of an array has the array's rules.
func (m *masker) nested(dst, value []byte, rules []rule) ([]byte, error) {
	members := json.NewDecoder(bytes.NewReader(value))
	if _, err := members.Token(); err != nil {
		return nil, err
	}
	dst = append(dst, value[0])
	for start := len(dst); members.More(); {
		inner, label := rules, []byte(nil)
		if from := members.InputOffset(); value[0] == '{' {
			token, err := members.Token()
			if err != nil {
				return nil, err
			}
			name, _ := token.(string)
			inner, label = within(rules, name), append(bytes.Clone(bytes.TrimLeft(value[from:members.InputOffset()], ", \r")), ':')
		}
		var member json.RawMessage
		err := members.Decode(&member)
		if err == nil && !ends(inner, config.Drop) {
			if len(dst) > start {
				dst = append(dst, ',')
			}
			dst, err = m.value(append(dst, label...), member, inner)
		}
		if err != nil {
			return nil, err
		}
	}
	return append(dst, value[len(value)-1]), nil
}
