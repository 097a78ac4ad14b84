package upkeep_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/suite"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/upkeep"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// counting counts requests, and each key that a listing returns.
type counting struct {
	store.Store
	count atomic.Int64
}

func (c *counting) Get(ctx context.Context, key string) ([]byte, store.Version, error) {
	c.count.Add(1)
	return c.Store.Get(ctx, key)
}

func (c *counting) Read(ctx context.Context, key string, offset int64, into []byte) error {
	c.count.Add(1)
	return c.Store.Read(ctx, key, offset, into)
}

func (c *counting) Put(ctx context.Context, key string, body []byte, expect store.Version) (store.Version, error) {
	c.count.Add(1)
	return c.Store.Put(ctx, key, body, expect)
}

func (c *counting) Copy(ctx context.Context, from, to string) error {
	c.count.Add(1)
	return c.Store.Copy(ctx, from, to)
}

func (c *counting) List(ctx context.Context, prefix string, limit int) ([]store.Object, error) {
	objects, err := c.Store.List(ctx, prefix, limit)
	c.count.Add(1 + int64(len(objects)))
	return objects, err
}

// capture commits one row, as a run at some time would.
func capture(t *testing.T, l *lake.Lake, source *config.Source, at time.Time) {
	o, work, err := l.Begin(t.Context())
	must(t, err)
	state := o.Notice(change.Name{Database: "shop", Table: "orders"})
	if state.Last() == nil {
		schema := change.Schema{Fields: []change.Field{{Name: "id", Type: change.Type{Kind: change.Int64}}}, Key: []string{"id"}}
		must(t, state.Adopt(schema, table.RulesFor(source, state.Name), at))
	}
	writer := l.NewWriter(t.Context(), o, lake.Writing{Memory: 1 << 20})
	rows := writer.Intake(o.Target(state, state.Last(), state.Last().Layout)).Rows()
	o.Seq++
	rows.Columns[0].AddWord(uint64(o.Seq))
	rows.End(change.Insert, change.Stamp{Seq: o.Seq, Time: at.UnixMicro(), Position: []byte("log,4")})
	files, err := writer.Finish()
	must(t, err)
	_, err = l.Commit(t.Context(), o, files)
	must(t, err)
	must(t, work.Sweep(t.Context(), o, nil))
}

func TestLaterRunsCostWhatThoseOfTheFirstDayDid(t *testing.T) {
	const runsPerHour = 12
	// The whole month takes minutes.
	days := 4
	if suite.Full() {
		days = 30
	}
	files := audit.Lake{Dir: t.TempDir(), Source: "erp"}
	s, err := store.Open(t.Context(), files.Dir)
	must(t, err)
	counted, source := &counting{Store: s}, &config.Source{ID: "erp", Mode: config.ModeCDC}
	l, at := lake.New(counted, "erp"), time.Date(2024, 4, 1, 0, 0, 0, 0, time.UTC)
	// Each has the day's highest.
	type cost struct{ capture, maintain, offsetBytes, stateFiles int64 }
	costs := make([]cost, days)
	for day := range costs {
		c := &costs[day]
		for range 24 {
			for range runsPerHour {
				capture(t, l, source, at)
				c.capture, at = max(c.capture, counted.count.Swap(0)), at.Add(time.Hour/runsPerHour)
			}
			keeper := upkeep.Keeper{Lake: l, Config: &config.Config{}, Source: source, Logger: slog.New(slog.DiscardHandler), Scheduled: true}
			_, err := keeper.Maintain(t.Context())
			must(t, err)
			info, err := os.Stat(filepath.Join(files.Dir, "_freshet/erp/offset.json"))
			must(t, err)
			c.maintain, c.offsetBytes = max(c.maintain, counted.count.Swap(0)), max(c.offsetBytes, info.Size())
		}
		c.stateFiles = int64(len(files.Files(t, "_freshet/erp")))
	}
	// Only the counters in the offset file get longer.
	const digits = 64
	first, last := costs[0], costs[days-1]
	if t.Logf("on the first day %+v, and on the last %+v", first, last); last.capture > first.capture || last.maintain > first.maintain ||
		last.stateFiles > first.stateFiles || last.offsetBytes > first.offsetBytes+digits {
		t.Error("the costs grew")
	}
	files.Sound(t)
	if rows, count := files.Listed(t), len(files.Files(t, "erp_shop__orders")); rows != int64(days*24*runsPerHour) || count != days {
		t.Errorf("the table has %d rows in %d files", rows, count)
	}
}
