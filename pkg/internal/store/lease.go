package store

import (
	"context"
	"errors"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/delay"
)

// Release gives a lease up, even if ctx has ended.
func Release(ctx context.Context, lease Lease) error {
	ctx, cancel := Afterwards(ctx)
	defer cancel()
	return lease.Release(ctx)
}

// Await takes a lease, and if told to, waits while another holds it.
func Await(ctx context.Context, wait bool, take func() (Lease, error)) (Lease, error) {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		lease, err := take()
		if _, held := errors.AsType[*HeldError](err); !held || !wait {
			return lease, err
		}
		if err := delay.For(ctx, pause); err != nil {
			return nil, err
		}
	}
}
