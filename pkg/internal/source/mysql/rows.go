package mysql

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/limit"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/binlog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/catalog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/row"
)

// decoder turns the row events of one table map into changes.
type decoder struct {
	name  change.Name
	table *catalog.Table
	*row.Logged
}

// rows delivers a row event. One that cannot be decoded stops only its table.
func (l *Log) rows(ctx context.Context, event binlog.Rows, undone bool) error {
	d := l.decoders[event.Table]
	if d == nil {
		const mostDecoders = 20000
		if len(l.decoders) > mostDecoders {
			clear(l.decoders)
		}
		d = &decoder{name: l.server.Fold(change.Name{Database: string(event.Table.Schema), Table: string(event.Table.Table)})}
		l.decoders[event.Table] = d
	}
	table := l.catalog.Table(d.name)
	if undone && table != nil && table.Transactional || table == nil && l.sequence(d.name, event.Table) {
		return nil
	}
	intake := l.sink.Intake(d.name)
	if intake == nil {
		return nil
	}
	if err := l.confine(d.name, l.decode(d, table, event, intake)); err != nil {
		return err
	}
	if l.lookups.full() {
		return l.lookUp(ctx)
	}
	return nil
}

// sequence recognises one of MariaDB's, which are logged as tables of one fixed shape.
func (l *Log) sequence(name change.Name, described *binlog.TableMap) bool {
	big, tiny := mysql.MYSQL_TYPE_LONGLONG, mysql.MYSQL_TYPE_TINY
	return l.server.MariaDB && !l.catalog.Has(name) && bytes.Equal(described.ColumnType, []byte{big, big, big, big, big, big, tiny, big})
}

// confine turns an error that concerns one table into that table's failure.
func (l *Log) confine(name change.Name, err error) error {
	if failure, ok := errors.AsType[*change.TableError](err); ok {
		l.sink.Fail(name, failure.Cause+" (at "+string(l.stamp.Position)+")")
		return nil
	}
	return err
}

func (l *Log) decode(d *decoder, table *catalog.Table, event binlog.Rows, intake change.Intake) error {
	switch {
	case table == nil:
		return &change.TableError{Cause: change.ErrUndefined.Error()}
	case l.errant:
		return &change.TableError{Cause: "this server changed the table by itself while it was a replica, so its rows may differ from those captured"}
	case event.Oversized > 0:
		return limit.LargeMessage(event.Oversized)
	}
	if d.table != table {
		logged, err := row.NewLogged(l.server, table, event.Table, l.charsets)
		if err != nil {
			return err
		}
		logged.SetKey(intake.Key())
		d.table, d.Logged = table, logged
	}
	rows, key := intake.Rows(), intake.Key()
	whole := rows.Len()
	err := d.Each(event, func(before, after []row.Cell) error {
		if before != nil && after != nil {
			complete(table, key, before, after)
			if sameKey(key, before, after) {
				if rows.Before == nil {
					before = nil
				}
				return l.add(d, rows, key, change.Update, after, before)
			}
		}
		if before != nil {
			if err := l.add(d, rows, key, change.Delete, before, nil); err != nil {
				return err
			}
		}
		if after != nil {
			return l.add(d, rows, key, change.Insert, after, nil)
		}
		return nil
	})
	if err != nil {
		rows.Truncate(whole)
		return err
	}
	return intake.Filled()
}

// complete takes what an update left alone from its before image. A generated
// column may have changed all the same.
func complete(table *catalog.Table, key []int, before, after []row.Cell) {
	for i := range after {
		if after[i].State == row.Absent && (!table.Columns[i].Generated || slices.Contains(key, i)) {
			after[i] = before[i]
		}
	}
}

// sameKey is false without a key, where an update is a delete and an insert.
func sameKey(key []int, before, after []row.Cell) bool {
	for _, i := range key {
		if before[i].State != after[i].State || before[i].State == row.Present && !bytes.Equal(before[i].Data, after[i].Data) {
			return false
		}
	}
	return len(key) > 0
}

// add delivers a row, with its before image unless that is nil.
func (l *Log) add(d *decoder, rows *change.Rows, key []int, op change.Op, cells, before []row.Cell) error {
	l.stamp.Seq = l.sink.NextSeq()
	if partial(cells) {
		if len(key) == 0 || slices.ContainsFunc(key, func(i int) bool { return cells[i].Missing() }) {
			remedy := "have every session use binlog_row_image=FULL"
			if slices.ContainsFunc(cells, func(cell row.Cell) bool { return cell.State == row.Unreadable }) {
				remedy += ", and for ENUM or SET labels with an emoji or a question mark set binlog_row_metadata=FULL"
			}
			return &change.TableError{Cause: "the binlog lacks part of a row, and there is no key to look it up by; " + remedy}
		}
		if op != change.Delete {
			return l.lookups.add(d, key, op, l.stamp, cells, before)
		}
	}
	if err := d.Add(rows.Columns, cells); err != nil {
		return err
	}
	if rows.End(op, l.stamp); before != nil {
		return d.addImage(rows, before)
	}
	return nil
}

// addImage gives the last row its before image.
func (d *decoder) addImage(rows *change.Rows, cells []row.Cell) error {
	var lacks []int
	for i := range cells {
		if cells[i].Missing() {
			cells[i].State, lacks = row.Absent, append(lacks, i)
		}
	}
	if err := d.Add(rows.Before.Columns, cells); err != nil {
		return err
	}
	rows.EndImage(lacks)
	return nil
}

func partial(cells []row.Cell) bool {
	for i := range cells {
		if cells[i].Missing() {
			return true
		}
	}
	return false
}
