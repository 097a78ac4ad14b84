package export

import (
	"context"
	"io"
	"path"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// format is a type of target's way to write one table.
type format interface {
	// together reports whether rows that were captured at two times may share a file.
	together(a, b time.Time) bool
	// name returns a file's path in the table's folder.
	name(stem string, captured time.Time) string
	start(out io.Writer) (encoder, error)
}

// encoder writes one file.
type encoder interface {
	encode(rows *change.Rows, captured time.Time) error
	Close() error
}

// formatOf also returns the stored layout that the format takes its rows in.
func (x *Target) formatOf(name change.Name, layout *table.Layout) (*table.Layout, format) {
	envelopes := x.setup.Config.Type == config.Envelope
	stored := (&table.Version{Layout: layout, Before: envelopes && layout.TakesBefore()}).Stored()
	rows := &objects{Objects: lake.NewObjects(layout), rescued: stored.Index(table.RescuedColumn)}
	if envelopes {
		return stored, newEnvelope(rows, x.setup.Source, name)
	}
	return stored, &lines{objects: rows}
}

// objects writes stored rows as JSON.
type objects struct {
	*lake.Objects
	// rescued is where _rescued is: after the source's columns, and before any _before.
	rescued int
	view    lake.View
}

// use says which batch the following rows are of.
func (o *objects) use(rows *change.Rows) {
	o.view.Columns, o.view.Rescued = o.view.Columns[:0], &rows.Columns[o.rescued]
	for i := range o.rescued {
		o.view.Columns = append(o.view.Columns, &rows.Columns[i])
	}
}

func (o *objects) append(dst []byte, row int) []byte { return o.Append(dst, o.view, row, nil) }

// output is a file that is being staged.
type output struct {
	staged
	// captured is when its first row was.
	captured time.Time
	upload   store.Upload
	encoder  encoder
	bytes    int64
}

func (p *pass) open(ctx context.Context, captured time.Time) (*output, error) {
	stem := p.next.stem(p.next.Files + 1)
	out := &output{captured: captured, staged: staged{
		From: p.stagedFolder() + stem + "-" + lake.NewID() + ".staged", To: path.Join(p.table.Name, p.format.name(stem, captured)),
	}}
	var err error
	if out.upload, err = p.target.store.Upload(ctx, out.From); err != nil {
		return nil, err
	}
	if out.encoder, err = p.format.start(out); err != nil {
		out.upload.Abort()
		return nil, err
	}
	return out, nil
}

func (o *output) Write(p []byte) (int, error) {
	o.bytes += int64(len(p))
	return o.upload.Write(p)
}

func (o *output) finish() error {
	if err := o.encoder.Close(); err != nil {
		return err
	}
	return o.upload.Finish()
}
