package lake_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// firstFile opens the orders' first file with the library, since DuckDB does not show page indexes.
func (f *fixture) firstFile(t *testing.T) *parquet.File {
	t.Helper()
	body, err := os.ReadFile(filepath.Join(f.Dir, f.Files(t, "erp_shop__orders")[0]))
	if err != nil {
		t.Fatal(err)
	}
	file, err := parquet.OpenFile(bytes.NewReader(body), int64(len(body)))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestAPagesBoundsAreShortAndHoldItsValues(t *testing.T) {
	// Each fills a page.
	tail := strings.Repeat("x", 60<<10)
	values := []string{tail, strings.Repeat("\xff", 20) + tail, strings.Repeat("a", 15) + "\xff" + tail, "short"}
	f := open(t, t.TempDir(), "erp")
	f.write(t, f.define(t, orders(), config.Source{}, field("id", change.Binary)), roomy(), len(values), func(row int, columns []change.Column) {
		columns[0].AddBytes([]byte(values[row]))
	})
	index := f.firstFile(t).ColumnIndexes()[0]
	if len(index.MaxValues) != len(values) {
		t.Fatalf("there are %d pages", len(index.MaxValues))
	}
	for i, value := range values {
		if low, high := string(index.MinValues[i]), string(index.MaxValues[i]); low > value || high < value || len(low+high) > 40 {
			t.Errorf("page %d has the bounds %.30q and %.30q", i, low, high)
		}
	}
}
