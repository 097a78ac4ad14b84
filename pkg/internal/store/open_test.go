package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/hadoop"
)

func TestLocations(t *testing.T) {
	for location, want := range map[string]place{
		"./lake":                  {path: "./lake"},
		"file:///data/my%20lake":  {path: "/data/my lake"},
		"file://localhost/data":   {path: "/data"},
		"hdfs://nn:9000/a/lake/":  {hdfs: hadoop.Location{Authority: "nn:9000", Path: "/a/lake"}},
		"hdfs://[::1]/100%":       {hdfs: hadoop.Location{Authority: "[::1]", Path: "/100%"}},
		"hdfs:///":                {hdfs: hadoop.Location{Path: "/"}},
		"s3://acme":               {bucket: "acme"},
		"s3://acme/":              {bucket: "acme"},
		"S3://acme/湖/100%/":       {bucket: "acme", path: "湖/100%"},
		"s3://acme/a/config.yaml": {bucket: "acme", path: "a/config.yaml"},
	} {
		if got, err := parseLocation(location); err != nil || got != want {
			t.Errorf("%s: got %+v, %v; want %+v", location, got, err, want)
		}
	}
}

func TestBadLocationsAreRefusedWithoutTheirSecrets(t *testing.T) {
	for location, phrase := range map[string]string{
		"":                            "s3://bucket/prefix",
		"mysql://cdc:hunter2@db/app":  "s3://bucket/prefix",
		"s3://key:hunter2@acme/lake":  "AWS configuration",
		"hdfs://me:hunter2@nn/lake":   "HADOOP_USER_NAME",
		"hdfs://me:hunter2/x@nn/lake": "host and port",
		"hdfs://a:8020,b:8020/lake":   "name service",
		"hdfs://nn:99999/lake":        "host and port",
		"hdfs://nn/a/../b":            "empty, . or ..",
		"hdfs://nn/a:b":               "colon",
		"hdfs://":                     "neither a host nor a path",
		"s3:///lake":                  "s3://bucket/prefix",
		"s3://acme/a/../b":            "invalid key",
		"file://lake/data":            "file:///absolute/path",
		"file:///data#1":              "file:///absolute/path",
	} {
		_, err := parseLocation(location)
		wantFailure(t, err, phrase)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("error %q shows the password", err)
		}
	}
}

func TestOpenRefusesAFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "lake")
	must(t, os.WriteFile(file, nil, 0o600))
	for _, location := range []string{file, filepath.Join(file, "below")} {
		_, err := Open(t.Context(), location)
		wantFailure(t, err, location, "not a directory")
	}
}

func TestReadFile(t *testing.T) {
	for _, lake := range []string{t.TempDir(), "file://" + t.TempDir(), newS3Lake(t)} {
		create(t, open(t, lake), "freshet.yaml", "lake: here")
		for most, want := range map[int64]string{100: "lake: here", 4: "lake"} {
			if body, err := ReadFile(t.Context(), lake+"/freshet.yaml", most); err != nil || string(body) != want {
				t.Errorf("%s: got %q, %v", lake, body, err)
			}
		}
		_, err := ReadFile(t.Context(), lake+"/other.yaml", 100)
		wantError(t, err, ErrNotFound)
	}
}
