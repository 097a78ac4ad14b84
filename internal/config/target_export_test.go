package config_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config"
)

func TestExportPaths(t *testing.T) {
	for _, c := range []struct{ lake, path, want string }{
		{"lake", "./raw//events/", "raw/events"},
		{"lake", "lake/exports", "lake/exports"},
		{"lake", "lake2", "lake2"},
		{"data/lake", "data", "data"},
		{"s3://acme/ods", "S3://acme/ods_raw/", "s3://acme/ods_raw"},
		{"s3://acme/ods", "gs://acme/ods", "gs://acme/ods"},
	} {
		got, err := parseTargets(c.lake, "raw: {type: envelope, path: '"+c.path+"'}")
		if err != nil {
			t.Errorf("%s: %v", c.path, err)
		} else if path := got.Targets[0].Export.Path; path != c.want {
			t.Errorf("%s: got %s, want %s", c.path, path, c.want)
		}
	}
}

func TestExportFaults(t *testing.T) {
	const among = "among the lake's own"
	for _, c := range []struct{ lake, keys, want string }{
		{"lake", "tables: [orders]", "has no path"},
		{"lake", "path: 'hdfs:/raw'", "mistyped URL"},
		{"lake", "path: 'ftp://me:hunter2@host/raw'", "ftp:// URL"},
		{"lake", "path: 's3://me:hunter2@bucket/raw'", "a valid bucket"},
		{"lake", "path: 'gs://'", "a valid bucket"},
		{"lake", "path: 'gs:/bucket'", "mistyped URL"},
		{"lake", "path: 's3://bucket/a/../b'", "empty, . or .. part"},
		{"lake", "path: '~/raw'", "only a shell"},
		{"lake", "path: raw, credentials: 'ssm:/key'", "only a gs:// path"},
		{"./lake/", "path: raw/../lake", among},
		{"lake", "path: lake/_freshet/raw", among},
		{"lake", "path: lake/job_history", among},
		{"s3://acme/ods/", "path: 's3://acme/ods/erp_shop__orders/raw'", among},
		{"s3://acme", "path: 's3://acme/_iceberg'", among},
		{"s3://acme/raw/_freshet", "path: 's3://acme/raw'", among},
	} {
		_, err := parseTargets(c.lake, "raw: {type: ndjson, "+c.keys+"}")
		if fault, ok := errors.AsType[*config.Error](err); !ok || fault.Line != 4 || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", c.keys, err, c.want)
		}
	}
	if _, err := parseTargets("lake", "a: {type: ndjson, path: raw}", "b: {type: envelope, path: ./raw/}"); err == nil || !strings.Contains(err.Error(), "the same path") {
		t.Errorf("got %v", err)
	}
}

func TestExportsInADeployment(t *testing.T) {
	for keys, want := range map[string]string{
		"path: raw":             "cannot write to a directory",
		"path: 'gs://acme/raw'": "no Google credentials",
		"path: 'gs://acme/raw', credentials: 'a secret'": "refuses a secret",
		"path: 'gs://acme/raw', credentials: 'ssm:/key'": "",
		"path: 's3://acme/raw'":                          "",
	} {
		text := "lake: s3://acme/ods\nsources: {erp: {url: 'mysql://cdc@db/shop'}}\ntargets: {raw: {type: envelope, " + keys + "}}"
		if _, _, err := config.ParseForDeployment([]byte(text), "freshet.yaml"); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}
