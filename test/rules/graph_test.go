// Package rules holds the source to the layering of docs/architecture.md, and the Go API to its promise.
package rules

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/compile"
)

const (
	root   = "../.."
	module = "github.com/freshet-cdc/freshet/"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// graph has each package's imports. Freshet's own begin with "./", and their tests are a package that ends in "/_test".
type graph map[string][]string

func shortened(path string) string { return strings.Replace(path, module, "./", 1) }

// eachFile visits the repository's files, by their paths within it. It leaves out what Go does, and build output.
func eachFile(t *testing.T, visit func(path string)) {
	t.Helper()
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		if name := entry.Name(); !entry.IsDir() {
			visit(filepath.ToSlash(path[len(root)+1:]))
		} else if name[0] == '.' || slices.Contains([]string{"testdata", "cdk.out", "node_modules"}, name) {
			return fs.SkipDir
		}
		return nil
	}))
}

// readGraph parses Freshet's own files, so that those of every platform count, and asks Go about the libraries.
func readGraph(t *testing.T) graph {
	t.Helper()
	g := graph{}
	eachFile(t, func(path string) {
		if !strings.HasSuffix(path, ".go") {
			return
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, path), nil, parser.ImportsOnly)
		must(t, err)
		name := "./" + filepath.ToSlash(filepath.Dir(path))
		if strings.HasSuffix(path, "_test.go") {
			name += "/_test"
		}
		for _, spec := range file.Imports {
			imported, err := strconv.Unquote(spec.Path.Value)
			must(t, err)
			g[name] = append(g[name], shortened(imported))
		}
	})
	// This fails if a library cannot do without cgo.
	cmd := exec.Command("go", "list", "-deps", "-f", `{{if not .Standard}}{{.ImportPath}} {{join .Imports " "}}{{end}}`, "./cmd/...", "./functions/...")
	cmd.Dir = root
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
	listing, err := compile.Output(cmd)
	must(t, err)
	for line := range strings.Lines(listing) {
		if names := strings.Fields(line); !strings.HasPrefix(names[0], module) {
			g[names[0]] = names[1:]
		}
	}
	return g
}

// with returns the graph with one more import.
func (g graph) with(from, to string) graph {
	more := maps.Clone(g)
	more[from] = append(slices.Clone(g[from]), to)
	return more
}

// chain returns the shortest row of imports from a package to one that is wanted, or nil. Unless deep, it tries only the first step.
func (g graph) chain(from string, deep bool, wanted func(string) bool) []string {
	seen := map[string]bool{from: true}
	for queue := [][]string{{from}}; len(queue) > 0; queue = queue[1:] {
		for _, next := range g[queue[0][len(queue[0])-1]] {
			if seen[next] {
				continue
			}
			seen[next] = true
			if longer := append(slices.Clone(queue[0]), next); wanted(next) {
				return longer
			} else if deep {
				queue = append(queue, longer)
			}
		}
	}
	return nil
}
