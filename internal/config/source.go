package config

import "time"

// Source is one database server, or one archive of events, and what to copy from it.
type Source struct {
	// ID is ready for directory names: lower-cased, and with _ for each -.
	ID  string
	URL URL
	// Tables and Exclude are globs, each with its database part spelled out.
	// Read them through Selects and MaySelect.
	Tables, Exclude []string
	Mode            Mode
	// Start applies to the first run in ModeCDC only. For Snowplow it applies to every run.
	Start Start
	OnDDL Policy
	// Resnapshot allows the re-snapshot that some DDL calls for.
	Resnapshot bool
	// HashKey is the HMAC key of the Hash mask.
	HashKey Secret
	// Window is the longest time that one run spends reading the log.
	Window    time.Duration
	Partition Partition
	Snapshot  Snapshot
	Verify    Verify
	Retention Retention
	// TableOptions is keyed by database + "." + table, with no escapes. Read it
	// through Options, which also covers the tables that have no entry.
	TableOptions map[string]TableOptions
	// Documents is for MongoDB.
	Documents Documents
	// Slot and Publication name PostgreSQL's. Each is empty if Freshet is to choose the name.
	Slot, Publication string
	// Settle is for Snowplow: a folder with no _SUCCESS is finished once it has been unchanged for so long. Zero is never.
	Settle time.Duration
	AWS    Function
}

// Documents is the form in which a collection's documents are written.
type Documents string

// The forms. DocString is the default.
const (
	// DocString has the whole document in one column, as Extended JSON.
	DocString Documents = "doc-string"
	// TopLevelString and TopLevelType have a column for each top-level field: of strings, or of the field's type.
	TopLevelString Documents = "top-level-string"
	TopLevelType   Documents = "top-level-type"
)

// Snapshot says how a source's existing rows are read.
type Snapshot struct {
	// ChunkRows is the number of rows that one chunk aims for.
	ChunkRows int64
	// Parallel is the number of chunks read at once.
	Parallel int
	// URL is a replica to read from; nil means the source itself.
	URL *URL
	// MaxRowsPerSecond caps the read rate; 0 means no cap.
	MaxRowsPerSecond int64
	// Start says whether a deployment begins snapshots by itself.
	Start Trigger
}

// Verify says how a deployment compares a source with its lake.
type Verify struct {
	// Every is the time between two checks of a table; zero means never.
	Every time.Duration
	// Repair mends what differs.
	Repair bool
}

// Retention says how long the lake keeps what current state does not need. Zero is for ever.
type Retention struct {
	// History is how long a row stays after another has superseded it, and a d row keeps its old values.
	History time.Duration
	// Versions is how long a table's version stays after the next one began.
	Versions time.Duration
}

// Trigger says who starts a deployment's snapshots.
type Trigger string

// The triggers. Auto is the default.
const (
	Auto   Trigger = "auto"
	Manual Trigger = "manual"
)

// TableOptions are the settings of one table.
type TableOptions struct {
	// Name replaces the table's name in the lake; empty keeps it.
	Name string
	// Key names the key columns of a table that has no key of its own.
	Key []string
	// Where is an SQL condition, or for MongoDB a filter in Extended JSON, that limits snapshots, but not changes.
	Where string
	// PartitionBy names an event-time column; empty means commit time.
	PartitionBy string
	// Columns is keyed by column name, or for MongoDB by dotted path, as the
	// config spells it. A mask ignores case, so no two keys differ only in that.
	Columns    map[string]Mask
	OnDDL      Policy
	Resnapshot bool
	Documents  Documents
	Retention  Retention
	Checks     Checks
}

// Options returns a table's settings, with OnDDL, Resnapshot, Documents and Retention taken
// from the source unless the table sets its own.
func (s *Source) Options(database, table string) TableOptions {
	if o, ok := s.TableOptions[database+"."+table]; ok {
		return o
	}
	return s.defaults()
}

func (s *Source) defaults() TableOptions {
	return TableOptions{OnDDL: s.OnDDL, Resnapshot: s.Resnapshot, Documents: s.Documents, Retention: s.Retention}
}

// Mode says whether a source's existing rows, its changes or both are copied.
type Mode string

// The modes. ModeSnapshotCDC is the default.
const (
	ModeSnapshotCDC Mode = "snapshot+cdc"
	ModeCDC         Mode = "cdc"
	ModeSnapshot    Mode = "snapshot"
)

// Policy says what happens to a table whose columns or key change.
type Policy string

// The policies. Halt is the default.
const (
	Halt    Policy = "halt"
	Version Policy = "version"
	Evolve  Policy = "evolve"
)

// Partition is the span of time that one partition of a table covers.
type Partition string

// The spans. Day is the default.
const (
	Day  Partition = "day"
	Hour Partition = "hour"
)

// Mask says how a column is altered on its way to the lake. The zero Mask
// leaves it alone.
type Mask string

// The masks.
const (
	// Hash writes the HMAC-SHA256 of the value's text, in hex.
	Hash Mask = "hash"
	// Drop leaves the column out.
	Drop Mask = "drop"
	// Text writes the value as a string.
	Text Mask = "text"
)
