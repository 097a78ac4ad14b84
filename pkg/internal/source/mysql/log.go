package mysql

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/binlog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/catalog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/charset"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/row"
)

// Log implements change.Log. In snapshot mode it reads no log, and only keeps definitions.
type Log struct {
	source   *Source
	server   *catalog.Server
	settings settings
	// retention is zero if the log is kept for ever, or nobody tells.
	retention time.Duration
	charsets  *charset.Set
	offline   bool

	// The catalog is as of the cursor.
	cursor  cursor
	catalog *catalog.Catalog
	// surveyed is the selection whose tables are all in the catalog.
	surveyed string
	caughtUp bool
	// searches counts the times that define has read ahead.
	searches int

	reader *binlog.Reader
	sink   change.Sink
	cutoff time.Time
	span   span
	// stamp and errant are about the transaction being delivered.
	stamp    change.Stamp
	errant   bool
	decoders map[*binlog.TableMap]*decoder
	prepared preparedCache
	lookups  lookups
}

// stored is the form of a checkpoint's catalog.
type stored struct {
	Surveyed string           `json:"surveyed,omitempty"`
	Catalog  *catalog.Catalog `json:"definitions"`
}

func decodeStored(encoded json.RawMessage) (stored, error) {
	s := stored{Catalog: catalog.New()}
	if len(encoded) > 0 {
		if err := json.Unmarshal(encoded, &s); err != nil {
			return s, fmt.Errorf("read the stored table definitions: %w", err)
		}
	}
	return s, nil
}

// Log implements change.Source.
func (s *Source) Log(ctx context.Context, from change.Checkpoint) (change.Log, error) {
	known, err := decodeStored(from.Catalog)
	if err != nil {
		return nil, err
	}
	l := &Log{
		source: s, charsets: s.charsets(ctx), offline: s.config.Mode == config.ModeSnapshot,
		catalog: known.Catalog, surveyed: known.Surveyed, decoders: map[*binlog.TableMap]*decoder{},
	}
	if l.server, err = s.describe(ctx); err != nil {
		return nil, err
	}
	if !l.offline {
		if err := l.open(ctx, from); err != nil {
			l.Close()
			return nil, classify(err)
		}
	}
	return l, nil
}

func (l *Log) open(ctx context.Context, from change.Checkpoint) (err error) {
	if l.settings, err = l.source.settings(ctx); err != nil {
		return err
	}
	if err := l.source.check(ctx, l.server, l.settings); err != nil {
		return err
	}
	if l.retention, err = l.source.retention(ctx, l.settings, len(from.Position.Cursor) == 0); err != nil {
		return err
	}
	if len(from.Position.Cursor) > 0 {
		if l.cursor, err = decodeCursor(from.Position); err != nil {
			return err
		}
		return l.resume(ctx)
	}
	// Only a lake's very first run has no catalog. Later fresh starts are followed by snapshots.
	start := l.source.config.Start
	if len(from.Catalog) > 0 {
		start, l.catalog, l.surveyed = config.Start{}, catalog.New(), ""
	}
	return l.begin(ctx, start)
}

// classify makes a log that cannot be followed a lost position.
func classify(err error) error {
	if broken, ok := errors.AsType[*binlog.BrokenError](err); ok {
		return &change.LostError{Cause: broken.Error()}
	}
	return err
}

func (l *Log) connect(ctx context.Context, from binlog.Place) (err error) {
	l.reader, err = l.source.stream(ctx, from, l.wants)
	return err
}

func (l *Log) wants(database, table string) bool {
	return l.source.Selects(l.server.Fold(change.Name{Database: database, Table: table}))
}

func (l *Log) disconnect() {
	if l.reader != nil {
		l.reader.Close()
		l.reader = nil
	}
}

// Close implements change.Log.
func (l *Log) Close() {
	l.disconnect()
	l.lookups.close()
}

// Read implements change.Log.
func (l *Log) Read(ctx context.Context, sink change.Sink, cutoff time.Time) (bool, error) {
	if l.offline {
		return true, nil
	}
	l.sink, l.cutoff = sink, cutoff
	defer l.disconnect()
	files, err := l.source.files(ctx)
	if err != nil {
		return false, err
	}
	l.span = span{files: files, from: l.cursor.Place}
	end := files[len(files)-1]
	for !l.cursor.Reached(end) {
		t, err := l.next(ctx)
		if err == nil {
			err = l.deliver(ctx, t)
		}
		if err != nil {
			return false, classify(err)
		}
		if enough, err := sink.Boundary(); err != nil || enough && !l.cursor.Reached(end) {
			return false, err
		}
	}
	l.cursor.Seen, l.cursor.Logged, l.caughtUp = binlog.GTIDs{}, binlog.GTIDs{}, true
	return true, nil
}

// next returns a transaction that the server is known to have.
func (l *Log) next(ctx context.Context) (*binlog.Transaction, error) {
	var t *binlog.Transaction
	err := await(ctx, flushPatience, "the server to send the rest of its binlog", func() (_ bool, err error) {
		if l.reader == nil {
			if err := l.connect(ctx, l.cursor.Place); err != nil {
				return false, err
			}
		}
		l.reader.SetCutoff(l.cutoff)
		if t, err = l.reader.Next(); !errors.Is(err, io.EOF) {
			return true, err
		}
		l.disconnect()
		return false, nil
	})
	return t, err
}

// Schema implements change.Log.
func (l *Log) Schema(name change.Name) (change.Schema, error) {
	table, err := definition(l.catalog, name)
	if err != nil {
		return change.Schema{}, err
	}
	return row.Schema(table), nil
}

func definition(tables *catalog.Catalog, name change.Name) (*catalog.Table, error) {
	table := tables.Table(name)
	switch {
	case table == nil:
		return nil, change.ErrUndefined
	case table.Refused != "":
		return nil, &change.TableError{Cause: table.Refused}
	}
	return table, nil
}

// Checkpoint implements change.Log.
func (l *Log) Checkpoint(ctx context.Context) (checkpoint change.Checkpoint, err error) {
	if !l.offline {
		if err := l.lookUp(ctx); err != nil {
			return checkpoint, err
		}
		if checkpoint.Position, err = l.cursor.position(); err != nil {
			return checkpoint, err
		}
	}
	checkpoint.Catalog, err = json.Marshal(stored{Surveyed: l.surveyed, Catalog: l.catalog})
	return checkpoint, err
}

// Acknowledge implements change.Log. The server keeps its log by age alone.
func (l *Log) Acknowledge(context.Context) error { return nil }

// Passed implements change.Log.
func (l *Log) Passed(encoded json.RawMessage) bool {
	var h head
	return l.offline || len(encoded) == 0 || json.Unmarshal(encoded, &h) == nil && l.cursor.passed(h)
}

// Gauge implements change.Log.
func (l *Log) Gauge() change.Gauge {
	left := l.span.after(l.cursor.Place)
	total := l.span.after(l.span.from)
	return change.Gauge{Done: total - left, Total: total, Retention: l.retention}
}

// span is the part of the log that a Read set out to cover.
type span struct {
	files []binlog.Place
	from  binlog.Place
}

func (s span) after(place binlog.Place) (bytes int64) {
	for _, end := range s.files {
		switch {
		case end.File == place.File:
			bytes += max(0, end.Offset-place.Offset)
		case end.Reached(place):
			bytes += end.Offset
		}
	}
	return bytes
}
