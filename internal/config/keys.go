package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// readFields reads a map's values in the order of fields, so that one field
// can depend on those before it. It looks for unknown keys first, because a
// misspelt key is the likeliest cause of any other fault.
func (n node) readFields(fields ...field) error {
	values, err := n.entries()
	if err != nil {
		return err
	}
	for _, value := range values {
		if !slices.ContainsFunc(fields, func(f field) bool { return f.key == value.key }) {
			return unknownKey(value, fields)
		}
	}
	for _, f := range fields {
		if value, ok := n.child(f.key); ok {
			if err := f.read(value); err != nil {
				return err
			}
		}
	}
	return nil
}

// entries returns a map's values. A key with nothing under it is an empty map.
func (n node) entries() ([]node, error) {
	if n.kind != mapNode && n.kind != nullNode {
		return nil, n.fault("expected keys and values", `write each as "key: value" on an indented line of its own, with no - in front`)
	}
	return n.children, nil
}

func (n node) child(key string) (node, bool) {
	i := slices.IndexFunc(n.children, func(c node) bool { return c.key == key })
	if i < 0 {
		return node{}, false
	}
	return n.children[i], true
}

func (n node) has(key string) bool {
	_, ok := n.child(key)
	return ok
}

func unknownKey(value node, fields []field) error {
	if strings.HasPrefix(value.key, "//") {
		return slashComment(value.line)
	}
	var known []string
	for _, f := range fields {
		// The reference writes nested keys with dots.
		if f.shape.kind == sectionShape && strings.HasPrefix(value.key, f.key+".") {
			return &Error{Line: value.line, Cause: "unknown key " + quote(value.key), Remedy: fmt.Sprintf(`write "%s:", and the rest indented under it`, f.key)}
		}
		known = append(known, f.key)
	}
	return &Error{
		Line:   value.line,
		Cause:  "unknown key " + quote(value.key),
		Remedy: fmt.Sprintf("the nearest known key is %q (known here: %s)", nearest(value.key, known), strings.Join(known, ", ")),
	}
}

func nearest(key string, known []string) string {
	key = strings.ToLower(key)
	// Scaled by length, or short keys would be nearest to everything.
	distance := func(to string) int {
		return 1000 * levenshtein.ComputeDistance(key, to) / max(len(key), len(to))
	}
	return slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
}
