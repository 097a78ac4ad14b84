package mongodb

import (
	"bytes"
	"context"
	"errors"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mongodb/document"
)

// largeBytes is how much of a transaction is held back, before it is streamed instead.
const largeBytes = 16 << 20

// take delivers what a batch completes. All events of one cluster time count as one transaction.
func (l *Log) take(ctx context.Context, b batch) (enough bool, err error) {
	l.queue = append(l.queue, b.events...)
	for !enough && err == nil && (len(l.queue) > 0 || l.open != 0) {
		at, count, size := l.open, 0, 0
		if at == 0 {
			at = l.queue[0].time
		}
		for ; count < len(l.queue) && l.queue[count].time == at; count++ {
			size += len(l.queue[count].raw.Data)
		}
		whole := at <= b.through
		if l.open == 0 {
			if !whole && size < largeBytes {
				return false, nil
			}
			if err := l.start(l.queue[0], size >= largeBytes); err != nil {
				return false, err
			}
		}
		if err := l.deliver(ctx, count); err != nil || !whole {
			return false, err
		}
		l.cursor.Time, l.cursor.Token, l.open = max(l.cursor.Time, at), tokenText(l.token), 0
		enough, err = l.boundary()
	}
	if err != nil || len(l.queue) > 0 {
		return enough, err
	}
	// A short window must not end on a step so small that the head outruns it.
	const leastStep = 10 << 32
	l.cursor.advance(b.through, b.token)
	if enough || !b.last && l.cursor.Time < l.reported+leastStep {
		return enough, nil
	}
	return l.boundary()
}

func (l *Log) boundary() (bool, error) {
	l.reported = l.cursor.Time
	return l.sink.Boundary()
}

func (l *Log) start(first *event, large bool) error {
	l.open, l.stamp.Position, l.stamp.Time = first.time, first.time.append(l.stamp.Position[:0]), first.wall*1000
	if first.wall == 0 {
		l.stamp.Time = first.time.time().UnixMicro()
	}
	return l.sink.Begin(large)
}

// deliver takes so many events off the queue.
func (l *Log) deliver(ctx context.Context, count int) (err error) {
	for range count {
		e := l.queue[0]
		// Only the token of a row that is copied is kept: another's may hold anything.
		if l.token = (document.Value{}); !e.isRow() {
			err = l.statement(ctx, e)
		} else if l.catalog[e.name] != nil || l.source.Selects(e.name) {
			l.token, err = e.token, l.row(ctx, e)
		}
		if failure, ok := errors.AsType[*change.TableError](err); ok {
			l.sink.Fail(e.name, failure.Cause)
		} else if err != nil {
			return err
		}
		l.queue[0], l.queue, err = nil, l.queue[1:], nil
	}
	return nil
}

func (l *Log) row(ctx context.Context, e *event) error {
	c, err := l.definition(ctx, e)
	if err != nil {
		return err
	}
	intake := l.sink.Intake(e.name)
	if intake == nil || c == nil {
		return nil
	}
	if e.op != opInsert && e.time < c.Since && !keyedAs(e.key, c.ShardKey, true) {
		l.sink.Reread(e.name, "changes from before it had its present shard key")
		return nil
	}
	w := l.writers[c]
	if w == nil || w.Intake() != intake {
		if w, err = l.source.newWriter(c, intake, l.hashKey); err != nil {
			return err
		}
		l.writers[c] = w
	}
	switch {
	case e.op == opDelete && l.mayBeOrphan(e):
		return l.deleteUnlessOrphan(ctx, c, w, e)
	case e.op == opDelete:
		return w.Delete(l.next(), e.key, e.before)
	case e.lacksDocument(), l.mayBeOrphan(e):
		return l.writeLookedUp(ctx, c, w, e)
	case e.op == opInsert:
		return w.Write(change.Insert, l.next(), e.full)
	case bytes.Equal(c.AppendIdentity(nil, e.key), identity(c, e.full)):
		return w.Update(l.next(), e.full, e.before)
	}
	if err := w.Delete(l.next(), e.key, e.before); err != nil {
		return err
	}
	return w.Write(change.Insert, l.next(), e.full)
}

func identity(c *collection, whole document.Value) []byte {
	return c.AppendIdentity(nil, document.Of(c.AppendKey(nil, whole)))
}

func (l *Log) next() change.Stamp {
	l.stamp.Seq = l.sink.NextSeq()
	return l.stamp
}

func (s *Source) newWriter(c *collection, intake change.Intake, hashKey config.Secret) (*document.Writer, error) {
	w, err := document.NewWriter(c.Shape, intake, hashKey)
	if err == nil && s.longs {
		w.MarkLongs()
	}
	return w, err
}
