// Package install installs Freshet in each way that docs/install.md gives, and runs what was installed.
package install

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

var (
	mysql = rig.SharedMySQL(rig.MySQLOptions{})
	moto  = rig.SharedAWS()
)

func TestMain(m *testing.M) {
	defer mysql.Close()
	defer moto.Close()
	m.Run()
}

func functions() []string { return []string{"capture", "load", "maintain", "snapshot"} }

func zipName(function string) string {
	return fmt.Sprintf("freshet-%s_%s_lambda_%s.zip", function, version, runtime.GOARCH)
}

func TestEachWayOfInstalling(t *testing.T) {
	r := publish(t)
	r.run(t, r.repository, "make", "dist", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH+" linux/"+runtime.GOARCH)
	dist := filepath.Join(r.repository, "dist")
	archive := fmt.Sprintf("freshet_%s_%s_%s.tar.gz", version, runtime.GOOS, runtime.GOARCH)
	unpacked := t.TempDir()
	r.run(t, unpacked, "tar", "-xzf", filepath.Join(dist, archive))

	t.Run("checksums", func(t *testing.T) {
		checked := r.run(t, dist, "shasum", "-a", "256", "--check", "checksums.txt")
		drive.Contains(t, checked, archive+": OK")
		for _, function := range functions() {
			drive.Contains(t, checked, zipName(function)+": OK")
		}
	})

	t.Run("archive", func(t *testing.T) {
		syncs(installed(t, unpacked))
		drive.Contains(t, read(t, unpacked, "LICENSE"), "Apache License")
		drive.Contains(t, read(t, unpacked, "completions", "_freshet"), "#compdef freshet")
		drive.Contains(t, read(t, unpacked, "completions", "freshet.fish"), "complete -c freshet")
		drive.Contains(t, r.run(t, unpacked, "bash", "-c", "source completions/freshet.bash && complete -p freshet"), "__start_freshet")

		info, err := os.Stat(filepath.Join(unpacked, "freshet"))
		drive.Must(t, err)
		drive.Equal(t, "the file's time", fmt.Sprint(info.ModTime().Unix()), r.run(t, r.repository, "git", "log", "-1", "--format=%ct"))
	})

	t.Run("go install", func(t *testing.T) {
		bin := t.TempDir()
		r.with("GOBIN="+bin).run(t, t.TempDir(), "go", "install", module+"/cmd/freshet@"+version)
		p := installed(t, bin)
		syncs(p)
		p.Shell(0, "freshet init --cdk").Prints("with Freshet " + version)
	})

	t.Run("Lambda zip", func(t *testing.T) {
		p, aws := installed(t, unpacked), moto.Get(t)
		bucket := aws.NewBucket(t)
		p.Env = append(p.Env, aws.Env()...)
		p.Write("freshet.yaml", p.Config("s3://"+bucket+"/ods", p.Server.Addr()))
		p.Shell(0, "freshet sync")
		change(p)

		function := rig.StartLambda(t, filepath.Join(unzip(t, dist, "capture"), "bootstrap"), time.Minute,
			append(aws.Env(), "FRESHET_CONFIG="+filepath.Join(p.Dir, "freshet.yaml"), "ERP_PASSWORD="+rig.MySQLPassword))
		_, err := function.Invoke([]byte("{}"))
		drive.Must(t, err)
		p.Lake.Dir = aws.Download(t, bucket, "ods")
		wantChanged(p)
	})

	t.Run("CDK app", func(t *testing.T) {
		app := t.TempDir()
		architecture := strings.Replace(runtime.GOARCH, "amd64", "x86_64", 1)
		drive.Must(t, os.WriteFile(filepath.Join(app, "my shop.yaml"), []byte(deployment+architecture+"}\n"), 0o644))
		r.run(t, app, filepath.Join(unpacked, "freshet"), "init", "--cdk", "-c", "my shop.yaml")
		printed := moto.Get(t).CDKIn(t, app, r.with("CDK_VALIDATION=false").env, "synth", "--quiet")
		drive.Contains(t, printed, "aws.paused is set")
		drive.Contains(t, read(t, app, "cdk.out", "shop.template.json"), "Sourceerpcapture", "Targetathenaload", "acme-lake")
		drive.Contains(t, read(t, app, "go.sum"), module+" "+version+" h1:")

		// What it would deploy is the release, byte for byte, though built from another directory.
		assets, err := filepath.Glob(filepath.Join(app, "cdk.out", "asset.*", "bootstrap"))
		drive.Must(t, err)
		drive.Equal(t, "packages", len(assets), len(functions()))
		built := map[[sha256.Size]byte]bool{}
		for _, asset := range assets {
			built[sha256.Sum256([]byte(read(t, asset)))] = true
		}
		for _, function := range functions() {
			drive.Equal(t, function+" is as released", built[sha256.Sum256([]byte(read(t, unzip(t, dist, function), "bootstrap")))], true)
		}
	})

	t.Run("a commit with no tag", func(t *testing.T) {
		r.run(t, r.repository, "git", "tag", "--delete", version)
		bin := t.TempDir()
		r.with("GOBIN="+bin).run(t, r.repository, "go", "install", "-ldflags=-s -w", "./cmd/freshet")
		p := installed(t, bin)
		p.Shell(0, "freshet version").Prints(r.run(t, r.repository, "git", "rev-parse", "--short=12", "HEAD"))
		p.Shell(2, "freshet init --cdk").Says("development build", "--release")
	})
}

const deployment = `
lake: s3://acme-lake/ods
sources:
  erp: {url: "mysql://cdc@db.internal/shop", password: iam}
targets:
  athena: {type: glue, database: ods}
aws: {stack: shop, paused: true, architecture: `

// installed returns a shop with ten orders, whose shell has the freshet in bin.
func installed(t *testing.T, bin string) *drive.Project {
	t.Helper()
	p := drive.New(t, mysql.Get(t))
	p.Env = append(p.Env, "PATH="+bin)
	p.CreateOrders(10)
	p.Configure()
	return p
}

func syncs(p *drive.Project) {
	p.Shell(0, "freshet version").Prints("freshet " + version + " go")
	p.Shell(0, "freshet sync")
	change(p)
	p.Shell(0, "freshet sync")
	wantChanged(p)
}

func change(p *drive.Project) {
	p.Exec(drive.InsertOrders(11, 12), "DELETE FROM orders WHERE id = 2")
}

func wantChanged(p *drive.Project) {
	p.WantOps("orders", "c=2 d=1 r=10")
	p.WantEqual()
}

// unzip returns a new directory with a function's files.
func unzip(t *testing.T, dist, function string) string {
	t.Helper()
	archive, err := zip.OpenReader(filepath.Join(dist, zipName(function)))
	drive.Must(t, err)
	defer archive.Close()
	dir := t.TempDir()
	drive.Must(t, os.CopyFS(dir, archive))
	return dir
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	drive.Must(t, err)
	return string(content)
}
