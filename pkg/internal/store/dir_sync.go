package store

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"
)

const parallelSyncs = 32

// dirtyDirs are directories whose entries have changed. They are synced outside the store's lock, and many
// at once, so that the file system serves a burst of writes with one commit of its journal.
type dirtyDirs struct {
	mutex sync.Mutex
	paths map[string]bool
	// syncing makes a writer wait for the round that took its directories, and their new parents.
	syncing sync.Mutex
}

func (d *dirtyDirs) add(dir string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.paths == nil {
		d.paths = map[string]bool{}
	}
	d.paths[dir] = true
}

// sync makes all that was added before the call durable.
func (d *dirtyDirs) sync() error {
	d.syncing.Lock()
	defer d.syncing.Unlock()
	d.mutex.Lock()
	paths := maps.Clone(d.paths)
	clear(d.paths)
	d.mutex.Unlock()
	var group errgroup.Group
	group.SetLimit(parallelSyncs)
	for dir := range paths {
		group.Go(func() error {
			// Whoever has pruned one has added its parent.
			if err := syncDir(dir); err != nil && !isMissing(err) {
				// Its writer may be waiting, and must fail too.
				d.add(dir)
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

// makeAll is os.MkdirAll that adds the parent of each new directory.
func (d *dirtyDirs) makeAll(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := d.makeAll(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, dirMode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	d.add(parent)
	return nil
}

func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	err = f.Sync()
	// Some network and container file systems cannot sync a directory.
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, f.Close())
}
