package rig

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheStampChangesOnlyWithASource(t *testing.T) {
	root := t.TempDir()
	after := func(name, text string) string {
		t.Helper()
		check(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
		stamp, err := stampSources(root)
		check(t, err)
		return stamp
	}
	first := after("a.go", "package a")
	if after("notes.md", "text") != first {
		t.Error("a file that is no source changed the stamp")
	}
	if after("a.go", "package ab") == first {
		t.Error("an edited source left the stamp as it was")
	}
}
