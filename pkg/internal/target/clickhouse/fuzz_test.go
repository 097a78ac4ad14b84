package clickhouse

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/sample"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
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

// FuzzValue converts any value to each class of type. A number keeps its value, a composite is one list, and no refusal repeats the value.
func FuzzValue(f *testing.F) {
	for _, seed := range []string{
		"-1.5e1", "true", "1 year 2 mons", "2 days -03:04:05.5", "2024-04-01T05:00:00.5+02", `{"a":[1,null],"b":"'),("}`, `[["x",2]]`, `{"k":1.5}`,
		"POLYGON((0 0,1 0,1 1,0 0))", "((0,0),(1,1))", `{"type":"Point","coordinates":[1,2]}`, "0101000020E6100000000000000000F03F0000000000000040",
		"\x00\x00\x00\x00\x01\x02\x00\x00\x00\xff\xff\xff\xff",
	} {
		f.Add([]byte(seed), seed[0] == 0)
	}
	var columns []column
	for _, spelled := range []string{
		"Int8", "UInt256", "Decimal(9, 2)", "Float32", "Date", "DateTime", "IntervalSecond", "IntervalMonth", "FixedString(3)", "Map(String, Float64)",
		"Tuple(a Array(Nullable(Int8)), b String)", "Array(Tuple(String, Int8))", "Point", "Ring", "Polygon", "MultiPolygon",
	} {
		columns = append(columns, column{to: calendar{}.parse(spelled), converter: newConverter()})
	}
	f.Fuzz(func(t *testing.T, value []byte, isBinary bool) {
		if len(value) > 1000 {
			return
		}
		values := change.Column{Type: change.Type{Kind: change.String}}
		if isBinary {
			values.Type.Kind = change.Binary
		}
		values.AddBytes(value)
		for _, c := range columns {
			var got string
			var err error
			c.from = values.Type
			sample.Within(t, 64<<20, func() { got, err = c.text(&values, 0) })
			switch {
			case err != nil:
				// A short value may be among the message's own words.
				if len(value) > 100 && strings.Contains(err.Error(), string(value)) {
					t.Fatalf("%s: the value is in %q", c.to.text, err)
				}
			case c.to.composite():
				if _, items, after := cutList("(" + got + ")"); len(items) != 1 || items[0] != got || after != "" {
					t.Fatalf("%s got %s", c.to.text, got)
				}
			case (c.to.class == integer || c.to.class == decimal) && string(value) != "true" && string(value) != "false":
				want, _ := strconv.ParseFloat(string(value), 64)
				if number, err := strconv.ParseFloat(got, 64); err != nil || number != want {
					t.Fatalf("%s got %s", c.to.text, got)
				}
			}
		}
	})
}

// FuzzTemplate fills any template without a panic, and one with any name, which must stay in its places.
func FuzzTemplate(f *testing.F) {
	f.Add("CREATE TABLE `${database}`.${table} (${rowtype_primary_key}, id CODEC(NONE), /* , */ ${rowtype_fields}, INDEX i v TYPE set(1))"+
		" ENGINE = MergeTree ORDER BY (${rowtype_unique_key}) COMMENT '${comment}';", "a`b")
	f.Fuzz(func(t *testing.T, template, name string) {
		s := site{Dialect: &Dialect{options: &config.ClickHouseOptions{CreateTemplate: template}}, name: name, layout: layout{key: []int{0}}}
		for _, name := range []string{"id", "v", "_is_deleted"} {
			s.layout.fields = append(s.layout.fields, field{Column: target.Column{Name: name, Type: change.Type{Kind: change.Int64}}})
		}
		_, _ = s.definition(name) // It may be refused.
		s.options.CreateTemplate = "CREATE TABLE ${table} (${rowtype_fields}) ENGINE = Log COMMENT '${table}'"
		statement, err := s.definition(name)
		if _, items, tail := cutList(statement); err != nil || len(items) != 2 || tail != " ENGINE = Log COMMENT "+quote(name) {
			t.Fatalf("got %s: %v", statement, err)
		}
	})
}
