package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/source/postgres/catalog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/postgres/value"
	"github.com/freshet-cdc/freshet/pkg/internal/source/postgres/wire"
)

// The intake is called after this many rows, or bytes of rows.
const fillRows, fillBytes = 1024, 256 << 10

// Reader implements change.Reader. Each read is one SELECT, in a transaction of its own.
type Reader struct {
	source *Source
	known  stored
	named  map[change.Name]*catalog.Followed
	// at is empty in snapshot mode.
	at cursor
	// primary is the captured server, and server the one that conn leads to.
	primary, server server
	conn            *wire.Conn
}

// Reader implements change.Source.
func (s *Source) Reader(ctx context.Context, at change.Checkpoint) (_ change.Reader, err error) {
	r := &Reader{source: s}
	if r.known, err = s.decodeStored(at.Catalog); err != nil {
		return nil, err
	}
	if r.named = r.known.byName(); len(at.Position.Cursor) > 0 {
		if r.at, err = decodeCursor(at.Position); err != nil {
			return nil, err
		}
	}
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Reader) connect(ctx context.Context) (err error) {
	if r.conn != nil && r.conn.Idle() {
		return nil
	}
	r.Close()
	if r.primary, err = r.source.describe(ctx); err != nil {
		return err
	}
	url := r.source.config.URL
	if replica := r.source.config.Snapshot.URL; replica != nil {
		url = *replica
	}
	if r.conn, err = r.source.dial(ctx, url); err != nil {
		return err
	}
	r.server, err = wire.One[server](ctx, r.conn, serverQuery)
	if err == nil && (r.server.System != r.primary.System || r.server.Database != r.primary.Database || !r.server.Standby && r.server.Timeline != r.primary.Timeline) {
		err = &config.Error{Cause: url.String() + " is not a standby of the source's database", Remedy: "correct snapshot.url"}
	}
	if err != nil {
		r.Close()
	}
	return err
}

// Close implements change.Reader.
func (r *Reader) Close() {
	if r.conn != nil {
		r.conn.Close()
		r.conn = nil
	}
}

// within runs a function in a transaction that sees all that the log will not
// bring, and in which the table is as it was defined.
func (r *Reader) within(ctx context.Context, name change.Name, cutoff time.Time, do func(*catalog.Table) error) (err error) {
	f := r.named[name]
	if err := defined(f); err != nil {
		return err
	} else if err := r.connect(ctx); err != nil {
		return err
	} else if err := r.await(ctx, f, cutoff); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	now, err := r.source.hold(ctx, r.conn, r.server, &r.known, name, f, cutoff)
	if err != nil {
		return err
	}
	// A partition could come and go between two comparisons, and leave its rows in the chunk.
	newcomers := f.Newcomers(now)
	empty, err := catalog.Empty(ctx, r.conn, newcomers)
	if err != nil {
		return err
	} else if d := f.Compare(now, empty); d.Outcome != change.Passed {
		return fmt.Errorf("%w: %s", change.ErrMoved, strings.Join(d.Notes, "; "))
	} else if len(empty) < len(newcomers) {
		return fmt.Errorf("%w: it has a new partition", change.ErrMoved)
	}
	if err := do(now); err != nil || r.conn.IsClosed() {
		return err
	}
	return r.conn.Run(ctx, "COMMIT")
}

func (r *Reader) await(ctx context.Context, f *catalog.Followed, cutoff time.Time) error {
	err := r.source.awaitEnded(ctx, slices.Concat(r.at.Unseen, f.Writers), cutoff)
	if err != nil || !r.server.Standby || r.primary.Standby {
		return err
	}
	h, err := one[head](ctx, r.source, "SELECT pg_current_wal_flush_lsn() AS lsn")
	if err == nil && !r.source.offline() {
		h, err = r.source.head(ctx)
	}
	if err != nil {
		return err
	}
	return r.source.await(ctx, cutoff, func() (string, error) {
		replayed, err := wire.One[head](ctx, r.conn, "SELECT pg_last_wal_replay_lsn() AS lsn")
		if replayed.LSN >= h.LSN {
			return "", err
		}
		return "the standby of snapshot.url to catch up with the source", err
	})
}

// Read implements change.Reader.
func (r *Reader) Read(ctx context.Context, span change.Range, stamp change.Stamp, into change.Intake) (chunk change.Chunk, _ error) {
	err := r.within(ctx, span.Name, span.Cutoff, func(t *catalog.Table) (err error) {
		chunk.Next, err = r.scan(ctx, t, span, stamp, into)
		return err
	})
	if err == nil {
		err = into.Filled()
	}
	if err != nil || r.source.offline() || r.source.dryRun {
		return chunk, err
	}
	h, err := r.source.head(ctx)
	if err == nil {
		chunk.Head, err = json.Marshal(place{Timeline: r.primary.Timeline, LSN: h.LSN})
	}
	return chunk, err
}

func (r *Reader) scan(ctx context.Context, t *catalog.Table, span change.Range, stamp change.Stamp, into change.Intake) (next change.Bound, _ error) {
	key := keyOf(t)
	query, err := key.query(span)
	if err != nil {
		return "", err
	}
	decoders := make([]value.Decoder, len(t.Columns))
	for i, c := range t.Columns {
		decoders[i] = c.Type.Decoder()
	}
	var count int64
	rows, unfilled, resumable := into.Rows(), 0, len(key.columns) > 0
	err = r.conn.Each(ctx, query, func(values [][]byte) error {
		for i, text := range values {
			if unfilled += len(text); text == nil {
				rows.Columns[i].AddNull()
			} else if err := decoders[i](&rows.Columns[i], text); err != nil {
				return undecodable(t.Columns[i].Name, err)
			}
		}
		rows.End(change.Read, stamp)
		if count++; resumable && count == span.Limit {
			next = key.bound(values)
		} else if count%fillRows == 0 || unfilled >= fillBytes {
			if late := !span.Cutoff.IsZero() && time.Now().After(span.Cutoff); late && !resumable {
				return change.ErrOutOfTime
			} else if late {
				next = key.bound(values)
				return errEnough
			}
			err := into.Filled()
			rows, unfilled = into.Rows(), 0
			return err
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return next, interpretRead(err)
}
