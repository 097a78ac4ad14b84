package snowplow

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

const (
	// marker is what Hadoop and Spark write after a folder's files.
	marker = "_SUCCESS"
	// runLayout is the time in a folder's name, which is in UTC.
	runLayout = runPrefix + "2006-01-02-15-04-05"

	// The copy into an archive keeps no order, so files may come after the marker.
	watchFor, mostWatched = time.Hour, 24
	// mostUnfinished bounds the unfinished folders that every run looks into. Those before them wait for a sweep.
	mostUnfinished = 20
	sweepEvery     = time.Hour
	// sweepStep is how many names a sweep passes between two chances to stop.
	sweepStep = 1000
)

// reading is one call of Read.
type reading struct {
	*log
	sink change.Sink
	// owed is until when it goes on, though the sink has had enough.
	owed time.Time
	// watched are the open folders that it has read to their ends, oldest first.
	watched []*folder
	block   []byte
	lines   batch

	// These are for the report.
	empty     bool
	bad       int
	abandoned map[string]bool
}

// boundary offers the state as it is for a commit.
func (r *reading) boundary() error {
	enough, err := r.sink.Boundary()
	if err == nil && enough && time.Now().After(r.owed) {
		return errEnough
	}
	return err
}

func (r *reading) takeAll(ctx context.Context) error {
	s := r.state
	if scope := fmt.Sprint(r.config.URL.Archive, " ", r.first(), " ", r.config.Settle); scope != s.Scope {
		s.Scope, s.Sweep, s.Swept = scope, "", time.Time{}
	}
	for _, f := range slices.Clone(s.Open) {
		if f.Name < r.first() {
			continue
		}
		found, err := r.look(ctx, f.Name)
		if err == nil {
			err = r.take(ctx, f, found)
		}
		if err != nil {
			return err
		}
	}
	if err := r.takeLatest(ctx); err != nil {
		return err
	}
	if s.After == "" || r.now().Sub(s.Swept).Abs() < sweepEvery {
		return nil
	}
	return r.sweep(ctx)
}

// first sorts just before the first folder to take.
func (r *reading) first() string {
	if r.config.Start.Kind != config.StartTime {
		return ""
	}
	return r.config.Start.Time.Format(runLayout)
}

func (r *reading) takeLatest(ctx context.Context) error {
	var unfinished []string
	listed := false
	for name, err := range r.archive.folders(ctx, max(r.state.After, r.first())) {
		if listed = true; err != nil {
			return err
		}
		if taken, err := r.offer(ctx, name); err != nil {
			return err
		} else if !taken {
			unfinished = append(unfinished, name)
		}
		if len(unfinished) > mostUnfinished {
			r.state.After, unfinished = max(r.state.After, unfinished[0]), unfinished[1:]
			if err := r.boundary(); err != nil {
				return err
			}
		}
	}
	r.empty = !listed
	return nil
}

// sweep looks for folders among the earlier ones, which is a request for each thousand.
func (r *reading) sweep(ctx context.Context) error {
	s, passed := r.state, 0
	for name, err := range r.archive.folders(ctx, max(s.Sweep, r.first())) {
		if err != nil {
			return err
		} else if name > s.After {
			break
		}
		taken, err := r.offer(ctx, name)
		if err != nil {
			return err
		}
		if s.Sweep, passed = name, passed+1; !taken || passed%sweepStep == 0 {
			if err := r.boundary(); err != nil {
				return err
			}
		}
	}
	s.Sweep, s.Swept = "", r.now().UTC().Truncate(time.Second)
	return nil
}

// offer takes a folder that is new and finished. It reports whether the folder has been taken, now or before.
func (r *reading) offer(ctx context.Context, name string) (bool, error) {
	s := r.state
	if s.has(name) {
		return true, nil
	}
	found, err := r.look(ctx, name)
	if err != nil {
		return false, err
	}
	if settle := r.config.Settle; !found.marked && (settle == 0 || found.quiet < settle || len(found.files) == 0) {
		if settle == 0 && len(found.files) > 0 && (found.quiet > watchFor || len(s.Open)+len(s.closed) == 0) {
			r.abandoned[name] = true
		}
		return false, nil
	}
	f := &folder{Name: name}
	s.Open = append(s.Open, f)
	if err := r.take(ctx, f, found); err != nil {
		return true, err
	}
	return true, r.boundary()
}

// contents is what a folder has.
type contents struct {
	files  []file
	marked bool
	// quiet is how long it has been unchanged.
	quiet time.Duration
	// time is the run's, or failing that its last change's.
	time time.Time
}

func (r *reading) look(ctx context.Context, name string) (contents, error) {
	now := r.now()
	files, changed, err := r.archive.list(ctx, name)
	found := contents{quiet: now.Sub(changed), time: changed.UTC()}
	if named, err := time.Parse(runLayout, name[:min(len(name), len(runLayout))]); err == nil {
		found.time = named
	}
	for _, f := range files {
		found.marked = found.marked || f.path == name+marker
		// Hadoop hides these names too: they are markers, checksums and unfinished work.
		if f.size > 0 && !strings.Contains(f.path, "/_") && !strings.Contains(f.path, "/.") {
			found.files = append(found.files, f)
		}
	}
	return found, err
}

const markSize = 8

// mark stands for a file. It ignores the time and the ETag, which change when the same file is copied again.
func (f file) mark() [markSize]byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", f.size, f.path))
	return [markSize]byte(sum[:])
}

// take reads the files of an open folder that have not been read.
func (r *reading) take(ctx context.Context, f *folder, found contents) error {
	done := map[[markSize]byte]bool{}
	for mark := range slices.Chunk(f.Done, markSize) {
		done[[markSize]byte(mark)] = true
	}
	left := slices.DeleteFunc(found.files, func(one file) bool { return done[one.mark()] })
	if at := f.Reading; at != nil {
		if i := slices.IndexFunc(left, func(one file) bool { return one.path == at.Path && one.size == at.Size }); i >= 0 {
			left[0], left[i] = left[i], left[0]
		} else if err := r.giveUp(f, found.time, "the file was removed or replaced before this line was read"); err != nil {
			return err
		}
	}
	for _, one := range left {
		r.gauge.Total += one.size
	}
	for _, one := range left {
		if err := r.readFile(ctx, f, one, found.time); err != nil {
			return err
		}
	}
	if found.quiet > r.config.Settle+watchFor {
		r.state.close(f)
	} else if r.watched = append(r.watched, f); len(r.watched) > mostWatched {
		r.state.close(r.watched[0])
		r.watched = r.watched[1:]
	}
	return nil
}
