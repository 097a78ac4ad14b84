package config

import (
	"slices"
	"strings"
)

// Selects reports whether the source copies that table: a pattern in Tables
// matches it, and none in Exclude does. Letter case matters.
func (s *Source) Selects(database, table string) bool {
	matches := func(pattern string) bool {
		databaseGlob, tableGlob, _ := cutPattern(pattern)
		return s.matchDatabase(databaseGlob, database) && matchGlob(tableGlob, table)
	}
	return slices.ContainsFunc(s.Tables, matches) && !slices.ContainsFunc(s.Exclude, matches)
}

// MaySelect reports whether the source could copy any table of that database.
// It errs towards true: only excluding db.* rules a selected database out.
func (s *Source) MaySelect(database string) bool {
	some := func(pattern string) bool {
		databaseGlob, _, _ := cutPattern(pattern)
		return s.matchDatabase(databaseGlob, database)
	}
	all := func(pattern string) bool {
		databaseGlob, tableGlob, _ := cutPattern(pattern)
		return strings.Trim(tableGlob, "*") == "" && s.matchDatabase(databaseGlob, database)
	}
	return slices.ContainsFunc(s.Tables, some) && !slices.ContainsFunc(s.Exclude, all)
}

func (s *Source) matchDatabase(glob, database string) bool {
	if slices.Contains(systemDatabases(s.URL.Scheme), database) {
		name, ok := literal(glob)
		return ok && name == database
	}
	return matchGlob(glob, database)
}

// systemDatabases are those that no wildcard matches. For PostgreSQL they are schemas.
func systemDatabases(scheme string) []string {
	switch scheme {
	case MySQL:
		return []string{"mysql", "sys", "information_schema", "performance_schema"}
	case PostgreSQL:
		return []string{"pg_catalog", "information_schema", "pg_toast"}
	case MongoDB:
		return []string{"admin", "config", "local"}
	}
	return nil
}

// home is the database, or for PostgreSQL the schema, of a table that is named without one.
func (s *Source) home() string {
	if s.URL.Scheme == PostgreSQL {
		return "public"
	}
	return s.URL.Database
}

// cutPattern splits db.table at its first unescaped dot.
func cutPattern(pattern string) (database, table string, found bool) {
	for i := range len(pattern) {
		if pattern[i] == '.' && !endsInEscape(pattern[:i]) {
			return pattern[:i], pattern[i+1:], true
		}
	}
	return "", pattern, false
}

// qualify checks a pattern, and gives one with no dot the URL's database.
func qualify(pattern, urlDatabase string) (string, error) {
	database, table, found := cutPattern(pattern)
	if !found {
		if urlDatabase == "" {
			return "", &Error{Cause: "neither this nor the URL names a database", Remedy: "write it as database.table"}
		}
		database = escapeGlob(urlDatabase)
	}
	if !validGlob(database) || !validGlob(table) {
		return "", &Error{
			Cause:  "this is not a valid database.table pattern",
			Remedy: `fill in both sides of the dot, close each [, and put \ before a literal [, . or \`,
		}
	}
	return database + "." + table, nil
}
