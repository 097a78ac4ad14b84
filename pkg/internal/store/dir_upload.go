package store

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const (
	tempDir        = localDir + "/tmp"
	fileBufferSize = 32 << 10
	writeBackBytes = 4 << 20
)

// What an Upload returns once it has ended.
var (
	ErrFinished = errors.New("the upload is already finished")
	ErrAborted  = errors.New("the upload was aborted")
)

// dirUpload is a temporary file on its way to a key.
type dirUpload struct {
	ctx    context.Context
	store  *dirStore
	key    string
	file   *os.File
	buffer *bufio.Writer
	// unsent counts the bytes since the last writeBack.
	unsent int
	// inUse tells sweep that the file's writer is alive.
	inUse *flock.Flock
	// ended says why the upload takes no more calls.
	ended error
}

func (d *dirStore) startUpload(ctx context.Context, key string) (*dirUpload, error) {
	if err := errors.Join(ctx.Err(), CheckKeys(key)); err != nil {
		return nil, err
	}
	u := &dirUpload{ctx: ctx, store: d, key: key}
	// Under the lock, so that no sweep sees the file before it is marked.
	err := d.locked(ctx, func() (err error) {
		d.firstTemp.Do(d.sweep)
		name := d.tempPath()
		if u.file, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode); err != nil {
			return err
		}
		u.inUse = newLock(name)
		return u.inUse.Lock()
	})
	if err != nil {
		return nil, u.fail(err)
	}
	u.buffer = bufio.NewWriterSize(u.file, fileBufferSize)
	return u, nil
}

func (u *dirUpload) Write(p []byte) (int, error) {
	if u.ended != nil {
		return 0, u.ended
	}
	if err := u.ctx.Err(); err != nil {
		return 0, u.fail(err)
	}
	n, err := u.buffer.Write(p)
	if err != nil {
		return n, u.fail(err)
	}
	if u.unsent += n; u.unsent >= writeBackBytes {
		u.unsent = 0
		writeBack(u.file)
	}
	return n, nil
}

func (u *dirUpload) Finish() error {
	return u.finishIf(func() error { return nil })
}

// finishIf installs the file unless condition, run under the lock, objects.
func (u *dirUpload) finishIf(condition func() error) error {
	if u.ended != nil {
		return u.ended
	}
	if err := u.buffer.Flush(); err != nil {
		return u.fail(err)
	}
	if err := u.file.Sync(); err != nil {
		return u.fail(err)
	}
	err := u.store.durably(u.ctx, func() error {
		if err := condition(); err != nil {
			return err
		}
		return u.store.install(u.file.Name(), u.key)
	})
	if err != nil {
		return u.fail(err)
	}
	u.end(ErrFinished)
	return nil
}

func (u *dirUpload) Abort() {
	if u.ended == nil {
		u.end(ErrAborted)
	}
}

// fail discards the file at once, which gives a full disk its space back.
func (u *dirUpload) fail(err error) error {
	u.end(u.store.explain("write", u.key, err))
	return u.ended
}

func (u *dirUpload) end(reason error) {
	u.ended = reason
	if u.file == nil {
		return
	}
	// The file is either synced or unwanted, so these errors change nothing.
	removeTemp(u.file.Name())
	_ = u.file.Close()
	_ = u.inUse.Unlock()
}

func (d *dirStore) tempPath() string {
	return d.path(tempDir + "/" + rand.Text() + ".tmp")
}

// sweep removes the temporary files of processes that died. It needs the
// lock. What it cannot remove is only wasted space, and waits for the next.
func (d *dirStore) sweep() {
	dir := d.path(tempDir)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		inUse := flock.New(name, flock.SetFlag(os.O_RDONLY))
		if orphan, _ := inUse.TryRLock(); orphan {
			removeTemp(name)
			_ = inUse.Unlock()
		}
	}
}

// removeTemp leaves a file that it cannot remove to a later sweep.
func removeTemp(name string) {
	_ = os.Remove(name)
}
