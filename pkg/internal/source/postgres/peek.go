package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/limit"
	"github.com/freshet-cdc/freshet/pkg/internal/source/postgres/pgoutput"
	"github.com/freshet-cdc/freshet/pkg/internal/source/postgres/wire"
)

// A stride is the WAL of one query: what a slow server decodes in the time that there is, within bounds.
const strideRate, leastStride, mostStride = 8 << 20, 16 << 20, 1 << 30

// bufferBytes is how much of a transaction is held back, so that one which breaks off spoils no batch.
const bufferBytes = 16 << 20

var errEnough = errors.New("the sink has had enough")

// follow delivers the log up to the head, and reports whether the sink had enough before that.
//
// It peeks at the slot through SQL. The replication protocol costs the server a
// system call for each row, and three times the work in all. But a peek always
// starts where the slot is, so each stride is committed and acknowledged before the next.
func (l *Log) follow(ctx context.Context) (enough bool, err error) {
	for factor := lsn(1); l.cursor.LSN < l.head.LSN; {
		last := l.cursor.Last
		if err := l.peek(ctx, min(l.head.LSN, l.cursor.LSN+factor*l.stride())); err != nil {
			if errors.Is(err, errEnough) {
				return l.cursor.LSN < l.head.LSN, nil
			}
			return false, err
		}
		if l.cursor.LSN >= l.head.LSN {
			break
		}
		if l.cursor.Last == last {
			// This may be a giant transaction, which every peek reads from its start.
			factor *= 2
		} else if err := l.sink.Begin(true); err != nil {
			return false, err
		} else {
			factor = 1
		}
		if enough, err := l.sink.Boundary(); enough || err != nil {
			return enough, err
		}
	}
	return false, nil
}

func (l *Log) stride() lsn {
	left := l.source.config.Window
	if !l.cutoff.IsZero() {
		left = min(left, time.Until(l.cutoff)/2)
	}
	return lsn(min(max(left.Seconds()*strideRate, leastStride), mostStride))
}

// peek delivers the transactions that commit before a place.
func (l *Log) peek(ctx context.Context, until lsn) (err error) {
	if l.conn == nil {
		if l.conn, err = l.source.dial(ctx, l.source.config.URL); err != nil {
			return err
		}
	}
	limited := ctx
	if !l.cutoff.IsZero() {
		var cancel context.CancelFunc
		limited, cancel = context.WithDeadlineCause(ctx, l.cutoff, change.ErrOutOfTime)
		defer cancel()
	}
	s := &stream{Log: l, decoders: map[uint32]*decoder{}}
	var ours error
	err = l.conn.Each(limited, wire.Query{
		SQL:        "SELECT " + bounded() + " FROM pg_logical_slot_peek_binary_changes($1, $2, NULL, 'proto_version', '1', 'publication_names', $3)",
		Parameters: []string{l.Slot, until.String(), wire.Quote(l.Publication)},
		Binary:     true,
	}, func(values [][]byte) error {
		ours = s.receive(ctx, values[0])
		return ours
	})
	if ours != nil {
		return ours
	} else if err != nil {
		return l.diagnose(ctx, err)
	}
	if err := s.vouch(ctx); err != nil {
		return err
	} else if err := s.checkHistory(); err != nil {
		return err
	}
	l.cursor.LSN = max(l.cursor.LSN, until)
	return nil
}

// bounded selects a message, or pgoutput.Oversized for one that there is no memory for. Only a row's can be so long.
func bounded() string {
	return fmt.Sprintf("CASE WHEN octet_length(data) <= %d THEN data ELSE '%c'::bytea || substring(data FROM 2 FOR 4) || int4send(octet_length(data)) END",
		limit.Message()-wire.RowOverhead, pgoutput.Oversized)
}

// firstCommit returns when the slot's oldest transaction committed, or zero if it has none.
func (l *Log) firstCommit(ctx context.Context) (at time.Time, _ error) {
	// This also flushes the asynchronous commits.
	h, err := l.source.head(ctx)
	if err != nil {
		return at, err
	}
	conn, err := l.source.dial(ctx, l.source.config.URL)
	if err != nil {
		return at, err
	}
	defer conn.Close()
	err = conn.Each(ctx, wire.Query{
		SQL:        "SELECT data FROM pg_logical_slot_peek_binary_changes($1, $2, 1, 'proto_version', '1', 'publication_names', $3) LIMIT 1",
		Parameters: []string{l.Slot, h.LSN.String(), wire.Quote(l.Publication)},
		Binary:     true,
	}, func(values [][]byte) error {
		var begin pgoutput.Message
		err := begin.Parse(values[0])
		at = timeOf(begin.Time)
		return err
	})
	return at, l.diagnose(ctx, err)
}

// diagnose tells a slot that can never be read again from passing trouble.
func (l *Log) diagnose(ctx context.Context, err error) error {
	if wire.TooLong(err) {
		return lost(fmt.Sprintf("slot %s cannot be read past a row whose text is over 1 GB, which the server cannot send; shorten that row, or exclude its table", l.Slot))
	}
	switch wire.Code(err) {
	case "":
		return err
	case wire.InUse:
		return busyIfInUse(err, l.Slot)
	case wire.NoObject, wire.NoFile:
		return lost(fmt.Sprintf("slot %s cannot be read: %v", l.Slot, err))
	case wire.BadBytes, wire.Unmappable:
		return lost(fmt.Sprintf("slot %s cannot be read past a value that has no form in UTF-8; correct that value in its table", l.Slot))
	case wire.LimitReached:
		return fmt.Errorf("read slot %s: %w; raise the user's temp_file_limit, or shorten window", l.Slot, err)
	}
	if now, failure := l.source.slot(ctx, l.Slot); failure == nil && now.Dead != "" {
		return now.continues(l.Slot, l.cursor.LSN)
	}
	return fmt.Errorf("read slot %s: %w", l.Slot, err)
}

// stream gathers one peek's messages into transactions.
type stream struct {
	*Log
	message  pgoutput.Message
	decoders map[uint32]*decoder
	// vouched means that the slot was not ahead. repeats means that it has yet to send the cursor's last transaction again.
	vouched, repeats bool

	// The open transaction: where and when it commits, and what is done with it.
	commit  lsn
	time    int64
	skipped bool
	// streamed means that it outgrew the buffer.
	streamed bool
	// buffer has its messages, which end at ends.
	buffer []byte
	ends   []int
	// last is the decoder of the row before, whose intake still holds.
	last *decoder
}

// vouch looks at the slot once the server has read it. One that was ahead would have skipped changes, and said nothing.
func (s *stream) vouch(ctx context.Context) error {
	if s.vouched {
		return nil
	}
	now, err := s.source.slot(ctx, s.Slot)
	if err != nil {
		return err
	}
	s.vouched, s.repeats = true, now.Confirmed <= s.cursor.Last
	return now.continues(s.Slot, s.cursor.LSN)
}

// checkHistory catches a server that was restored from its files, slot and all, and has written other WAL since.
func (s *stream) checkHistory() error {
	if s.repeats {
		return lost(fmt.Sprintf("the server's log no longer has the transaction that was captured at %s: it has been restored from a backup", s.cursor.Last))
	}
	return nil
}

func (s *stream) receive(ctx context.Context, data []byte) error {
	if len(data) == 0 {
		return pgoutput.ErrMalformed
	}
	switch kind := pgoutput.Kind(data[0]); {
	case kind == pgoutput.Begin:
		return s.begin(ctx, data)
	case kind == pgoutput.Commit:
		return s.end(ctx, data)
	case s.skipped && kind != pgoutput.Describe:
		return nil
	case s.skipped, s.streamed:
		return s.apply(ctx, data)
	case len(s.buffer)+len(data) > bufferBytes:
		s.streamed = true
		if err := s.play(ctx); err != nil {
			return err
		}
		return s.apply(ctx, data)
	}
	s.buffer = append(s.buffer, data...)
	s.ends = append(s.ends, len(s.buffer))
	return nil
}

func (s *stream) begin(ctx context.Context, data []byte) error {
	if err := s.message.Parse(data); err != nil {
		return err
	} else if err := s.vouch(ctx); err != nil {
		return err
	}
	s.commit, s.time, s.xid = lsn(s.message.LSN), s.message.Time, s.message.XID
	s.buffer, s.ends, s.streamed, s.last = s.buffer[:0], s.ends[:0], false, nil
	if s.skipped = s.commit < s.cursor.LSN; s.skipped {
		s.repeats = s.repeats && (s.commit != s.cursor.Last || s.time != s.cursor.Time.UnixMicro())
		return nil
	}
	if !s.cursor.NotBefore.IsZero() {
		if s.skipped = s.time < s.cursor.NotBefore.UnixMicro(); !s.skipped {
			s.cursor.NotBefore = time.Time{}
		}
	}
	return s.checkHistory()
}

// play begins the transaction, and delivers what is buffered.
func (s *stream) play(ctx context.Context) error {
	// Begin may commit, so nothing of the transaction is noted before it.
	if err := s.sink.Begin(s.streamed); err != nil {
		return err
	}
	s.stamp = change.Stamp{Time: s.time, Position: fmt.Appendf(s.stamp.Position[:0], "%X/%X", uint32(s.commit>>32), uint32(s.commit))}
	if !s.survey.view.sees(s.xid) {
		s.cursor.Unseen = append(s.cursor.Unseen, s.xid)
	}
	start := 0
	for _, end := range s.ends {
		if err := s.apply(ctx, s.buffer[start:end]); err != nil {
			return err
		}
		start = end
	}
	return nil
}

func (s *stream) end(ctx context.Context, data []byte) error {
	// Version 14 also sends the transactions that touch no published table.
	if s.skipped || !s.streamed && len(s.ends) == 0 {
		return nil
	}
	if !s.streamed {
		if err := s.play(ctx); err != nil {
			return err
		}
	}
	if err := s.message.Parse(data); err != nil {
		return err
	}
	s.cursor.LSN, s.cursor.Last, s.cursor.Time = lsn(s.message.LSN), s.commit, timeOf(s.time)
	enough, err := s.sink.Boundary()
	if err == nil && enough {
		return errEnough
	}
	return err
}

func (s *stream) apply(ctx context.Context, data []byte) error {
	m := &s.message
	if err := m.Parse(data); err != nil {
		return err
	}
	switch m.Kind {
	case pgoutput.Describe:
		s.decoders[m.Relation.OID], s.last = &decoder{relation: m.Relation}, nil
	case pgoutput.Insert, pgoutput.Update, pgoutput.Delete, pgoutput.Oversized:
		return s.row(ctx, m)
	case pgoutput.Truncate:
		s.last = nil
		return s.truncate(ctx, m.Truncated)
	}
	return nil
}
