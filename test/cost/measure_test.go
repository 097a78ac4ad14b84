// Package cost holds the request counts behind `freshet cost` to what the functions really send, and tests the command.
package cost

import (
	"encoding/json"
	"flag"
	"maps"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/cost"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

var (
	mysql  = rig.SharedMySQL(rig.MySQLOptions{})
	states = rig.SharedStates()
	update = flag.Bool("update", false, "measure the profiles anew, and write internal/cost/measured.json")
)

func TestMain(m *testing.M) {
	defer mysql.Close()
	defer states.Close()
	m.Run()
}

// samples are the usages of runs, by their profiles' names.
type samples map[string]cost.Usage

// sample runs everything on a new stack with so many tables, and so many commits between two runs of maintain.
func sample(t *testing.T, tables, commits int) samples {
	hour := time.Now().Truncate(time.Hour)
	s := newStack(t, tables)
	// The first period leaves the files that the second compacts.
	s.period(commits)
	runs := s.period(commits)
	maps.Copy(runs, s.rareRuns())
	// A new hour's partitions take requests of their own.
	if time.Since(hour) >= time.Hour {
		return sample(t, tables, commits)
	}
	return runs
}

// fit finds the profiles that give the samples at 2 and 4 tables, and 1 and 3 commits.
func fit(two, four []samples) map[string]cost.Profile {
	slope := func(from, to cost.Usage) cost.Usage {
		u := cost.Usage{}.Plus(0.5, to.Plus(-1, from))
		// A run logs the same lines, whatever it had to do.
		delete(u, cost.LogBytes)
		return u
	}
	profiles := map[string]cost.Profile{}
	for name, least := range two[0] {
		var p cost.Profile
		perCommit := slope(least, two[1][name])
		p.File = slope(perCommit, slope(four[0][name], four[1][name]))
		p.Commit = perCommit.Plus(-2, p.File)
		p.Table = slope(least, four[0][name]).Plus(-1, p.File)
		p.Run = least.Plus(-2, p.Table).Plus(-1, p.Commit).Plus(-2, p.File)
		profiles[name] = p
	}
	return profiles
}

// The sizes here are not those that the profiles were fitted at, so this also shows that they extend.
func TestFunctionsSendWhatTheEstimateCounts(t *testing.T) {
	const tables, commits = 5, 2
	profiles, err := cost.Measured()
	drive.Must(t, err)
	if *update {
		profiles = fit([]samples{sample(t, 2, 1), sample(t, 2, 3)}, []samples{sample(t, 4, 1), sample(t, 4, 3)})
		text, err := json.MarshalIndent(profiles, "", "  ")
		drive.Must(t, err)
		drive.Must(t, os.WriteFile("../../internal/cost/measured.json", append(text, '\n'), 0o644))
	}
	runs := sample(t, tables, commits)
	drive.Equal(t, "profiles", len(profiles), len(runs))
	for _, name := range slices.Sorted(maps.Keys(runs)) {
		sent, counted := runs[name], profiles[name].At(tables, commits, tables*commits)
		for counter, difference := range sent.Plus(-1, counted) {
			// A log's lines vary in length, and a few requests depend on which goroutine comes first.
			allowed := 0.05 * math.Abs(sent[counter])
			if counter == cost.LogBytes {
				allowed = 200 + 0.2*sent[counter]
			}
			if math.Abs(difference) > allowed {
				t.Errorf("%s: %g %s were used, and the estimate counts %g; run go test ./test/cost -update", name, sent[counter], counter, counted[counter])
			}
		}
	}
}
