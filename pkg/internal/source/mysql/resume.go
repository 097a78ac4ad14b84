package mysql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/binlog"
)

func lost(format string, details ...any) error {
	return &change.LostError{Cause: fmt.Sprintf(format, details...)}
}

// resume proves that the log continues from the cursor, by its tail or else by its GTIDs.
func (l *Log) resume(ctx context.Context) error {
	files, err := l.source.files(ctx)
	if err != nil {
		return err
	}
	at := &l.cursor
	if holds(files, at.Place) {
		if err := l.connect(ctx, binlog.Place{File: at.File, Offset: at.Tail.Start}); err != nil {
			return err
		}
		if same, err := l.reader.Follows(at.Tail, at.Place); err != nil || same {
			at.Server = l.settings.identity()
			return err
		}
		l.disconnect()
	}
	sameServer, purged := at.Server == l.settings.identity(), files[0].File != at.File && files[0].Reached(at.Place)
	if sameServer && purged && at.portable() {
		// A reset may number the files on, but leaves no record of the GTIDs before it.
		if purged, err = l.precedes(ctx, at.GTIDs, files[0].File); err != nil {
			return err
		}
	}
	switch {
	case sameServer && !purged:
		// GTIDs prove nothing here: after a reset the server hands out the same ones again.
		return lost("the binlog no longer has what it had at %s: it was reset, or the server was restored from a backup", at.Place)
	case at.portable() && (l.server.MariaDB || l.settings["gtid_mode"] == "ON"):
		return l.seek(ctx, files, at.GTIDs)
	case sameServer:
		return lost("the binlog was purged up to %s, and capture had only reached %s", files[0].File, at.Place)
	}
	return lost("%s is another server than before (%s, not %s), with another binlog and no GTIDs to find the place by",
		l.source.config.URL.Addr(), l.settings.identity(), at.Server)
}

// precedes reports whether the server has all these transactions from before a file.
func (l *Log) precedes(ctx context.Context, captured binlog.GTIDs, file string) (bool, error) {
	start, err := l.fileStart(ctx, file)
	if err != nil {
		return false, err
	}
	purged, err := l.source.purged(ctx, l.server)
	start.GTIDs.Merge(purged)
	return start.GTIDs.Contains(captured), err
}

// seek puts the cursor at the start of the last file that no uncaptured
// transaction precedes, with the captured ones marked to be passed over.
func (l *Log) seek(ctx context.Context, files []binlog.Place, captured binlog.GTIDs) error {
	h, err := l.source.head(ctx, l.server)
	if err != nil {
		return err
	}
	if !h.GTIDs.Contains(captured) {
		return lost("the server lacks transactions that were captured: it has the GTIDs %q, and the lake %q", h.GTIDs, captured)
	}
	purged, err := l.source.purged(ctx, l.server)
	if err != nil {
		return err
	}
	for _, file := range slices.Backward(files) {
		start, err := l.fileStart(ctx, file.File)
		if err != nil {
			return err
		}
		if captured.Contains(start.GTIDs) && captured.Contains(purged) {
			if !start.GTIDs.Contains(captured) {
				start.Seen = captured
				start.Logged.Merge(start.GTIDs)
				start.Logged.Merge(purged)
			}
			if err := l.checkHistory(ctx, start); err != nil {
				return err
			}
			start.GTIDs.Merge(captured)
			start.Origins, start.time = l.cursor.Origins, l.cursor.time
			l.source.logger.Info("continuing by GTID", "file", file.File, "server", start.Server)
			l.cursor = start
			return nil
		}
	}
	return lost("the binlog was purged up to %s, with transactions that were not captured yet", files[0].File)
}

// checkHistory finds the last captured transactions themselves in a MariaDB
// log. Its GTIDs are mere counters, in which any busier server is ahead.
func (l *Log) checkHistory(ctx context.Context, from cursor) error {
	if !l.server.MariaDB || from.Seen.IsZero() {
		return nil
	}
	var passed binlog.GTIDs
	passed.Merge(from.Logged)
	return l.scan(ctx, from.Place, func(t *binlog.Transaction) (bool, error) {
		if t.Ending == binlog.Nothing {
			return true, nil
		}
		if _, err := from.Seen.Has(t.GTID); err != nil {
			return false, lost("%v", err)
		}
		passed.Add(t.GTID)
		return !passed.Contains(from.Seen), nil
	})
}

// fileStart returns the position after the event that opens a file. Its time is the file's.
func (l *Log) fileStart(ctx context.Context, file string) (cursor, error) {
	start := cursor{Server: l.settings.identity()}
	err := l.scan(ctx, binlog.Place{File: file, Offset: binlog.FirstEvent}, func(t *binlog.Transaction) (bool, error) {
		if t.Previous == nil {
			return false, lost("%s was written by a server older than MySQL 5.7, which is not supported", file)
		}
		start.pass(t, false)
		start.time = time.UnixMicro(t.Time).UTC()
		return false, nil
	})
	return start, err
}

// scan visits transactions, without their rows, while visit asks for more and the log has them.
func (l *Log) scan(ctx context.Context, from binlog.Place, visit func(*binlog.Transaction) (bool, error)) error {
	reader, err := l.source.stream(ctx, from, nil)
	if err != nil {
		return err
	}
	defer reader.Close()
	reader.SetCutoff(l.cutoff)
	for more := true; more; {
		t, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if more, err = visit(t); err != nil {
			return err
		}
	}
	return nil
}

// begin finds the first run's position. It reads from the start of a file,
// since only that gives the GTIDs and the tail that belong to a place.
func (l *Log) begin(ctx context.Context, start config.Start) error {
	files, err := l.source.files(ctx)
	if err != nil {
		return err
	}
	target, isPlace := binlog.ParsePlace(start.Position)
	switch {
	case start.Kind == config.StartEarliest:
		l.cursor, err = l.fileStart(ctx, files[0].File)
	case start.Kind == config.StartTime:
		err = l.beginAt(ctx, files, start.Time)
	case start.Kind == config.StartLatest:
		target = files[len(files)-1]
		err = l.beginFrom(ctx, files, target)
		if broken, ok := errors.AsType[*binlog.BrokenError](err); ok {
			broken.Cause += "; to start beyond it, run FLUSH BINARY LOGS on the server"
		}
	case isPlace:
		err = l.beginFrom(ctx, files, target)
	default:
		err = l.beginAfter(ctx, files, start.Position)
	}
	if err != nil {
		return err
	}
	// A restored server has applied transactions that its files never mention.
	purged, err := l.source.purged(ctx, l.server)
	l.cursor.GTIDs.Merge(purged)
	return err
}

// advance puts the cursor at a file's start, and passes transactions while they lie before the goal.
func (l *Log) advance(ctx context.Context, file string, before func(*binlog.Transaction) bool) (err error) {
	if l.cursor, err = l.fileStart(ctx, file); err != nil {
		return err
	}
	return l.scan(ctx, l.cursor.Place, func(t *binlog.Transaction) (bool, error) {
		if !before(t) {
			return false, nil
		}
		l.cursor.pass(t, false)
		return true, nil
	})
}

func badStart(cause string) error {
	return &config.Error{Cause: "start: " + cause, Remedy: "correct it, or use earliest or latest"}
}

func (l *Log) beginAt(ctx context.Context, files []binlog.Place, at time.Time) error {
	if at.After(time.Now().Add(time.Minute)) {
		return badStart(at.Format(time.RFC3339) + " lies in the future")
	}
	var began time.Time
	for i, file := range slices.Backward(files) {
		start, err := l.fileStart(ctx, file.File)
		if err != nil {
			return err
		}
		// A file's time is rounded down, so the file before may reach up to a second later.
		if began = start.time; began.Add(time.Second).Before(at) || i == 0 && !began.After(at) {
			return l.advance(ctx, file.File, func(t *binlog.Transaction) bool { return t.Time < at.UnixMicro() })
		}
	}
	return badStart("the binlog only goes back to " + began.Format(time.RFC3339))
}

func (l *Log) beginFrom(ctx context.Context, files []binlog.Place, target binlog.Place) error {
	if !holds(files, target) {
		return badStart(fmt.Sprintf("the binlog, which runs from %s to %s, does not have %s", files[0].File, files[len(files)-1], target))
	}
	// A place inside a transaction stands for that transaction's start.
	return l.advance(ctx, target.File, func(t *binlog.Transaction) bool { return target.Reached(t.End) })
}

func (l *Log) beginAfter(ctx context.Context, files []binlog.Place, gtids string) error {
	set, err := binlog.ParseGTIDs(gtids)
	if err == nil {
		err = l.seek(ctx, files, set)
		if _, isLost := errors.AsType[*change.LostError](err); !isLost {
			return err
		}
	}
	return badStart("the binlog cannot be read from these GTIDs: " + err.Error())
}
