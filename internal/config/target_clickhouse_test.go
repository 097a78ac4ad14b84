package config_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config"
)

func TestClickHouseOptions(t *testing.T) {
	c, err := parseTargets("./lake", "least: {type: clickhouse, host: 'ch:8123', database: ods, username: default, password: ''}",
		"most: {type: clickhouse, host: 'https://a:8443, https://[::1]:8444/', database: ods, username: u, password: pw, table: 'x_${table_name}',",
		"  clickhouse.config: {max_threads: 2}, bulk_size: 5, split_mode: true, sharding_key: id, primary_key: 'id, day', support_upsert: false,",
		"  allow_experimental_lightweight_delete: true, schema_save_mode: ignore, data_save_mode: CUSTOM_PROCESSING, custom_sql: 'TRUNCATE ${table}',",
		"  save_mode_create_template: 'CREATE TABLE ${table} (${rowtype_fields})'}")
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []config.ClickHouseOptions{{
		Hosts: []string{"ch:8123"}, Database: "ods", Username: "default", Table: "${table_name}", SupportUpsert: true,
		SchemaSaveMode: config.CreateSchemaWhenNotExist, DataSaveMode: config.AppendData,
	}, {
		Hosts: []string{"a:8443", "[::1]:8444"}, TLS: true, Database: "ods", Username: "u", Password: config.NewSecret("pw"), Table: "x_${table_name}",
		Settings: map[string]string{"max_threads": "2"}, BulkSize: 5, SplitMode: true, ShardingKey: []string{"id"}, PrimaryKey: []string{"id", "day"},
		LightweightDelete: true, SchemaSaveMode: config.IgnoreSchema, DataSaveMode: config.CustomProcessing, CustomSQL: "TRUNCATE ${table}",
		CreateTemplate: "CREATE TABLE ${table} (${rowtype_fields})",
	}} {
		if got := *c.Targets[i].ClickHouse; !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, and want %+v", got, want)
		}
	}
}

func TestClickHouseFaults(t *testing.T) {
	const host = "host: 'ch:8123', "
	for keys, want := range map[string]string{
		"bulk_size: 1":                                "has no host",
		"host: ch":                                    "expected host:port",
		"host: 'http://u:hunter2@ch:8123'":            "expected host:port",
		"host: 'https://a:8443,b:8123'":               "only some hosts",
		"host: []":                                    "the list is empty",
		host + "bulk_size: 0":                         "a whole number from 1",
		host + "settings: {async_insert: 1}":          "Freshet decides this itself",
		host + "settings: {limit: 9}":                 "could leave rows out",
		host + "settings: {set_overflow_mode: break}": "could leave rows out",
		host + "settings: {'a&b': 1}":                 "cannot be the name",
		host + "settings: {}, clickhouse.config: {}":  "another name for settings",
		host + "data_save_mode: CUSTOM_PROCESSING":    "no custom_sql",
		host + "custom_sql: SELECT 1":                 "would never run",
		host + "sharding_key: id":                     "only in split mode",
		host + "schema_save_mode: DROP":               "RECREATE_SCHEMA",
		host + "save_mode_create_template: SELECT 1":  "no CREATE TABLE",
	} {
		_, err := parseTargets("./lake", "a: {type: clickhouse, database: d, username: u, password: p, "+keys+"}")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, and want %q", keys, err, want)
		}
	}
}
