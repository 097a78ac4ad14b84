package lake

import (
	"errors"
	"unsafe"

	"github.com/parquet-go/parquet-go"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// Values are converted a slice at a time, so that they stay in the cache. A page ends only between slices.
const sliceRows, sliceBytes = 512, 6 << 10

// cell is a parquet.Value seen as three words. The library's constructors write
// single bytes and then copy the whole, which stalls the processor and took a
// quarter of a capture's time; checkCells makes sure that this view is right.
type cell struct {
	bytes *byte
	// word is the value, or the length of the bytes.
	word uint64
	// tag is the kind and the levels, and zero for null.
	tag uint64
}

func view(value *parquet.Value) *cell { return (*cell)(unsafe.Pointer(value)) }

// tagOf returns the tag of a value that is present, in an optional column or a required one.
func tagOf(kind parquet.Kind, optional bool) uint64 {
	value := parquet.ZeroValue(kind)
	if optional {
		value = value.Level(0, 1, 0)
	}
	return view(&value).tag
}

func checkCells() error {
	var text, number, null parquet.Value
	if unsafe.Sizeof(text) == unsafe.Sizeof(cell{}) {
		*view(&text) = cell{bytes: unsafe.StringData("abc"), word: 2, tag: tagOf(parquet.ByteArray, true)}
		*view(&number) = cell{word: 1<<64 - 7, tag: tagOf(parquet.Int32, false)}
		if null.IsNull() && number.Kind() == parquet.Int32 && number.Int32() == -7 && text.DefinitionLevel() == 1 && text.String() == "ab" {
			return nil
		}
	}
	return errors.New("this build has a version of parquet-go whose values are laid out otherwise; build with the one in Freshet's go.mod")
}

// encoder feeds column batches to parquet-go's column writers.
type encoder struct {
	values [sliceRows]parquet.Value
}

func (e *encoder) encode(to []*parquet.ColumnWriter, rows *change.Rows, shown View) error {
	n := len(shown.Columns)
	for i, c := range shown.Columns {
		if err := e.column(to[i], c); err != nil {
			return err
		}
	}
	text, number := tagOf(parquet.ByteArray, false), tagOf(parquet.Int64, false)
	numbers := func(all []int64) func(int, []cell) {
		return func(from int, cells []cell) {
			for i := range cells {
				cells[i] = cell{word: uint64(all[from+i]), tag: number}
			}
		}
	}
	return errors.Join(
		e.each(to[n], rows.Len(), sliceRows, func(from int, cells []cell) {
			for i := range cells {
				cells[i] = cell{bytes: (*byte)(&rows.Ops[from+i]), word: 1, tag: text}
			}
		}),
		e.each(to[n+1], rows.Len(), sliceRows, numbers(rows.Seqs)),
		e.each(to[n+2], rows.Len(), sliceRows, numbers(rows.Times)),
		e.column(to[n+3], &rows.Positions),
		e.column(to[n+4], shown.Rescued),
	)
}

func (e *encoder) each(to *parquet.ColumnWriter, count, step int, fill func(from int, cells []cell)) error {
	for from := 0; from < count; from += step {
		values := e.values[:min(step, count-from)]
		fill(from, unsafe.Slice(view(&values[0]), len(values)))
		if _, err := to.WriteRowValues(values); err != nil {
			return err
		}
	}
	return nil
}

// column writes an optional column.
func (e *encoder) column(to *parquet.ColumnWriter, c *change.Column) error {
	return e.write(to, c, true)
}

// write relies on column writers to ignore a value's own column index.
func (e *encoder) write(to *parquet.ColumnWriter, c *change.Column, optional bool) error {
	tag, wide := tagOf(physical(c.Type).Kind(), optional), c.Type.Wide()
	step := min(sliceRows, 1+len(c.Nulls)*sliceBytes/(1+len(c.Bytes)))
	return e.each(to, len(c.Nulls), step, func(from int, cells []cell) {
		nulls, words := c.Nulls[from:][:len(cells)], c.Words[from:][:len(cells)]
		for i := range cells {
			switch {
			case nulls[i]:
				cells[i] = cell{}
			case wide:
				value := c.Value(from + i)
				cells[i] = cell{bytes: unsafe.SliceData(value), word: uint64(len(value)), tag: tag}
			default:
				cells[i] = cell{word: words[i], tag: tag}
			}
		}
	})
}
