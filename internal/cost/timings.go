package cost

import "github.com/freshet-cdc/freshet/internal/config"

// These are assumed, since nothing has been timed on AWS. docs/cost.md states them.
const (
	requestSeconds = 0.03
	// startSeconds is for a start, and for logging in to a database or a warehouse.
	startSeconds   = 0.3
	bytesPerSecond = 50e6
	// statementSeconds is a warehouse's time for one table's load, which the function waits out.
	statementSeconds = 2
	// rewrites is how often compaction takes a row: by half of a day's hourly runs.
	rewrites = 12
	// platformLogBytes are Lambda's own lines for an invocation.
	platformLogBytes = 400
)

// These are AWS's, or Freshet's own settings.
const (
	monthSeconds = 730 * 3600
	daySeconds   = 24 * 3600
	gigabyte     = 1 << 30
	// Lambda gives a core for each coreMB of memory.
	coreMB = 1769
	// partBytes is a part of an upload, and taken for a ranged read too.
	partBytes = 5 << 20
	// sortBytes is the working space of a row that is sorted.
	sortBytes = 80
	// A lease is renewed every renewSeconds.
	renewSeconds = 10
)

// timing is a line of the benchmark in docs/performance.md, which a test holds it to.
type timing struct {
	work          string
	seconds, rows float64
}

// on scales the benchmark's two cores to a function's share of a processor.
func (t timing) on(memoryMB int, rows float64) float64 {
	return rows * t.seconds / t.rows * max(1, 2*coreMB/float64(memoryMB))
}

type benchmark struct {
	capture, snapshot                      timing
	verify, compaction, retention, quality timing
	icebergLoad, icebergFold, load         timing
}

// benchmarkOf takes MySQL's figures for the jobs, and the sources, that have none of their own.
func benchmarkOf(scheme string) benchmark {
	b := benchmark{
		capture:     timing{"MySQL capture of 2,000,000 changes", 1.93, 2e6},
		snapshot:    timing{"MySQL snapshot", 3.37, 2e6},
		verify:      timing{"Clean verify", 7.0, 2e6},
		compaction:  timing{"Compaction", 1.9, 2e6},
		retention:   timing{"Retention", 10.0, 4e6},
		quality:     timing{"Four quality checks", 6.5, 4e6},
		icebergLoad: timing{"Its load of the changes", 14.9, 2e6},
		icebergFold: timing{"Its fold", 30.4, 4e6},
		load:        timing{"ClickHouse load of the MySQL snapshot", 2.59, 2e6},
	}
	switch scheme {
	case config.PostgreSQL:
		b.capture, b.snapshot = timing{"PostgreSQL capture", 10.49, 2e6}, timing{"PostgreSQL snapshot", 2.87, 2e6}
	case config.MongoDB:
		b.capture, b.snapshot = timing{"MongoDB capture", 7.78, 5e5}, timing{"MongoDB snapshot", 1.00, 5e5}
	}
	return b
}
