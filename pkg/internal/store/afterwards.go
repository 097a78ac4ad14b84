package store

import (
	"context"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/delay"
)

// Afterwards is for what must be done even if ctx has ended. That gets a few seconds once it has.
// Until then a slow service gets up to a minute, but only half of the time to a deadline.
func Afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	const grace = 5 * time.Second
	patience := time.Minute
	if deadline, has := ctx.Deadline(); has {
		patience = min(patience, max(grace, time.Until(deadline)/2))
	}
	after, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	stop := context.AfterFunc(ctx, func() {
		_ = delay.For(after, grace) // It ends early once the work is done.
		cancel()
	})
	return after, func() { stop(); cancel() }
}
