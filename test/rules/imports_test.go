package rules

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"
)

// These match a package's path, and those below it.
const (
	sourceDrivers    = `github.com/go-mysql-org|github.com/jackc|go.mongodb.org`
	warehouseDrivers = `github.com/snowflakedb|cloud.google.com/go/bigquery|google.golang.org/api|./pkg/internal/target/(clickhouse|snowflake|bigquery)`
	catalogDrivers   = `github.com/apache/iceberg-go|github.com/aws/aws-sdk-go-v2/service/glue`
	inputOutput      = `os|io|net|syscall|log|database|path/filepath|context`
	library          = `\w[\w-]*\.[\w.-]+`
	scaffolding      = `./internal/(rig|audit|sample|suite)|./pkg/internal/(target/targettest|store/storetest)|./test`
)

// rule forbids the packages in from to import those in to. Each pattern's exceptions are in the field after it.
type rule struct {
	name          string
	from, fromBut string
	to, toBut     string
	// deep also follows imports through other packages.
	deep bool
	// tests also holds the packages' tests to it.
	tests bool
	// breach is an import that would break it.
	breach [2]string
}

func rules() []rule {
	return []rule{
		{name: "nothing uses cgo", from: `\.`, to: `C`, tests: true, breach: [2]string{"./pkg/internal/lake", "C"}},
		{
			name: "change imports no driver, nor anything else but the standard library", from: `./pkg/internal/change`, to: `\.|` + library,
			breach: [2]string{"./pkg/internal/change", "github.com/jackc/pgx/v5/pgtype"},
		},
		{
			name: "table does no I/O", from: `./pkg/internal/table`, to: inputOutput + `|\.|` + library,
			toBut:  `./pkg/internal/(change|limit)|./internal/config$|github.com/agnivade/levenshtein`,
			breach: [2]string{"./pkg/internal/table", "net/http"},
		},
		{
			name: "sources know nothing of the lake", from: `./pkg/internal/source`, deep: true,
			to:     `./pkg/internal/(lake|ledger|table|engine|target)|github.com/parquet-go`,
			breach: [2]string{"./pkg/internal/exam", "./pkg/internal/lake"},
		},
		{
			// Their AWS settings are shared, and doctor's sheet can check a store.
			name: "sources open no store", from: `./pkg/internal/source`, to: `./pkg/internal/store`, toBut: `./pkg/internal/store/awsconf`,
			breach: [2]string{"./pkg/internal/source/mysql", "./pkg/internal/store"},
		},
		{
			name: "the lake and the targets know nothing of the sources", from: `./pkg/internal/(lake|store|ledger|target)|./pkg/load|./functions/load`, deep: true,
			to:     `./pkg/internal/(source|engine)|` + sourceDrivers,
			breach: [2]string{"./pkg/internal/target/export", "./pkg/internal/source/mongodb/document"},
		},
		{
			name: "capture and snapshot link no target's driver", from: `./functions/(capture|snapshot)`, deep: true,
			to: warehouseDrivers + `|` + catalogDrivers, breach: [2]string{"./pkg/admin", "./pkg/load"},
		},
		{
			name: "maintain links no driver of a source or a warehouse", from: `./functions/maintain`, deep: true,
			to: warehouseDrivers + `|` + sourceDrivers, breach: [2]string{"./pkg/maintain", "./pkg/load"},
		},
		{
			name: "only infra links the CDK", from: `./(cmd|functions|pkg)`, deep: true, to: `github.com/aws/aws-cdk-go|github.com/aws/jsii-runtime-go`,
			breach: [2]string{"./cmd/freshet", "./infra"},
		},
		{
			name: "commands and functions are wiring", from: `./(cmd|functions)`,
			to:     `./pkg/internal|github.com/parquet-go|github.com/aws/aws-sdk-go-v2|` + sourceDrivers + `|` + warehouseDrivers + `|` + catalogDrivers,
			breach: [2]string{"./cmd/freshet", "github.com/jackc/pgx/v5"},
		},
		{
			name: "the product never imports the rig", from: `\.`, fromBut: scaffolding, to: scaffolding + `|testing|net/http/httptest`,
			breach: [2]string{"./pkg/internal/engine", "./internal/rig"},
		},
		{
			name: "test sees nothing inside", from: `./test`, tests: true, to: `./pkg/internal|./internal/(function|config/public)`,
			breach: [2]string{"./test/cli/_test", "./internal/config/public"},
		},
		{
			// One test of each needs what no process can be given: a DNS resolver, and a context with a short deadline.
			name: "test copies only through the binaries", from: `./test`, fromBut: `./test/(mongodb|postgres)`, tests: true,
			to: `./pkg/(capture|snapshot|pipeline)`, breach: [2]string{"./test/cli/_test", "./pkg/pipeline"},
		},
	}
}

// under takes "./" for the start of Freshet's own paths, and other dots as a regular expression does.
func under(patterns, exceptions string) func(string) bool {
	compile := func(p string) *regexp.Regexp {
		return regexp.MustCompile(`^(` + strings.ReplaceAll(p, "./", `\./`) + `)(/|$)`)
	}
	in, out := compile(patterns), compile(exceptions)
	return func(path string) bool { return in.MatchString(path) && !out.MatchString(path) }
}

// breaches returns a chain of imports for each package that breaks the rule.
func (r rule) breaches(g graph) (chains []string) {
	bound, forbidden := under(r.from, r.fromBut), under(r.to, r.toBut)
	for _, name := range slices.Sorted(maps.Keys(g)) {
		if !bound(name) || !r.tests && strings.HasSuffix(name, "/_test") {
			continue
		}
		if chain := g.chain(name, r.deep, forbidden); chain != nil {
			chains = append(chains, strings.Join(chain, " -> "))
		}
	}
	return chains
}

func TestImports(t *testing.T) {
	g := readGraph(t)
	for _, r := range rules() {
		t.Run(r.name, func(t *testing.T) {
			for _, chain := range r.breaches(g) {
				t.Error(chain)
			}
			if from, to := r.breach[0], r.breach[1]; g[from] == nil {
				t.Errorf("there is no package %s, so the rule may be about nothing", from)
			} else if r.breaches(g.with(from, to)) == nil {
				t.Errorf("the rule would let %s import %s", from, to)
			}
		})
	}
	// A driver under a new name would otherwise escape the rules.
	for driver := range strings.SplitSeq(sourceDrivers+"|"+catalogDrivers+"|github.com/snowflakedb|cloud.google.com/go/bigquery", "|") {
		if g.chain("./cmd/freshet", true, under(driver, "")) == nil {
			t.Errorf("the CLI links nothing under %s; name its successor in the rules", driver)
		}
	}
}

// Either of these would break go install, or give it other code than a checkout has.
func TestOneModuleWithNoReplace(t *testing.T) {
	eachFile(t, func(path string) {
		if name := filepath.Base(path); name == "go.mod" && path != name {
			t.Errorf("%s makes a second module", path)
		}
	})
	text, err := os.ReadFile(filepath.Join(root, "go.mod"))
	must(t, err)
	file, err := modfile.Parse("go.mod", text, nil)
	must(t, err)
	if file.Module.Mod.Path+"/" != module || len(file.Replace)+len(file.Exclude) > 0 {
		t.Errorf("go.mod is of %s, and has %d replace and %d exclude lines", file.Module.Mod.Path, len(file.Replace), len(file.Exclude))
	}
}
