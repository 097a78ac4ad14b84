package config_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
)

// parseTargets puts the first of the lines on line 4.
func parseTargets(lake string, lines ...string) (*config.Config, error) {
	text := "lake: " + lake + "\nsources: {erp: {url: 'mysql://cdc@db/shop'}}\ntargets:\n  " + strings.Join(lines, "\n  ")
	return config.Parse([]byte(text), "freshet.yaml")
}

func TestTargets(t *testing.T) {
	c, err := parseTargets("s3://lake", "All-Of-It: {type: Glue}",
		"some: {type: glue, database: ODS, schedule: 1h, tables: 'shop.*, invoices', exclude: [tmp_*]}")
	if err != nil {
		t.Fatal(err)
	}
	all, err := c.Target("all-of-it")
	if err != nil || all.ID != "all_of_it" || all.Type != config.Glue || all.Database != "freshet" || !all.Selects("mysql", "user") {
		t.Errorf("got %+v and %v", all, err)
	}
	some := c.Targets[1]
	if some.Database != "ods" || some.Schedule != time.Hour {
		t.Errorf("got %+v", some)
	}
	for name, want := range map[string]bool{"shop.orders": true, "billing.invoices": true, "billing.orders": false, "shop.tmp_1": false} {
		if database, table, _ := strings.Cut(name, "."); some.Selects(database, table) != want {
			t.Errorf("selects %s: want %v", name, want)
		}
	}
	if _, err := c.Target("other"); err == nil || !strings.Contains(err.Error(), "use one of: all_of_it, some") {
		t.Errorf("got %v", err)
	}
}

func TestIcebergTargets(t *testing.T) {
	c, err := parseTargets("s3://lake", "daily: {type: iceberg}", "hourly: {type: iceberg, database: now, fold_every: 1h}")
	if err != nil {
		t.Fatal(err)
	}
	if daily, hourly := c.Targets[0], c.Targets[1]; daily.Type != config.Iceberg || daily.FoldEvery != 24*time.Hour || hourly.FoldEvery != time.Hour {
		t.Errorf("got %+v and %+v", daily, hourly)
	}
}

func TestTargetFaults(t *testing.T) {
	for _, c := range []struct {
		lake  string
		lines []string
		line  int
		want  string
	}{
		{"./lake", []string{"a: {type: glue}"}, 4, "the lake is not there"},
		{"s3://lake", []string{"a: glue"}, 4, "expected a target's keys"},
		{"s3://lake", []string{"a: {database: ods}"}, 4, "has no type"},
		{"s3://lake", []string{"a: {type: hive}"}, 4, "use one of: glue, iceberg"},
		{"./lake", []string{"a: {type: iceberg}"}, 4, "the lake is not there"},
		{"s3://lake", []string{"a: {type: glue, fold_every: 1h}"}, 4, `unknown key "fold_every"`},
		{"s3://lake", []string{"a: {type: iceberg, fold_every: 0s}"}, 4, "a positive duration"},
		{"s3://lake", []string{"a: {type: glue}", "b: {type: iceberg}"}, 5, "the same Glue database"},
		{"s3://lake", []string{"a/b: {type: glue}"}, 4, "cannot be a target id"},
		{"s3://lake", []string{"a:", "  type: glue", "  databse: ods"}, 6, `nearest known key is "database"`},
		{"s3://lake", []string{"a: {type: glue, database: 'x\"; y'}"}, 4, "a Glue database's name"},
		{"s3://lake", []string{"a: {type: glue, tables: []}"}, 4, "the list is empty"},
		{"s3://lake", []string{"a: {type: glue, exclude: 'shop.[x'}"}, 4, "not a valid database.table pattern"},
		{"s3://lake", []string{"a: {type: glue, schedule: 90s}"}, 4, "whole number of minutes"},
		{"s3://lake", []string{"a-b: {type: glue}", "A_b: {type: glue, database: ods}"}, 5, "line 4 are both a_b"},
		{"s3://lake", []string{"a: {type: glue}", "b: {type: glue}"}, 5, "the same Glue database"},
	} {
		_, err := parseTargets(c.lake, c.lines...)
		if fault, ok := errors.AsType[*config.Error](err); !ok || fault.Line != c.line || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q on line %d", c.lines, err, c.want, c.line)
		}
	}
}
