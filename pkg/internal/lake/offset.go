package lake

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// Offset is the offset file: a source's whole state, and the only commit point.
type Offset struct {
	Header
	// Batch counts commits, and Attempt identifies the writer of this one.
	Batch     int64     `json:"batch"`
	Attempt   string    `json:"attempt"`
	Committed time.Time `json:"committed"`

	Position change.Position `json:"position,omitzero"`
	// CaughtUp means that the position was the log's head when it was committed.
	CaughtUp bool `json:"caught_up"`
	// Lost says why the log cannot be followed from the position. Every table
	// is then stale, until the log is back or a person resumes.
	Lost string `json:"lost,omitempty"`
	// TakingOver means that the log is read from another job's offset, and has yet to be caught up with.
	TakingOver bool `json:"taking_over,omitempty"`
	// Seq is the last number given to a row.
	Seq int64 `json:"seq"`

	// Tables are in order of name. DDL has a table of statements for each database.
	Tables []*table.Table `json:"tables"`
	DDL    []*table.Table `json:"ddl,omitempty"`
	// Applied lists the requests that have been carried out and may not be deleted yet.
	Applied []string `json:"applied,omitempty"`

	// Epoch counts the rewrites, and whatever else has spoiled those being prepared. Rewrite is the ID of the last.
	Epoch   int64  `json:"epoch,omitempty"`
	Rewrite string `json:"rewrite,omitempty"`

	// Ledger is the DynamoDB table that a run last used. A deployment's need not be in the config.
	Ledger string `json:"ledger,omitempty"`

	// Schemas is the address of the catalog and the layouts.
	Schemas string `json:"schemas"`
	// Manifests is the number of the last manifest. Manifest is this batch's, if it has files.
	Manifests int64     `json:"manifests"`
	Manifest  *Manifest `json:"manifest,omitempty"`

	// Catalog is stored under Schemas.
	Catalog json.RawMessage `json:"-"`
	// version is the offset file's when it was read, and content its content's digest.
	version store.Version
	content [sha256.Size]byte
	// latest means that the lake was seen to have no later manifest.
	latest bool
}

// schemas is the large part of the state, stored under a digest of itself.
type schemas struct {
	Header
	Catalog json.RawMessage `json:"catalog,omitempty"`
	Layouts []layoutOf      `json:"layouts"`
}

type layoutOf struct {
	change.Name
	DDL     bool          `json:"ddl,omitempty"`
	Version int           `json:"version"`
	Layout  *table.Layout `json:"layout"`
}

func (l *Lake) offsetKey() string { return l.key("offset.json") }

// Read returns the committed state. Its Batch is zero if there is none yet.
func (l *Lake) Read(ctx context.Context) (*Offset, error) {
	o, err := l.readOffset(ctx)
	if err == nil {
		err = l.readSchemas(ctx, o)
	}
	if err != nil {
		return nil, err
	}
	return o, nil
}

func (l *Lake) readOffset(ctx context.Context) (*Offset, error) {
	o, version, err := get[Offset](ctx, l, l.offsetKey())
	if errors.Is(err, store.ErrNotFound) {
		return &Offset{Header: header()}, nil
	} else if err != nil {
		return nil, err
	}
	o.version = version
	return o, nil
}

func (l *Lake) readSchemas(ctx context.Context, o *Offset) error {
	if o.version == store.Absent {
		return nil
	}
	stored, _, err := get[schemas](ctx, l, o.Schemas)
	if err != nil {
		return fmt.Errorf("read the schemas that the offset file names: %w", err)
	}
	for _, entry := range stored.Layouts {
		if t := o.find(entry.Name, entry.DDL); t != nil && t.Version(entry.Version) != nil {
			t.Version(entry.Version).Layout = entry.Layout
		}
	}
	for _, t := range slices.Concat(o.Tables, o.DDL) {
		if t.Capturing() && t.Last() == nil || slices.ContainsFunc(t.Versions, func(v *table.Version) bool { return v.Layout == nil }) {
			return fmt.Errorf("%s does not match %s for %s; restore the last versions that Freshet wrote", l.offsetKey(), o.Schemas, t.Name)
		}
	}
	o.Catalog = stored.Catalog
	o.content, err = o.digest()
	return err
}

// All returns the tables, and then the DDL tables.
func (o *Offset) All() []*table.Table { return slices.Concat(o.Tables, o.DDL) }

// Target returns the way into a version of one of All, for rows of a layout.
func (o *Offset) Target(t *table.Table, version *table.Version, layout *table.Layout) Target {
	return Target{Name: t.Name, DDL: o.Table(t.Name) != t, Version: version.ID, Layout: layout}
}

// Checkpoint returns what the source resumes from.
func (o *Offset) Checkpoint() change.Checkpoint {
	return change.Checkpoint{Position: o.Position, Catalog: o.Catalog}
}

// Table returns a table's state, or nil.
func (o *Offset) Table(name change.Name) *table.Table { return o.find(name, false) }

// Notice returns a table's state, which is new if it had none.
func (o *Offset) Notice(name change.Name) *table.Table { return notice(&o.Tables, name) }

// Statements returns the state of a database's DDL table, which is new if it had none.
func (o *Offset) Statements(database string) *table.Table {
	return notice(&o.DDL, change.Name{Database: database, Table: database + "_ddl"})
}

func search(tables []*table.Table, name change.Name) (int, bool) {
	return slices.BinarySearchFunc(tables, name, func(t *table.Table, name change.Name) int { return t.Compare(name) })
}

func notice(tables *[]*table.Table, name change.Name) *table.Table {
	i, found := search(*tables, name)
	if !found {
		*tables = slices.Insert(*tables, i, table.New(name))
	}
	return (*tables)[i]
}

func (o *Offset) find(name change.Name, ddl bool) *table.Table {
	tables := o.Tables
	if ddl {
		tables = o.DDL
	}
	if i, found := search(tables, name); found {
		return tables[i]
	}
	return nil
}

// digest covers the state, and not the batch that brought it.
func (o *Offset) digest() ([sha256.Size]byte, error) {
	state := *o
	state.Batch, state.Attempt, state.Committed, state.Manifest = 0, "", time.Time{}, nil
	body, err := json.Marshal(state)
	return sha256.Sum256(body), err
}

// storeSchemas writes the catalog and the layouts, if they have changed.
func (l *Lake) storeSchemas(ctx context.Context, o *Offset) error {
	document := schemas{Header: header(), Catalog: o.Catalog}
	for i, t := range slices.Concat(o.Tables, o.DDL) {
		for _, v := range t.Versions {
			document.Layouts = append(document.Layouts, layoutOf{Name: t.Name, DDL: i >= len(o.Tables), Version: v.ID, Layout: v.Layout})
		}
	}
	body, err := json.Marshal(document)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(body)
	if key := l.key("schemas/" + hex.EncodeToString(sum[:16]) + ".json"); key != o.Schemas {
		if _, err := create(ctx, l, key, json.RawMessage(body)); err != nil {
			return err
		}
		o.Schemas = key
	}
	return nil
}

// GiveUpLog makes every table stale for good, so that the next reading of a lost log starts at its head.
func (o *Offset) GiveUpLog() {
	if o.Lost == "" {
		return
	}
	for _, t := range o.Tables {
		if t.State != table.Retired {
			t.Fail(o.Lost)
		}
	}
	o.Position, o.Lost = change.Position{}, ""
}

// StateOf names a table's state for people, and gives its cause.
func (o *Offset) StateOf(t *table.Table) (state, cause string) {
	switch {
	case o.Lost != "" && t.State != table.Retired:
		return string(table.Stale), o.Lost
	case t.State == table.Live && len(t.Snapshots) > 0:
		return "snapshotting", ""
	}
	return string(t.State), t.Cause
}
