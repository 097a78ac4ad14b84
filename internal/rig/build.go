package rig

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Compile builds a main package of this module, such as "./cmd/freshet", into the file at path.
// As in a release there is no cgo, unless the flags of go build include -race, which needs it.
func Compile(path, pkg string, flags ...string) error {
	root, err := ModuleRoot()
	if err != nil {
		return err
	}
	if path, err = filepath.Abs(path); err != nil {
		return err
	}
	cmd := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-o", path}, flags, []string{pkg})...)
	cmd.Dir = root
	if !slices.Contains(flags, "-race") {
		cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
	}
	return run(cmd)
}

// Build returns the path of the package's binary, which stays the same for the whole test process.
// The packages of one go test share one build unless a source changes meanwhile, and go links
// nothing if the cache has the binary of these very sources.
func Build(tb testing.TB, pkg string, flags ...string) string {
	tb.Helper()
	self, err := os.Executable()
	check(tb, err)
	sources, err := sourcesOnce()
	check(tb, err)
	// All packages of one go test are under a directory that it removes afterwards, however they end.
	home := filepath.Dir(filepath.Dir(self))
	if !strings.HasPrefix(filepath.Base(home), "go-build") {
		home = filepath.Join(filepath.Dir(self), fmt.Sprint("build-", os.Getpid()))
	}
	dir := filepath.Join(home, "build-"+fingerprint(append([]string{sources, pkg}, flags...)))
	binary := filepath.Join(dir, filepath.Base(pkg))
	check(tb, fillOnce(dir, func(string) error {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		return compileShared(binary, pkg, flags)
	}))
	return binary
}

// compileShared keeps one binary of each package and flags in the cache. go replaces that file
// and never writes into it, so the link at path is safe from later builds.
func compileShared(path, pkg string, flags []string) error {
	cache, err := cacheDir()
	if err != nil {
		return err
	}
	shared := filepath.Join(cache, "built", filepath.Base(pkg)+"-"+fingerprint(append([]string{pkg}, flags...)))
	if err := os.MkdirAll(filepath.Dir(shared), 0o755); err != nil {
		return err
	}
	return withLock(shared+".lock", func() error {
		if err := Compile(shared, pkg, append([]string{"-ldflags=-s -w"}, flags...)...); err != nil {
			return err
		}
		if os.Link(shared, path) == nil {
			return nil
		}
		return run(exec.Command("cp", shared, path)) // to another file system
	})
}

var sourcesOnce = sync.OnceValues(func() (string, error) { //nolint:gochecknoglobals // one answer for the whole process
	root, err := ModuleRoot()
	if err != nil {
		return "", err
	}
	return stampSources(root)
})

// stampSources looks at each Go file under root, and returns a text that changes with any of them. go test reuses
// a result until a file that the test looked at changes, and cannot see what the compiler read on the test's behalf.
func stampSources(root string) (string, error) {
	var stamps []string
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist): // removed during the walk
		case err != nil:
			return err
		case path != root && entry.IsDir() && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case filepath.Ext(path) == ".go":
			if info, err := os.Stat(path); err == nil {
				stamps = append(stamps, fmt.Sprint(path, info.Size(), info.ModTime().UnixNano()))
			}
		}
		return nil
	})
	return fingerprint(stamps), err
}

// ModuleRoot returns the directory of go.mod, from anywhere inside the module.
func ModuleRoot() (string, error) {
	start, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for dir := start; ; dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "go.mod")) {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", fmt.Errorf("%s is not inside Freshet's source tree", start)
		}
	}
}
