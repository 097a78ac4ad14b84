package lake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

// ErrSuperseded means that another run has committed since this one read the offset file.
var ErrSuperseded = errors.New("another run committed first")

// Open returns the state to build the next batch on, after finishing the
// publication of the last one.
func (l *Lake) Open(ctx context.Context) (*Offset, error) {
	return l.open(ctx, func() error { return nil })
}

// open runs next once the offset file has been read, beside the other requests that only wait for that.
func (l *Lake) open(ctx context.Context, next func() error) (*Offset, error) {
	o, err := l.readOffset(ctx)
	if err != nil {
		return nil, err
	}
	var reads errgroup.Group
	reads.Go(next)
	reads.Go(func() error { return l.readSchemas(ctx, o) })
	if o.Batch == 0 {
		reads.Go(func() error { return l.checkNew(ctx, o) })
		reads.Go(func() error { return store.CheckConditionalWrites(ctx, l.store, l.key("work/check")) })
	}
	done := false
	if o.Manifest != nil {
		reads.Go(func() (err error) {
			done, err = l.published(ctx, o.Manifest)
			return err
		})
	}
	switch err = reads.Wait(); {
	case err != nil:
		return nil, err
	case o.Manifest == nil:
	case !done:
		err = l.publish(ctx, o.Manifest)
	case slices.ContainsFunc(o.Manifest.Files, l.wasHeld):
		// No sweep covers these.
		err = l.unstage(ctx, o.Manifest)
	}
	return o, err
}

func (l *Lake) checkNew(ctx context.Context, o *Offset) error {
	manifests, err := l.store.List(ctx, l.key("manifests/"), 1)
	if err != nil {
		return err
	}
	if len(manifests) > 0 {
		return l.unless(ctx, o, fmt.Errorf("the lake has data of source %s but no %s, so there is no telling where to go on;"+
			" restore its latest version, or use another lake or source id", l.source, l.offsetKey()))
	}
	return nil
}

// unless returns err, unless it only came of o being out of date.
func (l *Lake) unless(ctx context.Context, o *Offset, err error) error {
	if _, version, failure := l.store.Get(ctx, l.offsetKey()); failure == nil && version != o.version {
		return ErrSuperseded
	}
	return err
}

// Commit makes the state in o, and the staged files, the next batch. It
// reports false if there was nothing new. After an error o is of no further use.
//
// These steps make it exactly once, whatever fails, repeats or overlaps:
//
//  1. Files are staged, under names that nobody else uses and no reader looks at.
//  2. The offset file is replaced, on condition that it is the one that o was
//     read from. That one write commits the position, the state and the list
//     of files together, and of several runs only one can succeed.
//  3. Each file is copied to its final name, and then those that they replace
//     are deleted. The offset file fixes all those names, so any run can repeat
//     this, and each run does before it builds on o.
//  4. The manifest is written. From then on nobody copies again.
//  5. The staged files are deleted, so a copy that is late finds no source.
func (l *Lake) Commit(ctx context.Context, o *Offset, files []File) (bool, error) {
	return l.commit(ctx, o, files, nil)
}

func (l *Lake) commit(ctx context.Context, o *Offset, files []File, removed []Removal) (bool, error) {
	count := len(files) + len(removed)
	if err := l.prepare(ctx, o, count > 0); err != nil {
		return false, err
	}
	if content, err := o.digest(); err != nil || count == 0 && content == o.content {
		return false, err
	}
	o.Batch, o.Attempt, o.Committed, o.Manifest = o.Batch+1, NewID(), time.Now().UTC(), nil
	if count > 0 {
		o.Manifests++
		o.Manifest = &Manifest{
			Header: header(), Number: o.Manifests, Batch: o.Batch, Committed: o.Committed, Schemas: o.Schemas,
			Files: append([]File{}, files...), Removed: removed,
		}
		l.place(o, o.Manifest.Files)
	}
	if err := l.replace(ctx, o); err != nil || o.Manifest == nil {
		return err == nil, err
	}
	if err := l.publish(ctx, o.Manifest); err != nil || count <= smallManifest {
		return true, err
	}
	// Every run reads the offset file, so a large manifest does not stay in it.
	o.Batch, o.Attempt, o.Manifest = o.Batch+1, NewID(), nil
	return true, l.replace(ctx, o)
}

const smallManifest = 100

// prepare makes, all at once, the requests that must precede a commit.
func (l *Lake) prepare(ctx context.Context, o *Offset, manifest bool) error {
	var steps errgroup.Group
	steps.Go(func() error {
		if err := l.claimDirectories(ctx, o); err != nil {
			return l.unless(ctx, o, err)
		}
		return nil
	})
	steps.Go(func() error { return l.storeSchemas(ctx, o) })
	if manifest {
		steps.Go(func() error { return l.CheckLatest(ctx, o) })
	}
	return steps.Wait()
}

// CheckLatest catches an offset file that was put back to an earlier version,
// from which changes would be committed a second time. The first commit of o
// that has files does this, unless its caller has while waiting for something else.
func (l *Lake) CheckLatest(ctx context.Context, o *Offset) error {
	if o.latest {
		return nil
	}
	taken, err := l.published(ctx, &Manifest{Number: o.Manifests + 1})
	if taken {
		return l.unless(ctx, o, fmt.Errorf("%s is older than the lake, which already has manifest %d; restore its latest version,"+
			" or use another lake or source id", l.offsetKey(), o.Manifests+1))
	}
	o.latest = err == nil
	return err
}

// place gives each file its final name, and counts it.
func (l *Lake) place(o *Offset, files []File) {
	for i := range files {
		f := &files[i]
		t := o.find(f.Name, f.DDL)
		version := t.Version(f.Version)
		name := fmt.Sprintf("%s-%s-%d", number(o.Batch), o.Attempt, i)
		if f.Held = version.Held; f.Held {
			f.Path = l.heldKey(f, name)
		} else {
			f.Path = path.Join(version.Directory, f.Partition, name+".parquet")
		}
		version.Used = true
		t.Totals.Add(f.Counts)
	}
}

func (l *Lake) replace(ctx context.Context, o *Offset) error {
	body, err := json.MarshalIndent(o, "", " ")
	if err != nil {
		return err
	}
	version, err := l.store.Put(ctx, l.offsetKey(), body, o.version)
	if err != nil {
		// The write may have gone through, with its reply lost.
		stored, storedVersion, failure := get[Offset](ctx, l, l.offsetKey())
		switch {
		case failure != nil, storedVersion == o.version:
			return fmt.Errorf("commit: %w", err)
		case stored.Attempt != o.Attempt:
			return ErrSuperseded
		}
		version = storedVersion
	}
	o.version = version
	o.content, err = o.digest()
	return err
}

func (l *Lake) publish(ctx context.Context, m *Manifest) error {
	group, copying := errgroup.WithContext(ctx)
	group.SetLimit(burst)
	for _, f := range m.Files {
		group.Go(func() error { return l.store.Copy(copying, f.Staged, f.Path) })
	}
	err := group.Wait()
	if errors.Is(err, store.ErrNotFound) {
		if done, failure := l.published(ctx, m); done || failure != nil {
			return failure
		}
		return fmt.Errorf("a staged file of committed batch %d is missing (%w); restore it, and let nothing but Freshet delete under %s",
			m.Batch, err, l.key(""))
	}
	if err == nil && len(m.Removed) > 0 {
		removed := make([]string, len(m.Removed))
		for i, r := range m.Removed {
			removed[i] = r.Path
		}
		err = l.store.Delete(ctx, removed...)
	}
	if err == nil {
		_, err = create(ctx, l, l.manifestKey(m), m)
	}
	if err != nil {
		return fmt.Errorf("publish batch %d, which the next run finishes: %w", m.Batch, err)
	}
	return l.unstage(ctx, m)
}

func (l *Lake) unstage(ctx context.Context, m *Manifest) error {
	staged := make([]string, len(m.Files))
	for i, f := range m.Files {
		staged[i] = f.Staged
	}
	return l.store.Delete(ctx, staged...)
}

func (l *Lake) wasHeld(f File) bool { return strings.HasPrefix(f.Staged, l.key("held/")) }
