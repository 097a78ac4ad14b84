package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/freshet-cdc/freshet/internal/hadoop"
)

// hdfsUpload is a change's file on its way to a key.
type hdfsUpload struct {
	ctx    context.Context
	change *hdfsChange
	// file is nil once it is closed.
	file hadoop.Writer
	size int64
	// ended says why the upload takes no more calls.
	ended error
}

func (h *hdfsStore) Upload(ctx context.Context, key string) (Upload, error) {
	upload, err := h.startUpload(ctx, key)
	if err != nil {
		return nil, err
	}
	return upload, nil
}

func (h *hdfsStore) startUpload(ctx context.Context, key string) (*hdfsUpload, error) {
	if err := errors.Join(ctx.Err(), CheckKeys(key)); err != nil {
		return nil, err
	}
	change, err := h.newChange(key)
	if err != nil {
		return nil, h.explain("write", key, err)
	}
	u := &hdfsUpload{ctx: ctx, change: change}
	if u.file, err = h.files.Create(change.file(change.id)); err != nil {
		return nil, u.fail(err)
	}
	return u, nil
}

func (u *hdfsUpload) Write(p []byte) (int, error) {
	if u.ended != nil {
		return 0, u.ended
	}
	if err := u.ctx.Err(); err != nil {
		return 0, u.fail(err)
	}
	n, err := u.file.Write(p)
	if u.size += int64(n); err != nil {
		return n, u.fail(err)
	}
	return n, nil
}

func (u *hdfsUpload) Finish() error {
	_, err := u.finishIf(func(Version) error { return nil })
	return err
}

func (u *hdfsUpload) finishIf(condition hdfsCondition) (Version, error) {
	if u.ended != nil {
		return Absent, u.ended
	}
	version, err := u.close()
	if err == nil {
		h := u.change.store
		target := h.path(u.change.key)
		err = u.change.apply(u.ctx, condition, func(file string) error {
			if err := h.files.MkdirAll(path.Dir(target)); err != nil {
				return err
			}
			return h.files.Rename(file, target)
		})
	}
	if err != nil {
		return Absent, u.fail(err)
	}
	u.end(ErrFinished)
	return version, nil
}

func (u *hdfsUpload) close() (Version, error) {
	file := u.file
	u.file = nil
	if err := file.Close(); err != nil {
		return Absent, err
	}
	info, err := u.change.store.files.Stat(u.change.file(u.change.id))
	if err == nil && info.Size != u.size {
		err = fmt.Errorf("HDFS kept %d of %d bytes", info.Size, u.size)
	}
	return inodeVersion(info), err
}

func (u *hdfsUpload) Abort() {
	if u.ended == nil {
		u.end(ErrAborted)
	}
}

func (u *hdfsUpload) fail(err error) error {
	u.end(u.change.store.explain("write", u.change.key, err))
	return u.ended
}

// end leaves what it cannot remove to a later change.
func (u *hdfsUpload) end(reason error) {
	u.ended = reason
	if u.file != nil {
		u.file.Abandon()
	}
	_ = u.change.discard()
}

func (h *hdfsStore) Put(ctx context.Context, key string, body []byte, expect Version) (Version, error) {
	upload, err := h.startUpload(ctx, key)
	if err != nil {
		return Absent, err
	}
	if _, err := upload.Write(body); err != nil {
		return Absent, err
	}
	return upload.finishIf(func(current Version) error { return conflictUnless(current == expect) })
}

// Copy takes the bytes through this process, since HDFS has neither a copy nor a link.
func (h *hdfsStore) Copy(ctx context.Context, from, to string) error {
	if err := CheckKeys(from, to); err != nil {
		return err
	}
	var upload *hdfsUpload
	abort := func() {
		if upload != nil {
			upload.Abort()
		}
	}
	defer abort()
	err := h.reading(ctx, from, func(file hadoop.Reader) (err error) {
		abort()
		if upload, err = h.startUpload(ctx, to); err == nil {
			_, err = io.CopyN(upload, file, file.Info().Size)
		}
		return err
	})
	if err != nil {
		return h.explain("copy", from, err)
	}
	// Otherwise a paused publisher would bring back a file that has since been published, and compacted or erased.
	_, err = upload.finishIf(func(Version) error {
		source, err := h.version(from)
		if err == nil && source == Absent {
			return fmt.Errorf("copy %s: %w", h.url(from), ErrNotFound)
		}
		return err
	})
	return err
}

func (h *hdfsStore) Delete(ctx context.Context, keys ...string) error {
	if err := errors.Join(ctx.Err(), CheckKeys(keys...)); err != nil {
		return err
	}
	for _, key := range keys {
		err := h.deleteIf(ctx, key, func(current Version) error { return conflictUnless(current != Absent) })
		if err != nil && !errors.Is(err, ErrConflict) {
			return h.explain("delete", key, err)
		}
	}
	return nil
}

// deleteIf is a change like any other: a plain delete could fall between a writer's check and its rename.
func (h *hdfsStore) deleteIf(ctx context.Context, key string, condition hdfsCondition) error {
	if current, err := h.version(key); err != nil {
		return err
	} else if err := condition(current); err != nil {
		return err
	}
	change, err := h.newChange(key)
	if err != nil {
		return err
	}
	err = change.apply(ctx, condition, func(file string) error { return h.files.Rename(h.path(key), file) })
	if discardErr := change.discard(); err != nil || discardErr != nil {
		return errors.Join(err, discardErr)
	}
	// A table's directories stay, since an engine may be walking them.
	dir := path.Dir(key)
	for strings.HasPrefix(dir, metaDir+"/") && h.files.Remove(h.path(dir)) == nil {
		dir = path.Dir(dir)
	}
	return nil
}

func (h *hdfsStore) Lease(ctx context.Context, key string) (Lease, error) {
	return takeTimedLease(ctx, h, key, h.leaseTTL)
}

func (h *hdfsStore) dropLease(ctx context.Context, key string, version Version) error {
	err := h.deleteIf(ctx, key, func(current Version) error { return conflictUnless(current == version) })
	if errors.Is(err, ErrConflict) {
		return errLeaseLost
	}
	return h.explain("release the lease", key, err)
}
