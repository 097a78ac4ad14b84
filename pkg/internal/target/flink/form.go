package flink

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// The earlier job's columns that a take-over reads.
const (
	ddlColumn      = "_ddl"
	ddlTableColumn = "_ddl_tbl"
	ddlFileColumn  = "_binlog_file"
	ddlEndColumn   = "_binlog_pos_end"
	fileColumn     = "_binlog_file_internal"
	posColumn      = "_binlog_pos_internal"
)

// EndColumn is the column of the lake's DDL table that has the place after a statement.
const EndColumn = "end_position"

// counter numbers the rows of one transaction and table, which may span files.
type counter struct {
	position []byte
	index    int64
}

func (c *counter) next(position []byte) {
	if c.index++; !bytes.Equal(position, c.position) || len(position) == 0 {
		c.position, c.index = append(c.position[:0], position...), 0
	}
}

// cell appends one row's value to a column of the target's.
type cell func(to *change.Column, rows *change.Rows, row int) error

// form turns the rows of one of the lake's files into the earlier job's columns.
type form struct {
	// stored is the layout to read the rows in.
	stored *table.Layout
	// The optional columns come first. There is a cell for each of both.
	optional, required []change.Field
	cells              []cell
	columns            []change.Column
	count              *counter
	// snapshots is false if their rows are left out.
	snapshots bool
	// resets counts the rows that were left out for being such, and nulled those that lost a value.
	resets, nulled int
}

// newForm is for a file that has the named columns of a layout.
func newForm(scheme string, layout *table.Layout, has []string, ddl bool, count *counter) *form {
	f := &form{stored: layout.AsStored(), count: count}
	whole := layout.Documents != nil && layout.Documents.Form == string(config.DocString)
	switch {
	case ddl:
		f.addStatement(scheme)
	case whole:
		f.need("_id", change.String, f.text("_id", false))
		f.need("doc", change.String, documentCell(f.stored.Index("doc")))
		f.addMetadata(scheme)
	default:
		f.addMetadata(scheme)
		f.addColumns(layout, has)
	}
	f.columns = change.NewRows(slices.Concat(f.optional, f.required)).Columns
	return f
}

func (f *form) need(name string, kind change.Kind, add cell) {
	f.required = append(f.required, change.Field{Name: name, Type: change.Type{Kind: kind}, Long: name == "doc" || name == ddlColumn})
	f.cells = append(f.cells, add)
}

// addColumns comes after the metadata, whose names it leaves to them.
func (f *form) addColumns(layout *table.Layout, has []string) {
	taken := map[string]bool{}
	for _, field := range f.required {
		taken[field.Name] = true
	}
	all := slices.Concat(layout.Columns, layout.Former)
	var cells []cell
	for _, as := range has {
		i := slices.IndexFunc(all, func(c table.Column) bool { return c.As == as && c.Mask != config.Drop })
		// Of a collection's declared columns, the earlier job had only _id.
		if i < 0 || layout.Documents != nil && i > 0 && i < layout.Documents.Declared {
			continue
		}
		name := strings.NewReplacer("-", "_", ".", "_").Replace(all[i].Name)
		for taken[strings.ToLower(name)] {
			name += "_"
		}
		taken[strings.ToLower(name)] = true
		kind, add := valueOf(all[i], layout.Documents != nil)
		index := f.stored.Index(as)
		f.optional = append(f.optional, change.Field{Name: name, Type: change.Type{Kind: kind}, Long: all[i].Long})
		cells = append(cells, func(to *change.Column, rows *change.Rows, row int) error {
			if from := &rows.Columns[index]; from.Nulls[row] {
				to.AddNull()
			} else if !add(to, from, row) {
				to.AddNull()
				f.nulled++
			}
			return nil
		})
	}
	f.cells = append(cells, f.cells...)
}

func (f *form) addMetadata(scheme string) {
	words := map[change.Op]string{change.Read: "READ", change.Insert: "CREATE", change.Update: "UPDATE", change.Delete: "DELETE"}
	if scheme == config.MongoDB {
		words[change.Insert] = "INSERT"
	}
	f.need("_op", change.String, func(to *change.Column, rows *change.Rows, row int) error {
		to.Extend(append(to.Bytes, words[rows.Ops[row]]...))
		return nil
	})
	f.need("_ts", change.Int64, addTime)
	switch scheme {
	case config.MySQL:
		// The lake has only where the transaction begins. Each further row adds one, so that the pair still orders changes.
		f.addPlace(fileColumn, posColumn, func(*change.Rows, int) ([]byte, int64) { return f.count.position, f.count.index })
	case config.MongoDB:
		f.need("_txn_op_index", change.String, func(to *change.Column, _ *change.Rows, _ int) error {
			if len(f.count.position) == 0 {
				to.AddBytes(nil)
			} else {
				to.Extend(strconv.AppendInt(to.Bytes, f.count.index, 10))
			}
			return nil
		})
	}
}

func (f *form) addStatement(scheme string) {
	f.need(ddlColumn, change.String, f.text("statement", false))
	f.need(ddlTableColumn, change.String, f.text("table_name", true))
	f.need("_ts", change.Int64, addTime)
	if scheme == config.PostgreSQL {
		f.need("_lsn", change.String, func(to *change.Column, _ *change.Rows, _ int) error {
			to.Extend(append(to.Bytes, decimalLSN(string(f.count.position))...))
			return nil
		})
		return
	}
	end := f.stored.Index(EndColumn)
	f.addPlace(ddlFileColumn, ddlEndColumn, func(rows *change.Rows, row int) ([]byte, int64) {
		// A DDL table that is older than the target has only where the statement begins.
		if end < 0 || rows.Columns[end].Nulls[row] {
			return f.count.position, 0
		}
		return rows.Columns[end].Value(row), 0
	})
}

// addPlace adds the two columns of a place in the binlog, which is "file,offset" or empty, and what to add to it.
func (f *form) addPlace(file, offset string, of func(rows *change.Rows, row int) ([]byte, int64)) {
	var at place
	var parsed []byte
	f.need(file, change.String, func(to *change.Column, rows *change.Rows, row int) error {
		if text, _ := of(rows, row); !bytes.Equal(text, parsed) {
			at, parsed = parsePlace(string(text)), append(parsed[:0], text...)
		}
		to.Extend(append(to.Bytes, at.file...))
		return nil
	})
	f.need(offset, change.Int64, func(to *change.Column, rows *change.Rows, row int) error {
		_, further := of(rows, row)
		to.AddWord(uint64(at.offset + further))
		return nil
	})
}

// text copies a column of strings, in which null is empty.
func (f *form) text(column string, isName bool) cell {
	index := f.stored.Index(column)
	return func(to *change.Column, rows *change.Rows, row int) error {
		if value := rows.Columns[index].Value(row); isName {
			to.Extend(append(to.Bytes, sanitize(string(value))...))
		} else {
			to.AddBytes(value)
		}
		return nil
	}
}

func addTime(to *change.Column, rows *change.Rows, row int) error {
	to.AddWord(uint64(rows.Times[row] / 1000))
	return nil
}

// fill returns the columns of the rows from, up to but without to. They hold until the next call.
func (f *form) fill(rows *change.Rows, from, to int) ([]change.Column, error) {
	for i := range f.columns {
		f.columns[i].Truncate(0)
	}
	rescued := &rows.Columns[f.stored.Index(table.RescuedColumn)]
	for row := from; row < to; row++ {
		if op := rows.Ops[row]; op == change.Reset {
			f.resets++
			continue
		} else if op == change.Read && !f.snapshots {
			continue
		}
		if f.count.next(rows.Positions.Value(row)); !rescued.Nulls[row] && len(f.optional) > 0 {
			f.nulled++
		}
		for i, add := range f.cells {
			if err := add(&f.columns[i], rows, row); err != nil {
				return nil, err
			}
		}
	}
	return f.columns, nil
}
