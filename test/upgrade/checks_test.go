package upgrade

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/admin"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// wantStates compares what status says of the tables, as in "shop.a=live shop.b=halted".
func (p project) wantStates(code int, want string) admin.SourceStatus {
	p.t.Helper()
	status := drive.Decode[drive.Document[admin.SourceStatus]](p.t, p.do(code, "status", "--json").Stdout).Results[0]
	var states []string
	for _, t := range status.Tables {
		states = append(states, t.Table+"="+t.State)
	}
	drive.Equal(p.t, "the tables", strings.Join(states, " "), want)
	return status
}

// wantOps counts a table's rows by _op. One that had been read again would have more r rows, or another directory.
func (p project) wantOps(table, want string) {
	p.t.Helper()
	drive.Equal(p.t, "the rows of "+table, p.Lake.Ops(p.t, p.Lake.Table(p.t, table).Directory), want)
}

func (p project) jobs() string {
	p.t.Helper()
	var jobs []string
	for _, run := range drive.Decode[drive.Document[admin.Run]](p.t, p.do(0, "history", "--json").Stdout).Results {
		jobs = append(jobs, run.Job)
	}
	slices.Sort(jobs)
	return strings.Join(slices.Compact(jobs), " ")
}

// wantExportedOnce fails if the target's cursor or its own state was not taken up: it would then skip rows, or write them all again.
func (p project) wantExportedOnce(table string) {
	p.t.Helper()
	directory := p.Lake.Table(p.t, table).Directory
	exported := fmt.Sprintf("read_ndjson('%s/exports/%s/*/*.ndjson.gz', union_by_name = true)", p.Dir, directory)
	count := func(rows string) string {
		return rig.DuckDB(p.t, "SELECT count(*), sum(_seq) FROM "+rows).String()
	}
	drive.Equal(p.t, "the export of "+table, count(exported), count(p.Lake.Log(directory)))
}

// wantWhole has the jobs that read all of a lake do so.
func (p project) wantWhole() {
	p.t.Helper()
	p.Lake.Sound(p.t)
	p.do(0, "maintain", "--min-age", "0s")
	p.Lake.Sound(p.t)
	found := drive.Decode[drive.Document[job.Verification]](p.t, p.do(0, "verify", "--json").Stdout).Results[0]
	if p.Lake.Verified(p.t, found) == 0 {
		p.t.Error("verify compared no rows")
	}
}

// stored returns the content of the files of the source's own state that match a pattern. There must be some.
func (p project) stored(pattern string) (contents []string) {
	p.t.Helper()
	paths, err := filepath.Glob(filepath.Join(p.Lake.Dir, "_freshet", p.source, pattern))
	if err != nil || len(paths) == 0 {
		p.t.Fatalf("the lake has no %s of %s (%v)", pattern, p.source, err)
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		drive.Must(p.t, err)
		contents = append(contents, string(content))
	}
	return contents
}
