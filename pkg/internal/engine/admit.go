package engine

import (
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// batchFiles is how many files a batch takes before further chunks go to the next.
const batchFiles = 1000

// chunkReads is how many records are read at once.
const chunkReads = 64

// offer is a recorded chunk that is not in the lake yet.
type offer struct {
	lake.ChunkID
	*lake.Chunk
}

// admit adds the chunks whose reading the log has passed. Any statement in
// between that spoils a chunk has by now restarted its snapshot under another
// number, so the chunks that are still on offer are good.
func (p *pass) admit() error {
	offers := map[*table.Snapshot][]*offer{}
	group, ctx := errgroup.WithContext(p.ctx)
	group.SetLimit(chunkReads)
	for _, t := range p.o.Tables {
		for _, s := range t.Snapshots {
			for _, id := range p.work.Chunks(s.Seq) {
				if part, open := s.NextPart(id.Range); t.State == table.Live && open && id.Part >= part {
					o := &offer{ChunkID: id}
					offers[s] = append(offers[s], o)
					group.Go(func() (err error) {
						o.Chunk, err = p.Lake.Chunk(ctx, id)
						return err
					})
				}
			}
		}
	}
	if len(offers) > 0 {
		group.Go(func() error { return p.Lake.CheckLatest(ctx, p.o) })
	}
	if err := group.Wait(); errors.Is(err, store.ErrNotFound) {
		return lake.ErrSuperseded
	} else if err != nil {
		return err
	}
	for _, t := range slices.Clone(p.o.Tables) {
		for _, s := range slices.Clone(t.Snapshots) {
			if err := p.admitTo(t, s, offers[s]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pass) admitTo(t *table.Table, s *table.Snapshot, offers []*offer) error {
	for _, o := range offers {
		if s.Seq != o.Seq {
			return nil
		}
		if len(p.files) >= batchFiles {
			if err := p.goOn(); err != nil {
				return err
			}
		}
		if s.Admitted == nil {
			s.Admitted, s.Estimate = make([]int, o.Ranges), o.Estimate
		}
		if !p.log.Passed(o.Head) {
			if p.o.CaughtUp {
				p.warn(t.String(), "its snapshot starts again, since it saw transactions that this server does not have")
				t.Restart()
			}
			continue
		}
		if part, open := s.NextPart(o.Range); !open || o.Part != part {
			continue
		}
		layout, err := p.Lake.CatchUp(p.ctx, t.Name, t.Last().Layout, o.Columns)
		if err != nil {
			return err
		}
		t.Last().Layout = layout
		for _, f := range o.Files {
			f.Version, t.Last().Used, s.Rows = t.Last().ID, true, s.Rows+f.Rows
			p.files = append(p.files, f)
		}
		s.Admit(o.Range, o.Next == "")
	}
	if !s.Whole() {
		return nil
	}
	t.Finish(s)
	p.logger.Debug("snapshot complete", "table", t.String(), "rows", s.Rows)
	if s.Reset {
		return p.reset(t, change.Stamp{Seq: s.Seq - 1, Time: s.Began.UnixMicro()})
	}
	return nil
}
