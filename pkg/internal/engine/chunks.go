package engine

import (
	"context"
	"errors"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

const (
	// snapshotMemory bounds the buffers of all connections together, as far as each keeps its least.
	snapshotMemory, leastChunkMemory = 64 << 20, 8 << 20
	// A smallChunk holds too little memory to keep its connection while it is stored.
	smallChunk = 512 << 10
	// cappedChunkSeconds keeps a slowed read from holding its read view, and blocking DDL, for long.
	cappedChunkSeconds = 30
)

func (c *crew) draw(ctx context.Context, reader change.Reader, t *task) (plan lake.Plan, err error) {
	rows := c.Config.Snapshot.ChunkRows
	// Finding bounds can mean reading the key, which a cap on the rate forbids.
	if plan.Estimate, err = c.Source.Estimate(ctx, t.target.Name, t.where); err != nil || plan.Estimate <= rows || c.limiter != nil {
		return plan, err
	}
	plan.Bounds, err = reader.Split(ctx, t.target.Name, t.where, plan.Estimate, rows)
	for i, bound := range plan.Bounds {
		plan.Bounds[i] = c.sealer(t).seal(bound)
	}
	return plan, err
}

func (c *crew) plan(ctx context.Context, l *line, t *task) (err error) {
	t.plan, err = c.Lake.Plan(ctx, t.snapshot.Seq, func() (lake.Plan, error) {
		reader, err := l.take(ctx)
		if err != nil {
			return lake.Plan{}, err
		}
		defer l.yield()
		return c.draw(ctx, reader, t)
	})
	if err == nil {
		c.total.Add(t.plan.Estimate)
		c.found.Add(t.snapshot.Rows)
	}
	return err
}

// readRange follows a range's chain of chunks, and reads those that nobody has recorded.
func (c *crew) readRange(ctx context.Context, l *line, t *task, index int) error {
	part, open := t.snapshot.NextPart(index)
	if !open {
		return nil
	}
	var after, through change.Bound
	if index > 0 {
		after = t.plan.Bounds[index-1]
	}
	if index < len(t.plan.Bounds) {
		through = t.plan.Bounds[index]
	}
	// The last chunk in the lake says where the next begins.
	for id := (lake.ChunkID{Seq: t.snapshot.Seq, Range: index, Part: max(0, part-1)}); !t.ended.Load() && !c.late(); id.Part++ {
		chunk, err := (*lake.Chunk)(nil), store.ErrNotFound
		if !t.plan.Fresh || id.Part > 0 || part > 0 {
			chunk, err = c.Lake.Chunk(ctx, id)
		}
		switch missing := errors.Is(err, store.ErrNotFound); {
		case missing && id.Part < part:
			// The snapshot has ended since, and its records are swept.
			return nil
		case missing:
			chunk, err = c.readChunk(ctx, l, t, id, after, through)
		case err == nil && id.Part >= part:
			for _, f := range chunk.Files {
				c.found.Add(f.Rows)
			}
		}
		if err != nil || chunk.Next == "" {
			return err
		}
		after = chunk.Next
	}
	return nil
}

// span returns a chunk's worth of a range whose bounds are sealed.
func (c *crew) span(t *task, after, through change.Bound) (span change.Range, err error) {
	span = change.Range{Name: t.target.Name, Where: t.where, Limit: c.Config.Snapshot.ChunkRows, Cutoff: c.cutoff}
	if c.limiter != nil {
		seconds := float64(cappedChunkSeconds)
		if !c.cutoff.IsZero() {
			seconds = min(seconds, time.Until(c.cutoff).Seconds())
		}
		span.Limit = min(span.Limit, max(1, int64(seconds*float64(c.limiter.Limit()))/int64(cap(c.idle))))
	}
	if span.After, err = c.sealer(t).open(after); err == nil {
		span.Through, err = c.sealer(t).open(through)
	}
	return span, err
}

func (c *crew) readChunk(ctx context.Context, l *line, t *task, id lake.ChunkID, after, through change.Bound) (*lake.Chunk, error) {
	reader, err := l.take(ctx)
	if err != nil {
		return nil, err
	}
	span, err := c.span(t, after, through)
	if err != nil {
		return nil, err
	}
	chunk, err := c.readSpan(ctx, l, reader, t, id, span, true)
	if scattered, is := errors.AsType[scatteredError](err); is {
		// A table that must be read in one SELECT knows no Limit, and goes on to the writer's own.
		span.Limit = int64(scattered)
		return c.readSpan(ctx, l, reader, t, id, span, false)
	}
	return chunk, err
}

// scatteredError ends a read that has spread over enough files, after so many rows.
type scatteredError int64

func (scatteredError) Error() string { return "the chunk has too many files" }

// readSpan returns a scatteredError only if the span may be shortened.
func (c *crew) readSpan(ctx context.Context, l *line, reader change.Reader, t *task, id lake.ChunkID, span change.Range, shorten bool) (*lake.Chunk, error) {
	writing := c.writing
	writing.Memory = max(leastChunkMemory, snapshotMemory/cap(c.idle))
	writer := c.Lake.NewChunkWriter(ctx, id.Seq, writing)
	stamp := change.Stamp{Seq: id.Seq, Time: t.snapshot.Began.UnixMicro()}
	intake := writer.Intake(t.target)
	read, err := reader.Read(ctx, span, stamp, &metered{Intake: intake, ctx: ctx, crew: c, enough: func() bool { return shorten && writer.Scattered() }})
	if _, bytes := writer.Taken(); err == nil && read.Next == "" && bytes <= smallChunk {
		l.yield()
	}
	chunk := lake.Chunk{Ranges: t.ranges(), Estimate: t.plan.Estimate, Next: c.sealer(t).seal(read.Next), Head: read.Head}
	if intake.Layout() != t.target.Layout {
		chunk.Columns = len(intake.Layout().Columns)
	}
	if err == nil {
		chunk.Files, err = writer.Finish()
	}
	if err != nil {
		writer.Abort(ctx)
		return nil, err
	}
	if len(chunk.Files) > batchFiles {
		c.logger.Warn("one chunk's rows lie in so many partitions that its files are tiny; consider day partitions, or no partition_by",
			"table", t.target.String(), "files", len(chunk.Files))
	}
	c.logger.Debug("read a chunk", "table", t.target.String(), "range", id.Range, "part", id.Part, "files", len(chunk.Files))
	recorded, err := c.Lake.Record(ctx, id, chunk)
	if err == nil {
		c.chunks.Add(1)
	}
	return recorded, err
}

// metered counts a chunk's rows, and holds them to the cap.
type metered struct {
	*lake.Intake
	ctx     context.Context
	crew    *crew
	counted int64
	// enough, if set, ends the read.
	enough func() bool
}

func (m *metered) Filled() error {
	err := m.Intake.Filled()
	if err == nil && m.enough != nil && m.enough() {
		m.crew.rows.Add(-m.counted)
		return scatteredError(m.Total())
	}
	rows := m.Total() - m.counted
	m.counted += rows
	m.crew.rows.Add(rows)
	for limiter := m.crew.limiter; limiter != nil && rows > 0 && err == nil; rows -= int64(limiter.Burst()) {
		err = limiter.WaitN(m.ctx, min(int(rows), limiter.Burst()))
	}
	return err
}
