package scan

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// Gathering sorts the rows of a directory by key, the latest of each first. It is part of a Job's state.
type Gathering struct {
	Sorter
	// Least is the lowest _seq that is of interest.
	Least int64 `json:"least,omitempty"`
	// Manifest and Path are those of the last file that was read.
	Manifest int64  `json:"manifest,omitempty"`
	Path     string `json:"path,omitempty"`
	// Through is the manifest whose files it has all of. It is set along with Done.
	Through int64 `json:"through,omitempty"`
	Done    bool  `json:"done,omitempty"`
	// Reset is the _seq of the latest t row.
	Reset int64 `json:"reset,omitempty"`
	// Lost are the files that are listed, and missing or damaged. Partial means that some rows of one were read.
	Lost    []lake.Entry `json:"lost,omitempty"`
	Partial bool         `json:"partial,omitempty"`
}

// Source is what to gather.
type Source struct {
	Lake      *lake.Lake
	Directory string
	// Head is a published manifest. Files of later ones may be gathered too.
	Head int64
	// Layout is a stored one, of the columns to read. Without a key, all rows count as of one.
	Layout *table.Layout
	// Payload appends what is to be kept of a row, and OnReset is shown each t row. Either may be nil.
	Payload func(dst []byte, at *Place) []byte
	OnReset func(change.Stamp)
	// Skip, if set, names files that need not be read.
	Skip func(lake.Entry) bool
	// Pause is called between files.
	Pause func(context.Context) error
}

// Place is where a row is: in a batch, after so many other rows of a file.
type Place struct {
	Rows   *change.Rows
	Row    int
	File   *lake.Entry
	Offset int64
}

// Row is a record of a Gathering.
type Row struct {
	Seq     int64
	Op      change.Op
	Payload []byte
}

// AppendRow appends the start of a record's value, for a payload to follow. A higher seq sorts first.
func AppendRow(dst []byte, seq int64, op change.Op) []byte {
	return append(binary.BigEndian.AppendUint64(dst, uint64(math.MaxInt64-seq)), byte(op))
}

// Row returns what the record of a Gathering says.
func (r *Record) Row() Row {
	return Row{Seq: math.MaxInt64 - int64(binary.BigEndian.Uint64(r.Value)), Op: change.Op(r.Value[8]), Payload: r.Value[9:]}
}

// Gather reads the files that it has not read yet. Compaction may go on beside
// it: it then reads the new files too, and has some rows twice.
func (g *Gathering) Gather(ctx context.Context, from Source) error {
	for !g.Done {
		list, err := from.Lake.ListAt(ctx, from.Directory, from.Head)
		if err != nil {
			return err
		}
		g.Lost = slices.DeleteFunc(g.Lost, func(lost lake.Entry) bool {
			return !slices.ContainsFunc(list.Files, func(f lake.Entry) bool { return f.Path == lost.Path })
		})
		if err := g.GatherFrom(ctx, from, list.Files); err != nil {
			return err
		}
		if len(g.Lost) > 0 {
			// Only a later manifest tells a file that is lost from one that was replaced.
			replaced, head, err := from.Lake.Replaced(ctx, from.Directory, g.Lost)
			if err != nil {
				return err
			} else if replaced {
				from.Head = head
				continue
			}
		}
		g.Through, g.Done = list.Through, true
	}
	return nil
}

// GatherFrom reads those of some files that it has not read yet. They are in a list's order.
func (g *Gathering) GatherFrom(ctx context.Context, from Source, files []lake.Entry) error {
	unread := slices.DeleteFunc(slices.Clone(files), func(f lake.Entry) bool {
		return f.MaxSeq < g.Least || !f.After(g.Manifest, g.Path) || from.Skip != nil && from.Skip(f)
	})
	for file := range from.Lake.Readers(ctx, unread) {
		if err := g.read(ctx, from, file); lake.Lost(err) {
			g.Lost = append(g.Lost, file.Entry)
		} else if err != nil {
			return err
		}
		g.Manifest, g.Path = file.Manifest, file.Path
		if err := from.Pause(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (g *Gathering) read(ctx context.Context, from Source, file *lake.Reader) error {
	var key, value []byte
	at := &Place{File: &file.Entry, Offset: -1}
	err := file.Each(from.Layout, func(rows *change.Rows) error {
		for row, op := range rows.Ops {
			seq := rows.Seqs[row]
			if at.Rows, at.Row, at.Offset = rows, row, at.Offset+1; op == change.Reset {
				if g.Reset = max(g.Reset, seq); from.OnReset != nil {
					from.OnReset(rows.Stamp(row))
				}
			}
			if op == change.Reset || seq < g.Least || seq < g.Reset {
				continue
			}
			key, value = from.Layout.AppendKey(key[:0], rows, row), AppendRow(value[:0], seq, op)
			if from.Payload != nil {
				value = from.Payload(value, at)
			}
			if err := g.Add(ctx, key, value); err != nil {
				return err
			}
		}
		return nil
	})
	g.Partial = g.Partial || lake.Lost(err) && at.Rows != nil
	return err
}

// Whole returns an error if a file was lost.
func (g *Gathering) Whole(layout *table.Layout) error {
	if len(g.Lost) == 0 {
		return nil
	}
	return lake.Remedy(fmt.Errorf("%s is missing or damaged", g.Lost[0].Path), layout)
}

// Latest visits the latest row of each key, d rows too, unless a t row voids it. The job may be saved from inside visit.
func (g *Gathering) Latest(ctx context.Context, visit func(key []byte, row Row) error) error {
	return g.Merge(ctx, func(r *Record) error {
		if row := r.Row(); r.First && row.Seq > g.Reset {
			return visit(r.Key, row)
		}
		return nil
	})
}
