package binlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"

	"github.com/freshet-cdc/freshet/pkg/internal/limit"
)

// maxEvent is the most that any server setting allows.
const maxEvent = 1 << 30

// payload unwraps a compressed transaction one event at a time, so that only
// its compressed form is ever whole in memory.
type payload struct {
	zstd   *zstd.Decoder
	reader io.Reader
	header [headerSize]byte
	body   []byte
}

func (p *payload) open(body []byte) error {
	compression, err := guarded(func() (compression uint64, _ error) {
		for body[0] != replication.OTW_PAYLOAD_HEADER_END_MARK {
			field, size := body[0], int(body[1])
			if field == replication.OTW_PAYLOAD_COMPRESSION_TYPE_FIELD {
				compression, _, _ = mysql.LengthEncodedInt(body[2 : 2+size])
			}
			body = body[2+size:]
		}
		return compression, nil
	})
	if err != nil {
		return err
	}
	// Not a bytes.Buffer, which the decoder would inflate all at once.
	p.reader = bytes.NewReader(body[1:])
	switch {
	case compression == replication.NONE:
		return nil
	case compression != replication.ZSTD:
		return errors.New("its compression is not zstd")
	case p.zstd == nil:
		p.zstd, err = zstd.NewReader(p.reader, zstd.WithDecoderConcurrency(1))
	default:
		err = p.zstd.Reset(p.reader)
	}
	p.reader = p.zstd
	return err
}

// next puts the next inner event into e, and reports false if there is none.
func (p *payload) next(e *event) (bool, error) {
	if p.reader == nil {
		return false, nil
	}
	if _, err := io.ReadFull(p.reader, p.header[:]); errors.Is(err, io.EOF) {
		p.reader = nil
		return false, nil
	} else if err != nil {
		return false, err
	}
	size := int(binary.LittleEndian.Uint32(p.header[9:])) - headerSize
	if size < 0 || size > maxEvent {
		return false, errors.New("an event in it has the wrong size")
	}
	kept := size
	if e.oversized = 0; size > limit.LeastRow && size > limit.Message() {
		e.oversized, kept = size, postHeaderSize+2
	}
	p.body = slices.Grow(p.body[:0], kept)[:kept]
	_, err := io.ReadFull(p.reader, p.body)
	if err == nil && kept < size {
		_, err = io.CopyN(io.Discard, p.reader, int64(size-kept))
	}
	if err != nil {
		return false, errors.New("it is cut short")
	}
	e.kind, e.time, e.body = replication.EventType(p.header[4]), binary.LittleEndian.Uint32(p.header[:]), p.body
	return true, nil
}

func (p *payload) close() {
	if p.zstd != nil {
		p.zstd.Close()
	}
}

// mostRatio is the best that zlib compresses.
const mostRatio = 1032

// inflatedSize returns what the header of MariaDB's compression says.
func inflatedSize(data []byte) int { return int(mysql.BFixedLengthInt(data[1 : 1+data[0]&7])) }

// inflate undoes MariaDB's compression of one event's rows or statement.
func inflate(data []byte) ([]byte, error) {
	return guarded(func() ([]byte, error) {
		if size := inflatedSize(data); size > maxEvent || size > mostRatio*len(data) {
			return nil, errors.New("too long")
		}
		return mysql.DecompressMariadbData(data)
	})
}
