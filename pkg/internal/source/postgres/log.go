package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/source/postgres/catalog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/postgres/wire"
)

// Log implements change.Log. In snapshot mode it reads no log, and only keeps definitions.
type Log struct {
	source  *Source
	server  server
	offline bool

	// The stored tables are as of the cursor. named and parts index them.
	cursor cursor
	stored
	named map[change.Name]*catalog.Followed
	parts map[uint32]*catalog.Followed

	// The survey shows nothing that lies after the head. settled means that the cursor is there, and the tables are as the survey has them.
	survey  *survey
	head    head
	settled bool

	slot slot
	// began is where Read did, and saved the last checkpoint, given or taken. moved means that the slot has been advanced.
	began, saved lsn
	moved        bool

	conn    *wire.Conn
	sink    change.Sink
	cutoff  time.Time
	lookups lookups
	// stamp and xid are about the transaction being delivered.
	stamp change.Stamp
	xid   uint32
	// generation rises when a table's shape changes, and outdates the decoders.
	generation int
}

func (s *Source) offline() bool { return s.config.Mode == config.ModeSnapshot }

// Log implements change.Source.
func (s *Source) Log(ctx context.Context, from change.Checkpoint) (_ change.Log, err error) {
	l := &Log{source: s, offline: s.offline()}
	if l.stored, err = s.decodeStored(from.Catalog); err != nil {
		return nil, err
	}
	maps.DeleteFunc(l.Tables, func(_ uint32, f *catalog.Followed) bool { return !f.Displaced && !s.Selects(f.Current().Name) })
	if l.server, err = s.describe(ctx); err != nil {
		return nil, err
	}
	if err := l.open(ctx, from); err != nil {
		return nil, err
	}
	l.index()
	return l, nil
}

func (l *Log) open(ctx context.Context, from change.Checkpoint) error {
	if l.offline {
		return l.noteLeftSlot(ctx)
	} else if err := l.server.check(); err != nil {
		return err
	} else if len(from.Position.Cursor) > 0 {
		return l.resume(ctx, from.Position)
	}
	// Only a lake's very first run has no catalog. Later fresh starts are followed by snapshots.
	if len(from.Catalog) > 0 || l.source.config.Mode != config.ModeCDC {
		return l.begin(ctx, config.Start{})
	}
	return l.begin(ctx, l.source.config.Start)
}

// index must follow any change to the stored tables.
func (l *Log) index() {
	l.named, l.parts = l.byName(), map[uint32]*catalog.Followed{}
	for _, f := range l.named {
		for _, part := range f.Parts {
			l.parts[part.OID] = f
		}
	}
	l.generation++
}

// Close implements change.Log.
func (l *Log) Close() {
	if l.conn != nil {
		l.conn.Close()
		l.conn = nil
	}
}

// Read implements change.Log.
func (l *Log) Read(ctx context.Context, sink change.Sink, cutoff time.Time) (bool, error) {
	if l.offline {
		return true, nil
	}
	l.sink, l.cutoff, l.began = sink, cutoff, l.cursor.LSN
	defer l.Close()
	// A fresh start has looked already.
	if l.survey == nil || l.settled {
		if err := l.look(ctx); err != nil {
			return false, err
		}
	}
	if l.settled = false; l.head.LSN < l.cursor.LSN {
		return false, lost(fmt.Sprintf("the server's log ends at %s, before the position %s: it has been restored from a backup", l.head.LSN, l.cursor.LSN))
	}
	if l.cursor.Imagined {
		l.cursor.LSN = l.head.LSN
	}
	if err := l.makeUp(ctx); err != nil {
		return false, err
	}
	if enough, err := l.follow(ctx); enough || err != nil {
		return false, err
	}
	err := l.settle(ctx)
	l.settled = err == nil
	return l.settled, err
}

func (l *Log) selection() string {
	return fmt.Sprintf("%q except %q", l.source.config.Tables, l.source.config.Exclude)
}

// Discover implements change.Log. A table's definition is known only at the
// log's head, except at a fresh start, which has nothing older to go by.
func (l *Log) Discover(ctx context.Context, wanted func(change.Name) bool, _ time.Time) (found change.Discovery, err error) {
	if l.offline {
		if err := l.look(ctx); err != nil {
			return found, err
		}
	} else if l.survey == nil {
		return found, nil
	}
	var open writers
	for _, t := range l.survey.tables {
		if found.Listed = append(found.Listed, t.Name); !wanted(t.Name) {
			continue
		} else if l.waits(t) {
			found.Unsettled = append(found.Unsettled, t.Name)
			continue
		}
		if !l.offline && len(found.Defined) == 0 {
			if open, err = l.source.writers(ctx); err != nil {
				return found, err
			}
		}
		if old := l.named[t.Name]; old != nil && l.Tables[old.OID] == old {
			delete(l.Tables, old.OID)
		}
		l.Tables[t.OID], found.Defined = &catalog.Followed{Table: t, Writers: open.of(t)}, append(found.Defined, t.Name)
	}
	l.Surveyed = l.selection()
	l.index()
	return found, nil
}

// Schema implements change.Log.
func (l *Log) Schema(name change.Name) (change.Schema, error) {
	f := l.named[name]
	if err := defined(f); err != nil {
		return change.Schema{}, err
	}
	return f.Current().Schema(), nil
}

func defined(f *catalog.Followed) error {
	switch {
	case f == nil:
		return change.ErrUndefined
	case f.Refused != "":
		return &change.TableError{Cause: f.Refused}
	}
	return nil
}

// Checkpoint implements change.Log.
func (l *Log) Checkpoint(ctx context.Context) (checkpoint change.Checkpoint, err error) {
	if !l.offline {
		if err := l.lookUp(ctx); err != nil {
			return checkpoint, err
		}
		if l.survey != nil {
			l.cursor.Unseen = l.survey.view.unseen(l.cursor.Unseen)
		}
		if checkpoint.Position, err = l.cursor.position(); err != nil {
			return checkpoint, err
		}
		l.saved = l.cursor.LSN
	}
	checkpoint.Catalog, err = json.Marshal(l.stored)
	return checkpoint, err
}

// Passed implements change.Log. The chunk must also be older than the catalog's last comparison.
func (l *Log) Passed(encoded json.RawMessage) bool {
	var h place
	return l.offline || len(encoded) == 0 ||
		json.Unmarshal(encoded, &h) == nil && l.settled && h.Timeline == l.cursor.Timeline && h.LSN <= l.cursor.LSN
}

// Gauge implements change.Log.
func (l *Log) Gauge() change.Gauge {
	gauge := change.Gauge{Done: int64(l.cursor.LSN - l.began), Total: int64(max(l.head.LSN, l.cursor.LSN) - l.began)}
	if l.slot.Name != "" {
		gauge.Retained = new(l.slot.Retained)
	}
	return gauge
}
