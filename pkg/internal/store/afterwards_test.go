package store_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

func TestAfterwardsIsShortOnlyWhenTimeIs(t *testing.T) {
	const never = 24 * time.Hour
	for name, c := range map[string]struct{ cancelled, deadline, want time.Duration }{
		"a run that goes on":    {never, never, time.Minute},
		"one that has ended":    {0, never, 5 * time.Second},
		"one that ends later":   {20 * time.Second, never, 25 * time.Second},
		"one with a deadline":   {never, 40 * time.Second, 20 * time.Second},
		"one near its deadline": {never, time.Second, 5 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), c.deadline)
			defer cancel()
			defer time.AfterFunc(c.cancelled, cancel).Stop()
			began := time.Now()
			after, done := store.Afterwards(ctx)
			defer done()
			if <-after.Done(); time.Since(began) != c.want {
				t.Errorf("%s has %s, want %s", name, time.Since(began), c.want)
			}
		})
	}
}
