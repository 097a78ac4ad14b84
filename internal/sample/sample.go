// Package sample draws random MySQL columns and values for tests, as SQL.
//
// Values lean towards the edges of their types, and some lie beyond them, so
// the server decides what is stored: run Session first, and judge by SELECT.
package sample

import (
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/freshet-cdc/freshet/internal/rig"
)

// Session makes a connection accept every definition and value drawn here.
const Session = "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'"

// Draw returns one value, the same on every run unless RAPID_SEED is set. It
// stands in for rapid.Check where a trial is too slow to repeat and shrink.
func Draw[V any](tb testing.TB, draw func(*rapid.T) V) V {
	tb.Helper()
	seed := 1
	if text := os.Getenv("RAPID_SEED"); text != "" {
		var err error
		if seed, err = strconv.Atoi(text); err != nil {
			tb.Fatalf("RAPID_SEED: %v", err)
		}
	}
	return rapid.Custom(draw).Example(seed)
}

// Type is a column's type and the values that go with it.
type Type struct {
	// SQL is what follows a column's name in a definition.
	SQL string
	// Key says how an index can hold the type.
	Key Keying
	// Dated types have values that are no real date.
	Dated bool
	// Unordered types are sorted otherwise than they are compared, so no range of them is sure.
	Unordered bool
	// Value draws an expression that is not NULL.
	Value func(*rapid.T) string
}

// Keying says how an index can hold a type.
type Keying int

// The keyings.
const (
	Never Keying = iota
	Whole
	WholeOrPrefix
	PrefixOnly
)

// Types draws one type of each kind that a version of rig.MySQLVersions has, in random order.
func Types(t *rapid.T, version string) []Type {
	types := []Type{
		integer(t, "TINYINT", 8), integer(t, "SMALLINT", 16), integer(t, "MEDIUMINT", 24), integer(t, "INT", 32), integer(t, "BIGINT", 64),
		year(), bit(pick(t, 1, 8, 63, 64, 64)), bit(between(t, 1, 64)),
		decimal(t, between(t, 1, 18)), decimal(t, between(t, 19, 38)), decimal(t, between(t, 39, 65)), decimal(t, pick(t, 1, 9, 18, 19, 38, 39, 65)),
		float(t, "FLOAT", 32), float(t, "DOUBLE", 64),
		date(), datetime(t), timestamp(t), clock(t),
		characters(t, version, "CHAR"), characters(t, version, "VARCHAR"), characters(t, version, "VARCHAR"), text(t, version),
		binary(t, "BINARY"), binary(t, "VARBINARY"), blob(t), enum(t), set(t), json(), spatial(t),
	}
	switch version {
	case "9":
		types = append(types, vector(t))
	case rig.MariaDB:
		types = append(types, uuid(), inet4(), inet6())
	}
	even(t).Shuffle(len(types), func(i, j int) { types[i], types[j] = types[j], types[i] })
	return types
}

// even gives unbiased numbers. Rapid's own lean towards zero, which with a
// few draws would leave the later choices of a list untried.
func even(t *rapid.T) *rand.Rand {
	draw := func() uint64 { return rapid.Uint64().Draw(t, "seed") }
	return rand.New(rand.NewPCG(draw()^draw()<<32, draw()^draw()<<32))
}

func between(t *rapid.T, low, high int) int { return low + even(t).IntN(high-low+1) }

func pick[V any](t *rapid.T, choices ...V) V { return choices[even(t).IntN(len(choices))] }

func oneIn(t *rapid.T, n int) bool { return even(t).IntN(n) == 0 }
