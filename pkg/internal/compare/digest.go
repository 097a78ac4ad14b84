package compare

import (
	"encoding/binary"
	"encoding/json"

	"github.com/cespare/xxhash/v2"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// digester sums a row up in 64 bits. Nulls play no part, so a column that was found since changes nothing.
type digester struct {
	// former names the columns that the source has dropped, which old rows still have.
	former []string
	cells  []byte
}

func newDigester(layout *table.Layout) *digester {
	d := &digester{}
	for _, c := range layout.Former {
		if c.Mask != config.Drop {
			d.former = append(d.former, c.As)
		}
	}
	return d
}

func (d *digester) append(dst []byte, columns []*change.Column, rescued *change.Column, row int) []byte {
	cells := d.cells[:0]
	for i, c := range columns {
		if !c.Nulls[row] {
			cells = c.AppendCell(binary.AppendUvarint(cells, uint64(i)+1), row)
		}
	}
	if cells = append(cells, 0); !rescued.Nulls[row] {
		cells = append(cells, d.present(rescued.Value(row))...)
	}
	d.cells = cells
	return binary.BigEndian.AppendUint64(dst, xxhash.Sum64(cells))
}

// present returns _rescued without the values of former columns.
func (d *digester) present(rescued []byte) []byte {
	var texts map[string]string
	if len(d.former) == 0 || json.Unmarshal(rescued, &texts) != nil {
		return rescued
	}
	for _, name := range d.former {
		delete(texts, name)
	}
	if len(texts) == 0 {
		return nil
	}
	rescued, _ = json.Marshal(texts) // Strings always marshal.
	return rescued
}

// viewKey appends a source row's key as the lake has it. A view's columns are the first of a stored layout's.
func viewKey(dst []byte, stored *table.Layout, view lake.View, row int) []byte {
	for _, i := range stored.Key {
		dst = view.Columns[i].AppendCell(dst, row)
	}
	return dst
}
