package clickhouse

import (
	"slices"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/sample"
)

// FuzzType takes any text for a type. It is one that can be used, and is the same when it is read again.
func FuzzType(f *testing.F) {
	for _, seed := range []string{
		"Map(LowCardinality(String), Tuple(`a b` Nullable(Decimal(9, 2)), c Array(Point)))", "DateTime64(9, 'UTC')", "Enum8('a,)' = 1)", "UInt256",
		"Nullable", "Array()", "Map(String)", "Decimal(9)", "DateTime64(99)", "Int9999999999", "Decimal(999999999, 1)",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, spelled string) {
		if len(spelled) > 1000 {
			return
		}
		sample.Within(t, 64<<20, func() {
			parsed := calendar{}.parse(spelled)
			again := calendar{}.parse(parsed.text)
			again.nullable = parsed.nullable
			if again.class != parsed.class || again.parsedAs() != parsed.parsedAs() || again.zero() != parsed.zero() {
				t.Fatalf("%+v was read again as %+v", parsed, again)
			}
		})
	})
}

// FuzzStatement cuts any template, and one with any name and comment, which must each stay in its place.
func FuzzStatement(f *testing.F) {
	f.Add("CREATE TABLE t /* ( */ (a Tuple(b Int8, c Int8), -- ,\n `d)` String DEFAULT '\\'') ENGINE = Log", "a`,b", "it's), --")
	f.Fuzz(func(t *testing.T, template, name, comment string) {
		if before, items, after := cutList(template); !strings.HasPrefix(template, before) || !strings.HasSuffix(template, after) ||
			slices.ContainsFunc(items, func(item string) bool { word, rest := cutWord(item); return len(word)+len(rest) > len(item) }) {
			t.Fatalf("got %q, %q and %q", before, items, after)
		}
		rest := "String COMMENT " + quote(comment)
		_, items, after := cutList("CREATE TABLE " + ident(name) + " (" + ident(name) + " " + rest + ", b Int8) ENGINE")
		if len(items) != 2 || after != " ENGINE" {
			t.Fatalf("got %q and %q", items, after)
		}
		// The lake's names have no control characters.
		if word, got := cutWord(items[0]); got != rest || word != name && !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }) {
			t.Fatalf("got %q and %q", word, got)
		}
	})
}
