package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/limit"
	"github.com/freshet-cdc/freshet/pkg/internal/source/postgres/catalog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/postgres/pgoutput"
	"github.com/freshet-cdc/freshet/pkg/internal/source/postgres/value"
)

// decoder turns the rows of one relation into changes.
type decoder struct {
	relation   *pgoutput.Relation
	generation int
	// table is nil if the rows are not wanted.
	table  *catalog.Followed
	shape  *catalog.Shape
	values []value.Decoder
	// from has each column's place in the relation, or -1. It is nil if that is the column's own.
	from []int
	// enums are the columns whose values should be among terms.
	enums []int
	terms map[string]bool

	intake        change.Intake
	before, after []pgoutput.Cell
}

// compile takes the table, and what it is today if it still exists.
func (d *decoder) compile(f *catalog.Followed, today *catalog.Table) {
	d.table, d.shape, d.terms = f, f.Current(), map[string]bool{}
	moved := false
	for i, c := range d.shape.Columns {
		j := slices.IndexFunc(d.relation.Columns, func(logged pgoutput.Column) bool { return logged.Name == c.Name })
		d.values, d.from, moved = append(d.values, c.Type.Decoder()), append(d.from, j), moved || i != j
		if c.Type.Enum && today != nil && today.Same(c) != nil && today.Same(c).Type == c.Type {
			d.enums = append(d.enums, i)
		}
	}
	if !moved {
		d.from = nil
	}
	if len(d.enums) > 0 {
		for _, term := range today.Terms {
			d.terms[term] = true
		}
	}
}

// row delivers a row message. One that cannot be decoded stops only its table.
func (s *stream) row(ctx context.Context, m *pgoutput.Message) (err error) {
	d := s.last
	if d == nil || d.relation.OID != m.OID {
		if d, err = s.bound(ctx, m.OID); err != nil {
			return err
		}
		if s.last, d.intake = d, nil; d.table != nil {
			d.intake = s.sink.Intake(d.shape.Name)
		}
	}
	if d.intake == nil {
		return nil
	}
	if err := s.decode(d, m); err != nil {
		s.last = nil
		return s.confine(d.shape.Name, err)
	}
	if s.lookups.full() {
		s.last = nil
		return s.lookUp(ctx)
	}
	return nil
}

// confine turns an error that concerns one table into that table's failure.
func (l *Log) confine(name change.Name, err error) error {
	if failure, ok := errors.AsType[*change.TableError](err); ok {
		l.sink.Fail(name, failure.Cause+" (at "+string(l.stamp.Position)+")")
		return nil
	}
	return err
}

// arrange puts cells in the table's order. What the log lacks is marked as unchanged.
func (d *decoder) arrange(into *[]pgoutput.Cell, cells []pgoutput.Cell) ([]pgoutput.Cell, error) {
	switch {
	case len(cells) == 0:
		return nil, nil
	case len(cells) != len(d.relation.Columns):
		return nil, &change.TableError{Cause: "a logged row has other columns than its description"}
	case d.from == nil:
		return cells, nil
	}
	*into = (*into)[:0]
	for _, j := range d.from {
		cell := pgoutput.Cell{State: pgoutput.Unchanged}
		if j >= 0 {
			cell = cells[j]
		}
		*into = append(*into, cell)
	}
	return *into, nil
}

func (l *Log) decode(d *decoder, m *pgoutput.Message) error {
	if m.Kind == pgoutput.Oversized {
		return limit.LargeMessage(int(m.Size))
	}
	before, err := d.arrange(&d.before, m.Old)
	if err != nil {
		return err
	}
	after, err := d.arrange(&d.after, m.New)
	if err != nil {
		return err
	}
	if after == nil && (before == nil || m.Kind != pgoutput.Delete) {
		return &change.TableError{Cause: "a logged row has no columns"}
	}
	key, op := d.intake.Key(), change.Insert
	if m.Kind != pgoutput.Insert {
		if err := d.checkOld(before); err != nil {
			return err
		}
	}
	rows := d.intake.Rows()
	var image []pgoutput.Cell
	if m.Kind == pgoutput.Update {
		// An unchanged value is never null, so a null in the old row is one that the log left out.
		for i := range before {
			if after[i].State == pgoutput.Unchanged && before[i].State == pgoutput.Text {
				after[i] = before[i]
			}
		}
		if before == nil || sameKey(key, before, after) {
			if rows.Before != nil {
				image = before
			}
			op, before = change.Update, nil
		}
	}
	whole := rows.Len()
	if before != nil {
		err = l.add(d, rows, change.Delete, before, nil)
	}
	if after != nil && err == nil {
		d.checkLabels(after)
		err = l.add(d, rows, op, after, image)
	}
	if err != nil {
		rows.Truncate(whole)
		return err
	}
	return d.intake.Filled()
}

// checkOld fails unless an update or a delete says which row it is about.
func (d *decoder) checkOld(before []pgoutput.Cell) error {
	known := len(d.shape.Key) == 0 && before != nil && (d.relation.Full || d.table.ViaRoot)
	if len(d.shape.Key) > 0 {
		known = before == nil || !slices.ContainsFunc(d.intake.Key(), func(i int) bool { return before[i].State != pgoutput.Text })
	}
	if !known && d.relation.Full && before != nil && !d.table.ViaRoot {
		return &change.TableError{Cause: "a logged row has a null in its key; make the key's columns NOT NULL again, or give the table another key"}
	} else if !known {
		return &change.TableError{Cause: "the log has no old values for its key; make the key its replica identity, or use REPLICA IDENTITY FULL"}
	}
	return nil
}

// sameKey is false without a key, where an update is a delete and an insert.
func sameKey(key []int, before, after []pgoutput.Cell) bool {
	for _, i := range key {
		if before[i].State != after[i].State || !bytes.Equal(before[i].Data, after[i].Data) {
			return false
		}
	}
	return len(key) > 0
}

// checkLabels notices a label that was added and renamed between two comparisons of the catalog.
func (d *decoder) checkLabels(cells []pgoutput.Cell) {
	for _, i := range d.enums {
		if cells[i].State != pgoutput.Text {
			continue
		}
		for label := range d.shape.Columns[i].Type.Elements(cells[i].Data) {
			d.table.Relabelled = d.table.Relabelled || !d.terms[string(label)]
		}
	}
}

// add delivers a row, with its before image unless that is nil.
func (l *Log) add(d *decoder, rows *change.Rows, op change.Op, cells, image []pgoutput.Cell) error {
	l.stamp.Seq = l.sink.NextSeq()
	if op != change.Delete && slices.ContainsFunc(cells, func(c pgoutput.Cell) bool { return c.State == pgoutput.Unchanged }) {
		return l.lookups.add(d, op, l.stamp, cells, image)
	}
	return d.add(rows, op, l.stamp, cells, image)
}

func (d *decoder) add(rows *change.Rows, op change.Op, stamp change.Stamp, cells, image []pgoutput.Cell) error {
	if err := d.fill(rows.Columns, cells); err != nil {
		return err
	}
	if rows.End(op, stamp); image == nil {
		return nil
	}
	// A null may stand for a column outside the replica identity, and under its table's name a partition hides its own.
	whole := d.relation.Full && !d.table.ViaRoot
	var lacks []int
	for i, cell := range image {
		if cell.State == pgoutput.Unchanged || cell.State == pgoutput.Null && !whole {
			lacks = append(lacks, i)
		}
	}
	if err := d.fill(rows.Before.Columns, image); err != nil {
		return err
	}
	rows.EndImage(lacks)
	return nil
}

func (d *decoder) fill(columns []change.Column, cells []pgoutput.Cell) error {
	for i := range cells {
		if cells[i].State != pgoutput.Text {
			columns[i].AddNull()
		} else if err := d.values[i](&columns[i], cells[i].Data); err != nil {
			return undecodable(d.shape.Columns[i].Name, err)
		}
	}
	return nil
}

func undecodable(column string, err error) error {
	return &change.TableError{Cause: fmt.Sprintf("column %q: %v", column, err)}
}
