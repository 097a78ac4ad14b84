package store

import (
	"strings"
	"testing"
)

// FuzzLocation takes any text for a location. It is of one kind, with a path that is fit for keys, and a login in it is never repeated.
func FuzzLocation(f *testing.F) {
	for _, scheme := range []string{"", "s3://", "S3://", "hdfs://", "file://", "mysql://"} {
		f.Add(scheme, "bucket/a/b/")
	}
	f.Fuzz(func(t *testing.T, start, rest string) {
		at, err := parseLocation(start + rest)
		switch inHDFS := at.hdfs.Path != ""; {
		case err != nil:
		case inHDFS && at.bucket+at.path != "", !inHDFS && at.bucket+at.path == "", at.bucket != "" && at.path != "" && CheckKeys(at.path) != nil:
			t.Fatalf("got %+v", at)
		}
		const password = "hunter2"
		scheme, _, _ := strings.Cut(start, ":")
		if _, err := parseLocation(scheme + "://user:" + password + "@" + rest); err != nil && strings.Contains(err.Error(), password) && !strings.Contains(start+rest, password) {
			t.Fatal(err)
		}
	})
}
