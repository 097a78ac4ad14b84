package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/compile"
)

// Lambda fetches the package for each cold start. The stack builds the same executable, and adds only the config.
func TestTheCaptureFunctionIsSmall(t *testing.T) {
	const root, most = "../..", 20_000_000
	// go test reuses a result until a file that the test looked at changes, and cannot see what the compiler read.
	for _, source := range []string{"go.mod", "functions", "internal", "pkg"} {
		if err := fs.WalkDir(os.DirFS(root), source, func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			t.Fatal(err)
		}
	}
	for _, arch := range []string{"amd64", "arm64"} {
		path := filepath.Join(t.TempDir(), arch)
		if err := compile.Function(root, "capture", arch, path); err != nil {
			t.Fatal(err)
		}
		bootstrap, err := readFile(path, "bootstrap", 0o755)
		if err != nil {
			t.Fatal(err)
		}
		if archive, err := packZip([]file{bootstrap}, time.Time{}); err != nil || len(archive) > most {
			t.Errorf("on %s it has %d bytes zipped, want at most %d; error: %v", arch, len(archive), most, err)
		}
	}
}
