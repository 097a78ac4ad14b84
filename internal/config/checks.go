package config

import (
	"math/big"
	"time"
)

// Checks are a table's data quality checks.
type Checks struct {
	// Every is the time between two scheduled evaluations.
	Every time.Duration
	List  []Check
}

// CheckKind is what a check measures, and its key in the config.
type CheckKind string

// The kinds.
const (
	CheckSize         CheckKind = "size"
	CheckCompleteness CheckKind = "completeness"
	CheckUniqueness   CheckKind = "uniqueness"
	CheckRange        CheckKind = "range"
	CheckAllowed      CheckKind = "allowed_values"
	CheckPattern      CheckKind = "pattern"
	CheckFreshness    CheckKind = "freshness"
)

// Check is one condition on a table's current state.
type Check struct {
	Kind CheckKind
	// Columns is empty for a check of the whole table. Only uniqueness may have several.
	Columns []string
	// AtLeast is the share of rows that must pass. It is nil for size and freshness.
	AtLeast *big.Rat
	// Min and Max are for size and range.
	Min, Max Bound
	Values   []string
	Pattern  string
	// Within is the greatest age that is fresh.
	Within time.Duration
}

// Bound is an inclusive limit. The zero Bound is none.
type Bound struct {
	Text string
	// Value is the number, or if Time is set, microseconds since 1970.
	Value *big.Rat
	Time  bool
}
