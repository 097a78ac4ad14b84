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
		capture:     timing{"MySQL capture of 2,000,000 changes", 1.87, 2e6},
		snapshot:    timing{"MySQL snapshot", 3.09, 2e6},
		verify:      timing{"Clean verify", 8.0, 2e6},
		compaction:  timing{"Compaction", 2.1, 2e6},
		retention:   timing{"Retention", 9.1, 4e6},
		quality:     timing{"Four quality checks", 5.4, 4e6},
		icebergLoad: timing{"Its load of the changes", 13.0, 2e6},
		icebergFold: timing{"Its fold", 29.2, 4e6},
		load:        timing{"ClickHouse load of the MySQL snapshot", 3.31, 2e6},
	}
	switch scheme {
	case config.PostgreSQL:
		b.capture, b.snapshot = timing{"PostgreSQL capture", 6.27, 2e6}, timing{"PostgreSQL snapshot", 2.80, 2e6}
	case config.MongoDB:
		b.capture, b.snapshot = timing{"MongoDB capture", 8.77, 5e5}, timing{"MongoDB snapshot", 0.96, 5e5}
	}
	return b
}
