package postgres

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/delay"
	"github.com/freshet-cdc/freshet/pkg/internal/source/postgres/catalog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/postgres/wire"
)

const barrierPatience, lockPatience = 10 * time.Minute, time.Minute

// lockGrace is the least that a read waits for a lock, so that a brief one does not cost a batch.
const lockGrace = 250 * time.Millisecond

// beginPatiently begins a transaction with a statement that locks a table, and waits for that no longer than a cutoff allows.
func (s *Source) beginPatiently(ctx context.Context, conn *wire.Conn, name change.Name, cutoff time.Time, lock func() error) error {
	patience := lockPatience
	if !cutoff.IsZero() {
		patience = min(patience, max(time.Until(cutoff), lockGrace))
	}
	err := conn.Run(ctx, fmt.Sprint("BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL lock_timeout = ", patience.Milliseconds()))
	if err == nil {
		err = lock()
	}
	if wire.Code(err) != wire.LockTimeout {
		return interpret(err)
	}
	err = fmt.Errorf("another session keeps %s locked (%w); see pg_locks. Nothing is lost, and a run after that lock has ended continues", name, err)
	if patience == lockPatience {
		return err
	}
	// The engine may report only that time ran out.
	s.warn(err.Error())
	return fmt.Errorf("%w: %w", change.ErrOutOfTime, err)
}

// view says which transactions had ended at one moment.
type view struct {
	// Next is above them all, and Open has those below it that had not.
	Next uint32
	Open []uint32
}

// viewQuery drops the epoch, as the log does.
const viewQuery = `SELECT pg_snapshot_xmax(s)::xid::text::int8 AS next,
  ARRAY(SELECT x::xid::text::int8 FROM pg_snapshot_xip(s) x) AS open FROM pg_current_snapshot() s`

func (v view) sees(xid uint32) bool { return int32(xid-v.Next) < 0 && !slices.Contains(v.Open, xid) }

// unseen returns those of some transactions that had not ended.
func (v view) unseen(xids []uint32) []uint32 { return slices.DeleteFunc(slices.Clone(xids), v.sees) }

// awaitEnded waits until other sessions see some transactions as ended. A commit is in
// the log before that: briefly, or for as long as it waits for a synchronous standby.
func (s *Source) awaitEnded(ctx context.Context, xids []uint32, cutoff time.Time) error {
	if len(xids) == 0 {
		return nil
	}
	return s.await(ctx, cutoff, func() (string, error) {
		now, err := one[view](ctx, s, viewQuery)
		if xids = now.unseen(xids); err != nil || len(xids) == 0 {
			return "", err
		}
		return fmt.Sprintf("transaction %d to end, which wrote to a captured table; see pg_stat_activity and pg_prepared_xacts", xids[0]), nil
	})
}

// await repeats a check for as long as it returns what it is waiting for.
func (s *Source) await(ctx context.Context, cutoff time.Time, check func() (string, error)) error {
	began := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		what, err := check()
		switch waited := time.Since(began); {
		case err != nil || what == "":
			return err
		case !cutoff.IsZero() && time.Now().After(cutoff):
			return fmt.Errorf("%w while waiting for %s", change.ErrOutOfTime, what)
		case waited > barrierPatience:
			return fmt.Errorf("waited %s for %s", barrierPatience, what)
		case waited > time.Second:
			s.warn("waiting for " + what)
		}
		if err := delay.For(ctx, pause); err != nil {
			return err
		}
	}
}

// writers has, by OID, the open transactions that have locked a table or a partition to write to it.
type writers map[uint32][]uint32

// writers finds them. Publishing a table does not wait for its writers, whose earlier changes then never reach the slot.
func (s *Source) writers(ctx context.Context) (writers, error) {
	row, err := one[struct{ Writers writers }](ctx, s, `
WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted)
SELECT json_object_agg(relation, xids) AS writers FROM (
  SELECT r.relation, array_agg(DISTINCT x.transactionid::text::int8) AS xids FROM locks r JOIN locks x USING (virtualtransaction)
  WHERE r.locktype = 'relation' AND r.mode NOT IN ('AccessShareLock', 'RowShareLock', 'ShareUpdateExclusiveLock')
    AND r.database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND x.locktype = 'transactionid' AND x.mode = 'ExclusiveLock'
  GROUP BY 1
) held`)
	return row.Writers, err
}

func (w writers) of(t *catalog.Table) (xids []uint32) {
	for _, part := range t.Parts {
		xids = append(xids, w[part.OID]...)
	}
	slices.Sort(xids)
	return slices.Compact(xids)
}
