package change

import (
	"context"
	"encoding/json"
	"slices"
	"time"
)

// Source is a database server. It is safe for concurrent use.
type Source interface {
	// Selects reports whether a table is one to copy.
	Selects(name Name) bool
	// Log opens the log at a checkpoint, or at the configured start for one with
	// no position. It returns a *LostError if the log no longer has that place.
	// It, or Read, returns a *BusyError while the server lets another have the log.
	Log(ctx context.Context, from Checkpoint) (Log, error)
	// Reader opens a connection that sees every transaction up to a checkpoint.
	Reader(ctx context.Context, at Checkpoint) (Reader, error)
	// Estimate guesses how many rows of a table meet a condition. It fails for
	// one that the server does not accept.
	Estimate(ctx context.Context, name Name, where Condition) (int64, error)
	// Teardown removes what the source has created on the server, and describes each thing.
	Teardown(ctx context.Context, at Checkpoint) ([]string, error)
	Close()
}

// Condition is met by a row that meets all of its parts, which are in the source's own language.
type Condition []string

// Where returns the condition of those parts that are not empty.
func Where(parts ...string) Condition {
	return slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" })
}

// Log reads a source's changes. It is for one goroutine.
type Log interface {
	// Read delivers whole transactions until the log's head as of the call, and
	// then reports true; or until the sink has had enough. A cutoff that is not
	// zero interrupts it with ErrOutOfTime.
	Read(ctx context.Context, sink Sink, cutoff time.Time) (bool, error)
	// Discover lists the selected tables, and reads the definitions that are
	// wanted. It keeps those that hold as of the present position.
	Discover(ctx context.Context, wanted func(Name) bool, cutoff time.Time) (Discovery, error)
	// Schema describes a table as of the present position. It returns
	// ErrUndefined, or a *TableError for a table that cannot be captured.
	Schema(name Name) (Schema, error)
	// Checkpoint delivers any rows still owed to the sink, and returns the
	// position after the last transaction that was delivered.
	Checkpoint(ctx context.Context) (Checkpoint, error)
	// Acknowledge tells the server that the last Checkpoint is committed and
	// published, so that it may let go of the log before it.
	Acknowledge(ctx context.Context) error
	// Passed reports whether the position is at or after a Chunk's Head.
	Passed(head json.RawMessage) bool
	Gauge() Gauge
	Close()
}

// Gauge measures a log and the reading of it.
type Gauge struct {
	// Done and Total are in any one unit, from where Read began to the head.
	Done, Total int64
	// Retention is how long the server keeps its log; zero if unknown or for ever.
	Retention time.Duration
	// Retained is how many bytes of log the server keeps for this reader's sake; nil if it keeps none so.
	Retained *int64
}

// Discovery is what Discover found.
type Discovery struct {
	// Listed are the selected tables that the server has.
	Listed []Name
	// Defined tables now have a Schema, or a reason why not.
	Defined []Name
	// Unsettled tables are changed by statements that lie ahead in the log.
	Unsettled []Name
}

// Sink receives what a Log reads. Whatever arrives between Begin and Boundary
// is one committed transaction.
type Sink interface {
	// Begin announces a transaction. A large one is streamed and may break off,
	// so the sink first commits everything before it.
	Begin(large bool) error
	// Intake returns where a table's rows go, or nil if they are not wanted. It
	// holds until the next call of Begin, Statement or Fail.
	Intake(name Name) Intake
	// KeepsBefore reports whether the Rows of a table's Intake would have a Before.
	KeepsBefore(name Name) bool
	// NextSeq numbers a change.
	NextSeq() int64
	Statement(Statement) error
	// Fail stops a table whose changes cannot be followed.
	Fail(name Name, cause string)
	// Reread calls for a snapshot of a table, since some change could not be delivered.
	Reread(name Name, missing string)
	// Boundary ends a transaction, or reports progress without one. It returns
	// true when the sink has had enough.
	Boundary() (bool, error)
}

// Intake takes one table's rows.
type Intake interface {
	// Key returns the indexes of the key's columns.
	Key() []int
	// Rows returns the batch to append to. It holds until Filled.
	Rows() *Rows
	// Filled takes the rows appended. It returns a *TableError if it cannot.
	Filled() error

	// Fields returns the columns of Rows: the Schema's, and then those found in documents.
	Fields() []Field
	// Widen adds a column for each field of a document that has none among those
	// found. Another writer may have given it another type, and found others, so
	// call Fields and Rows again. It must be called between rows, and returns a
	// *TableError if there are too many.
	Widen(fields []Field) error
	// Masks are those that a source of documents must apply to them, first of
	// all. Other sources have none, and their columns are masked later.
	Masks() []Mask
}

// Mask alters the values at a dotted path of a document.
type Mask struct {
	Path string   `json:"path"`
	Kind MaskKind `json:"kind"`
}

// MaskKind is spelled as in the config.
type MaskKind string

// The kinds of mask.
const (
	Hash MaskKind = "hash"
	Drop MaskKind = "drop"
	Text MaskKind = "text"
)

// Statement is a logged statement and what it did to the selected tables.
type Statement struct {
	// Stamp has no Seq.
	Stamp Stamp
	// End is the place after its transaction, if the source tells.
	End     string
	Effects []Effect
	// Anything, if set, is why it may have changed any table at all.
	Anything string
	// Text is for the DDL table, which gets a row for each of Subjects. A
	// subject with no Table is a database.
	Text     string
	Subjects []Name
}

// Reader reads tables' present rows. It is for one goroutine.
type Reader interface {
	// Split returns the bounds between ranges of about so many rows each, for a
	// table with an estimate of more. Only the source reads a Bound, and only
	// the server compares them.
	Split(ctx context.Context, name Name, where Condition, estimate, rows int64) ([]Bound, error)
	// Read appends the rows of a range to the intake, in key order.
	Read(ctx context.Context, r Range, stamp Stamp, into Intake) (Chunk, error)
	// Match returns a condition that the rows with some keys meet, in a form
	// that lets the server use an index. Other rows may meet it too. The keys
	// are of the named columns, and are not hashed. It returns ErrUnmatchable
	// if it cannot be sure to find them all.
	Match(ctx context.Context, name Name, columns []string, keys []Key) (string, error)
	Close()
}

// Bound is a value of a table's key. The empty Bound is no bound.
type Bound string

// Range selects rows for a Reader.
type Range struct {
	Name  Name
	Where Condition
	// After is excluded and Through included.
	After, Through Bound
	// Limit and Cutoff end a read early, if the table has a key to go on from.
	Limit  int64
	Cutoff time.Time
}

// Chunk describes a finished read.
type Chunk struct {
	// Next is the bound to go on after. It is empty if the range is done.
	Next Bound
	// Head is the log's head after the read.
	Head json.RawMessage
}
