// Package pgoutput parses version 1 of the logical replication messages. It
// copies and allocates nothing for a row.
package pgoutput

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/jackc/pglogrepl"
)

// Kind is a message's first byte.
type Kind byte

// The kinds. Origin and Type messages are accepted, and say nothing that is needed.
const (
	Begin    Kind = 'B'
	Commit   Kind = 'C'
	Describe Kind = 'R'
	Insert   Kind = 'I'
	Update   Kind = 'U'
	Delete   Kind = 'D'
	Truncate Kind = 'T'
	Origin   Kind = 'O'
	Type     Kind = 'Y'
	// Oversized is no kind of the server's. A query puts it, with the OID and the Size, in the place of a row's message.
	Oversized Kind = '!'
)

// State says what a row has for a column.
type State byte

// The states. Unchanged is a value that is stored out of line, and that an update left alone.
const (
	Null      State = 'n'
	Unchanged State = 'u'
	Text      State = 't'
)

// Cell is a column of a row. Data lies within the message.
type Cell struct {
	State State
	Data  []byte
}

// Relation describes the rows that follow for one table or partition.
type Relation struct {
	OID           uint32
	Schema, Table string
	// Full means that updates and deletes have the whole old row.
	Full    bool
	Columns []Column
}

// Column is a column of a Relation.
type Column struct {
	Name string
	Type uint32
	Mod  int32
	// Identity means that the old row has it.
	Identity bool
}

// Message has the fields of its Kind set. It is meant to be used again for each message.
type Message struct {
	Kind Kind
	// LSN is where a Begin's commit record starts, or where a Commit's ends.
	LSN pglogrepl.LSN
	// Time is a Begin's commit time, in microseconds since 1970.
	Time int64
	XID  uint32

	Relation *Relation
	// OID is the relation of a row. Old is empty if the message has no old row.
	OID      uint32
	Old, New []Cell
	Size     uint32
	// Truncated lists relations.
	Truncated []uint32
}

// ErrMalformed means that a message does not have the form of its kind.
var ErrMalformed = errors.New("the server sent a malformed change message")

// epoch is the year 2000, in microseconds since 1970.
const epoch = 946684800e6

// Parse reads one message.
func (m *Message) Parse(data []byte) error {
	r := reader{rest: data}
	switch m.Kind = Kind(r.byte()); m.Kind {
	case Begin:
		m.LSN, m.Time, m.XID = pglogrepl.LSN(r.uint64()), int64(r.uint64())+epoch, r.uint32()
	case Commit:
		r.take(1 + 8)
		m.LSN = pglogrepl.LSN(r.uint64())
		r.take(8)
	case Describe:
		m.Relation = r.relation()
	case Insert, Update, Delete:
		m.parseRow(&r)
	case Truncate:
		count := r.uint32()
		r.byte()
		r.failed = r.failed || count == 0
		for m.Truncated = m.Truncated[:0]; count > 0 && !r.failed; count-- {
			m.Truncated = append(m.Truncated, r.uint32())
		}
	case Oversized:
		m.OID, m.Size = r.uint32(), r.uint32()
	case Origin, Type:
		return nil
	default:
		r.failed = true
	}
	if r.failed || len(r.rest) > 0 {
		return fmt.Errorf("%w, of the kind %q", ErrMalformed, rune(m.Kind))
	}
	return nil
}

func (m *Message) parseRow(r *reader) {
	m.OID, m.Old, m.New = r.uint32(), m.Old[:0], m.New[:0]
	mark := r.byte()
	if m.Kind != Insert && (mark == 'K' || mark == 'O') {
		if m.Old = r.cells(m.Old); m.Kind == Delete {
			return
		}
		mark = r.byte()
	}
	r.failed = r.failed || mark != 'N' || m.Kind == Delete
	m.New = r.cells(m.New)
}

// reader yields zeros once it has failed.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) take(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.rest, r.failed = nil, true
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) byte() byte {
	if b := r.take(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

func (r *reader) uint16() int { return int(r.byte())<<8 | int(r.byte()) }

func (r *reader) uint32() uint32 {
	if b := r.take(4); len(b) == 4 {
		return binary.BigEndian.Uint32(b)
	}
	return 0
}

func (r *reader) uint64() uint64 { return uint64(r.uint32())<<32 | uint64(r.uint32()) }

func (r *reader) string() string {
	text := string(r.take(bytes.IndexByte(r.rest, 0)))
	r.byte()
	return text
}

func (r *reader) relation() *Relation {
	relation := &Relation{OID: r.uint32(), Schema: r.string(), Table: r.string(), Full: r.byte() == 'f'}
	for count := r.uint16(); count > 0 && !r.failed; count-- {
		relation.Columns = append(relation.Columns, Column{Identity: r.byte()&1 != 0, Name: r.string(), Type: r.uint32(), Mod: int32(r.uint32())})
	}
	return relation
}

func (r *reader) cells(cells []Cell) []Cell {
	for count := r.uint16(); count > 0 && !r.failed; count-- {
		switch state := State(r.byte()); state {
		case Text:
			cells = append(cells, Cell{State: Text, Data: r.take(int(r.uint32()))})
		case Null, Unchanged:
			cells = append(cells, Cell{State: state})
		default:
			r.failed = true
		}
	}
	return cells
}
