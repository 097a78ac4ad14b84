package config

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write docs/reference.md and docs/freshet.schema.json")

func TestDocsAreGeneratedFromTheFields(t *testing.T) {
	for name, want := range map[string]string{"reference.md": referencePage(), "freshet.schema.json": string(Schema())} {
		path := filepath.Join("..", "..", "docs", name)
		if *update {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := os.ReadFile(path); err != nil || string(got) != want {
			t.Errorf("docs/%s is out of date (%v); run go test ./internal/config -run Generated -update", name, err)
		}
	}
}

func TestEveryKeySaysWhatItMeans(t *testing.T) {
	var visit func(path string, s shape)
	visit = func(path string, s shape) {
		for _, f := range s.fields {
			if f.meaning == "" || strings.HasSuffix(f.meaning, ".") || strings.Contains(f.meaning, "|") {
				t.Errorf("%s%s needs a meaning with no | and no full stop at its end", path, f.key)
			}
			visit(path+f.key+".", f.shape)
		}
		for _, inner := range s.of {
			visit(path, inner)
		}
	}
	visit("", keys("", newConfig().fields()))
}

const referenceHead = `<!-- Generated from internal/config by: go test ./internal/config -run Generated -update -->
# Config reference

Every key of [a config](configuration.md). Editors get the same from [the JSON Schema](freshet.schema.json), which
` + "`freshet init` writes beside the config. A duration needs a unit: `90s`, `4m`, `1h30m` or `30d`.\n"

// page has a table for each named section, in the order that they are first met.
type page struct{ sections []shape }

func referencePage() string {
	p := page{sections: []shape{keys("Top level", newConfig().fields())}}
	var text strings.Builder
	text.WriteString(referenceHead)
	for i := 0; i < len(p.sections); i++ {
		fmt.Fprintf(&text, "\n## %s\n\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n", p.sections[i].group)
		p.rows(&text, "", p.sections[i].fields)
	}
	return text.String()
}

func (p *page) rows(text *strings.Builder, prefix string, fields []field) {
	for _, f := range fields {
		if f.shape.kind == sectionShape && f.shape.group == "" {
			p.rows(text, prefix+f.key+".", f.shape.fields)
			continue
		}
		fallback := cmp.Or(f.fallback, "none")
		if f.isRequired {
			fallback = "required"
		} else if f.initial != "" {
			fallback = "`" + f.initial + "`"
		}
		value := ""
		if prefix+f.key == "targets" {
			value = "map of " + p.targets(f.shape.of[0])
		} else {
			value = p.describe(f.shape)
		}
		fmt.Fprintf(text, "| `%s%s` | %s | %s | %s |\n", prefix, f.key, value, fallback, f.meaning)
	}
}

// targets gives what all types share one table, and each type another.
func (p *page) targets(types shape) string {
	common := new(Target).fields()
	link := p.describe(keys("Target", common))
	for _, one := range types.of {
		p.describe(keys(one.group, one.fields[len(common):]))
	}
	return link
}

func (p *page) describe(s shape) string {
	var parts []string
	switch s.kind {
	case boolShape:
		return "boolean"
	case durationShape:
		return "duration"
	case integerShape:
		if s.most == 0 || s.most > 1_000_000 {
			return "number"
		}
		return fmt.Sprintf("%d to %d", s.least, s.most)
	case listShape:
		if s.of[0].choices == nil {
			return "list"
		}
		return "list of " + p.describe(s.of[0])
	case mapShape:
		if inner := s.of[0]; inner.group == "" && inner.choices == nil {
			return "map"
		}
		return "map of " + p.describe(s.of[0])
	case sectionShape:
		if !slices.ContainsFunc(p.sections, func(other shape) bool { return other.group == s.group }) {
			p.sections = append(p.sections, s)
		}
		return "[" + s.group + "](#" + strings.ReplaceAll(strings.ToLower(s.group), " ", "-") + ")"
	case eitherShape:
		for _, one := range s.of {
			parts = append(parts, p.describe(one))
		}
		return strings.Join(parts, " or ")
	case textShape:
	}
	if s.choices == nil {
		return "text"
	}
	return "`" + strings.Join(s.choices, "`, `") + "`"
}
