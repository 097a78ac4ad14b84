// Package scan works out a table's current state from its files, in bounded
// memory and over as many runs as that takes.
package scan

import (
	"context"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

const (
	// sorterMemory bounds a sorter's buffer, and again the reading of its runs.
	sorterMemory = 48 << 20
	// saveEvery bounds the work that a kill undoes.
	saveEvery = time.Minute
)

// Folder has the jobs' states and sorted runs. Those hold rows' values, and may be deleted at any time.
const Folder = "jobs"

// Job is work that can be put down and taken up again. Its State is stored as
// JSON, together with whatever its sorters have been given by then.
type Job[T any] struct {
	*lake.Document[T]
	// Stop is when to put the work down; zero for never.
	Stop time.Time
	// Memory is that of each sorter that is attached from now on.
	Memory int

	lake    *lake.Lake
	runs    string
	sorters []*Sorter
	saved   time.Time
}

// Open returns the job with a name, as it was last saved. It stops shortly before ctx's deadline.
func Open[T any](ctx context.Context, l *lake.Lake, name string) (*Job[T], error) {
	d, err := lake.OpenDocument[T](ctx, l, Folder+"/"+name+".json")
	if err != nil {
		return nil, err
	}
	return &Job[T]{Document: d, Stop: change.Cutoff(ctx), Memory: sorterMemory, lake: l, runs: Folder + "/" + name, saved: time.Now()}, nil
}

// Attach readies the sorters of the state.
func (j *Job[T]) Attach(sorters ...*Sorter) { j.AttachWithin(j.Memory, sorters...) }

// AttachWithin is Attach with another Memory.
func (j *Job[T]) AttachWithin(memory int, sorters ...*Sorter) {
	j.sorters = sorters
	for _, s := range sorters {
		s.store, s.prefix = j.lake.Folder(j.runs)
		s.job, s.memory = j, memory
	}
}

// Due reports whether Pause would save.
func (j *Job[T]) Due() bool { return change.Late(j.Stop) || time.Since(j.saved) >= saveEvery }

// Pause is called wherever the state is fit to go on from. It saves that now and
// then, and returns change.ErrOutOfTime, having saved it, once it is time to stop.
func (j *Job[T]) Pause(ctx context.Context) error {
	if !j.Due() {
		return nil
	}
	if err := j.Save(ctx); err != nil || !change.Late(j.Stop) {
		return err
	}
	return change.ErrOutOfTime
}

// Save stores the state, or returns lake.ErrSuperseded.
func (j *Job[T]) Save(ctx context.Context) error {
	for _, s := range j.sorters {
		if err := s.save(ctx); err != nil {
			return err
		}
	}
	j.saved = time.Now()
	return j.Document.Save(ctx)
}

// Reset saves a state that has no sorted runs, and deletes those that there were.
func (j *Job[T]) Reset(ctx context.Context, state T) error {
	j.State, j.sorters = state, nil
	if err := j.Save(ctx); err != nil {
		return err
	}
	return j.lake.Clear(ctx, j.runs)
}

// Leased does work under a job's lease. If another run has that, it waits or returns a *store.HeldError.
func Leased(ctx context.Context, l *lake.Lake, job string, wait bool, do func() error) error {
	lease, err := store.Await(ctx, wait, func() (store.Lease, error) { return l.JobLease(ctx, job) })
	if err != nil {
		return err
	}
	// A lease that is not released expires.
	defer func() { _ = store.Release(ctx, lease) }()
	return do()
}
