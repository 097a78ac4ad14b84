package config

import (
	"strings"
	"testing"
)

func TestSelects(t *testing.T) {
	for _, c := range []struct {
		tables, exclude, database, table string
		selects, maySelect               bool
	}{
		{"shop.*", "", "shop", "a/b.c\n", true, true},
		{"shop.*", "", "Shop", "a", false, false},
		{"shop.orders", "", "shop", "Orders", false, true},
		{"shop.orders", "", "shop", "orders2", false, true},
		{"orders", "", "shop", "orders", true, true},
		{"*", "", "billing", "a", false, false},
		{"s*.*_v?", "", "s/x.y", "a_v_vé", true, true},
		{"a?b", "", "shop", "a/b", true, true},
		{"a?b", "", "shop", "ab", false, true},
		{"t[0-9]", "", "shop", "t7", true, true},
		{"t[!0-9]", "", "shop", "t7", false, true},
		{"t[^0-9]", "", "shop", "t/", true, true},
		{`t[,\]]`, "", "shop", "t]", true, true},
		{`a\*`, "", "shop", "ab", false, true},
		{`a\*\,\\`, "", "shop", `a*,\`, true, true},
		{"a.b.c", "", "a", "b.c", true, true},
		{"a.b.c", "", "a.b", "c", false, false},
		{`a\.b.c`, "", "a.b", "c", true, true},
		{`a\\.b`, "", `a\`, "b", true, true},
		{`a\.b`, "", "shop", "a.b", true, true},
		{"*.*", "", "billing", "a", true, true},
		{"*.*", "", "mysql", "user", false, false},
		{"s?s.*", "", "sys", "a", false, false},
		{"[i]nformation_schema.*", "", "information_schema", "a", false, false},
		{"*_schema.*", "", "performance_schema", "a", false, false},
		{"mysql.time*", "", "mysql", "time_zone", true, true},
		{"*.*", "tmp_*", "shop", "tmp_1", false, true},
		{"*.*", "tmp_*", "billing", "tmp_1", true, true},
		{"*.*", "test*.*", "test1", "a", false, false},
		{strings.Repeat("*a", 30) + "b", "", "shop", strings.Repeat("a", 64), false, true},
	} {
		t.Run(c.tables+" "+c.database+" "+c.table, func(t *testing.T) {
			s := mustParse(t, withKeys("tables: '"+c.tables+"'", "exclude: '"+c.exclude+"'")).Sources[0]
			wantEqual(t, [2]bool{s.Selects(c.database, c.table), s.MaySelect(c.database)}, [2]bool{c.selects, c.maySelect})
		})
	}
}

func TestURLDatabaseIsNotAGlob(t *testing.T) {
	for _, keys := range []string{"", "tables: t"} {
		s := mustParse(t, withSource(`url: mysql://u@h/a.[b]*%3F\`, keys)).Sources[0]
		if !s.Selects(`a.[b]*?\`, "t") || s.MaySelect(`a.bxy\`) || s.MaySelect("a") {
			t.Errorf("patterns %q do not match just the URL's database", s.Tables)
		}
	}
}
