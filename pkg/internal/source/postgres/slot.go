package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/source/postgres/wire"
)

// slot is a replication slot. It has no Name if it does not exist.
type slot struct {
	Name, Plugin, Database string
	// Holder is the server's process that is reading it, or zero.
	Holder    int
	Confirmed lsn
	Retained  int64
	// Dead says why the server has invalidated it.
	Dead     string
	TwoPhase bool
}

func (s *Source) slot(ctx context.Context, name string) (slot, error) {
	return one[slot](ctx, s, `
SELECT slot_name AS name, plugin, database, active_pid AS holder, confirmed_flush_lsn AS confirmed, two_phase AS twophase,
  greatest(0, CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END - restart_lsn)::int8 AS retained,
  coalesce(to_jsonb(s) ->> 'invalidation_reason', CASE wal_status WHEN 'lost' THEN 'wal_removed' END) AS dead
FROM pg_replication_slots s WHERE slot_name = $1`, name)
}

func (t slot) busy() error {
	if t.Holder == 0 {
		return nil
	}
	return &change.BusyError{Holder: fmt.Sprintf("the server's process %d, which has slot %s", t.Holder, t.Name)}
}

// usable fails for a slot that was made for something else.
func (t slot) usable(database string) error {
	cause := ""
	switch {
	case t.Name == "":
		return nil
	case t.Plugin != "pgoutput" || t.TwoPhase:
		cause = "is not a logical slot with the plugin pgoutput and without two-phase decoding"
	case t.Database != database:
		cause = fmt.Sprintf("belongs to database %q", t.Database)
	default:
		return nil
	}
	return &config.Error{Cause: fmt.Sprintf("slot %s %s", t.Name, cause), Remedy: "check the database in url, or name another slot with slot"}
}

// continues returns a *change.LostError unless the slot has every change after a place.
func (t slot) continues(name string, from lsn) error {
	switch {
	case t.Name == "":
		return lost(fmt.Sprintf("slot %s does not exist: it was dropped, or did not survive a failover", name))
	case t.Dead != "":
		return lost(fmt.Sprintf("the server has invalidated slot %s (%s); see max_slot_wal_keep_size and idle_replication_slot_timeout", name, t.Dead))
	case t.Confirmed > from:
		return lost(fmt.Sprintf("slot %s is at %s, ahead of the position %s: something else has read it, or the lake was restored", name, t.Confirmed, from))
	}
	return nil
}

func lost(cause string) error { return &change.LostError{Cause: cause} }

// createSlot waits, as the server does, for all transactions that have written anything to end.
func (s *Source) createSlot(ctx context.Context, name string, version int) error {
	notice := time.AfterFunc(5*time.Second, func() {
		s.warn("the server creates a slot only when the transactions that are open have ended; see pg_stat_activity")
	})
	defer notice.Stop()
	failover := ""
	if version >= 17 {
		failover = ", failover => true"
	}
	err := s.run(ctx, "SELECT pg_create_logical_replication_slot("+wire.Literal(name)+", 'pgoutput'"+failover+")")
	switch wire.Code(err) {
	case wire.LimitReached:
		return fmt.Errorf("create slot %s: %w; drop one that pg_replication_slots shows to be unused, or raise max_replication_slots and restart the server", name, err)
	case wire.Duplicate:
		return &change.BusyError{Holder: "whoever has just created slot " + name}
	}
	return err
}

func (s *Source) dropSlot(ctx context.Context, name string) error {
	return busyIfInUse(s.run(ctx, "SELECT pg_drop_replication_slot("+wire.Literal(name)+")"), name)
}

func busyIfInUse(err error, name string) error {
	if wire.Code(err) == wire.InUse {
		return &change.BusyError{Holder: "another process, which has slot " + name}
	}
	return err
}

// Acknowledge implements change.Log. A slot lets go of old WAL only as it reads,
// and one step behind, so one that holds much is advanced even to where it is.
func (l *Log) Acknowledge(ctx context.Context) error {
	const much = 16 << 20
	if l.offline || l.source.dryRun {
		return nil
	}
	if l.slot.Confirmed == l.saved && (l.moved || l.slot.Retained < much) {
		return nil
	}
	return l.advance(ctx, l.saved)
}

// makeUp advances a slot that missed an acknowledgement, so that peeks do not grow ever
// longer. It stops before the last transaction, by which the server's history is checked.
func (l *Log) makeUp(ctx context.Context) error {
	to := l.saved
	if l.cursor.Last >= l.slot.Confirmed {
		to = min(to, l.cursor.Last)
	}
	if l.source.dryRun || to <= l.slot.Confirmed {
		return nil
	}
	return busyIfInUse(l.advance(ctx, to), l.Slot)
}

func (l *Log) advance(ctx context.Context, to lsn) error {
	advance := fmt.Sprintf("SELECT pg_replication_slot_advance(slot_name, '%s') FROM pg_replication_slots"+
		" WHERE slot_name = %s AND confirmed_flush_lsn <= '%[1]s'", to, wire.Literal(l.Slot))
	err := l.source.run(ctx, advance)
	// A read that was broken off holds the slot for a moment longer.
	for tries := 0; wire.Code(err) == wire.InUse && tries < 20; tries++ {
		err = l.source.run(ctx, "SELECT pg_sleep(0.1); "+advance)
	}
	if err != nil {
		return err
	}
	now, err := l.source.slot(ctx, l.Slot)
	if err == nil {
		l.slot, l.moved = now, true
	}
	return err
}
