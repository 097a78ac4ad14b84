package lake

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// View is a batch's columns as the lake shows them. Rows leave memory by no other way.
type View struct {
	// Names and Columns have those that are not dropped, masked.
	Names   []string
	Columns []*change.Column
	Rescued *change.Column
}

// Presenter makes views. It is for one goroutine.
type Presenter struct {
	mac  hash.Hash
	text []byte
	sum  [sha256.Size]byte
}

// NewPresenter returns a presenter that hashes under a key.
func NewPresenter(key config.Secret) *Presenter {
	return &Presenter{mac: hmac.New(sha256.New, []byte(key.Reveal()))}
}

// Present applies a layout's masks, and gathers what was rescued.
func (p *Presenter) Present(layout *table.Layout, rows *change.Rows) View {
	return p.present(layout, rows.Columns, rows.Len())
}

func (p *Presenter) present(layout *table.Layout, columns []change.Column, count int) View {
	view := View{Names: make([]string, 0, len(layout.Columns)), Columns: make([]*change.Column, 0, len(layout.Columns))}
	for i, c := range layout.Columns {
		column := &columns[i]
		switch c.Mask {
		case config.Drop:
			if c.As == table.RescuedColumn {
				view.Rescued = column
			}
			continue
		case config.Hash, config.Text:
			column = p.mask(column, c.Mask)
		}
		view.Names, view.Columns = append(view.Names, c.As), append(view.Columns, column)
	}
	if view.Rescued == nil {
		view.Rescued = view.gather(count)
	}
	return view
}

// mask covers rescued values too, which therefore never reach _rescued.
func (p *Presenter) mask(c *change.Column, mask config.Mask) *change.Column {
	masked := &change.Column{Type: change.Type{Kind: change.String}}
	for row := range c.Nulls {
		var present bool
		if mask == config.Hash && c.Type.Kind == change.Binary && !c.Nulls[row] {
			p.text, present = append(p.text[:0], c.Value(row)...), true
		} else {
			p.text, present = c.AppendText(p.text[:0], row)
		}
		switch {
		case !present:
			masked.AddNull()
		case mask == config.Text:
			masked.AddBytes(p.text)
		default:
			masked.Extend(p.AppendHash(masked.Bytes, p.text))
		}
	}
	return masked
}

// AppendHash appends what the hash mask makes of a text, or of a binary column's bytes.
func (p *Presenter) AppendHash(dst, text []byte) []byte {
	p.mac.Reset()
	p.mac.Write(text)
	return hex.AppendEncode(dst, p.mac.Sum(p.sum[:0]))
}

func (v View) gather(count int) *change.Column {
	var byRow map[int]map[string]string
	for i, c := range v.Columns {
		for _, r := range c.Rescued {
			if byRow == nil {
				byRow = map[int]map[string]string{}
			}
			if byRow[r.Row] == nil {
				byRow[r.Row] = map[string]string{}
			}
			byRow[r.Row][cmp.Or(r.Note, v.Names[i])] = r.Text
		}
	}
	rescued := &change.Column{Type: change.Type{Kind: change.String}, Nulls: make([]bool, 0, count), Words: make([]uint64, 0, count)}
	for row := range count {
		if texts := byRow[row]; texts != nil {
			object, _ := json.Marshal(texts) // Strings always marshal.
			rescued.AddBytes(object)
		} else {
			rescued.AddNull()
		}
	}
	return rescued
}
