// Package suite tells tests which of the three sizes is running: -short, the long one, or FRESHET_ALL=1.
package suite

import (
	"hash/crc32"
	"iter"
	"os"
	"testing"
)

// Full reports whether FRESHET_ALL=1 asks for every test's full size on every server.
func Full() bool { return os.Getenv("FRESHET_ALL") == "1" }

// Short chooses what a test takes under -short, and otherwise.
func Short[V any](short, otherwise V) V {
	if testing.Short() {
		return short
	}
	return otherwise
}

// Draw takes all of a test's variants or, under -short, one that depends on its name, so that tests take different ones.
func Draw[V any](name string, variants ...V) []V {
	if !testing.Short() {
		return variants
	}
	return variants[choose(name, len(variants)):][:1]
}

// Calls counts, with no end, the calls at which a series of trials puts its fault. Under -short it
// takes one in each stride, from a start that depends on the name, so that series strike different calls.
func Calls(name string, stride int) iter.Seq[int] {
	stride = Short(stride, 1)
	return func(yield func(int) bool) {
		for call := 1 + choose(name, stride); yield(call); {
			call += stride
		}
	}
}

// choose returns a number below n, always the same for a name.
func choose(name string, n int) int { return int(crc32.ChecksumIEEE([]byte(name))) % n }
