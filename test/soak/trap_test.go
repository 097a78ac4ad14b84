package soak

import (
	"maps"
	"slices"
	"sync"
)

// channel is a sort of event by which a process's progress is counted.
type channel string

const (
	milliseconds channel = "millisecond"
	// replies are the pieces that the database sends.
	replies channel = "reply of the database"

	requests       channel = "request"
	writeRequests  channel = "request that writes"
	s3Requests     channel = "S3 request"
	s3Writes       channel = "S3 write"
	dynamoRequests channel = "DynamoDB request"
	dynamoWrites   channel = "DynamoDB write"
	// targetRequests go to Glue or to ClickHouse.
	targetRequests channel = "request to a target"
)

// refusal is a service's error. The zero value lets the request through, and loses its reply.
type refusal struct {
	status int
	code   string
}

// trap counts a process's events, and springs at one of them. The zero channel never springs.
type trap struct {
	channel channel
	at      int
	// after has a request held once it has taken effect, and not before.
	after bool
	// cut has the connection broken when its reply is released.
	cut bool
	// spoils is how many requests go wrong, from that one on, and refusal how.
	spoils  int
	refusal refusal

	sprung, released chan struct{}
	spring, release  func()

	mu   sync.Mutex
	seen map[channel]int
}

func newTrap() *trap {
	t := &trap{sprung: make(chan struct{}), released: make(chan struct{}), seen: map[channel]int{}}
	t.spring, t.release = sync.OnceFunc(func() { close(t.sprung) }), sync.OnceFunc(func() { close(t.released) })
	return t
}

// catches counts an event, and reports whether it is to be held or spoiled.
func (t *trap) catches(channels ...channel) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range channels {
		t.seen[c]++
	}
	past := t.seen[t.channel] - t.at
	return slices.Contains(channels, t.channel) && past >= 0 && past < max(1, t.spoils)
}

// hold returns once the fault has struck.
func (t *trap) hold() {
	t.spring()
	<-t.released
}

func (t *trap) counted() map[channel]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.seen)
}
