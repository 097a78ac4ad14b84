package binlog

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/wire"
)

const (
	headerSize = replication.EventHeaderSize
	sumSize    = replication.BinlogChecksumLength
	// A stream ends at the log's head instead of waiting, so silence is a fault.
	patience = time.Minute
)

// event is one entry of the log. One that was compressed has the place and
// the checksum of its wrapper.
type event struct {
	kind replication.EventType
	// time is in seconds since 1970.
	time   uint32
	server uint32
	end    Place
	tail   Tail
	// body holds until the next event is read.
	body []byte
	// oversized is the size of a row event that there is no memory for. The body is then only its beginning.
	oversized int
}

// stream yields the events of a dump, verified, with 64-bit offsets.
type stream struct {
	ctx  context.Context
	conn *wire.Conn
	// packet is conn.Next.
	packet  func() ([]byte, error)
	unwatch func() bool
	at      Place
	// skipTo is the offset that the first file was asked for.
	skipTo   int64
	checksum bool
	parser   *replication.BinlogParser
	payload  payload
	event    event
}

func openStream(ctx context.Context, conn *wire.Conn, from Place) (*stream, error) {
	conn.Patience, conn.Most = patience, mostBytes
	s := &stream{ctx: ctx, conn: conn, packet: conn.Next, unwatch: conn.Watch(ctx), at: from, skipTo: from.Offset, parser: replication.NewBinlogParser()}
	if conn.MariaDB() {
		s.parser.SetFlavor(mysql.MariaDBFlavor)
	}
	if err := s.dump(from); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *stream) dump(from Place) error {
	// Naming any algorithm tells the server that checksums are understood.
	_, err := s.conn.Query(s.ctx, "SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', @mariadb_slave_capability = 4")
	if err != nil {
		return err
	}
	if from.Offset > math.MaxUint32 {
		from.Offset = FirstEvent
	}
	command := binary.LittleEndian.AppendUint32([]byte{mysql.COM_BINLOG_DUMP}, uint32(from.Offset))
	command = binary.LittleEndian.AppendUint16(command, replication.BINLOG_DUMP_NON_BLOCK)
	// Server id zero is no replica's, so no other reader is ever thrown off.
	command = binary.LittleEndian.AppendUint32(command, 0)
	if err := s.conn.Send(append(command, from.File...)); err != nil {
		return s.conn.Explain(s.ctx, err)
	}
	return nil
}

func (s *stream) close() {
	s.unwatch()
	s.conn.Close()
	s.payload.close()
}

func (s *stream) broken(cause string) error { return &BrokenError{At: s.at, Cause: cause} }

// next returns an event, with compressed transactions unwrapped, or io.EOF.
func (s *stream) next() (*event, error) {
	for {
		if found, err := s.payload.next(&s.event); err != nil {
			return nil, s.broken("a compressed transaction cannot be read: " + err.Error())
		} else if found && s.event.oversized > 0 && !hasRows(s.event.kind) {
			return nil, tooLarge(s.at, s.event.oversized)
		} else if found {
			return &s.event, nil
		}
		e, err := s.outer()
		if err != nil || e.kind != replication.TRANSACTION_PAYLOAD_EVENT {
			return e, err
		}
		if err := s.payload.open(e.body); err != nil {
			return nil, s.broken("a compressed transaction cannot be opened: " + err.Error())
		}
	}
}

// outer returns the next event as the file has it.
func (s *stream) outer() (*event, error) {
	for {
		packet, err := s.packet()
		size := len(packet)
		if cut, is := errors.AsType[*wire.OversizedError](err); is {
			packet, size, err = cut.Head, cut.Size, nil
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil, io.EOF
		case wire.Code(err) == mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG:
			return nil, s.broken(err.Error())
		case err != nil:
			return nil, s.conn.Explain(s.ctx, err)
		}
		if own, err := s.take(packet[1:], int64(size-1)); err != nil {
			return nil, err
		} else if own && s.at.Offset > s.skipTo {
			return &s.event, nil
		}
	}
}

// take reads an event into s.event, and reports false for those that only
// describe the stream. Raw is shorter than size if there is no memory for the rest.
func (s *stream) take(raw []byte, size int64) (bool, error) {
	if len(raw) < headerSize || int64(binary.LittleEndian.Uint32(raw[9:])) != size {
		return false, s.broken("an event has the wrong size")
	}
	kind, whole := replication.EventType(raw[4]), size == int64(len(raw))
	if !whole && !hasRows(kind) {
		return false, tooLarge(s.at, int(size))
	} else if kind == replication.FORMAT_DESCRIPTION_EVENT {
		return false, s.describe(raw)
	}
	content := raw
	if s.checksum && len(raw) >= headerSize+sumSize {
		content = raw[:len(raw)-sumSize]
	}
	sum, body := crc32.ChecksumIEEE(content), content[headerSize:]
	switch {
	case kind == replication.HEARTBEAT_EVENT, kind == replication.HEARTBEAT_LOG_EVENT_V2, kind == replication.MARIADB_START_ENCRYPTION_EVENT:
		return false, nil
	case s.checksum && whole && sum != binary.LittleEndian.Uint32(raw[len(raw)-sumSize:]):
		return false, s.broken("an event fails its checksum")
	case kind == replication.ROTATE_EVENT && len(body) > 8:
		if file := string(body[8:]); file != s.at.File {
			s.at.File, s.skipTo = file, 0
		}
		s.at.Offset = int64(binary.LittleEndian.Uint64(body))
		return false, nil
	}
	// The header has the low bits of the event's end, or, in MariaDB's transactions, zero.
	if end := binary.LittleEndian.Uint32(raw[13:]); end != 0 {
		s.at.Offset += int64(end - uint32(s.at.Offset))
	} else {
		s.at.Offset += size
	}
	s.event = event{
		kind: kind, time: binary.LittleEndian.Uint32(raw), server: binary.LittleEndian.Uint32(raw[5:]),
		end: s.at, tail: Tail{Start: s.at.Offset - size, Sum: sum}, body: body,
	}
	if !whole {
		s.event.oversized = int(size)
	}
	return true, nil
}

func (s *stream) describe(raw []byte) error {
	// The parser would otherwise apply the last file's checksum setting to this event.
	s.parser.Reset()
	format, err := guarded(func() (*replication.FormatDescriptionEvent, error) {
		parsed, err := s.parser.Parse(append([]byte(nil), raw...))
		if err != nil {
			return nil, err
		}
		return parsed.Event.(*replication.FormatDescriptionEvent), nil
	})
	if err != nil {
		return s.broken("the file's format description is " + err.Error())
	}
	s.checksum = format.ChecksumAlgorithm == replication.BINLOG_CHECKSUM_ALG_CRC32
	return nil
}

// guarded runs one of go-mysql's decoders. They index without checking, and
// their errors quote the event's bytes, which may be masked values.
func guarded[T any](decode func() (T, error)) (result T, err error) {
	defer func() {
		if recover() != nil || err != nil {
			err = errors.New("malformed")
		}
	}()
	return decode()
}
