package drive

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"

	"golang.org/x/time/rate"

	"github.com/freshet-cdc/freshet/internal/rig"
)

const linkBurst = 16 << 10

// Link is a way to a server whose speed a test sets, so that reading a log
// takes at least a known time on any machine.
type Link struct {
	Addr    string
	limiter *rate.Limiter
}

// NewLink starts a link, at full speed, that lasts as long as the test.
func NewLink(t *testing.T, server *rig.MySQL) *Link {
	t.Helper()
	l := &Link{limiter: rate.NewLimiter(rate.Inf, linkBurst)}
	l.Addr = Tap(t, func() (string, Gate) {
		return server.Addr(), func(ctx context.Context, size int) bool { return l.limiter.WaitN(ctx, size) == nil }
	})
	return l
}

// Limit caps what the server sends, in bytes a second.
func (l *Link) Limit(bytes rate.Limit) { l.limiter.SetLimit(bytes) }

// Gate may hold up each piece that a server sends. If it refuses one, the connection breaks in the middle of that.
type Gate func(ctx context.Context, size int) bool

// Tap returns an address that leads, for as long as the test lasts, to the server that route names for each connection.
func Tap(t *testing.T, route func() (addr string, _ Gate)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			addr, gate := route()
			running.Go(func() { carry(t.Context(), client, addr, gate) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	return listener.Addr().String()
}

func carry(ctx context.Context, client net.Conn, addr string, gate Gate) {
	defer client.Close()
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { server.Close() })
	go func() {
		defer hangUp()
		_, _ = io.Copy(server, client) // Either way the client has gone.
	}()
	buffer := make([]byte, linkBurst)
	for {
		n, err := server.Read(buffer)
		if err != nil {
			return
		}
		whole := gate(ctx, n)
		if !whole {
			n /= 2
		}
		if _, err := client.Write(buffer[:n]); err != nil || !whole {
			return
		}
	}
}
