package config

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	settings "github.com/freshet-cdc/freshet/internal/config"
)

const sample = "{lake: s3://acme/ods, sources: {ERP-eu: {url: 'mysql://u:hunter2@h/d'}}, targets: {athena: {type: glue, database: ods}}}"

func wantSample(t *testing.T, c *Config) {
	t.Helper()
	if got := fmt.Sprintln(c.Lake(), c.Sources(), c.Targets()); got != "s3://acme/ods [erp_eu] [athena]\n" {
		t.Errorf("got %s", got)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	e, is := errors.AsType[*Error](err)
	if !is || e.Remedy == "" || !strings.Contains(e.Error(), text) || strings.Contains(e.Error(), "hunter2") {
		t.Errorf("got %v, want an *Error with %q, a remedy and no password", err, text)
	}
}

func TestLoadFromAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "freshet.yaml")
	if err := os.WriteFile(path, []byte(sample), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, location := range []string{path, "file://" + path} {
		c, err := Load(t.Context(), location)
		if err != nil {
			t.Fatal(err)
		}
		wantSample(t, c)
	}
}

func TestLoadFaults(t *testing.T) {
	dir := t.TempDir()
	missing := filepath.Join(dir, "freshet.yaml")
	large := filepath.Join(dir, "dump.sql")
	if err := os.WriteFile(large, make([]byte, settings.MaxBytes+1), 0o600); err != nil {
		t.Fatal(err)
	}
	for location, want := range map[string]string{
		large:                   large + ": the config is larger than",
		"/dev/zero":             "the config is larger than",
		"":                      "give a path",
		"s3://bucket":           "s3://bucket/key",
		missing:                 missing + ": there is no such config file",
		dir:                     "cannot be read",
		"ftp://cluster/job.yml": "not a place for a config",
		"mysql://u:hunter2@h/d": "not a place for a config",
		"u:hunter2@h/d":         "there is no such config file",
	} {
		_, err := Load(t.Context(), location)
		wantError(t, err, want)
	}
}

func TestLoadFromS3(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/bucket/freshet.yaml":
			w.Header().Set("ETag", `"1"`)
			_, _ = io.WriteString(w, sample)
		case "/bucket/denied.yaml":
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
		default:
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
		}
	}))
	defer server.Close()
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_S3": server.URL, "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}

	got, err := Load(t.Context(), "s3://bucket/freshet.yaml")
	if err != nil {
		t.Fatal(err)
	}
	wantSample(t, got)

	_, err = Load(t.Context(), "s3://bucket/missing.yaml")
	wantError(t, err, "s3://bucket/missing.yaml: there is no such config file")

	_, err = Load(t.Context(), "s3://bucket/denied.yaml")
	if e := new(Error); err == nil || errors.As(err, &e) {
		t.Errorf("got %#v, want an error that does not blame the config", err)
	}
}
