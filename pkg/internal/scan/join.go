package scan

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
)

// mostRuns are merged at once. They share the memory for reading, so with no
// bound a merge's requests would grow with the square of its size.
const mostRuns = 64

// errPartDone ends a part of a joined run.
var errPartDone = errors.New("the part is done")

// reduce joins the smallest runs until one merge can take them all. The job is saved on the way.
func (s *Sorter) reduce(ctx context.Context) error {
	for len(s.Joining) > 0 || len(s.Runs) > mostRuns {
		if len(s.Joining) == 0 {
			slices.SortStableFunc(s.Runs, func(a, b *Run) int { return cmp.Compare(b.left(), a.left()) })
			kept := len(s.Runs) - min(mostRuns, len(s.Runs)-mostRuns+1)
			s.Joining, s.Runs = slices.Clone(s.Runs[kept:]), append(s.Runs[:kept], &Run{})
		}
		if err := s.join(ctx); err != nil {
			return err
		}
	}
	return nil
}

// join writes a part of the joined run for each time that the job is saved.
func (s *Sorter) join(ctx context.Context) error {
	into := s.Runs[len(s.Runs)-1]
	for slices.ContainsFunc(s.Joining, func(run *Run) bool { return run.left() > 0 }) {
		if err := s.upload(ctx, into, func(out io.Writer) (int64, error) { return s.writePart(ctx, out) }); err != nil {
			return err
		}
		into.Size += into.Parts[len(into.Parts)-1].Size
		if err := s.job.Pause(ctx); err != nil {
			return err
		}
	}
	var spent []string
	for _, run := range s.Joining {
		for _, part := range run.Parts {
			spent = append(spent, part.Key)
		}
	}
	s.Joining = nil
	if err := s.job.Save(ctx); err != nil {
		return err
	}
	return s.store.Delete(ctx, spent...)
}

func (s *Sorter) writePart(ctx context.Context, out io.Writer) (size int64, _ error) {
	buffered, look := bufio.NewWriterSize(out, writeBytes), int64(s.memory)
	err := s.merge(ctx, s.Joining, func(r *Record) error {
		// Going on costs a filling of the memory, so a part has at least as much.
		if size >= look {
			if look += int64(s.memory); s.job.Due() {
				return errPartDone
			}
		}
		size += int64(len(r.stored))
		_, err := buffered.Write(r.stored)
		return err
	})
	if err != nil && !errors.Is(err, errPartDone) {
		return 0, err
	}
	return size, buffered.Flush()
}
