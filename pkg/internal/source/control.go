package source

import (
	"context"
	"sync"
)

// Control is the one connection that all of a source's small queries share. It connects when it is first used.
type Control[Conn interface{ Close() }] struct {
	Dial func(context.Context) (Conn, error)
	// Sound reports whether a connection can go on after a use that ended so.
	Sound func(Conn, error) bool

	mutex     sync.Mutex
	conn      Conn
	connected bool
}

// Use has the connection to itself.
func (c *Control[Conn]) Use(ctx context.Context, use func(Conn) error) (err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.connected {
		if c.conn, err = c.Dial(ctx); err != nil {
			return err
		}
	}
	err = use(c.conn)
	if c.connected = c.Sound(c.conn, err); !c.connected {
		c.conn.Close()
	}
	return err
}

// Close drops the connection. A later use makes a new one.
func (c *Control[Conn]) Close() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.connected {
		c.conn.Close()
		c.connected = false
	}
}
