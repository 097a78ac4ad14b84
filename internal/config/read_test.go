package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestFaults(t *testing.T) {
	orders := func(options string) string { return withKeys("table_options:", "  orders: "+options) }
	for _, c := range []struct {
		name, config string
		line         int
		want         string
	}{
		{"empty", "", 0, "freshet.yaml: the config is empty"},
		{"only comments", "# lake: x\n", 0, "empty"},
		{"not a map", "- lake", 1, "expected keys and values"},
		{"no lake", "sources: {a: {url: 'mysql://u@h/d'}}", 0, "no lake"},
		{"no sources", "lake: x\nsources:\n", 0, "no sources"},
		{"sources as a list", "lake: x\nsources:\n  - url: y\n", 2, "no - in front"},
		{"source without an id", "lake: x\nsources:\n  url: mysql://u@h/d\n", 3, "write an id"},
		{"no url", withSource("tables: [orders]"), 3, "no url"},
		{"second document", withKeys() + "---\nlake: y\n", 6, "second document"},
		{"tab", "lake: x\nsources:\n\terp: y\n", 3, "indent with spaces"},
		{"tab in a value", withKeys("password: a\tb"), 5, "holds a tab"},
		{"tab in quotes", withKeys("password: \"a\tb\""), 5, "holds a tab"},
		{"Markdown fence", "```yaml\nlake: x\n```", 1, "Markdown"},
		{"no-break space", "lake:\u00a0x\nsources:\n", 1, "no-break space"},
		{"JSON comment", "{\n\t// the lake\n\t\"lake\": \"x\"\n}", 2, "use #"},
		{"comment above JSON", "// the lake\n{\n\t\"lake\": \"x\"\n}", 1, "use #"},
		{"JSON null", `{"lake": null}`, 1, "lake: there is no value"},
		{"variable in brackets", withKeys("tables: [${A}, b]"), 5, "put quotes around"},
		{"open quote", withKeys(`password: "abc`), 5, "never closed"},
		{"bad escape", `lake: "C:\data"`, 1, "backslash"},
		{"Latin-1", "lake: x\n# caf\xe9\n", 2, "UTF-8"},
		{"binary", "PAR1\x00\x01", 1, "control character"},
		{"unquoted star", withKeys("tables: [*.orders]"), 5, "single quotes"},
		{"unquoted class", withKeys("tables: [shop.t[0-9]]"), 5, "single quotes"},
		{"unquoted comma", orders("{where: id in (1,2)}"), 6, "single quotes"},
		{"merge of a scalar", withKeys("<<: x"), 5, "only merge maps"},

		{"unknown top key", "lakes: x", 1, `freshet.yaml:1: unknown key "lakes"; the nearest known key is "lake"`},
		{"unknown source key", withKeys("tabels: [a]"), 5, `nearest known key is "tables"`},
		{"misspelt required key", withSource("URL: x"), 4, `nearest known key is "url"`},
		{"unknown snapshot key", withKeys("snapshot: {chunkRows: 5}"), 5, `nearest known key is "chunk_rows"`},
		{"unknown table key", orders("{partition: at}"), 6, `nearest known key is "partition_by"`},
		{"unknown aws key", "aws:\n  dynamo_table: x", 2, `nearest known key is "dynamodb_table"`},
		{"line after multi-line values", withKeys("password: \"a", "  b\"", "hash_key: |", "  c", "", "  d", "# e", "mod: cdc"), 12, `"mode"`},
		{"duplicate key", withKeys("mode: cdc", "mode: snapshot"), 6, `duplicate key "mode", first given on line 5`},
		{"duplicate JSON key", "{\"lake\": \"a\",\n\"lake\": \"b\"}", 2, "duplicate key"},

		{"aws schedule", "aws: {schedule: 90s}", 1, "whole number of minutes"},
		{"Secrets Manager", withKeys("password: secretsmanager:prod erp"), 5, "no secret's name"},
		{"SSM hash key", withKeys("hash_key: ssm:key"), 5, "no parameter's path"},
		{"IAM", withKeys("hash_key: IAM"), 5, "not a key"},

		{"id with a slash", "sources:\n  a/b: {}", 2, "cannot be a source id"},
		{"colliding ids", "sources:\n  a_b: {url: 'mysql://u@h/d'}\n  A-b: {}", 3, "line 2 are both a_b"},
		{"two passwords", withSource("url: mysql://u:p@h/d", "password: q"), 5, "URL holds a password too"},
		{"password as a comment", withKeys("password: #abc"), 5, "single quotes"},
		{"no database or tables", withSource("url: mysql://u@h"), 4, "no database"},
		{"no database for a pattern", withSource("url: mysql://u@h", "tables: [orders]"), 5, "database.table"},
		{"empty tables", withKeys("tables: []"), 5, "empty"},
		{"null tables", withKeys("tables:"), 5, "empty"},
		{"open class", withKeys("exclude:", "  - a", "  - t[0-9"), 7, "t[0-9: this is not a valid"},
		{"no table part", withKeys("tables: shop."), 5, "not a valid"},
		{"final backslash", withKeys(`tables: a\`), 5, "not a valid"},
		{"enum", withKeys("on_ddl: stop"), 5, `on_ddl: "stop" is not a known value; use one of: halt, version, evolve`},
		{"list for a scalar", withKeys("mode: [cdc]"), 5, "single value"},
		{"boolean", withKeys("resnapshot: maybe"), 5, "true or false"},
		{"duration without a unit", withKeys("window: 240"), 5, "with a unit"},
		{"zero duration", withKeys("window: 0s"), 5, "positive"},
		{"zero parallel", withKeys("snapshot: {parallel: 0}"), 5, "from 1 to 256"},
		{"fraction", withKeys("snapshot: {chunk_rows: 1.000}"), 5, "whole number"},
		{"negative rate", withKeys("snapshot: {max_rows_per_second: -1}"), 5, "whole number from 0"},
		{"start outside cdc mode", withKeys("start: earliest"), 5, "only in cdc mode"},
		{"DynamoDB table", "aws: {dynamodb_table: my table}", 1, "DynamoDB table's name"},

		{"options for an excluded table", withKeys("exclude: orders", "table_options: {orders: {name: o}}"), 6, "not selected"},
		{"options for another database", withKeys("table_options: {Shop.orders: {name: o}}"), 5, "not selected"},
		{"options for a glob", withKeys("table_options:", "  shop.*: {name: o}"), 6, "no wildcard"},
		{"options for a variable", withKeys("table_options:", "  ${T}: {name: o}"), 6, "or variable"},
		{"options twice", withKeys("table_options:", "  orders: {name: a}", "  shop.orders: {name: b}"), 7, "already has options on line 6"},
		{"hash without a key", orders("{columns: {email: hash}}"), 6, "needs a hash_key"},
		{"dropped key", orders("{columns: {ID: drop}, key: [id]}"), 6, "cannot be dropped"},
		{"dropped partition_by", orders("{columns: {at: drop}, partition_by: at}"), 6, "cannot be masked"},
		{"masked partition_by", orders("{columns: {at: text}, partition_by: AT}"), 6, "cannot be masked"},
		{"no mask", orders("{columns: {email}}"), 6, "no value"},
		{"two masks", orders("{columns: {a: text, A: drop}}"), 6, "already has a mask"},
		{"repeated key column", orders("{key: [id, ID]}"), 6, "twice"},
		{"empty key", orders("{key: []}"), 6, "empty"},
		{"empty where", orders("{where: ''}"), 6, "empty"},

		{"unset variable", withKeys("password: ${FRESHET_TEST_UNSET}"), 5, "FRESHET_TEST_UNSET is not set"},
		{"open variable", withKeys("password: ${A"), 5, "$${"},
		{"shell default", withKeys("mode: ${A:-cdc}"), 5, "write ${NAME}"},

		{"oversized", strings.Repeat("#", MaxBytes+1), 0, "larger than"},
		{"many keys", strings.Repeat("a:\n", 80_000), 0, "too many"},
		{"deep lists", strings.Repeat("[", 100_000), 1, "nested"},
		{"deep maps", strings.Repeat("{a: ", 50_000), 1, "nested"},
		{"deep block lists", strings.Repeat("- ", 100_000), 1, "nested"},
		{"long key", strings.Repeat("k", 100_000) + ": [" + strings.Repeat("a,", 50_000) + "]", 1, "too long"},
		{"alias bomb", aliasBomb(), 7, "aliases"},
		{"alias inside its anchor", "a: &a [*a]", 1, "no anchor"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := Parse([]byte(c.config), "freshet.yaml")
			wantError(t, err, c.line, c.want)
		})
	}
}

func aliasBomb() string {
	bomb := "a0: &a0 x\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	return bomb
}

func TestPasswordsAreReadAsWritten(t *testing.T) {
	t.Setenv("FRESHET_TEST_PW", "a\n    mode: cdc # ${B}")
	t.Setenv("FRESHET_TEST_EMPTY", "")
	for written, want := range map[string]string{
		"007":                         "007",
		"0x1F":                        "0x1F",
		"1_000":                       "1_000",
		"1.50":                        "1.50",
		"True":                        "True",
		".inf":                        ".inf",
		"!!str 010":                   "010",
		"' a''b '":                    " a'b ",
		`"a\"\ud83d\ude00"`:           "a\"😀",
		`"a\tb"`:                      "a\tb",
		"''":                          "",
		"a#b%41":                      "a#b%41",
		"pa$$word$HOME":               "pa$$word$HOME",
		"$${FRESHET_TEST_PW}":         "${FRESHET_TEST_PW}",
		"${FRESHET_TEST_PW}":          "a\n    mode: cdc # ${B}",
		"'x${FRESHET_TEST_EMPTY}y'":   "xy",
		"x # ${FRESHET_TEST_UNSET}":   "x",
		"|-\n      two\n      lines!": "two\nlines!",
	} {
		t.Run(written, func(t *testing.T) {
			s := mustParse(t, withKeys("password: "+written)).Sources[0]
			wantEqual(t, s.URL.Password.Reveal(), want)
			wantEqual(t, s.Mode, ModeSnapshotCDC)
		})
	}
}

func TestVariablesFillAnyValue(t *testing.T) {
	t.Setenv("FRESHET_TEST_N", "8")
	t.Setenv("FRESHET_TEST_TABLES", "a,b")
	s := mustParse(t, withSource(
		"url: mysql://u@db${FRESHET_TEST_N}/shop", "tables: ${FRESHET_TEST_TABLES}", `snapshot: {parallel: "${FRESHET_TEST_N}"}`,
	)).Sources[0]
	wantEqual(t, s.URL.Host, "db8")
	wantEqual(t, s.Tables, []string{"shop.a", "shop.b"})
	wantEqual(t, s.Snapshot.Parallel, 8)
}

func TestAnchorsShareSettings(t *testing.T) {
	c := mustParse(t, `%YAML 1.2
---
lake: l
sources:
  z: &common
    url: mysql://u@z/shop
    partition: hour
    exclude: &scratch [tmp_*]
  a:
    url: mysql://u@a/shop
    <<: *common
    tables: *scratch
`)
	a := c.Sources[1]
	wantEqual(t, []string{a.ID, a.URL.Host, string(a.Partition), a.Tables[0]}, []string{"a", "a", "hour", "shop.tmp_*"})
}

func TestOptionsInheritFromTheSource(t *testing.T) {
	s := mustParse(t, withKeys(
		"table_options:",
		"  orders: {key: id, columns: {id: hash}}",
		`  shop.a.b\*: {on_ddl: halt}`,
		"  notes:",
		"on_ddl: version", "resnapshot: off", "hash_key: k",
	)).Sources[0]
	wantEqual(t, s.Options("shop", "orders"), TableOptions{Key: []string{"id"}, Columns: map[string]Mask{"id": Hash}, OnDDL: Version})
	wantEqual(t, s.Options("shop", "a.b*"), TableOptions{OnDDL: Halt})
	wantEqual(t, s.Options("shop", "notes"), TableOptions{OnDDL: Version})
	wantEqual(t, s.Options("shop", "other"), TableOptions{OnDDL: Version})
}
