package upkeep_test

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/upkeep"
)

// slow is a store that reads one file at a time, in two seconds.
type slow struct {
	store.Store
	turn chan struct{}
}

func (s slow) Read(ctx context.Context, key string, offset int64, into []byte) error {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	time.Sleep(2 * time.Second)
	return s.Store.Read(ctx, key, offset, into)
}

func TestAGroupThatOutlastsAWholeRunIsMergedInSmallerOnes(t *testing.T) {
	const count = 200
	files := audit.Lake{Dir: t.TempDir(), Source: "erp"}
	s, err := store.Open(t.Context(), files.Dir)
	must(t, err)
	source := &config.Source{ID: "erp", Mode: config.ModeCDC}
	for range count {
		capture(t, lake.New(s, "erp"), source, time.Unix(0, 0))
	}
	synctest.Test(t, func(t *testing.T) {
		// The bubble's clock starts in the year 2000, and the files are to be old.
		time.Sleep(100 * 365 * 24 * time.Hour)
		for range 8 {
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
			keeper := upkeep.Keeper{Lake: lake.New(slow{s, make(chan struct{}, 1)}, "erp"), Config: &config.Config{}, Source: source, Logger: slog.New(slog.DiscardHandler)}
			_, err := keeper.Maintain(ctx)
			cancel()
			must(t, err)
			time.Sleep(time.Hour)
		}
	})
	files.Sound(t)
	if rows, left := files.Listed(t), len(files.Files(t, "erp_shop__orders")); rows != count || left != 1 {
		t.Errorf("the table has %d rows in %d files", rows, left)
	}
}
