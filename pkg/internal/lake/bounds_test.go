package lake_test

import (
	"errors"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/limit"
)

func TestAWriterTellsOfScatteredRowsAndRefusesMore(t *testing.T) {
	f := open(t, t.TempDir(), "erp")
	source := config.Source{TableOptions: map[string]config.TableOptions{"Shop.orders": {PartitionBy: "day"}}}
	writer := f.lake.NewWriter(t.Context(), f.o, lake.Writing{Memory: 1 << 30})
	defer writer.Abort(t.Context())
	intake := writer.Intake(f.define(t, orders(), source, field("day", change.Date)))
	for day := 1; day <= limit.Files+1; day++ {
		numbered(day, intake.Rows().Columns)
		intake.Rows().End(change.Insert, change.Stamp{Seq: int64(day)})
		_, refused := errors.AsType[*change.TableError](intake.Filled())
		if refused != (day > limit.Files) || writer.Scattered() != (day >= limit.EnoughFiles) || intake.Total() != int64(min(day, limit.Files)) {
			t.Fatalf("on day %d: refused is %v, scattered is %v, and %d rows are taken", day, refused, writer.Scattered(), intake.Total())
		}
	}
}
