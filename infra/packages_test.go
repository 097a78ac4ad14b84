package infra

import (
	"debug/buildinfo"
	"encoding/pem"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/compile"
	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/deployed"
)

func pemOf(kind, content string) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(content)}))
}

func fileNames(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestPackagesHoldTheConfigAndItsCAsButNoSecret(t *testing.T) {
	key, first, second := pemOf("PRIVATE KEY", "a private key"), pemOf("CERTIFICATE", "first"), pemOf("CERTIFICATE", "second")
	ca, replicaCA := write(t, "ca.pem", first+key+second), write(t, "ca.pem", second)
	t.Setenv("BUCKET", "acme-lake")
	t.Setenv("UNUSED_PASSWORD", "hunter2")
	tp := synth(t, `
lake: s3://${BUCKET}
sources:
  erp:
    url: mysql://cdc@db/shop?ca=`+ca+`
    password: iam # It was hunter2.
    snapshot: {url: "mysql://replica?ca=`+replicaCA+`"}
targets:
  athena: {type: glue, database: ods}
`)
	t.Setenv("BUCKET", "another")
	for _, prefix := range []string{"Sourceerpcapture", "Sourceerpsnapshot"} {
		cfg, dir := tp.packagedConfig(t, prefix), tp.asset(t, prefix)
		equal(t, "the lake", cfg.Lake, "s3://acme-lake")
		sameSet(t, "files", fileNames(t, dir), "bootstrap", deployed.ConfigFile, deployed.CAFile(ca), deployed.CAFile(replicaCA))
		equal(t, "the source's CA", read(t, dir, deployed.CAFile(cfg.Sources[0].URL.CAFile)), first+second)
		equal(t, "the replica's CA", read(t, dir, deployed.CAFile(cfg.Sources[0].Snapshot.URL.CAFile)), second)
	}
	sameSet(t, "the target's files", fileNames(t, tp.asset(t, "Targetathena")), "bootstrap", deployed.ConfigFile)
	sameSet(t, "the files of maintain", fileNames(t, tp.asset(t, "Upkeepmaintain")), "bootstrap", deployed.ConfigFile)
	must(t, filepath.WalkDir(tp.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if text := read(t, path); strings.Contains(text, "hunter2") || strings.Contains(text, "PRIVATE KEY") {
				t.Errorf("%s holds a secret", path)
			}
		}
		return err
	}))
}

func TestACAThatCannotBePackedIsRefused(t *testing.T) {
	for ca, want := range map[string]string{"missing.pem": "read the ca of source erp: open missing.pem", write(t, "ca.der", "binary"): "give a PEM file"} {
		if got := refusal(t, strings.Replace(simple, "/shop", "/shop?ca="+ca, 1)); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOnlyAChangeChangesTheTemplate(t *testing.T) {
	before := synth(t, simple)
	equal(t, "the same after a comment", synth(t, simple+"# A comment.").text == before.text, true)
	equal(t, "the same code after a new key", synth(t, simple+"compression: zstd").function(t, "Sourceerpcapture").Code == before.function(t, "Sourceerpcapture").Code, false)
}

// The other module has no go.sum, and its copy of Freshet is at another path.
func TestAnotherModuleBuildsTheSameBytes(t *testing.T) {
	own, other, copied := filepath.Join(t.TempDir(), "bootstrap"), filepath.Join(t.TempDir(), "bootstrap"), t.TempDir()
	for _, name := range []string{"functions", "internal", "pkg"} {
		must(t, os.CopyFS(filepath.Join(copied, name), os.DirFS(filepath.Join("..", name))))
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		must(t, os.WriteFile(filepath.Join(copied, name), []byte(read(t, "..", name)), 0o600))
	}
	must(t, goBuild(capture, config.ARM64, own))

	t.Chdir(t.TempDir())
	if err := goBuild(capture, config.ARM64, other); err == nil || !strings.Contains(err.Error(), "inside a module that requires") {
		t.Errorf("outside any module: %v", err)
	}
	for _, args := range [][]string{{"init", "example.com/app"}, {"edit", "-require", module + "@v0.0.0", "-replace", module + "=" + copied}} {
		_, err := compile.Output(exec.Command("go", append([]string{"mod"}, args...)...))
		must(t, err)
	}
	must(t, goBuild(capture, config.ARM64, other))
	equal(t, "the same bytes", read(t, own) == read(t, other), true)

	info, err := buildinfo.ReadFile(other)
	must(t, err)
	equal(t, "the package", info.Path, module+"/functions/capture")
	var settings []string
	for _, setting := range info.Settings {
		settings = append(settings, setting.Key+"="+setting.Value)
	}
	for _, want := range []string{"GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=0", "-tags=lambda.norpc", "-trimpath=true"} {
		if !slices.Contains(settings, want) {
			t.Errorf("it was built without %s: %v", want, settings)
		}
	}
}
