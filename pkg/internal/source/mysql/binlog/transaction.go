package binlog

import (
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"
)

// Ending says how a group of events ends.
type Ending int

const (
	// Nothing is an event between transactions. It only moves the position.
	Nothing Ending = iota
	// Commit ends a transaction, or a statement that is one by itself.
	Commit
	// Prepare ends the first half of an XA transaction, whose steps count only
	// when a CommitPrepared with its XID follows.
	Prepare
	// CommitPrepared and RollbackPrepared have no steps of their own.
	CommitPrepared
	RollbackPrepared
)

// Transaction is one group of events. It holds until the reader's next call.
type Transaction struct {
	Ending     Ending
	Start, End Place
	Tail       Tail
	GTID       GTID
	// Time is the commit's, in microseconds since 1970.
	Time int64
	XID  string
	// Previous is set by the event that opens a file: what all earlier files hold.
	Previous *GTIDs
	// Gap, if set, says why changes are missing from the log here.
	Gap string
	// Steps is empty for a Large transaction, which has to be replayed.
	Steps []Step
	Large bool

	// undone lists the runs of steps that were rolled back.
	undone [][2]int
}

// Step is a statement, or rows of one table.
type Step struct {
	Statement *Statement
	Rows      Rows
	number    int
}

// Undone reports whether a step was rolled back. The log keeps such steps when
// the transaction also touched something that cannot roll back.
func (t *Transaction) Undone(step Step) bool {
	return slices.ContainsFunc(t.undone, func(run [2]int) bool { return run[0] <= step.number && step.number < run[1] })
}

// Clone returns a copy that outlives the reader's next call.
func (t *Transaction) Clone() *Transaction {
	clone := *t
	clone.Steps = slices.Clone(t.Steps)
	for i := range clone.Steps {
		clone.Steps[i].Rows.Data = slices.Clone(clone.Steps[i].Rows.Data)
	}
	return &clone
}

// Statement is a logged statement, in its client's character set.
type Statement struct {
	SQL       []byte
	Database  string
	Status    []byte
	ErrorCode uint16
	Thread    uint32
}

// Action says what a row event did.
type Action int

// The actions. PartialUpdate may give JSON values as differences.
const (
	Insert Action = iota
	Update
	PartialUpdate
	Delete
)

// Rows is a row event.
type Rows struct {
	Table  *TableMap
	Action Action
	// Data is the count of columns, which columns each image has, and the images.
	Data []byte
	// Oversized, if set, is the size of an event that there was no memory for. It then has no Data.
	Oversized int
}

// TableMap is how the log describes a table. Equal descriptions share one pointer.
type TableMap struct {
	*replication.TableMapEvent
	wanted bool
}

// Extras is what newer servers add to a table map, by column.
type Extras struct {
	Unsigned   map[int]bool
	Collations map[int]uint64
}

// Extras returns nothing for lists that the library cannot match to the columns.
func (m *TableMap) Extras() Extras {
	var extras Extras
	extras.Unsigned, _ = guarded(func() (map[int]bool, error) { return m.UnsignedMap(), nil })
	extras.Collations, _ = guarded(func() (map[int]uint64, error) { return m.CollationMap(), nil })
	return extras
}
