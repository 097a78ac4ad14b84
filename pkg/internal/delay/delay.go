// Package delay has the pause between two tries.
package delay

import (
	"context"
	"time"
)

// For waits so long. If ctx ends first, it returns the cause.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
