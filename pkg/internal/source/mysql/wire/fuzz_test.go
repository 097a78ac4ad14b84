package wire

import (
	"bytes"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/packet"
)

// replay is a socket that gives some bytes, in pieces of a size.
type replay struct {
	net.Conn
	data  []byte
	piece int
}

func (r *replay) Read(into []byte) (int, error) {
	if len(r.data) == 0 {
		return 0, io.EOF
	}
	n := copy(into, r.data[:min(r.piece, len(r.data))])
	r.data = r.data[n:]
	return n, nil
}

func (*replay) SetReadDeadline(time.Time) error { return nil }

func connTo(data []byte, piece int) *Conn {
	socket := &replay{data: data, piece: piece}
	return &Conn{socket: socket, client: &client.Conn{Conn: packet.NewConn(socket)}}
}

// FuzzPackets holds the packets to those of go-mysql's reader, however the bytes arrive.
func FuzzPackets(f *testing.F) {
	f.Add([]byte("\x01\x00\x00\x00a\x02\x00\x00\x01bc\x05\x00\x00\x02\xfe\x00\x00\x02\x00"), uint8(2))
	f.Add([]byte("\x0b\x00\x00\x00\xff\xd4\x04#HY000no"), uint8(200))
	f.Add([]byte("\x01\x00\x00\x00\xff"), uint8(0))
	f.Add([]byte("\x00\x00\x00\x00\x01\x00\x00\x07a"), uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, piece uint8) {
		c, oracle := connTo(data, 1+int(piece)), packet.NewConn(&replay{data: data, piece: len(data)})
		for {
			got, err := c.Next()
			want, failure := oracle.ReadPacket()
			switch {
			case failure != nil || len(want) == 0:
				if err == nil || errors.Is(err, io.EOF) {
					t.Fatalf("got %x and %v, where go-mysql has %x and %v", got, err, want, failure)
				}
			case err == nil && bytes.Equal(got, want):
				continue
			case err == nil, want[0] != mysql.ERR_HEADER && want[0] != mysql.EOF_HEADER:
				t.Fatalf("got %x and %v, want %x", got, err, want)
			}
			return
		}
	})
}
