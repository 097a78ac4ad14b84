package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/limit"
)

const (
	headerSize = 4
	bufferSize = 256 << 10
	// leastError has a mark, a code and an SQLSTATE. The library reads those without checking.
	leastError = 9
)

// packets is the state of a stream. The library's own buffer is empty whenever
// a command is sent, so the reply can be read from under it.
type packets struct {
	buffer    []byte
	from, to  int
	sequence  byte
	streaming bool
	// Most, if set, takes the place of limit.Message for a long packet that begins so.
	Most func(head []byte) int
}

// Send starts a command whose reply is read with Next.
func (c *Conn) Send(command []byte) error {
	c.client.ResetSequence()
	if err := c.client.WritePacket(append(make([]byte, headerSize), command...)); err != nil {
		return err
	}
	c.sequence, c.streaming = c.client.Sequence, true
	return nil
}

// Next returns a packet, which holds until the next call. It returns io.EOF at
// the end of the stream, and the server's error if that sent one.
func (c *Conn) Next() ([]byte, error) {
	packet, err := c.packet()
	switch {
	case err != nil:
		return nil, err
	case len(packet) == 0, packet[0] == mysql.ERR_HEADER && len(packet) < leastError:
		return nil, mysql.ErrMalformPacket
	case packet[0] == mysql.ERR_HEADER:
		c.streaming = false
		return nil, c.client.HandleErrorPacket(append([]byte(nil), packet...))
	case packet[0] == mysql.EOF_HEADER && len(packet) < 9:
		c.streaming = false
		return nil, io.EOF
	}
	return packet, nil
}

// packet joins the frames of a payload too long for one.
func (c *Conn) packet() ([]byte, error) {
	frame, err := c.frame()
	if len(frame) < mysql.MaxPayloadLen {
		return frame, err
	}
	full, size, most := [][]byte{slices.Clone(frame)}, len(frame), limit.Message()
	if c.Most != nil {
		most = c.Most(frame)
	}
	for err == nil && len(frame) == mysql.MaxPayloadLen {
		frame, err = c.frame()
		if size += len(frame); size <= most {
			full = append(full, slices.Clone(frame))
		}
	}
	if err != nil {
		return nil, err
	} else if size > most {
		return nil, &OversizedError{Head: full[0], Size: size}
	}
	return slices.Concat(full...), nil
}

// OversizedError stands for a packet that there is no memory for. The stream goes on after it.
type OversizedError struct {
	// Head is its first frame.
	Head []byte
	Size int
}

func (e *OversizedError) Error() string { return e.Unwrap().Error() }

// Unwrap returns what it means for a table whose row the packet has.
func (e *OversizedError) Unwrap() error { return limit.LargeMessage(e.Size) }

func (c *Conn) frame() ([]byte, error) {
	if err := c.need(headerSize); err != nil {
		return nil, err
	}
	header := binary.LittleEndian.Uint32(c.buffer[c.from:])
	size := int(header) & mysql.MaxPayloadLen
	if sequence := byte(header >> 24); sequence != c.sequence {
		return nil, fmt.Errorf("packet %d came in place of %d", sequence, c.sequence)
	}
	if err := c.need(headerSize + size); err != nil {
		return nil, err
	}
	c.sequence++
	c.from += headerSize + size
	return c.buffer[c.from-size : c.from], nil
}

func (c *Conn) need(size int) error {
	if c.to-c.from >= size {
		return nil
	}
	return c.fill(size)
}

func (c *Conn) fill(size int) error {
	rest := c.buffer[c.from:c.to]
	if size > len(c.buffer) {
		c.buffer = make([]byte, max(size, bufferSize))
	}
	c.from, c.to = 0, copy(c.buffer, rest)
	for c.to < size {
		c.wait(c.Cutoff)
		n, err := c.client.Read(c.buffer[c.to:])
		c.to += n
		switch {
		case c.to >= size:
		case errors.Is(err, os.ErrDeadlineExceeded) && !c.Cutoff.IsZero() && !time.Now().Before(c.Cutoff):
			return change.ErrOutOfTime
		case errors.Is(err, io.EOF):
			return io.ErrUnexpectedEOF
		case err != nil:
			return err
		}
	}
	return nil
}
