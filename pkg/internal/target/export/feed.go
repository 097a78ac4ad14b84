package export

import (
	"context"
	"slices"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
)

// feed is one table's export. It implements target.Copy and target.Placed.
type feed struct {
	target  *Target
	table   target.Table
	state   state
	version store.Version
}

func (f *feed) ID() string { return f.state.Series + "/" + f.state.Directory }

func (f *feed) Place() target.Place { return f.state.Place }

func (*feed) Due() time.Time { return time.Time{} }

// Show has nothing to do, since each file is seen once it is committed.
func (*feed) Show(context.Context) error { return nil }

func (f *feed) warn(message string, attributes ...any) {
	f.target.setup.Logger.With("table", f.table.Source.String(), "folder", f.table.Name).Warn(message, attributes...)
}

func (f *feed) Add(ctx context.Context, step target.Step) error {
	at := f.state.Place
	if at == step.To {
		return nil
	} else if at.Manifest < step.From.Manifest || at.Path != "" && at.Listed != step.From.Listed {
		// Another loader went by other files than these.
		return lake.ErrSuperseded
	}
	files := slices.DeleteFunc(slices.Clone(step.Files), at.Has)
	if len(files) == 0 && (at.Path != step.To.Path || at.Applied > step.To.Applied) {
		return nil
	}
	// With none left, a run ended between the step's last file and its end, which has yet to be stored.
	slices.SortFunc(files, lake.Entry.Compare)
	next := f.state
	next.Place.Applied, next.Place.Listed = step.From.Applied, step.From.Listed
	p := f.newPass(next, f.table.Layout)
	defer p.end()
	if err := p.take(ctx, files); err != nil {
		return err
	}
	p.next.Place = step.To
	return p.commit(ctx)
}

// pass turns some of the lake's files into the export's.
type pass struct {
	*feed
	// next is the state once the open file is committed.
	next   state
	stored *table.Layout
	format format
	// out is nil until there is a row for it.
	out *output
	// kept holds the rows of a batch that are not all wanted.
	kept *change.Rows
	// release gives its share of the budget back.
	release func()
}

func (f *feed) newPass(next state, layout *table.Layout) *pass {
	p := &pass{feed: f, next: next, release: func() {}}
	p.stored, p.format = f.target.formatOf(f.table.Source, layout)
	return p
}

// take commits a file whenever one ends, and leaves the last one open. It returns change.ErrOutOfTime if it stops early.
func (p *pass) take(ctx context.Context, files []lake.Entry) error {
	release, err := p.target.setup.Budget.Take(ctx, target.MemoryFor(files), p.target.stop)
	if err != nil {
		return err
	}
	p.release = release
	for file := range p.table.Lake.Readers(ctx, files) {
		if p.out != nil && !p.format.together(p.out.captured, file.Added) {
			if err := p.commit(ctx); err != nil {
				return err
			}
		}
		if err := p.takeFile(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) takeFile(ctx context.Context, file *lake.Reader) error {
	inside, at := file.Path[:len(file.Path)-1], &p.next.position
	if at.Place.Path != inside {
		at.Rows = 0
	}
	floor, read := p.next.floor(file.Entry), int64(0)
	return file.Each(p.stored, func(rows *change.Rows) error {
		done := min(at.Rows-read, int64(rows.Len()))
		if read += int64(rows.Len()); read <= at.Rows {
			return nil
		}
		wanted := p.wanted(rows, int(done), floor)
		if err := p.write(ctx, wanted, file.Added); err != nil {
			return err
		}
		at.Taken += int64(wanted.Len())
		if at.Place.Manifest, at.Place.Path, at.Rows = file.Manifest, inside, read; read == file.Rows {
			at.Place.Path, at.Rows = file.Path, 0
		}
		late := change.Late(p.target.stop)
		if !late && (p.out == nil || p.out.bytes < p.target.FileBytes) {
			return nil
		} else if err := p.commit(ctx); err != nil || !late {
			return err
		}
		return change.ErrOutOfTime
	})
}

// wanted returns the rows from one on whose _seq is above a floor.
func (p *pass) wanted(rows *change.Rows, from int, floor int64) *change.Rows {
	if from == 0 && floor < 0 {
		return rows
	} else if p.kept == nil {
		p.kept = change.NewRows(p.stored.Fields())
	}
	p.kept.Truncate(0)
	for row := from; row < rows.Len(); row++ {
		if rows.Seqs[row] > floor {
			p.kept.AddRange(rows, row, row+1)
		}
	}
	return p.kept
}

func (p *pass) write(ctx context.Context, rows *change.Rows, captured time.Time) (err error) {
	if rows.Len() == 0 {
		return nil
	} else if p.out == nil {
		if p.out, err = p.open(ctx, captured); err != nil {
			return err
		}
	}
	p.next.Seq = max(p.next.Seq, slices.Max(rows.Seqs))
	return p.out.encoder.encode(rows, captured)
}

// commit ends the open file, if there is one, and stores the place.
func (p *pass) commit(ctx context.Context) error {
	if out := p.out; out != nil {
		if err := out.finish(); err != nil {
			return err
		}
		p.out, p.next.Pending = nil, &out.staged
		p.next.Files++
	}
	err := p.feed.commit(ctx, p.next)
	p.next.Pending = nil
	return err
}

// end discards a file that was not committed.
func (p *pass) end() {
	defer p.release()
	if p.out != nil {
		p.out.upload.Abort()
	}
}
