package install

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

const (
	module  = "github.com/freshet-cdc/freshet"
	version = "v0.99.0"
)

// release is the working tree, committed and tagged in a repository of its own.
type release struct {
	repository string
	// env makes go fetch the module from that repository, and all others from
	// the developer's downloads. It has no way to the network, and a module
	// cache of its own, so the made-up version ends with the test.
	env []string
}

func publish(t *testing.T) release {
	t.Helper()
	root, err := rig.ModuleRoot()
	drive.Must(t, err)
	var developer release
	developer.run(t, root, "go", "mod", "download")
	developers, modules := developer.run(t, root, "go", "env", "GOMODCACHE"), t.TempDir()
	downloads := filepath.Join(developers, "cache", "download")
	// Unpacking the other modules again would take longer than all the builds.
	linkAllBut(t, developers, modules, "cache", "github.com")
	for _, dir := range []string{"github.com", "cache/download", "cache/download/github.com"} {
		linkAllBut(t, filepath.Join(developers, dir), filepath.Join(modules, dir), "github.com", path.Base(path.Dir(module)))
	}

	r := release{repository: t.TempDir()}
	gitConfig := filepath.Join(t.TempDir(), "gitconfig")
	r.env = []string{
		"GIT_CONFIG_GLOBAL=" + gitConfig, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file",
		"GOPRIVATE=" + module, "GONOPROXY=" + module, "GOPROXY=file://" + downloads, "GOSUMDB=off",
		"GOMODCACHE=" + modules, "GOWORK=off", "GOTOOLCHAIN=local",
		"PATH=" + filepath.Join(developer.run(t, root, "go", "env", "GOROOT"), "bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
		// With a release's own settings, the build cache serves each way of installing and each run of this test.
		"GOFLAGS=-trimpath -modcacherw -ldflags=-w", "CGO_ENABLED=0",
	}
	for name := range strings.SplitSeq(developer.run(t, root, "git", "ls-files", "--cached", "--others", "--exclude-standard"), "\n") {
		content, err := os.ReadFile(filepath.Join(root, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue // deleted, and not yet committed
		}
		copied := filepath.Join(r.repository, name)
		drive.Must(t, errors.Join(err, os.MkdirAll(filepath.Dir(copied), 0o755), os.WriteFile(copied, content, 0o644)))
	}
	for _, args := range [][]string{
		{"config", "--file", gitConfig, "url.file://" + r.repository + ".insteadOf", "https://" + module},
		{"init"},
		{"add", "."},
		{"-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message", "Release"},
		{"tag", version},
	} {
		r.run(t, r.repository, "git", args...)
	}
	return r
}

// linkAllBut makes a directory of links to the entries of another.
func linkAllBut(t *testing.T, from, to string, but ...string) {
	t.Helper()
	entries, err := os.ReadDir(from)
	drive.Must(t, errors.Join(err, os.MkdirAll(to, 0o755)))
	for _, entry := range entries {
		if !slices.Contains(but, entry.Name()) {
			drive.Must(t, os.Symlink(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())))
		}
	}
}

// with returns the release with more variables.
func (r release) with(env ...string) release {
	r.env = slices.Concat(r.env, env)
	return r
}

// run returns a program's stdout, trimmed, and ends the test if it fails.
func (r release) run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	// A git hook that runs the tests has set these to the developer's repository.
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_DIR=") || strings.HasPrefix(v, "GIT_INDEX_FILE=") || strings.HasPrefix(v, "GIT_WORK_TREE=")
	})
	cmd.Dir, cmd.Env, cmd.Stderr = dir, slices.Concat(inherited, r.env), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}
