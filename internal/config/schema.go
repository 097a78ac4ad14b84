package config

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"unicode"
)

// Schema returns the config's JSON Schema, for editors. It knows every key and
// the form of its value. Parse also checks how values go together.
func Schema() []byte {
	d := definitions{}
	root := d.section(newConfig().fields())
	root.Dialect, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", "Freshet's config", d
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	_ = encoder.Encode(root) // A schema holds nothing that JSON cannot.
	return out.Bytes()
}

type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Default     json.RawMessage    `json:"default,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Minimum     int64              `json:"minimum,omitempty"`
	Maximum     int64              `json:"maximum,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	// Others is false, or a schema.
	Others      json.RawMessage `json:"additionalProperties,omitempty"`
	AnyOf       []*schema       `json:"anyOf,omitempty"`
	Ref         string          `json:"$ref,omitempty"`
	Definitions definitions     `json:"definitions,omitempty"`
}

// definitions are the schemas that have a name.
type definitions map[string]*schema

// name wraps its reference, because whatever stands beside one is ignored.
func (d definitions) name(name string, s *schema) *schema {
	d[name] = s
	return anyOf(&schema{Ref: "#/definitions/" + name})
}

func typed(types ...string) *schema { return &schema{Type: types} }

// spelled matches the other ways to write a value, and any text with a variable.
func spelled(pattern string) *schema {
	return &schema{Type: []string{"string"}, Pattern: `^ *(` + pattern + `) *$|\$\{`}
}

func anyOf(schemas ...*schema) *schema { return &schema{AnyOf: schemas} }

func (d definitions) of(s shape) *schema {
	switch s.kind {
	case boolShape:
		return d.name("boolean", anyOf(typed("boolean"), spelled(anyCase("true", "false", "yes", "no", "on", "off"))))
	case integerShape:
		return anyOf(&schema{Type: []string{"integer"}, Minimum: s.least, Maximum: s.most}, spelled(`\+?[0-9_]+(\.0)?`))
	case durationShape:
		return d.name("duration", spelled(`([0-9.]+ *[DdHhMmSsNnUuµ]+ *)+`))
	case listShape:
		item := s.of[0]
		list := anyOf(&schema{Type: []string{"array", "null"}, Items: d.of(item)}, d.of(item))
		if item.choices != nil {
			list.AnyOf = append(list.AnyOf, spelled(`((`+anyCase(item.choices...)+`)[, ]*)+`))
		} else if item.kind == textShape {
			return d.name("list", list)
		}
		return list
	case mapShape:
		values, _ := json.Marshal(d.of(s.of[0]))
		return &schema{Type: []string{"object", "null"}, Others: values}
	case sectionShape:
		if s.group != "" {
			return d.name(s.group, d.section(s.fields))
		}
		return d.section(s.fields)
	case eitherShape:
		all := anyOf()
		for _, one := range s.of {
			all.AnyOf = append(all.AnyOf, d.of(one))
		}
		return all
	case textShape:
	}
	if s.choices != nil {
		return anyOf(&schema{Enum: s.choices}, spelled(anyCase(s.choices...)))
	}
	// To YAML, a password such as 007 is a number.
	return typed("string", "number", "boolean")
}

func (d definitions) section(fields []field) *schema {
	section := &schema{Type: []string{"object", "null"}, Properties: map[string]*schema{}, Others: json.RawMessage("false")}
	link := regexp.MustCompile(`\[([^]]+)\]\([^)]+\)`)
	for _, f := range fields {
		property := d.of(f.shape)
		property.Description = f.meaning + "."
		if f.fallback != "" {
			property.Description += " Default: " + f.fallback + "."
		}
		property.Description = link.ReplaceAllString(property.Description, "$1")
		switch {
		case f.initial == "":
		case f.shape.kind == boolShape, f.shape.kind == integerShape:
			property.Default = json.RawMessage(f.initial)
		default:
			property.Default, _ = json.Marshal(f.initial)
		}
		if f.isRequired {
			section.Type, section.Required = []string{"object"}, append(section.Required, f.key)
		}
		section.Properties[f.key] = property
	}
	return section
}

// anyCase spells each letter both ways, since a schema's patterns take no flags.
func anyCase(words ...string) string {
	var pattern strings.Builder
	for i, word := range words {
		if i > 0 {
			pattern.WriteByte('|')
		}
		for _, r := range word {
			if unicode.IsLetter(r) {
				pattern.WriteString("[" + string(unicode.ToUpper(r)) + string(unicode.ToLower(r)) + "]")
			} else {
				pattern.WriteString(regexp.QuoteMeta(string(r)))
			}
		}
	}
	return pattern.String()
}
