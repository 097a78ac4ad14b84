package main

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/admin"
)

// draftConfig writes a first config. Each commented-out key works once its "# " is taken away.
func draftConfig(cfg *config.Config, found begun) []byte {
	url := cfg.Sources[0].URL
	vault, name := url.Password.Reference()
	url.Password = config.Secret{}
	lines := []string{
		"lake: " + yamlText(cfg.Lake) + "  # a directory, or s3://bucket/prefix",
		"sources:",
		"  " + found.Source + ":  # begins the name of each table's directory, so rename it before the first sync",
		"    url: " + yamlText(url.Template()),
	}
	add := func(more ...string) {
		for _, line := range more {
			lines = append(lines, strings.TrimRight("    "+line, " "))
		}
	}
	if found.PasswordVariable != "" {
		add("password: ${" + found.PasswordVariable + "}  # from the environment; to deploy, write secretsmanager:NAME or ssm:/PATH")
	} else if vault != "" {
		add("password: " + yamlText(strings.TrimSuffix(string(vault)+":"+name, ":")))
	}
	if url.Scheme == config.Snowplow {
		add("# settle: 15m  # if your pipeline writes no _SUCCESS file in its folders")
	} else {
		add(tableHints(found.Tables)...)
	}
	return []byte(strings.Join(lines, "\n") + "\n")
}

func tableHints(tables []admin.SourceTable) []string {
	const mostHints = 10
	lines := []string{"on_ddl: halt  # when a table's columns change: halt until freshet resume, evolve in place, or begin a new version"}
	if len(tables) == 0 {
		return lines
	}
	lines = append(lines, "")
	// A list's items are trimmed.
	listable := slices.DeleteFunc(slices.Clone(tables), func(t admin.SourceTable) bool { return strings.TrimSpace(t.Table) != t.Table })
	if n := len(listable); n > 0 {
		lines = append(lines, "## Every table is copied, also those created later. To choose, use one of these; * is a wildcard.",
			"# tables: ["+tablePattern(listable[0])+"]", "# exclude: ["+tablePattern(listable[n-1])+"]", "")
	}
	keyless := slices.DeleteFunc(slices.Clone(tables), func(t admin.SourceTable) bool { return len(t.Key) > 0 || t.Refused })
	if len(keyless) == 0 {
		return append(lines, "## To keep a column's values out of the lake:", "# table_options:", "#   "+tablePattern(tables[0])+": {columns: {COLUMN: drop}}")
	}
	lines = append(lines, "## These tables have no key, and so no current state in the lake. Name columns that are unique together.", "# table_options:")
	for _, t := range keyless[:min(len(keyless), mostHints)] {
		lines = append(lines, "#   "+tablePattern(t)+": {key: [COLUMN]}")
	}
	if len(keyless) > mostHints {
		lines = append(lines, "## freshet doctor lists the other "+strconv.Itoa(len(keyless)-mostHints)+".")
	}
	return lines
}

// tablePattern matches one table alone. Escaping all punctuation also keeps it from being split or expanded.
func tablePattern(t admin.SourceTable) string {
	special := regexp.MustCompile(`[^\pL\pN_-]`)
	return yamlText(special.ReplaceAllString(t.Database, `\$0`) + "." + special.ReplaceAllString(t.Table, `\$0`))
}

// yamlText returns one line that a config reads back as the text, also inside brackets.
func yamlText(text string) string {
	text = strings.ReplaceAll(text, "${", "$${")
	switch {
	case regexp.MustCompile(`^(\./|/|\pL[\w+]*://|\pL[\pL\pN_-]*\.)[\pL\pN_./@:%+=-]*[\pL\pN_/]$`).MatchString(text):
		return text
	case !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	// YAML has all of Go's escapes.
	return strconv.Quote(text)
}
