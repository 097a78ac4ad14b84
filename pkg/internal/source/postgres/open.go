package postgres

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/source/postgres/catalog"
)

// resume checks that the server and its slot go on from the position.
func (l *Log) resume(ctx context.Context, from change.Position) (err error) {
	if l.cursor, err = decodeCursor(from); err != nil || l.cursor.Imagined {
		return err
	}
	if l.cursor.System != l.server.System || l.cursor.Database != l.server.Database {
		return lost(fmt.Sprintf("the position is in database %q of system %s, and the url leads to database %q of system %s",
			l.cursor.Database, l.cursor.System, l.server.Database, l.server.System))
	}
	if err := l.checkNames(ctx); err != nil {
		return err
	}
	if l.slot, err = l.source.slot(ctx, l.Slot); err != nil {
		return err
	}
	if err := cmp.Or(l.slot.usable(l.server.Database), l.slot.continues(l.Slot, l.cursor.LSN), l.slot.busy()); err != nil {
		return err
	}
	if l.cursor.Timeline != l.server.Timeline {
		fork, err := l.source.fork(ctx, l.cursor.Timeline, l.server.Timeline)
		if err != nil {
			return err
		} else if fork < l.cursor.LSN {
			return lost(fmt.Sprintf("the server is on timeline %d, which lacks some of timeline %d before the position %s: it was promoted while behind, or restored",
				l.server.Timeline, l.cursor.Timeline, l.cursor.LSN))
		}
		l.cursor.Timeline = l.server.Timeline
	}
	l.saved = l.cursor.LSN
	return nil
}

// checkNames keeps a change in the config from abandoning a slot, which would fill the server's disk.
func (l *Log) checkNames(ctx context.Context) error {
	slot, publication := cmp.Or(l.source.config.Slot, l.Slot), cmp.Or(l.source.config.Publication, l.Publication)
	if l.Slot == "" || slot == l.Slot && publication == l.Publication {
		return nil
	}
	cause := fmt.Sprintf("the source has been read with slot %s and publication %s, and the config names others", l.Slot, l.Publication)
	switch old, err := l.source.slot(ctx, l.Slot); {
	case err != nil:
		return err
	case old.Name != "" && l.ownsSlot(l.server.System):
		return &config.Error{Cause: cause, Remedy: "put those back; or run freshet teardown " + l.source.config.ID + ", and then start again with sync and resume"}
	case l.cursor.System != "":
		return &change.LostError{Cause: cause}
	}
	return nil
}

// begin sets up a start with no position. Nothing is acknowledged or dropped that an overlapping run could have committed to.
func (l *Log) begin(ctx context.Context, start config.Start) (err error) {
	if err := l.checkNames(ctx); err != nil {
		return err
	}
	if named := cmp.Or(l.source.config.Slot, l.Slot, l.Tag); named != l.Slot {
		l.Slot, l.SlotMadeOn = named, ""
	}
	l.Publication, l.PublicationOID = cmp.Or(l.source.config.Publication, l.Publication, l.Tag), 0
	l.Tables, l.Surveyed = map[uint32]*catalog.Followed{}, ""
	if l.slot, err = l.source.slot(ctx, l.Slot); err != nil {
		return err
	}
	if err := cmp.Or(l.slot.usable(l.server.Database), l.slot.busy()); err != nil {
		return err
	} else if err := l.checkStart(ctx, start); err != nil {
		return err
	}
	l.cursor = cursor{System: l.server.System, Database: l.server.Database, place: place{Timeline: l.server.Timeline}}
	if l.source.dryRun {
		l.cursor.Imagined = l.slot.Name == "" || l.slot.Dead != "" || start.Kind == config.StartLatest
	} else if err := l.provide(ctx, start); err != nil {
		return err
	}
	if err := l.look(ctx); err != nil {
		return err
	}
	return l.place(start)
}

func past(start config.Start) bool {
	return start.Kind == config.StartPosition || start.Kind == config.StartTime && start.Time.Before(time.Now())
}

func (l *Log) checkStart(ctx context.Context, start config.Start) error {
	if past(start) && l.slot.Name == "" {
		return &config.Error{
			Cause:  fmt.Sprintf("start lies in the past, and PostgreSQL has changes only from when a slot was created; there is no slot %s", l.Slot),
			Remedy: "name an existing slot and its publication, or remove start",
		}
	} else if past(start) && start.Kind == config.StartTime {
		return l.checkReach(ctx, start.Time)
	}
	return nil
}

// checkReach refuses a time that the slot is not known to reach back to. The
// server does not date a slot, so the only proof is a transaction in it that is as old.
func (l *Log) checkReach(ctx context.Context, start time.Time) error {
	const snapshot = "remove start and mode to take a snapshot"
	if l.slot.Dead != "" {
		return &config.Error{Cause: fmt.Sprintf("start lies in the past, and the server has invalidated slot %s", l.Slot), Remedy: snapshot}
	}
	if publication, err := l.source.publication(ctx, l.Publication, l.server.Version); err != nil {
		return err
	} else if publication.OID == 0 {
		return l.unpublished()
	}
	first, err := l.firstCommit(ctx)
	if err != nil {
		return err
	}
	holds := "holds no change"
	if !first.IsZero() {
		if !first.After(start) {
			return nil
		}
		holds = "begins with a change at " + first.Format(time.RFC3339Nano)
	}
	return &config.Error{
		Cause:  fmt.Sprintf("start is %s, and slot %s %s, so changes since start may be missing from it", start.Format(time.RFC3339Nano), l.Slot, holds),
		Remedy: "set start: earliest to take what the slot has, or " + snapshot,
	}
}

func (l *Log) unpublished() error {
	return &config.Error{
		Cause:  fmt.Sprintf("start lies in the past, and slot %s sends changes only from when their publication was created; there is no publication %s", l.Slot, l.Publication),
		Remedy: "name the slot's publication with publication, or remove start",
	}
}

// provide creates what is missing. The publication comes first, since a slot cannot read changes from before it.
func (l *Log) provide(ctx context.Context, start config.Start) error {
	publication, err := l.source.publication(ctx, l.Publication, l.server.Version)
	if err != nil {
		return err
	}
	switch own := l.ownsSlot(l.server.System); {
	case l.slot.Name != "" && own && (l.slot.Dead != "" || publication.OID == 0):
		if err := l.source.dropSlot(ctx, l.Slot); err != nil {
			return err
		}
		l.slot = slot{}
	case l.slot.Dead != "":
		return fmt.Errorf("the server has invalidated slot %s, which Freshet did not create; run SELECT pg_drop_replication_slot('%[1]s')", l.Slot)
	case l.slot.Name != "" && publication.OID == 0 && (past(start) || start.Kind == config.StartEarliest):
		// Version 18 would pass over those changes with no error.
		return l.unpublished()
	}
	if err := l.providePublication(ctx, publication); err != nil || l.slot.Name != "" {
		return err
	}
	if err := l.source.createSlot(ctx, l.Slot, l.server.Version); err != nil {
		return err
	}
	l.source.logger.Info("created a replication slot, which keeps WAL on the server until freshet teardown", "slot", l.Slot)
	l.SlotMadeOn = l.server.System
	l.slot, err = l.source.slot(ctx, l.Slot)
	return err
}

// place puts the cursor at the start.
func (l *Log) place(start config.Start) error {
	l.cursor.LSN, l.cursor.NotBefore = l.head.LSN, start.Time
	switch {
	case l.cursor.Imagined, start.Kind == config.StartLatest:
	case start.Kind == config.StartPosition:
		if err := l.cursor.LSN.UnmarshalText([]byte(start.Position)); err != nil {
			return err
		} else if l.cursor.LSN > l.head.LSN {
			return lost(fmt.Sprintf("the server's log ends at %s, before %s", l.head.LSN, l.cursor.LSN))
		} else if l.cursor.LSN < l.slot.Confirmed {
			return lost(fmt.Sprintf("slot %s has changes only from %s on", l.Slot, l.slot.Confirmed))
		}
	default:
		l.cursor.LSN = l.slot.Confirmed
	}
	return nil
}

// noteLeftSlot tells of a slot that snapshot mode no longer reads.
func (l *Log) noteLeftSlot(ctx context.Context) (err error) {
	if l.slot, err = l.source.slot(ctx, cmp.Or(l.Slot, l.Tag)); err == nil && l.slot.Name != "" {
		l.source.warn(fmt.Sprintf("nothing reads slot %s in snapshot mode, and it keeps WAL on the server; run freshet teardown %s", l.slot.Name, l.source.config.ID))
	}
	return err
}
