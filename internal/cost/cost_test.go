package cost

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func near(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	if math.IsNaN(got) || math.Abs(got-want) > share*want {
		t.Errorf("%s: got %g, want %g", what, got, want)
	}
}

func TestTimingsAreTheBenchmarks(t *testing.T) {
	page, err := os.ReadFile("../../docs/performance.md")
	must(t, err)
	for _, b := range []benchmark{benchmarkOf(config.MySQL), benchmarkOf(config.PostgreSQL), benchmarkOf(config.MongoDB)} {
		for _, one := range []timing{b.capture, b.snapshot, b.verify, b.compaction, b.retention, b.quality, b.icebergLoad, b.icebergFold, b.load} {
			row := regexp.MustCompile(`(?m)^\| ` + one.work + `[^|]*\| ([\d.]+) s `).FindSubmatch(page)
			if row == nil {
				t.Fatalf("the benchmark has no %q", one.work)
			}
			published, err := strconv.ParseFloat(string(row[1]), 64)
			must(t, err)
			near(t, one.work, one.seconds, published, 0)
		}
	}
}

// Changes are dealt at random over a year, and each run's work is counted.
func TestIntervalsAgreeWithASimulation(t *testing.T) {
	const days, tables, captures = 365, 6, 5 * time.Minute
	w := Workload{ChangesPerDay: 200, BusyTables: tables}
	for _, runs := range []time.Duration{time.Minute, captures, time.Hour} {
		random := rand.New(rand.NewPCG(1, 2))
		busy, touched, commits, files := map[int64]bool{}, map[[2]int64]bool{}, map[int64]bool{}, map[[2]int64]bool{}
		for range int(w.ChangesPerDay) * days {
			commit, table := random.Int64N(int64(days*24*time.Hour/captures)), random.Int64N(tables)
			run := commit * int64(captures) / int64(runs)
			busy[run], touched[[2]int64{run, table}], commits[commit], files[[2]int64{commit, table}] = true, true, true, true
		}
		got, n := w.between(runs, captures), float64(len(busy))
		near(t, fmt.Sprint(runs, " busy"), got.busy, n/float64(days*24*time.Hour/runs), 0.02)
		near(t, fmt.Sprint(runs, " tables"), got.tables, float64(len(touched))/n, 0.02)
		near(t, fmt.Sprint(runs, " commits"), got.commits, float64(len(commits))/n, 0.02)
		near(t, fmt.Sprint(runs, " files"), got.files, float64(len(files))/n, 0.02)
	}
}

const everything = `lake: s3://acme-lake/ods
aws: {kms_key: 'arn:aws:kms:us-east-1:123456789012:key/abcd', architecture: x86_64}
sources:
  erp: {url: 'postgres://cdc@db.invalid/shop', password: 'ssm:/erp', retention: {history: 30d}, table_options: {orders: {checks: {size: {min: 1}}}}}
targets:
  athena: {type: glue, database: ods}
  ice: {type: iceberg, database: ice}
  raw: {type: ndjson, path: 's3://acme-raw/erp'}
  house: {type: clickhouse, host: 'house.invalid:8123', database: ods, username: loader, password: 'secretsmanager:house'}
`

func monthly(t *testing.T, text string, w Workload) Estimate {
	t.Helper()
	cfg, err := config.Parse([]byte(text), "freshet.yaml")
	must(t, err)
	prices, err := LoadPrices("")
	must(t, err)
	e, err := Monthly(cfg, []Workload{w}, prices)
	must(t, err)
	return e
}

func (e Estimate) quantity(item, about string) (n float64) {
	for _, line := range e.Lines {
		if line.Item == item && line.For == about {
			n += line.Quantity
		}
	}
	return n
}

func TestMoreWorkNeverCostsLess(t *testing.T) {
	for _, tables := range []float64{1, 20, 1e12} {
		last := 0.0
		for _, changes := range []float64{0, 1e-300, 1, 1e3, 1e6, 1e12} {
			e := monthly(t, everything, Workload{ChangesPerDay: changes, Tables: tables, BusyTables: tables, StoredGB: 10, RowBytes: 100, Snapshots: 1})
			if e.Dollars < last-1e-9 || e.AfterFree >= e.Dollars || math.IsNaN(e.Dollars) || math.IsInf(e.Dollars, 0) {
				t.Errorf("%g changes in %g tables cost %g, or %g, and fewer cost %g", changes, tables, e.Dollars, e.AfterFree, last)
			}
			last = e.Dollars
			if notes := strings.Join(e.Notes, "\n"); tables == 20 && strings.Contains(notes, "capture erp would need more") != (changes == 1e12) {
				t.Errorf("%g changes have the notes %s", changes, notes)
			}
		}
	}
}

func TestQuantitiesFollowTheConfig(t *testing.T) {
	profiles, err := Measured()
	must(t, err)
	busy := Workload{ChangesPerDay: 1e5, Tables: 3, BusyTables: 3, StoredGB: 10, RowBytes: 1}
	e := monthly(t, everything, busy)
	for _, name := range []string{"capture erp", "load athena", "load house"} {
		near(t, name, e.quantity("lambda_requests", name), 730*12, 1e-9)
	}
	near(t, "maintain", e.quantity("lambda_requests", "maintain"), 730, 1e-9)
	near(t, "capture's writes", e.quantity("s3_writes", "capture erp"), 730*12*profiles[Capture].At(3, 0, 0)[S3Writes], 0.02)
	near(t, "three copies", e.quantity("s3_gb_months", ""), 30, 0.01)
	near(t, "the warehouse's logins", e.quantity("secret_requests", ""), 730*12, 0.01)
	near(t, "keys", e.quantity("kms_keys", ""), 1, 0)

	hourly := monthly(t, strings.Replace(everything, "aws: {", "aws: {schedule: 1h, memory_mb: 4096, ", 1), busy)
	near(t, "hourly captures", hourly.quantity("lambda_requests", "capture erp"), 730, 1e-9)
	near(t, "their GB-seconds", hourly.quantity("lambda_gb_seconds_x86_64", "capture erp"), e.quantity("lambda_gb_seconds_x86_64", "capture erp")*4/12, 0.05)
	for _, line := range e.Lines {
		if line.Per == 0 {
			t.Errorf("%s has no price", line.Item)
		}
	}
}

func TestPricesTakeNoAliases(t *testing.T) {
	_, fault := decodePrices([]byte("prices:\n  secrets: &one {dollars: 1}\n  kms_keys: {<<: [*one, *one]}\n"))
	if fault == nil || fault.Line != 3 || !strings.Contains(fault.Cause, "alias") {
		t.Errorf("got %v", fault)
	}
}
