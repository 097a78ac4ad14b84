// Package upgrade holds each release to the lakes that earlier ones wrote.
//
// A folder of testdata is a sample: a working directory that three sources were
// synced into, and what it takes to put a new server where each of those stood.
// A released sample is never changed. A new release adds its own:
//
//	go test ./test/upgrade -write v0.2.0
package upgrade

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

var (
	write   = flag.String("write", "", "first write a sample of this `name`")
	replace = flag.Bool("replace", false, "let -write replace a sample, which must not have been released")
)

// The versions of the servers. A sample's logs and object ids are theirs.
const mysqlVersion, postgresVersion, mongoVersion = "8.4", "18", "8.0"

const (
	database = "shop"
	hashKey  = "the key of the sample's mask"
)

func TestEachSampleOpensAndResumes(t *testing.T) {
	if *write != "" {
		writeSample(t, filepath.Join("testdata", *write))
	}
	configs, err := filepath.Glob("testdata/*/freshet.yaml")
	if err != nil || len(configs) == 0 {
		t.Fatalf("there is no sample (%v)", err)
	}
	for _, config := range configs {
		sample := filepath.Dir(config)
		for name, resume := range map[string]func(*testing.T, string){"mysql": resumeMySQL, "postgres": resumePostgres, "mongodb": resumeMongoDB} {
			t.Run(filepath.Base(sample)+"/"+name, func(t *testing.T) {
				t.Parallel()
				resume(t, sample)
			})
		}
	}
}

// project is a sample's working directory, as one source has it.
type project struct {
	*drive.Project
	t      *testing.T
	source string
}

// newProject is empty. The other sources' URLs are never called.
func newProject(t *testing.T, source, url string) project {
	t.Helper()
	p := project{Project: drive.Bare(t), t: t}
	p.Env = append(p.Env, "HASH_KEY="+hashKey,
		"ERP_URL=mysql://u@127.0.0.1:1/shop", "CRM_URL=postgres://u@127.0.0.1:1/shop", "APP_URL=mongodb://127.0.0.1:1/shop")
	return p.of(source, url)
}

// of returns the same directory, as another source has it.
func (p project) of(source, url string) project {
	other := *p.Project
	other.Lake = audit.Lake{Dir: p.Lake.Dir, Source: source}
	other.Env = append(other.Env[:len(other.Env):len(other.Env)], strings.ToUpper(source)+"_URL="+url)
	return project{Project: &other, t: p.t, source: source}
}

func open(t *testing.T, sample, source, url string) project {
	t.Helper()
	p := newProject(t, source, url)
	drive.Must(t, os.CopyFS(p.Dir, os.DirFS(sample)))
	return p
}

// do runs a command on the source.
func (p project) do(code int, command string, args ...string) drive.Result {
	p.t.Helper()
	return p.Run(code, append([]string{command, p.source}, args...)...)
}

func lines(t *testing.T, path ...string) []string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	drive.Must(t, err)
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func (p project) writeLines(name string, lines []string) {
	p.t.Helper()
	p.Write(name, strings.Join(lines, "\n")+"\n")
}
