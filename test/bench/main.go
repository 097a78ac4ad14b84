// Command bench runs the standard workloads through Freshet and through each
// database's own tools, on one server in one run, and prints the ratios.
package main

import (
	"cmp"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"

	"github.com/freshet-cdc/freshet/internal/rig"
)

//go:embed workload
var workload embed.FS

const memoryGoal = 256e6

// suite is the work on one server. It begins with an empty lake.
type suite struct {
	name string
	run  func(*bench) error
}

func suites() []suite {
	return []suite{
		{"mysql-standard", on(startMySQL, standard)},
		{"mysql-shapes", on(startMySQL, shapes)},
		{"mysql-10x", on(startMySQL, tenfold)},
		{"mysql-giant", benchGiant},
		{"postgres-standard", on(startPostgres, standard)},
		{"postgres-shapes", on(startPostgres, shapes)},
		{"postgres-10x", on(startPostgres, tenfold)},
		{"mongodb-standard", on(startMongoDB, standard)},
		{"mongodb-shapes", on(startMongoDB, shapes)},
		{"mongodb-10x", on(startMongoDB, tenfold)},
		{"mysql-s3", on(startMySQL, delayed)},
		{"mysql-tables", on(startMySQL, thousand)},
		{"postgres-tables", on(startPostgres, thousand)},
		{"mongodb-tables", on(startMongoDB, thousand)},
		{"mysql-idle", on(startMySQL, idle)},
		{"postgres-idle", on(startPostgres, idle)},
		{"mongodb-idle", on(startMongoDB, idle)},
		{"lambda", benchLambda},
		{"lake-1x", benchLake(1)},
		{"lake-10x", benchLake(10)},
		{"clickhouse", benchClickHouse},
	}
}

// bench is a directory for the binary and the lakes.
type bench struct {
	dir    string
	rounds int
	// peerDir has OLake's drivers, or is empty.
	peerDir string
	table   results
	figures figures
}

func main() {
	rounds := flag.Int("rounds", 3, "how often to measure each command; the median counts")
	only := flag.String("only", "", "run only the suites whose names match this `regexp`")
	flag.Parse()
	if err := run(max(1, *rounds), *only); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(rounds int, only string) (err error) {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	b := &bench{rounds: rounds, peerDir: os.Getenv("OLAKE_BIN_DIR")}
	if b.dir, err = os.MkdirTemp("", "freshet-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	if err := rig.Compile(b.path("freshet"), "./cmd/freshet"); err != nil {
		return err
	}
	for _, s := range suites() {
		if !wanted.MatchString(s.name) {
			continue
		}
		// What the others measured is still worth printing.
		if failure := cmp.Or(b.emptyLake(), s.run(b)); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", s.name, failure))
		}
	}
	if len(b.table)+len(b.figures) == 0 {
		return cmp.Or(err, fmt.Errorf("no suite's name matches %q", only))
	}
	fmt.Printf("On %d cores (%s/%s); median of %d\n\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, rounds)
	return errors.Join(err, b.table.print(os.Stdout), b.figures.print(os.Stdout))
}

func (b *bench) emptyLake() error {
	return errors.Join(os.RemoveAll(b.path("lake")), os.Mkdir(b.path("lake"), 0o755))
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// withScript hands a file of the workloads to a database's client.
func withScript(name string, run func(io.Reader) error) error {
	fmt.Fprintln(os.Stderr, "loading", name)
	script, err := workload.Open("workload/" + name)
	if err != nil {
		return err
	}
	defer script.Close()
	return run(script)
}
