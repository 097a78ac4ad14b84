package config

import (
	"regexp"
	"strings"
)

// NamePattern makes a target's names for its tables. It may have ${source}, ${database_name} (or ${schema_name}) and ${table_name}.
type NamePattern string

// NameParts are what the lake's name for a table is made of, as the lake spells them.
type NameParts struct{ Source, Database, Table string }

// Fill returns a table's name.
func (p NamePattern) Fill(parts NameParts) string {
	return strings.NewReplacer("${source}", parts.Source, "${database_name}", parts.Database, "${schema_name}", parts.Database,
		"${table_name}", parts.Table).Replace(string(p))
}

func readNamePattern(n node) (NamePattern, error) {
	text, err := readString(n)
	if err == nil && strings.Contains(NamePattern(text).Fill(NameParts{}), "${") {
		return "", n.fault("the pattern has a placeholder that names no part of a table's name", "use ${source}, ${database_name} and ${table_name}")
	}
	return NamePattern(text), err
}

// keepPlaceholders escapes those in a target's patterns and templates, in the tree
// itself, so that neither reading nor freezing takes them for environment variables.
func keepPlaceholders(target node) {
	placeholder := regexp.MustCompile(`\$+\{(source|database|database_name|schema_name|table|table_name|comment|rowtype_fields|rowtype_primary_key|rowtype_unique_key)\}`)
	for i, value := range target.children {
		if value.key == "table" || value.key == "save_mode_create_template" || value.key == "custom_sql" {
			target.children[i].text = placeholder.ReplaceAllStringFunc(value.text, func(found string) string {
				if strings.HasPrefix(found, "$$") {
					return found
				}
				return "$" + found
			})
		}
	}
}
