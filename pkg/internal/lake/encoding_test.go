package lake_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
)

// Differences between the extremes overflow, and each stretch of rows packs its own into another number of bits.
func TestDeltaEncodingKeepsEveryNumber(t *testing.T) {
	const rows, stretch = 65 * 300, 300
	f, random := open(t, t.TempDir(), "erp"), rand.New(rand.NewPCG(1, 2))
	target := f.define(t, orders(), config.Source{}, field("id", change.Int64), field("big", change.Int64), field("small", change.Int32))
	writing := roomy()
	writing.Encoding = config.Delta
	var want []string
	f.write(t, target, writing, rows, func(row int, columns []change.Column) {
		big := int64(random.Uint64()) >> (row / stretch)
		small := int32(big)
		if row/stretch == 64 {
			big, small = math.MaxInt64+int64(row%2), math.MaxInt32+int32(row%2)
		}
		if columns[0].AddWord(uint64(row)); random.IntN(9) == 0 {
			columns[1].AddNull()
			columns[2].AddNull()
			want = append(want, "[NULL NULL]")
			return
		}
		columns[1].AddWord(uint64(big))
		columns[2].AddWord(uint64(small))
		want = append(want, fmt.Sprint([]int64{big, int64(small)}))
	})
	expect(t, "SELECT string_agg(path_in_schema, ' ' ORDER BY column_id) FROM parquet_metadata('"+f.Dir+"/erp_*/*/*.parquet') WHERE encodings LIKE '%DELTA%'",
		"[[id big small _seq _ts]]")
	if got := fmt.Sprint(rig.DuckDB(t, "SELECT big, small FROM "+f.Log("erp_shop__orders")+" ORDER BY id").Text()); got != "["+strings.Join(want, " ")+"]" {
		t.Error("DuckDB reads other numbers than were written")
	}

	path := f.Files(t, "erp_shop__orders")[0]
	info, err := os.Stat(filepath.Join(f.Dir, path))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for reader := range f.lake.Readers(t.Context(), []lake.Entry{{Path: path, Rows: rows, Bytes: info.Size()}}) {
		err := reader.Each(target.Layout, func(batch *change.Rows) error {
			for row, null := range batch.Columns[1].Nulls {
				if got = append(got, fmt.Sprint([]int64{int64(batch.Columns[1].Words[row]), int64(batch.Columns[2].Words[row])})); null {
					got[len(got)-1] = "[NULL NULL]"
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(got, want) {
		t.Error("Freshet reads other numbers than it wrote")
	}
}
