package change

import (
	"fmt"
	"math"
	"testing"
)

// FuzzPosition holds a position's parts to those that it was printed from. No text is of both forms.
func FuzzPosition(f *testing.F) {
	f.Add("a,b.000001", uint64(4294967300))
	f.Add("16/B374D848", uint64(math.MaxUint64))
	f.Fuzz(func(t *testing.T, file string, number uint64) {
		first, last, ok := CutPosition(fmt.Appendf(nil, "%s,%d", file, number))
		if ok != (number <= math.MaxInt64) || string(first) != file || ok && uint64(last) != number {
			t.Fatalf("got %q, %d and %v", first, last, ok)
		}
		if lsn, ok := ParseLSN(fmt.Appendf(nil, "%X/%X", number>>32, uint32(number))); !ok || lsn != number {
			t.Fatalf("got the LSN %d and %v", lsn, ok)
		}
		_, isLSN := ParseLSN([]byte(file))
		if _, _, isPair := CutPosition([]byte(file)); isLSN && isPair {
			t.Fatal("it is read both ways")
		}
	})
}
