package config

import (
	"regexp"
	"strings"
)

// asRegexp reads the table part of a pattern that is written /like this/. The expression is nil if it is not valid.
func asRegexp(glob string) (_ *regexp.Regexp, is bool) {
	if len(glob) < 3 || glob[0] != '/' || glob[len(glob)-1] != '/' {
		return nil, false
	}
	return wholeName(glob[1 : len(glob)-1]), true
}

// wholeName returns an expression that ignores case, as Debezium's do, or nil if it is not valid.
func wholeName(expression string) *regexp.Regexp {
	if _, err := regexp.Compile(expression); err != nil {
		return nil
	}
	re, _ := regexp.Compile(`(?i)^(?:` + expression + `)$`)
	return re
}

// cutEntry splits an entry of a job's table list at the dot between database and table. That is not one of .* or .+, unless it is the last.
func cutEntry(entry string) (database, table string, found bool) {
	if at := regexp.MustCompile(`\\\.|\[\.\]|\.[^*+?]`).FindStringIndex(entry); at != nil {
		if entry[at[0]] == '.' {
			at[1] = at[0] + 1
		}
		// In shop.*_log\.old the first dot has already parted them.
		if before, _, starred := strings.Cut(entry[:at[0]], ".*"); !starred || before == "" || entry[at[0]] == '\\' || strings.HasSuffix(entry[:at[0]], ".*") {
			return entry[:at[0]], entry[at[1]:], true
		}
	}
	if database, rest, found := strings.Cut(entry, ".*"); found && database != "" {
		return database, ".*" + rest, true
	}
	return "", entry, false
}

// tablePattern turns the table part of an entry into Freshet's, and reports false for an expression that is not valid.
func tablePattern(table string) (string, bool) {
	switch {
	case table == "*", table == ".*", table == ".+":
		return "*", true
	case table != "" && !strings.ContainsAny(table, `\*+?()[]{}|^`):
		return escapeGlob(table), true
	}
	return "/" + table + "/", table != "" && wholeName(table) != nil
}
