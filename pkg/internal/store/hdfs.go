package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/internal/hadoop"
)

// hdfsAttempts bounds how often a call starts again because others changed its key.
const hdfsAttempts = 100

var errContended = errors.New("other runs keep changing it: run again")

// fileSystem is what the store needs of HDFS. Each change is one atomic step of the NameNode, and none is conditional.
// What is missing, the parent of a new name too, gives fs.ErrNotExist.
type fileSystem interface {
	Stat(name string) (hadoop.Info, error)
	List(dir string) ([]hadoop.Info, error)
	Open(name string) (hadoop.Reader, error)
	Create(name string) (hadoop.Writer, error)
	MkdirAll(dir string) error
	Rename(from, to string) error
	Remove(name string) error
	RemoveAll(name string) error
}

// hdfsStore keeps each object in a file, which is closed before it gets its name and never changed again.
// So a version is an inode's number. See hdfsChange for how a write is made conditional.
type hdfsStore struct {
	files    fileSystem
	root     hadoop.Location
	leaseTTL time.Duration
}

func openHDFS(root hadoop.Location, leaseTTL time.Duration) (remote, error) {
	cluster, err := hadoop.New(root.Authority)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", root, err)
	}
	return &hdfsStore{files: cluster, root: root, leaseTTL: leaseTTL}, nil
}

func (h *hdfsStore) Get(ctx context.Context, key string) ([]byte, Version, error) {
	return h.first(ctx, key, math.MaxInt64)
}

func (h *hdfsStore) first(ctx context.Context, key string, most int64) (body []byte, version Version, _ error) {
	if err := CheckKeys(key); err != nil {
		return nil, Absent, err
	}
	err := h.reading(ctx, key, func(file hadoop.Reader) error {
		body, version = make([]byte, min(file.Info().Size, most)), inodeVersion(file.Info())
		_, err := io.ReadFull(file, body)
		return err
	})
	if err != nil {
		return nil, Absent, h.explain("read", key, err)
	}
	return body, version, nil
}

func (h *hdfsStore) Read(ctx context.Context, key string, offset int64, into []byte) error {
	if err := CheckKeys(key); err != nil {
		return err
	}
	return h.explain("read", key, h.reading(ctx, key, func(file hadoop.Reader) error {
		if offset+int64(len(into)) > file.Info().Size {
			return io.ErrUnexpectedEOF
		}
		_, err := file.Seek(offset, io.SeekStart)
		if err == nil {
			_, err = io.ReadFull(file, into)
		}
		return err
	}))
}

// reading calls use until the file that it was given still has the name afterwards. Only then were size and blocks of one file.
func (h *hdfsStore) reading(ctx context.Context, key string, use func(hadoop.Reader) error) error {
	for range hdfsAttempts {
		if err := ctx.Err(); err != nil {
			return err
		}
		file, err := h.files.Open(h.path(key))
		if h.isMissing(h.path(key), err) {
			return ErrNotFound
		} else if err != nil {
			return err
		}
		if file.Info().IsDir {
			_ = file.Close()
			return ErrNotFound
		}
		useErr := use(file)
		_ = file.Close()
		if now, err := h.version(key); err != nil {
			return err
		} else if now == inodeVersion(file.Info()) {
			return useErr
		}
	}
	return errContended
}

func (h *hdfsStore) version(key string) (Version, error) {
	info, err := h.files.Stat(h.path(key))
	switch {
	case h.isMissing(h.path(key), err), err == nil && info.IsDir:
		return Absent, nil
	case err != nil:
		return Absent, err
	case info.ID == 0:
		return Absent, errors.New("the server gives its files no ids, without which a write cannot be conditional: use HDFS itself")
	}
	return inodeVersion(info), nil
}

// inodeVersion has the size too, for a file that another program appends to.
func inodeVersion(info hadoop.Info) Version { return Version(fmt.Sprintf("%d-%d", info.ID, info.Size)) }

// isMissing also knows that HDFS calls a name below a file forbidden.
func (h *hdfsStore) isMissing(name string, err error) bool {
	if !errors.Is(err, fs.ErrPermission) || name == "/" {
		return errors.Is(err, fs.ErrNotExist)
	}
	parent, err := h.files.Stat(path.Dir(name))
	return (err == nil && !parent.IsDir) || (errors.Is(err, fs.ErrPermission) && h.isMissing(path.Dir(name), err))
}

func (h *hdfsStore) List(ctx context.Context, prefix string, limit int) ([]Object, error) {
	if err := CheckPrefix(prefix); err != nil {
		return nil, err
	}
	dir, start := path.Split(prefix)
	info, err := h.files.Stat(h.path(dir))
	if h.isMissing(h.path(dir), err) || (err == nil && !info.IsDir) {
		return nil, nil
	}
	var objects []Object
	if err == nil {
		objects, err = h.walk(ctx, nil, dir, start, limit)
	}
	return objects, h.explain("list", prefix, err)
}

// walk adds to objects in key order, so that it can stop at the limit.
func (h *hdfsStore) walk(ctx context.Context, objects []Object, dir, start string, limit int) ([]Object, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	entries, err := h.files.List(h.path(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for i := range entries {
		if entries[i].IsDir {
			entries[i].Name += "/"
		}
	}
	slices.SortFunc(entries, func(a, b hadoop.Info) int { return strings.Compare(a.Name, b.Name) })
	for _, entry := range entries {
		switch key := dir + entry.Name; {
		case limit > 0 && len(objects) == limit:
			return objects, nil
		case !strings.HasPrefix(entry.Name, start) || isLocal(key):
		case !entry.IsDir:
			objects = append(objects, Object{Key: key, Size: entry.Size, Modified: entry.Modified})
		default:
			if objects, err = h.walk(ctx, objects, key, "", limit); err != nil {
				return nil, err
			}
		}
	}
	return objects, nil
}

func (h *hdfsStore) path(key string) string { return path.Join(h.root.Path, key) }

func (h *hdfsStore) url(key string) string { return hadoop.Scheme + h.root.Authority + h.path(key) }

// explain names the object in err, if there is an error, and adds the remedy.
func (h *hdfsStore) explain(verb, key string, err error) error {
	if err == nil {
		return nil
	}
	remedy := ""
	switch text := err.Error(); {
	case errors.Is(err, fs.ErrPermission):
		remedy = ": let this user read and write " + h.root.Path + " with `hdfs dfs -chown`, or act as another through HADOOP_USER_NAME or kinit"
	case strings.Contains(text, "QuotaExceededException"):
		remedy = ": free some space or raise the quota with `hdfs dfsadmin`, and run again; nothing is lost"
	case strings.Contains(text, "SafeModeException"):
		remedy = ": run again once the NameNode has left safe mode; nothing is lost"
	case strings.Contains(text, "ParentNotDirectoryException"):
		remedy = ": move the file that is in the way, or choose another path"
	}
	return fmt.Errorf("%s %s: %w%s", verb, h.url(key), err, remedy)
}
