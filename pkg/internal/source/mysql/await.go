package mysql

import (
	"context"
	"fmt"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/delay"
)

// flushPatience covers the moment in which the log's head is written but not yet flushed, and so not sent.
const flushPatience = 15 * time.Second

// await polls until ready, for as long in all as patience allows between the polls.
func await(ctx context.Context, patience time.Duration, what string, ready func() (bool, error)) error {
	for pause, left := time.Millisecond, patience; left > 0; pause, left = min(2*pause, 250*time.Millisecond), left-pause {
		if done, err := ready(); done || err != nil {
			return err
		}
		if err := delay.For(ctx, pause); err != nil {
			return err
		}
	}
	return fmt.Errorf("waited %s for %s; nothing is lost, and the next run tries again", patience, what)
}
