package bigquery

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/target/warehouse"
)

const (
	// BigQuery's years are 1 to 9999. These are their first day and the one after their last, since 1970.
	firstDay, endDay = -719162, 2932897
	microsPerDay     = change.SecondsPerDay * 1_000_000
	mostRowBytes     = 100_000_000
)

// encoder turns the lake's rows into the stream's.
type encoder struct {
	*site
	copy *held
	// stored is the lake's layout, which ends with _rescued.
	stored *table.Layout
	// added are the columns after the source's.
	added   []change.Column
	rescued int
}

// encode writes files as one, and calls ending before its footer.
func (s *site) encode(ctx context.Context, out io.Writer, h *held, files []lake.Entry, ending func() error) error {
	e := &encoder{site: s, copy: h, stored: s.table.Layout.AsStored()}
	var columns []lake.Numbered
	for i, c := range s.columns(stream) {
		if c.Type.Kind == change.LocalTime {
			c.Type.Kind = change.Instant
		}
		if columns = append(columns, lake.Numbered{Field: c.Field, ID: i + 1}); i >= len(s.source) {
			e.added = append(e.added, change.Column{Type: c.Type})
		}
	}
	w, err := lake.NewNumberedWriter(out, columns)
	if err != nil {
		return err
	}
	for r := range s.table.Lake.Readers(ctx, files) {
		err := r.Each(e.stored, func(rows *change.Rows) error {
			if err := cmp.Or(e.check(rows), e.fill(rows)); err != nil {
				return err
			}
			e.note(rows)
			return w.Write(slices.Concat(rows.Columns[:len(s.source)], e.added))
		})
		if err != nil {
			return err
		}
	}
	if e.rescued > 0 {
		s.Logger.Warn("some values are null in BigQuery, and are kept only in the lake's _rescued; the text mask on their columns would keep them",
			"table", s.table.Source.String(), "rows", e.rescued)
	}
	if err := ending(); err != nil {
		return err
	}
	return w.Close()
}

// check finds what BigQuery would refuse without naming the column.
func (e *encoder) check(rows *change.Rows) error {
	for i, c := range e.source {
		if !c.Type.Temporal() {
			continue
		}
		unit := int64(microsPerDay)
		if c.Type.Kind == change.Date {
			unit = 1
		}
		for row, word := range rows.Columns[i].Words {
			if value := int64(word); !rows.Columns[i].Nulls[row] && (value < firstDay*unit || value >= endDay*unit) {
				return warehouse.Unfit(e.table, c.from, "BigQuery has only the years 1 to 9999")
			}
		}
	}
	if rows.Size() <= mostRowBytes {
		return nil
	}
	for row := range rows.Len() {
		total, most, widest := 0, 0, ""
		for i, c := range e.source {
			if c.Type.Wide() {
				size := len(rows.Columns[i].Value(row))
				if total += size; size > most {
					most, widest = size, c.from
				}
			}
		}
		if total > mostRowBytes {
			return e.tooLarge(widest)
		}
	}
	return nil
}

// tooLarge is not warehouse.Unfit, whose text mask makes nothing smaller.
func (e *encoder) tooLarge(column string) error {
	name := column
	if i := e.table.Layout.Index(column); i >= 0 {
		name = e.table.Layout.Columns[i].Name
	}
	return fmt.Errorf("column %q of %s has a value that does not fit: a row in BigQuery has at most 100 MB; "+
		"set columns: {%q: drop} in the table's table_options, or exclude the table from the target", column, e.table.Source, name)
}

// note keeps what a merge has to know of the rows.
func (e *encoder) note(rows *change.Rows) {
	for row, op := range rows.Ops {
		if op == change.Reset {
			e.copy.Floor = max(e.copy.Floor, rows.Seqs[row]+1)
			continue
		}
		for _, i := range e.stored.Key {
			e.copy.NullKeys = e.copy.NullKeys || rows.Columns[i].Nulls[row]
		}
		if !rows.Columns[len(e.source)].Nulls[row] {
			e.rescued++
		}
	}
}

// fill makes the added columns.
func (e *encoder) fill(rows *change.Rows) error {
	name, system := []byte(e.table.Source.String()), []byte(systemOf(e.Scheme))
	for i, about := range e.extra[stream] {
		c := &e.added[i]
		c.Truncate(0)
		for row, op := range rows.Ops {
			switch about.Name {
			case deletedColumn:
				if op == change.Delete {
					c.AddWord(1)
				} else {
					c.AddWord(0)
				}
			case tableColumn:
				c.AddBytes(name)
			case sourceColumn:
				c.AddBytes(system)
			case table.OpColumn:
				c.AddBytes([]byte{byte(op)})
			case table.SeqColumn:
				c.AddWord(uint64(rows.Seqs[row]))
			case commitColumn:
				c.AddWord(uint64(rows.Times[row]))
			case writtenColumn:
				c.AddWord(uint64(e.copy.Written.UnixMicro()))
			default:
				if position := rows.Positions.Value(row); !addPosition(c, about.Name, position) {
					return fmt.Errorf("the lake has the _position %q, which is none of %s; if the source's url was changed to another system, give it a new id", position, system)
				}
			}
		}
	}
	return nil
}

func systemOf(scheme string) string {
	if scheme == config.PostgreSQL {
		return "POSTGRESQL"
	}
	system, _, _ := strings.Cut(cmp.Or(scheme, "freshet"), "+")
	return strings.ToUpper(system)
}

// addPosition adds a column's part of file,pos or X/Y or seconds,ordinal, and reports whether there is one.
func addPosition(c *change.Column, name string, position []byte) bool {
	switch {
	case len(position) == 0:
		c.AddNull()
		return true
	case name == lsnColumn:
		lsn, ok := change.ParseLSN(position)
		c.AddWord(lsn)
		return ok && lsn <= math.MaxInt64
	}
	file, number, ok := change.CutPosition(position)
	if name == fileColumn {
		c.AddBytes(file)
	} else {
		c.AddWord(uint64(number))
	}
	return ok
}
