package mongodb

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mongodb/document"
)

// Log implements change.Log. In snapshot mode it reads no stream, and only keeps definitions.
type Log struct {
	source      *Source
	server      *server
	scope       scope
	fingerprint string
	hashKey     config.Secret
	offline     bool
	// hides means that a token which holds a key may not be stored.
	hides bool

	// The catalog is as of the cursor. surveyed is the selection whose collections are all in it.
	cursor   cursor
	catalog  catalog
	surveyed string
	caughtUp bool
	// began and head are the ends of the last Read, and reported its last boundary.
	began, head, reported instant

	sink change.Sink
	// queue has the events that are received and not delivered.
	queue []*event
	// open is the time of a large transaction that is being delivered, and token its last event's.
	open  instant
	token document.Value
	stamp change.Stamp
	// touched has the collections that statements of this Read were about.
	touched map[change.Name]bool
	// previous is the last statement, which each shard may report.
	previous *event
	writers  map[*collection]*document.Writer
	// reach is how many documents are looked up at once.
	reach int
}

// Log implements change.Source.
func (s *Source) Log(ctx context.Context, from change.Checkpoint) (_ change.Log, err error) {
	l := &Log{
		source: s, scope: scopeOf(s.config), offline: s.config.Mode == config.ModeSnapshot, hides: s.hides(),
		touched: map[change.Name]bool{}, previous: &event{}, writers: map[*collection]*document.Writer{}, reach: batchEvents,
	}
	if l.catalog, l.surveyed, err = decodeCatalog(from.Catalog); err != nil {
		return nil, err
	}
	maps.DeleteFunc(l.catalog, func(name change.Name, _ *collection) bool { return !s.Selects(name) })
	if !l.complete() {
		l.surveyed = ""
	}
	if l.hashKey, err = s.hashKey(ctx); err != nil {
		return nil, err
	}
	if l.server, err = s.connect(ctx, s.config.URL); err != nil {
		return nil, err
	}
	l.fingerprint = l.scope.fingerprint(l.server.modern)
	if !l.offline {
		if err := l.place(ctx, from); err != nil {
			return nil, err
		}
	}
	return l, nil
}

func (s *server) checkStream() error {
	if s.topology != standalone {
		return nil
	}
	return change.NewFault(s.url.String()+" is a standalone server, which has no change stream",
		"restart it with --replSet rs0 and run rs.initiate(), since one member is enough, or set mode: snapshot")
}

func (l *Log) place(ctx context.Context, from change.Checkpoint) (err error) {
	if err := l.server.checkStream(); err != nil {
		return err
	}
	if len(from.Position.Cursor) > 0 {
		if l.cursor, err = decodeCursor(from.Position); err != nil {
			return err
		}
		if l.cursor.Scope != l.fingerprint {
			l.cursor.Token, l.cursor.Scope = "", ""
		}
		return l.check(ctx)
	}
	// Only a lake's very first run has no catalog. Later fresh starts are followed by snapshots.
	start := l.source.config.Start
	if len(from.Catalog) > 0 {
		start, l.catalog, l.surveyed = config.Start{}, catalog{}, ""
	}
	l.cursor, err = l.begin(ctx, start)
	return err
}

// Read implements change.Log.
func (l *Log) Read(ctx context.Context, sink change.Sink, cutoff time.Time) (bool, error) {
	if l.sink = sink; l.offline {
		return true, nil
	}
	// Listed before the head is read, so that any statement which explains the list is read too.
	listed, err := l.source.list(ctx, l.server, l.scope)
	if err != nil {
		return false, err
	}
	if l.head, _, err = l.server.heads(ctx, l.scope); err != nil {
		return false, err
	}
	if l.began, l.reported = l.cursor.Time, l.cursor.Time; l.server.topology == cluster && l.head < l.began {
		return false, &change.LostError{Cause: fmt.Sprintf("the cluster's time is %s, before the position %s: it was restored", l.head, l.began)}
	}
	if err := l.measure(ctx); err != nil {
		return false, err
	}
	if err := l.followConfig(); err != nil {
		return false, err
	}
	s := &stream{server: l.server, scope: l.scope, head: l.head, from: l.cursor}
	for name, c := range listed {
		// Asking for them costs the server a look-up for each update, also where there are none.
		s.postImages = s.postImages || c.postImages
		s.preImages = s.preImages || c.postImages && sink.KeepsBefore(name)
	}
	if l.caughtUp, err = l.follow(ctx, s, cutoff); err != nil || !l.caughtUp {
		return false, err
	}
	return true, l.reconcile(listed)
}

// follow delivers a stream, which a second goroutine reads ahead.
func (l *Log) follow(ctx context.Context, s *stream, cutoff time.Time) (bool, error) {
	// The driver would turn a deadline into a limit on the server's cursor.
	reading, stop := context.WithCancel(context.WithoutCancel(ctx))
	batches, stopped := make(chan batch), make(chan struct{})
	go func() {
		defer close(stopped)
		s.run(reading, batches)
	}()
	defer func() {
		stop()
		<-stopped
	}()
	var late <-chan time.Time
	if !cutoff.IsZero() {
		late = time.After(time.Until(cutoff))
	}
	for {
		select {
		case <-ctx.Done():
			return false, context.Cause(ctx)
		case <-late:
			return false, change.ErrOutOfTime
		case b := <-batches:
			if b.err != nil {
				return false, b.err
			}
			enough, err := l.take(ctx, b)
			if done := b.last && len(l.queue) == 0 && l.open == 0; err != nil || enough || b.last {
				return done && err == nil, err
			}
		}
	}
}

// Schema implements change.Log.
func (l *Log) Schema(name change.Name) (change.Schema, error) {
	switch c := l.catalog[name]; {
	case c == nil:
		return change.Schema{}, change.ErrUndefined
	case c.Refused != "":
		return change.Schema{}, &change.TableError{Cause: c.Refused}
	default:
		return c.Schema(), nil
	}
}

// Checkpoint implements change.Log. No row is ever owed, since look-ups come before their events are delivered.
func (l *Log) Checkpoint(ctx context.Context) (checkpoint change.Checkpoint, err error) {
	if !l.offline {
		l.testify(ctx)
		c := l.cursor
		if l.hides && !keyless(c.Token) {
			c.Token = ""
		}
		if c.Scope = ""; c.Token != "" {
			c.Scope = l.fingerprint
		}
		if checkpoint.Position, err = c.position(); err != nil {
			return checkpoint, err
		}
	}
	checkpoint.Catalog, err = l.catalog.encode(l.surveyed)
	return checkpoint, err
}

// Acknowledge implements change.Log. The oplog is kept by size alone.
func (l *Log) Acknowledge(context.Context) error { return nil }

// Passed implements change.Log.
func (l *Log) Passed(encoded json.RawMessage) bool {
	if l.offline || len(encoded) == 0 {
		return true
	} else if l.server.topology == documentDB {
		return l.caughtUp
	}
	var head instant
	return json.Unmarshal(encoded, &head) == nil && l.cursor.Time >= head
}

// Gauge implements change.Log, in seconds of the oplog.
func (l *Log) Gauge() change.Gauge {
	seconds := func(at instant) int64 { return max(0, int64(at>>32)-int64(l.began>>32)) }
	return change.Gauge{Done: seconds(min(l.cursor.Time, l.head)), Total: seconds(l.head), Retention: time.Duration(l.source.retention.Load())}
}

// Close implements change.Log. A stream lasts only as long as a Read.
func (l *Log) Close() {}
