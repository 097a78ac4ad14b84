package document

import (
	"bytes"
	"fmt"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// Writer appends one collection's documents to an intake. It is for one goroutine.
type Writer struct {
	shape  Shape
	intake change.Intake
	masker *masker
	// bare means that the key is the _id as it is.
	bare bool
	// dialect is that of a document that has one column.
	dialect dialect
	// spread is nil where a document has one column.
	spread *spread
	// The buffers are reused for each row.
	key, maskedKey, masked []byte
}

// NewWriter returns a *change.TableError if the intake's masks would break the key.
func NewWriter(shape Shape, intake change.Intake, hashKey config.Secret) (*Writer, error) {
	w := &Writer{shape: shape, intake: intake, masker: newMasker(intake.Masks(), hashKey)}
	w.bare = len(shape.ShardKey) == 0 && len(intake.Masks()) == 0
	for _, path := range append([]string{ID}, shape.ShardKey...) {
		if w.masker.breaks(path) {
			return nil, &change.TableError{Cause: fmt.Sprintf("%q is part of its key, and can have no mask but hash; correct columns in its table_options", path)}
		}
	}
	if shape.Form != config.DocString {
		w.spread = newSpread(shape, intake)
	}
	return w, nil
}

// MarkLongs has a document that has one column keep the type of its 64-bit integers.
func (w *Writer) MarkLongs() { w.dialect = longs }

// Intake returns where the rows go.
func (w *Writer) Intake() change.Intake { return w.intake }

// Write appends a whole document.
func (w *Writer) Write(op change.Op, stamp change.Stamp, document Value) error {
	rows, err := w.add(document, false)
	if err != nil {
		return err
	}
	rows.End(op, stamp)
	return w.intake.Filled()
}

// Update is Write for a document that keeps its key. What it was before may be absent.
func (w *Writer) Update(stamp change.Stamp, document, before Value) error {
	if !w.keeps(before) {
		return w.Write(change.Update, stamp, document)
	}
	rows, err := w.add(document, false)
	if err != nil {
		return err
	}
	rows.End(change.Update, stamp)
	if _, err := w.add(before, true); err != nil {
		rows.Truncate(rows.Len() - 1)
		return err
	}
	rows.EndImage(nil)
	return w.intake.Filled()
}

func (w *Writer) keeps(before Value) bool { return !before.Absent() && w.intake.Rows().Before != nil }

// add appends a document's values to the intake's rows, or to their images.
func (w *Writer) add(document Value, image bool) (*change.Rows, error) {
	id := document.Get(ID)
	if id.Absent() {
		return nil, &change.TableError{Cause: "it has a document with no _id; exclude it"}
	}
	masked := w.masker.apply(&w.masked, document)
	if w.spread != nil {
		if err := w.spread.sort(masked); err != nil {
			return nil, err
		}
	}
	rows := w.intake.Rows()
	columns := rows.Columns
	if image {
		columns = rows.Before.Columns
	}
	var rest []change.Column
	if w.bare {
		rest = addID(columns, id, id)
	} else {
		w.key = w.shape.AppendKey(w.key[:0], document)
		rest = w.addKey(columns, Of(w.key))
	}
	if w.spread != nil {
		w.spread.add(columns, masked)
	} else {
		rest[0].Extend(w.dialect.value(rest[0].Bytes, masked))
	}
	return rows, nil
}

// Delete appends the row that deletes a documentKey. It has the document's values too, if before images are kept and there is one.
func (w *Writer) Delete(stamp change.Stamp, key, before Value) error {
	if key.Get(ID).Absent() {
		return &change.TableError{Cause: "it had a document with no _id; exclude it"}
	} else if w.keeps(before) && bytes.Equal(w.shape.AppendIdentity(nil, key), w.shape.AppendIdentity(nil, Of(w.shape.AppendKey(nil, before)))) {
		return w.Write(change.Delete, stamp, before)
	}
	rows := w.intake.Rows()
	rest := w.addKey(rows.Columns, key)
	for i := range rest {
		rest[i].AddNull()
	}
	rows.End(change.Delete, stamp)
	return w.intake.Filled()
}

// addKey returns the columns after the key's. The type is that of the unmasked _id, since 1 and "1" hash alike.
func (w *Writer) addKey(columns []change.Column, key Value) []change.Column {
	masked := w.masker.apply(&w.maskedKey, key)
	c := addID(columns, masked.Get(ID), key.Get(ID))
	if len(w.shape.ShardKey) == 0 {
		return c
	}
	c[0].Extend(w.shape.appendShardKey(c[0].Bytes, masked))
	return c[1:]
}

func addID(c []change.Column, masked, id Value) []change.Column {
	c[0].Extend(appendText(c[0].Bytes, masked))
	c[1].Extend(append(c[1].Bytes, typeName(id)...))
	return c[2:]
}
