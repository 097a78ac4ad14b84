package row

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/binlog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/catalog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/charset"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/jsonb"
)

// Logged decodes one table's row events. Its errors are of type
// *change.TableError, unless asking the server about a character failed.
type Logged struct {
	// columns are the table's, and then any hidden ones, which are only skipped.
	columns []column
	visible int
	jsons   int
	unsure  bool
	printer jsonb.Printer
	// before and after are the images of the row being visited.
	before, after []Cell
}

// NewLogged compiles a decoder, after checking that the log describes the
// table as its definition does.
func NewLogged(server *catalog.Server, table *catalog.Table, described *binlog.TableMap, charsets *charset.Set) (*Logged, error) {
	count := int(described.ColumnCount)
	d := &Logged{
		columns: make([]column, count), visible: len(table.Columns), printer: jsonb.Printer{Version: server.Version},
		before: make([]Cell, count), after: make([]Cell, count),
	}
	if err := agree(server, table, described); err != nil {
		return nil, &change.TableError{Cause: "the binlog describes the table otherwise than its known definition: " + err.Error() +
			". It may have been altered with sql_log_bin=0"}
	}
	for i := range d.columns {
		c := &d.columns[i]
		if i < d.visible {
			var err error
			if *c, err = compile(&table.Columns[i], charsets); err != nil {
				return nil, err
			}
			if err = c.learnLabels(described, i); err != nil {
				return nil, err
			}
			d.unsure = d.unsure || len(c.Unsure) > 0
		}
		kind, meta := loggedType(described, i)
		if c.size, c.prefix = loggedSize(kind, meta); c.size+c.prefix == 0 || c.prefix > 4 {
			return nil, &change.TableError{Cause: fmt.Sprintf("column %d is logged as type %d, which this version does not know", i+1, kind)}
		}
		if kind == mysql.MYSQL_TYPE_JSON {
			d.jsons++
		}
	}
	return d, nil
}

// SetKey says which columns are the key.
func (d *Logged) SetKey(key []int) {
	for _, i := range key {
		d.columns[i].keyed()
	}
}

func errCutShort() error {
	return &change.TableError{Cause: "a row event does not divide into rows of the table's columns"}
}

// Each calls visit with the images of each row of an event. An insert has no
// before image and a delete no after image. The cells hold until visit returns.
func (d *Logged) Each(event binlog.Rows, visit func(before, after []Cell) error) error {
	header := mysql.PutLengthEncodedInt(uint64(len(d.columns)))
	size, lists := (len(d.columns)+7)/8, 1
	if event.Action == binlog.Update || event.Action == binlog.PartialUpdate {
		lists = 2
	}
	if len(event.Data) < len(header)+lists*size || !slices.Equal(event.Data[:len(header)], header) {
		return errCutShort()
	}
	data := event.Data[len(header):]
	first, last := d.image(data[:size]), d.image(data[(lists-1)*size:lists*size])
	data = data[lists*size:]
	// An image of no columns has no bytes, and still stands for a row.
	for once := first.count == 0; once || len(data) > 0; once = false {
		var before, after []Cell
		var patched []byte
		rest, ok := data, true
		if event.Action != binlog.Insert {
			before = d.before[:d.visible]
			rest, ok = d.split(rest, first, d.before)
		}
		if ok && event.Action == binlog.PartialUpdate {
			patched, rest, ok = d.patched(rest)
		}
		if ok && event.Action != binlog.Delete {
			after = d.after[:d.visible]
			rest, ok = d.split(rest, last, d.after)
		}
		if !ok || len(rest) == len(data) && len(data) > 0 {
			return errCutShort()
		}
		if patched != nil {
			d.markPatches(patched)
		}
		if err := visit(before, after); err != nil {
			return err
		}
		data = rest
	}
	return nil
}

// image says which columns the rows of an event have.
type image struct {
	has   []byte
	count int
}

func (d *Logged) image(has []byte) image {
	count := 0
	for i, b := range has {
		// Bits past the last column may be set.
		count += bits.OnesCount8(b << max(0, 8*i+8-len(d.columns)))
	}
	return image{has: has, count: count}
}

func isSet(bitmap []byte, i int) bool { return bitmap[i>>3]>>(i&7)&1 != 0 }

func (d *Logged) split(data []byte, im image, cells []Cell) ([]byte, bool) {
	if len(data) < (im.count+7)/8 {
		return nil, false
	}
	whole, n, at := im.count == len(d.columns), 0, (im.count+7)/8
	for i := range cells[:len(d.columns)] {
		c, cell := &d.columns[i], &cells[i]
		if !whole && !isSet(im.has, i) {
			cell.State = Absent
			continue
		}
		if n++; isSet(data, n-1) {
			cell.State = Null
			continue
		}
		start := at + c.prefix
		end := start + c.size
		if c.prefix > 0 && end <= len(data) {
			for b, shift := at, 0; b < start; b, shift = b+1, shift+8 {
				end += int(data[b]) << (shift & 31)
			}
		}
		if end > len(data) {
			return nil, false
		}
		cell.State, cell.Data, at = Present, data[start:end], end
	}
	if d.unsure {
		d.markUnreadable(cells)
	}
	return data[at:], true
}

func (d *Logged) markUnreadable(cells []Cell) {
	for i := range d.visible {
		if cells[i].State == Present && d.columns[i].unsure(cells[i].Data) {
			cells[i].State = Unreadable
		}
	}
}

// unsure reports whether a value uses a label whose text is not known, and so
// has to be fetched from the table.
func (c *column) unsure(data []byte) bool {
	return slices.ContainsFunc(c.Unsure, func(label int) bool {
		if c.form == enum {
			return littleEndian(data) == uint64(label+1)
		}
		return littleEndian(data)>>label&1 != 0
	})
}

// patched reads which JSON columns of an after image are differences.
func (d *Logged) patched(data []byte) (bitmap, rest []byte, ok bool) {
	const partialJSON = 1
	size := (d.jsons + 7) / 8
	switch {
	case len(data) > 0 && data[0] == 0:
		return nil, data[1:], true
	case len(data) > size && data[0] == partialJSON:
		return data[1 : 1+size], data[1+size:], true
	}
	return nil, nil, false
}

func (d *Logged) markPatches(bitmap []byte) {
	n := 0
	for i := range d.visible {
		if d.columns[i].form != json {
			continue
		}
		if cell := &d.after[i]; isSet(bitmap, n) && cell.State == Present {
			if cell.State = Absent; d.before[i].State == Present {
				cell.State, cell.Base = Patch, d.before[i].Data
			}
		}
		n++
	}
}

// Add appends a value to each column, and null for a missing one. An unreadable one is rescued as its number.
func (d *Logged) Add(columns []change.Column, cells []Cell) error {
	for i := range cells {
		c, cell, out := &d.columns[i], &cells[i], &columns[i]
		if cell.State == Unreadable {
			out.AddRescued("#" + strconv.FormatUint(littleEndian(cell.Data), 10))
			continue
		} else if cell.State >= Null {
			out.AddNull()
			continue
		}
		var err error
		switch data := cell.Data; c.form {
		case signed:
			out.AddWord(signedLittleEndian(data))
		case unsigned, float:
			addUnsigned(out, littleEndian(data))
		case text:
			err = c.addText(out, data)
		case decimal:
			err = c.addLoggedDecimal(out, data)
		case datetime:
			err = c.addLoggedDatetime(out, data)
		case timestamp:
			err = c.addLoggedTimestamp(out, data)
		case date:
			err = c.addLoggedDate(out, data)
		case clock:
			err = c.addLoggedClock(out, data)
		case year:
			addLoggedYear(out, data[0])
		case bit:
			err = c.addBits(out, data)
		case bytes:
			c.addLoggedBytes(out, data)
		case enum:
			err = c.addLoggedEnum(out, littleEndian(data))
		case set:
			err = c.addLoggedSet(out, littleEndian(data))
		case json:
			err = d.addJSON(c, out, cell)
		case address:
			err = c.addLoggedAddress(out, data)
		}
		if err != nil {
			return c.blame(err)
		}
	}
	return nil
}

func addLoggedYear(out *change.Column, since1900 byte) {
	if since1900 == 0 {
		out.AddWord(0)
	} else {
		out.AddWord(1900 + uint64(since1900))
	}
}

// The log leaves out the padding of BINARY.
func (c *column) addLoggedBytes(out *change.Column, data []byte) {
	out.Bytes = append(out.Bytes, data...)
	if c.Type == catalog.Binary && len(data) < c.Length {
		out.Bytes = append(out.Bytes, make([]byte, c.Length-len(data))...)
	}
	out.Extend(out.Bytes)
}

// Zero is the empty string that a lenient sql_mode stores for an invalid label.
func (c *column) addLoggedEnum(out *change.Column, number uint64) error {
	switch {
	case number > uint64(len(c.Labels)):
		return errCorrupt
	case number == 0:
		out.Extend(out.Bytes)
	default:
		out.Extend(append(out.Bytes, c.Labels[number-1]...))
	}
	return nil
}

func (c *column) addLoggedSet(out *change.Column, members uint64) error {
	if bits.Len64(members) > len(c.Labels) {
		return errCorrupt
	}
	value := out.Bytes
	for ; members != 0; members &= members - 1 {
		// As on the server, an empty first label earns no comma.
		if len(value) > len(out.Bytes) {
			value = append(value, ',')
		}
		value = append(value, c.Labels[bits.TrailingZeros64(members)]...)
	}
	out.Extend(value)
	return nil
}

func (d *Logged) addJSON(c *column, out *change.Column, cell *Cell) (err error) {
	var value []byte
	if cell.State == Patch {
		value, err = jsonb.AppendPatched(out.Bytes, cell.Base, cell.Data)
	} else {
		value, err = d.printer.AppendText(out.Bytes, cell.Data)
	}
	if err != nil {
		return errors.Join(errCorrupt, err)
	}
	if printed := value[len(out.Bytes):]; !utf8.Valid(printed) {
		return c.addText(out, slices.Clone(printed))
	}
	out.Extend(value)
	return nil
}
