package sample

import (
	"runtime/metrics"
	"testing"
)

// Within fails the test if the process allocates more than so many bytes during do. It is for fuzz targets, which run one at a time.
func Within(tb testing.TB, bytes uint64, do func()) {
	tb.Helper()
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(allocated)
	before := allocated[0].Value.Uint64()
	do()
	if metrics.Read(allocated); allocated[0].Value.Uint64()-before > bytes {
		tb.Fatalf("it took %d MB", (allocated[0].Value.Uint64()-before)>>20)
	}
}
