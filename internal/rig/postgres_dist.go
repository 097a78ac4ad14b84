package rig

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/freshet-cdc/freshet/internal/suite"
)

const (
	defaultPostgres    = "18"
	postgresToolPrefix = "postgres-"
	// nobody runs the server for root, whom PostgreSQL refuses.
	nobody = 65534
)

// PostgresVersions lists the servers to test against, newest first: two, or with FRESHET_ALL=1 all that Freshet supports.
func PostgresVersions() []string {
	if suite.Full() {
		return []string{defaultPostgres, "17", "16", "15", "14"}
	}
	return []string{defaultPostgres, "14"}
}

// installPostgres returns the directory of a version's programs.
func installPostgres(t Tool) (string, error) {
	root, err := postgresCache()
	if err != nil {
		return "", fmt.Errorf("install %s: %w", t, err)
	}
	recipe := []string{"postgresql=" + strings.TrimPrefix(string(t), postgresToolPrefix)}
	dir := filepath.Join(root, string(t)+"-"+fingerprint(recipe))
	err = fillOnce(dir, func(dir string) error {
		slog.Info("installing", "tool", t, "into", dir)
		return condaCreate(dir, recipe)
	})
	if err != nil {
		return "", fmt.Errorf("install %s: %w", t, err)
	}
	return filepath.Join(dir, "bin"), nil
}

// postgresCache returns the cache if the server's user can reach it, and else a directory among the temporary ones.
func postgresCache() (string, error) {
	root, err := cacheDir()
	if err != nil || os.Geteuid() != 0 || reachable(root) {
		return root, err
	}
	root = "/tmp/freshet-postgres" // not TMPDIR, which may be in memory
	if err := os.Mkdir(root, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	info, err := os.Lstat(root)
	if err != nil {
		return "", err
	}
	// Anyone could have made it first, and root runs what is in it.
	if owner, ok := info.Sys().(*syscall.Stat_t); !ok || owner.Uid != 0 || !info.IsDir() || info.Mode()&0o022 != 0 {
		return "", fmt.Errorf("%s is not root's alone: remove it, or set FRESHET_CACHE to a directory that all can read", root)
	}
	return root, nil
}

// reachable reports whether any user may pass through those of a path's directories that exist.
func reachable(path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && info.Mode()&0o001 == 0 {
			return false
		}
	}
	return true
}

// unprivileged returns a command that root runs as nobody, and others as themselves.
func unprivileged(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + filepath.Dir(program) + ":/usr/bin:/bin", "LC_ALL=C"}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// handOver gives one of the rig's own files to the server's user.
func handOver(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}
