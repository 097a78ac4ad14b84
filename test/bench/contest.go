package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/freshet-cdc/freshet/internal/rig"
)

// contest is a baseline, and the sync that does the same work.
type contest struct {
	// baseline is nil where Freshet is compared with itself.
	baseline     func() *exec.Cmd
	baselineName string
	goal         float64
	// before, if set, puts the server back as it was before each round.
	before     func() error
	url, table string
	// want counts the rows of the table afterwards, as in "c=2 r=10".
	want string
	// oneCore keeps both commands, but not the server, to one core.
	oneCore bool
	// s3 puts the lake on a stand-in, which adds delay to each request.
	s3    bool
	delay time.Duration
}

// compare is try, after which the trial becomes the lake.
func (b *bench) compare(work string, c contest) (result, error) {
	r, err := b.try(work, c)
	if err != nil {
		return r, err
	}
	return r, errors.Join(os.RemoveAll(b.path("lake")), os.Rename(b.path("trial"), b.path("lake")))
}

// try times a baseline and a sync in turns. Each sync begins from a copy of the lake, and the last one's result is checked.
func (b *bench) try(work string, c contest) (result, error) {
	fmt.Fprintln(os.Stderr, "measuring:", work)
	r, lake, trial := result{work: work, baseline: c.baselineName, goal: c.goal}, b.path("lake"), b.path("trial")
	location := trial
	if c.s3 {
		location = "s3://lake"
	}
	config := fmt.Sprintf("{lake: %q, sources: {bench: {url: %q, tables: [%s]}}}", location, c.url, c.table)
	if err := os.WriteFile(b.path("contest.yaml"), []byte(config), 0o600); err != nil {
		return r, err
	}
	for range b.rounds {
		if err := b.round(&r, c); err != nil {
			return r, err
		}
	}
	files := "/*__" + c.table + "/*/*.parquet"
	rows, err := rig.QueryDuckDB("SELECT string_agg(_op || '=' || n, ' ' ORDER BY _op) FROM (SELECT _op, count(*) AS n FROM '" + trial + files + "' GROUP BY 1)")
	if err != nil {
		return r, err
	} else if got := rows.Text()[0][0]; got != c.want {
		return r, fmt.Errorf("%s: the lake has %s, not %s", work, got, c.want)
	}
	r.written = sizeOf(trial+files) - sizeOf(lake+files)
	return r, nil
}

func (b *bench) round(r *result, c contest) error {
	if err := errors.Join(os.RemoveAll(b.path("trial")), os.CopyFS(b.path("trial"), os.DirFS(b.path("lake")))); err != nil {
		return err
	}
	if c.before != nil {
		if err := c.before(); err != nil {
			return err
		}
	}
	syscall.Sync() // Writing back the copy is no part of either command's work.
	if c.baseline != nil {
		theirs, err := measure(c.confine(c.baseline()))
		if err != nil {
			return err
		}
		r.theirs = append(r.theirs, theirs)
	}
	run := measure
	if c.s3 {
		run = func(cmd *exec.Cmd) (sample, error) { return b.throughS3(cmd, c.delay) }
	}
	ours, err := run(c.confine(exec.Command(b.path("freshet"), "sync", "-c", b.path("contest.yaml"))))
	r.ours = append(r.ours, ours)
	return err
}

func (c contest) confine(cmd *exec.Cmd) *exec.Cmd {
	if !c.oneCore {
		return cmd
	}
	confined := exec.Command("taskset", append([]string{"--cpu-list", "0", cmd.Path}, cmd.Args[1:]...)...)
	confined.Env = cmd.Env
	return confined
}

// sizeOf sums the bytes of the files that match a pattern.
func sizeOf(pattern string) (bytes float64) {
	paths, _ := filepath.Glob(pattern) // The patterns are the benchmark's own.
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			bytes += float64(info.Size())
		}
	}
	return bytes
}
