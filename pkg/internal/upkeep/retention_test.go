package upkeep_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/limit"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/upkeep"
)

// lateOrders is a store that takes all of a run's time to read a file of the orders.
type lateOrders struct{ store.Store }

func (s lateOrders) Read(ctx context.Context, key string, offset int64, into []byte) error {
	if strings.Contains(key, "__orders/") {
		time.Sleep(time.Until(change.Cutoff(ctx)) + time.Second)
	}
	return s.Store.Read(ctx, key, offset, into)
}

// captureBlob commits a row that is too large for the smallest function.
func captureBlob(t *testing.T, l *lake.Lake, source *config.Source) {
	o, err := l.Open(t.Context())
	must(t, err)
	state := o.Notice(change.Name{Database: "shop", Table: "blobs"})
	fields := []change.Field{{Name: "id", Type: change.Type{Kind: change.Int64}}, {Name: "text", Type: change.Type{Kind: change.String}, Long: true}}
	must(t, state.Adopt(change.Schema{Fields: fields, Key: []string{"id"}}, table.RulesFor(source, state.Name), time.Unix(0, 0)))
	writer := l.NewWriter(t.Context(), o, lake.Writing{Memory: 1 << 20})
	rows := writer.Intake(o.Target(state, state.Last(), state.Last().Layout)).Rows()
	o.Seq++
	rows.Columns[0].AddWord(1)
	rows.Columns[1].AddBytes(make([]byte, limit.LeastRow+1))
	rows.End(change.Insert, change.Stamp{Seq: o.Seq, Position: []byte("log,4")})
	files, err := writer.Finish()
	must(t, err)
	_, err = l.Commit(t.Context(), o, files)
	must(t, err)
}

func TestARefusedRetentionIsToldThoughALaterTableRunsOutOfTime(t *testing.T) {
	s, err := store.Open(t.Context(), t.TempDir())
	must(t, err)
	source := &config.Source{ID: "erp", Mode: config.ModeCDC, Retention: config.Retention{History: time.Hour}}
	captureBlob(t, lake.New(s, "erp"), source)
	for day := range 2 {
		capture(t, lake.New(s, "erp"), source, time.Unix(0, 0).AddDate(0, 0, day))
	}
	t.Setenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "256")
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		defer cancel()
		keeper := upkeep.Keeper{Lake: lake.New(lateOrders{s}, "erp"), Config: &config.Config{}, Source: source, Logger: slog.New(slog.DiscardHandler), Scheduled: true}
		if report, err := keeper.Maintain(ctx); report.Finished || err == nil || !strings.Contains(err.Error(), "retention of shop.blobs") {
			t.Errorf("got %+v and the error %v", report, err)
		}
	})
}
