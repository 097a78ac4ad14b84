package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

const (
	// The umask narrows these: other users' query engines may read a lake.
	fileMode fs.FileMode = 0o666
	dirMode  fs.FileMode = 0o777

	lockRetry = time.Millisecond
)

// dirStore keeps each object in a file.
//
// A file is written and synced under a temporary name, renamed into place,
// and never changed again. So readers need no lock, and copies can share an
// inode. Every change of a name (rename, delete, making or pruning a
// directory) happens under one lock, held only for that step, which makes a
// comparison and its rename atomic and keeps pruning out of a writer's way.
type dirStore struct {
	root string
	// turn queues this store's goroutines, so that only one polls the lock.
	turn      chan struct{}
	firstTemp sync.Once
	dirty     dirtyDirs
	// link is os.Link, except in tests of file systems that lack it.
	link func(from, to string) error
}

func openDir(root string) (Store, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, fmt.Errorf("find the lake's directory: %w", err)
	}
	info, err := os.Stat(root)
	if errors.Is(err, syscall.ENOTDIR) || (err == nil && !info.IsDir()) {
		return nil, fmt.Errorf("%s is not a directory: move the file that is in the way, or choose another path", root)
	}
	return &dirStore{root: root, turn: make(chan struct{}, 1), link: os.Link}, nil
}

func (d *dirStore) Get(ctx context.Context, key string) ([]byte, Version, error) {
	if err := errors.Join(ctx.Err(), CheckKeys(key)); err != nil {
		return nil, Absent, err
	}
	body, version, err := d.read(key)
	if err == nil && version == Absent {
		err = ErrNotFound
	}
	return body, version, d.explain("read", key, err)
}

func (d *dirStore) Read(ctx context.Context, key string, offset int64, into []byte) error {
	if err := errors.Join(ctx.Err(), CheckKeys(key)); err != nil {
		return err
	}
	file, err := os.Open(d.path(key))
	if err == nil {
		defer func() { _ = file.Close() }()
		_, err = file.ReadAt(into, offset)
	}
	if isMissing(err) {
		err = ErrNotFound
	} else if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return d.explain("read", key, err)
}

func (d *dirStore) read(key string) ([]byte, Version, error) {
	body, err := os.ReadFile(d.path(key))
	if isMissing(err) {
		return nil, Absent, nil
	}
	if err != nil {
		return nil, Absent, err
	}
	return body, versionOf(body), nil
}

func (d *dirStore) Put(ctx context.Context, key string, body []byte, expect Version) (Version, error) {
	upload, err := d.startUpload(ctx, key)
	if err != nil {
		return Absent, err
	}
	if _, err := upload.Write(body); err != nil {
		return Absent, err
	}
	err = upload.finishIf(func() error {
		_, current, err := d.read(key)
		if err == nil && current != expect {
			return ErrConflict
		}
		return err
	})
	if err != nil {
		return Absent, err
	}
	return versionOf(body), nil
}

func (d *dirStore) Upload(ctx context.Context, key string) (Upload, error) {
	upload, err := d.startUpload(ctx, key)
	if err != nil {
		return nil, err
	}
	return upload, nil
}

func (d *dirStore) Copy(ctx context.Context, from, to string) error {
	if err := CheckKeys(from, to); err != nil {
		return err
	}
	if !d.exists(from) {
		return d.explain("copy", from, ErrNotFound)
	}
	linked := false
	err := d.durably(ctx, func() error {
		temp := d.tempPath()
		if linked = d.link(d.path(from), temp) == nil; !linked {
			return nil
		}
		// Renaming onto another link to the same file leaves both names.
		defer removeTemp(temp)
		return d.install(temp, to)
	})
	if err != nil || linked {
		return d.explain("write", to, err)
	}
	return d.copyBytes(ctx, from, to)
}

func (d *dirStore) copyBytes(ctx context.Context, from, to string) error {
	source, err := os.Open(d.path(from))
	if isMissing(err) {
		err = ErrNotFound
	}
	if err != nil {
		return d.explain("copy", from, err)
	}
	defer func() { _ = source.Close() }()
	upload, err := d.startUpload(ctx, to)
	if err != nil {
		return err
	}
	defer upload.Abort()
	if _, err := io.Copy(upload, source); err != nil {
		return err
	}
	// Otherwise a paused publisher would bring back a file that has since been compacted or erased.
	return upload.finishIf(func() error {
		if !d.exists(from) {
			return fmt.Errorf("copy %s: %w", from, ErrNotFound)
		}
		return nil
	})
}

func (d *dirStore) Delete(ctx context.Context, keys ...string) error {
	if err := CheckKeys(keys...); err != nil {
		return err
	}
	byDir := map[string][]string{}
	for _, key := range keys {
		if d.exists(key) {
			byDir[path.Dir(key)] = append(byDir[path.Dir(key)], key)
		}
	}
	for dir, keys := range byDir {
		if err := d.locked(ctx, func() error { return d.remove(dir, keys) }); err != nil {
			return d.explain("delete from", dir, err)
		}
	}
	if len(byDir) == 0 {
		return nil
	}
	return d.explain("delete", keys[0], d.dirty.sync())
}

// remove deletes keys that share a directory. It needs the lock.
func (d *dirStore) remove(dir string, keys []string) error {
	for _, key := range keys {
		if err := os.Remove(d.path(key)); err != nil && !isMissing(err) {
			return err
		}
	}
	// A table's directories stay, since an engine may be walking them.
	for strings.HasPrefix(dir, metaDir+"/") && syscall.Rmdir(d.path(dir)) == nil {
		dir = path.Dir(dir)
	}
	d.dirty.add(d.path(dir))
	return nil
}

// durably is locked, and returns once the change is on the disk. So is a write that the change ran into.
func (d *dirStore) durably(ctx context.Context, change func() error) error {
	err := d.locked(ctx, change)
	return cmp.Or(d.dirty.sync(), err)
}

// locked runs change while no other goroutine or process changes a name.
func (d *dirStore) locked(ctx context.Context, change func() error) error {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := d.dirty.makeAll(d.path(tempDir)); err != nil {
		return err
	}
	lock := newLock(d.path(localDir + "/write.lock"))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return err
	}
	return errors.Join(change(), lock.Unlock())
}

// install gives a synced file its final name. It needs the lock.
func (d *dirStore) install(temp, key string) error {
	target := d.path(key)
	if err := d.dirty.makeAll(filepath.Dir(target)); err != nil {
		return err
	}
	if err := os.Rename(temp, target); err != nil {
		return err
	}
	d.dirty.add(filepath.Dir(target))
	return nil
}

// exists is also true when it cannot tell, so that the next step says why.
func (d *dirStore) exists(key string) bool {
	info, err := os.Stat(d.path(key))
	if err != nil {
		return !isMissing(err)
	}
	return !info.IsDir()
}

func (d *dirStore) path(key string) string {
	return filepath.Join(d.root, filepath.FromSlash(key))
}

func versionOf(body []byte) Version {
	sum := sha256.Sum256(body)
	return Version(hex.EncodeToString(sum[:16]))
}

// newLock opens for writing, which an exclusive lock needs on NFS.
func newLock(name string) *flock.Flock {
	return flock.New(name, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(fileMode))
}
