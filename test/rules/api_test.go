package rules

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add what is newly exported to api.txt")

// A line of api.txt is never taken out once it has been released, so -update only adds.
func TestTheGoAPIOnlyGrows(t *testing.T) {
	text, err := os.ReadFile("api.txt")
	must(t, err)
	promised, exported := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' }), listAPI(t)
	for _, line := range promised {
		if !slices.Contains(exported, line) {
			t.Errorf("gone or changed, which breaks other programs: %s", line)
		}
	}
	for _, line := range exported {
		switch {
		case strings.Contains(line, "internal/"):
			t.Errorf("mentions an internal package: %s", line)
		case slices.Contains(promised, line):
		case *update:
			promised = append(promised, line)
		default:
			t.Errorf("new, and for ever once released: %s\nunexport it, or run go test ./test/rules -update", line)
		}
	}
	if *update {
		slices.Sort(promised)
		must(t, os.WriteFile("api.txt", []byte(strings.Join(promised, "\n")+"\n"), 0o644))
	}
}
