package config

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// withChecks has its lines from line 8 on.
func withChecks(lines ...string) string {
	all := []string{"table_options:", "  orders:", "    checks:"}
	for _, line := range lines {
		all = append(all, "      "+line)
	}
	return withKeys(all...)
}

func TestChecks(t *testing.T) {
	text := withChecks(
		"size: {min: 1, max: 1_000}",
		"completeness: [id, email: 99.5%]",
		"uniqueness: [email, [shop, number], {'a, b': 0.9}]",
		"range: {total: {min: -0.10, max: 18446744073709551615}, placed: {min: 1970-01-02, at_least: 0.5}}",
		"allowed_values: {status: [new, '', 007], kind: {values: a, at_least: 90%}}",
		"pattern: {zip: '^[0-9]{5}$'}",
		"freshness: 2h",
	)
	if _, _, err := ParseForDeployment([]byte(strings.Replace(text, "./lake", "s3://acme/ods", 1)), "freshet.yaml"); err != nil {
		t.Errorf("a deployment refuses them: %v", err)
	}
	checks := mustParse(t, text).Sources[0].Options("shop", "orders").Checks
	var got []string
	for _, c := range checks.List {
		got = append(got, fmt.Sprintf("%s %q %v %v %v %q %s %s", c.Kind, c.Columns, c.AtLeast, c.Min.Value, c.Max.Value, c.Values, c.Pattern, c.Within))
	}
	wantEqual(t, checks.Every, 24*time.Hour)
	wantEqual(t, got, []string{
		`size [] <nil> 1/1 1000/1 []  0s`,
		`completeness ["id"] 1/1 <nil> <nil> []  0s`,
		`completeness ["email"] 199/200 <nil> <nil> []  0s`,
		`uniqueness ["email"] 1/1 <nil> <nil> []  0s`,
		`uniqueness ["shop" "number"] 1/1 <nil> <nil> []  0s`,
		`uniqueness ["a" "b"] 9/10 <nil> <nil> []  0s`,
		`range ["total"] 1/1 -1/10 18446744073709551615/1 []  0s`,
		`range ["placed"] 1/2 86400000000/1 <nil> []  0s`,
		`allowed_values ["status"] 1/1 <nil> <nil> ["new" "" "007"]  0s`,
		`allowed_values ["kind"] 9/10 <nil> <nil> ["a"]  0s`,
		`pattern ["zip"] 1/1 <nil> <nil> [] ^[0-9]{5}$ 0s`,
		`freshness [] <nil> <nil> <nil> []  2h0m0s`,
	})
}

func TestFaultsInChecks(t *testing.T) {
	for line, want := range map[string]string{
		"unique: [id]":                          `nearest known key is "uniqueness"`,
		"size: 5":                               "expected min, max or both",
		"size: {min: 1.5}":                      "whole number",
		"size: {min: 9, max: 1}":                "min is above max",
		"completeness: []":                      "expected columns",
		"completeness: [a, a]":                  "listed twice",
		"completeness: [[a, b]]":                "several columns",
		"completeness: {a: 95}":                 "0.95 or 95%",
		"uniqueness: a, b":                      "[[a, b]]",
		"range: {min: 0}":                       "expected min, max or both",
		"range: {a: {min: 1/3}}":                "a number or a time",
		"range: {a: {minimum: 1}}":              `nearest known key is "min"`,
		"range: {a: {min: 1, max: 2024-01-01}}": "one bound is a time",
		"allowed_values: [a, b]":                "{status: [new, paid]}",
		"allowed_values: {a: []}":               "the list is empty",
		"allowed_values: {a: [x, null]}":        "nulls always pass",
		"allowed_values: {a: {at_least: 1}}":    "there is no values",
		"pattern: {a: '(?=x)'}":                 "RE2",
		"pattern: {a: ''}":                      "the pattern is empty",
		"pattern: {'': x}":                      "name is empty",
		"freshness: 2":                          "with a unit",
		"freshness:":                            "{updated_at: 2h}",
	} {
		_, err := Parse([]byte(withChecks("every: 1h", line)), "freshet.yaml")
		wantError(t, err, 9, want)
	}
	_, err := Parse([]byte(withChecks("every: 1h")), "freshet.yaml")
	wantError(t, err, 7, "there is no check")
}
