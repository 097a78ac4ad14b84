// Package cases_test runs each file of testdata against real servers. README.md describes their language.
package cases_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/suite"
)

// script is one variant of a case file.
type script struct {
	name, path string
	lines      []string
	// versions is empty for all. A core case runs on all of them even in the short suite.
	versions   []string
	core, slow bool
}

func load(t *testing.T) (scripts []script) {
	paths, _ := filepath.Glob("testdata/*.case")
	for _, path := range paths {
		body, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		scripts = append(scripts, expand(script{name: strings.TrimSuffix(filepath.Base(path), ".case"), path: path}, string(body))...)
	}
	if len(scripts) == 0 {
		t.Fatal("there are no cases")
	}
	return scripts
}

// expand reads a case's header, and makes a variant for each combination of its variables.
func expand(s script, body string) (variants []script) {
	s.lines = strings.Split(body, "\n")
	for _, line := range s.lines {
		switch words := strings.Fields(line); {
		case len(words) < 2 || words[0] != ">":
		case words[1] == "each":
			for _, value := range words[3:] {
				variant := s
				variant.name += "," + value
				variants = append(variants, expand(variant, strings.ReplaceAll(strings.Replace(body, line, "", 1), "$"+words[2], value))...)
			}
			return variants
		case words[1] == "on":
			s.versions = words[2:]
		case words[1] == "core":
			s.core = true
		case words[1] == "wide":
			s.core = !testing.Short()
		case words[1] == "slow":
			s.slow = true
		}
	}
	return []script{s}
}

// runsOn has every case run on its first version with stock settings, and the core
// cases on the others. The long suite also runs those with the full metadata of two.
func (s script) runsOn(version string, fullMetadata bool) bool {
	versions := rig.MySQLVersions()
	if len(s.versions) > 0 {
		versions = s.versions
	}
	switch {
	case !slices.Contains(versions, version), fullMetadata && version == "5.7":
		return false
	case suite.Full():
		return true
	case s.slow:
		return false
	case fullMetadata:
		return s.core && !testing.Short() && (version == "8.4" || version == rig.MariaDB)
	}
	return s.core || version == versions[0]
}

func TestCases(t *testing.T) {
	scripts, binary := load(t), rig.Build(t, "./cmd/freshet")
	for _, version := range rig.MySQLVersions() {
		for _, metadata := range []string{"stock", "full"} {
			options := rig.MySQLOptions{Version: version}
			if metadata == "full" {
				options.Flags = []string{"--binlog-row-metadata=FULL"}
			}
			chosen := slices.DeleteFunc(slices.Clone(scripts), func(s script) bool { return !s.runsOn(version, metadata == "full") })
			if len(chosen) == 0 {
				continue
			}
			t.Run(version+"-"+metadata, func(t *testing.T) {
				t.Parallel()
				// One case at a time, since each reads the whole server's log.
				shared := rig.SharedMySQL(options)
				defer shared.Close()
				for _, s := range chosen {
					t.Run(s.name, func(t *testing.T) { play(t, s, binary, options, shared) })
				}
			})
		}
	}
}
