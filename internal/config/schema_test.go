package config

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// validator checks a config against the schema as an editor would, with a library's reading of both.
func validator(t *testing.T) func(text string) error {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema()))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("freshet.schema.json", document); err != nil {
		t.Fatal(err)
	}
	compiled, err := compiler.Compile("freshet.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) error {
		data, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			return err
		}
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err != nil {
			return err
		}
		return compiled.Validate(value)
	}
}

func TestSchemaAndReaderAgree(t *testing.T) {
	t.Setenv("N", "3")
	validate := validator(t)
	table := func(options string) string { return withKeys("table_options: {t: {" + options + "}}") }
	target := func(keys string) string { return withKeys() + "targets:\n  out: {" + keys + "}\n" }
	for text, valid := range map[string]bool{
		readSample(t, "full.yaml"):                                                                      true,
		readSample(t, "full.json"):                                                                      true,
		withKeys("on_ddl: Evolve", "resnapshot: 'No'", "window: 1h 30M"):                                true,
		withKeys(`snapshot: {parallel: "${N}", chunk_rows: "50_000"}`):                                  true,
		withKeys("password: 007", "tables: a, b", "exclude:", "verify:"):                                true,
		withKeys("verify: {every: never}", "aws: {vpc: none}"):                                          true,
		table("checks: {uniqueness: [[a, b], c], completeness: {a: 9%}}"):                               true,
		table("checks: {allowed_values: {a: [x], b: {values: [1]}}}"):                                   true,
		table("checks: {freshness: 2h, range: {a: {min: 2024-01-01}}}"):                                 true,
		`{"$schema": "freshet.schema.json", "lake": "l", "sources": {"erp": {"url": "mysql://u@h/d"}}}`: true,
		target("type: NDJSON, path: out"):                                                               true,

		"sources: {erp: {url: 'mysql://u@h/d'}}":   false,
		withSource("mode: cdc"):                    false,
		withKeys("tabels: [a]"):                    false,
		withKeys("on_ddl: stop"):                   false,
		withKeys("window: 4"):                      false,
		withKeys("resnapshot: maybe"):              false,
		withKeys("snapshot: {parallel: 257}"):      false,
		withKeys("aws: {vpc: {id: vpc-12345678}}"): false,
		table("columns: {email: redact}"):          false,
		table("checks: {size: {least: 1}}"):        false,
		target("type: kafka"):                      false,
		target("type: ndjson"):                     false,
		target("type: ndjson, path: a, host: b"):   false,
	} {
		if _, err := Parse([]byte(text), "freshet.yaml"); (err == nil) != valid {
			t.Errorf("the reader says %v of\n%s", err, text)
		}
		if err := validate(text); (err == nil) != valid {
			t.Errorf("the schema says %v of\n%s", err, text)
		}
	}
}

// A whole config is one that begins with its lake, or with a comment.
func TestEveryConfigThatTheDocsShowIsValid(t *testing.T) {
	validate, root := validator(t), filepath.Join("..", "..")
	checked := 0
	for _, pattern := range []string{"README.md", "docs/*.md", "examples/*.yaml"} {
		paths, _ := filepath.Glob(filepath.Join(root, pattern))
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			configs := [][]string{{"", string(data)}}
			if strings.HasSuffix(path, ".md") {
				configs = regexp.MustCompile("(?s)```yaml\n((?:#[^\n]*\n)*lake:.*?)```").FindAllStringSubmatch(string(data), -1)
			}
			for _, config := range configs {
				for _, variable := range regexp.MustCompile(`\$\{([A-Z_]+)\}`).FindAllStringSubmatch(config[1], -1) {
					t.Setenv(variable[1], "a-long-enough-value-of-a-variable")
				}
				if _, err := Parse([]byte(config[1]), path); err != nil {
					t.Error(err)
				} else if err := validate(config[1]); err != nil {
					t.Errorf("%s: %v", path, err)
				}
				checked++
			}
		}
	}
	if checked < 5 {
		t.Errorf("found only %d configs", checked)
	}
}

func TestADottedKeyOfTheReferenceIsExplained(t *testing.T) {
	_, err := Parse([]byte(withKeys("snapshot.parallel: 2")), "freshet.yaml")
	if err == nil || !strings.Contains(err.Error(), `write "snapshot:", and the rest indented under it`) {
		t.Errorf("got %v", err)
	}
}
