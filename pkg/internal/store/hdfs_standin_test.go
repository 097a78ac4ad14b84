package store

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/freshet-cdc/freshet/internal/hadoop"
)

// nameNode stands in for HDFS as its client shows it. TestStandInAgreesWithHDFS holds it to the real one.
type nameNode struct {
	mutex  sync.Mutex
	inodes map[string]*inode
	lastID uint64
	now    time.Time
}

type inode struct {
	id       uint64
	isDir    bool
	body     []byte
	modified time.Time
}

func newNameNode() *nameNode {
	return &nameNode{inodes: map[string]*inode{"/": {isDir: true}}, now: time.Now()}
}

func (n *nameNode) add(name string, isDir bool) *inode {
	n.lastID++
	n.inodes[name] = &inode{id: n.lastID, isDir: isDir, modified: n.now}
	return n.inodes[name]
}

func (n *nameNode) info(name string) (hadoop.Info, error) {
	if node := n.inodes[name]; node != nil {
		return hadoop.Info{Name: path.Base(name), ID: node.id, Size: int64(len(node.body)), Modified: node.modified, IsDir: node.isDir}, nil
	}
	for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
		if node := n.inodes[dir]; node != nil && !node.isDir {
			return hadoop.Info{}, fs.ErrPermission
		}
	}
	return hadoop.Info{}, fs.ErrNotExist
}

func (n *nameNode) below(dir string) (names []string) {
	for name := range n.inodes {
		if strings.HasPrefix(name, dir+"/") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// client is one process's connection. Each request to a server goes through around, which may pause it, or fail it before or after it acts.
type client struct {
	*nameNode
	around func(request func() error) error
}

func (c client) call(request func() error) error {
	atomically := func() error {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		return request()
	}
	if c.around == nil {
		return atomically()
	}
	return c.around(atomically)
}

func (c client) Stat(name string) (info hadoop.Info, _ error) {
	err := c.call(func() (err error) { info, err = c.info(name); return err })
	return info, err
}

func (c client) List(dir string) (infos []hadoop.Info, _ error) {
	err := c.call(func() error {
		for _, name := range c.below(dir) {
			if info, _ := c.info(name); path.Dir(name) == dir {
				infos = append(infos, info)
			}
		}
		_, err := c.info(dir)
		return err
	})
	return infos, err
}

func (c client) MkdirAll(dir string) error {
	return c.call(func() error {
		if info, err := c.info(dir); err == nil && !info.IsDir {
			return fs.ErrExist
		} else if errors.Is(err, fs.ErrPermission) {
			return err
		}
		for ; c.inodes[dir] == nil; dir = path.Dir(dir) {
			c.add(dir, true)
		}
		return nil
	})
}

func (c client) Rename(from, to string) error {
	return c.call(func() error {
		source, old := c.inodes[from], c.inodes[to]
		switch {
		case source == nil || c.inodes[path.Dir(to)] == nil:
			return fs.ErrNotExist
		case old != nil && (old.isDir != source.isDir || len(c.below(to)) > 0):
			return errors.New("the destination is of another kind, or not empty")
		}
		for _, name := range append(c.below(from), from) {
			c.inodes[to+name[len(from):]] = c.inodes[name]
			delete(c.inodes, name)
		}
		return nil
	})
}

func (c client) Remove(name string) error {
	return c.call(func() error {
		if len(c.below(name)) > 0 {
			return syscall.ENOTEMPTY
		}
		_, err := c.info(name)
		delete(c.inodes, name)
		return err
	})
}

func (c client) RemoveAll(name string) error {
	return c.call(func() error {
		for _, name := range append(c.below(name), name) {
			delete(c.inodes, name)
		}
		return nil
	})
}

func (c client) Create(name string) (hadoop.Writer, error) {
	w := &standInWriter{client: c}
	return w, c.call(func() error {
		if c.inodes[name] != nil {
			return fs.ErrExist
		} else if c.inodes[path.Dir(name)] == nil {
			return fs.ErrNotExist
		}
		w.node = c.add(name, false)
		return nil
	})
}

// standInWriter shows its bytes at once, follows its file through renames, and fails once that is deleted.
type standInWriter struct {
	client
	node *inode
}

func (w *standInWriter) Write(p []byte) (int, error) {
	return len(p), w.call(func() error { w.node.body = append(w.node.body, p...); return nil })
}

func (w *standInWriter) Close() error {
	return w.call(func() error {
		for _, node := range w.inodes {
			if node == w.node {
				return nil
			}
		}
		return errors.New("no lease on the file")
	})
}

func (w *standInWriter) Abandon() {}

func (c client) Open(name string) (hadoop.Reader, error) {
	info, err := c.Stat(name)
	return &standInReader{client: c, name: name, info: info}, err
}

// standInReader has the size of the file that was opened, and the blocks of the one that has its name at the first read.
type standInReader struct {
	client
	name   string
	info   hadoop.Info
	blocks *inode
	offset int64
}

func (r *standInReader) Info() hadoop.Info { return r.info }
func (r *standInReader) Close() error      { return nil }

func (r *standInReader) Seek(offset int64, _ int) (int64, error) {
	r.offset = offset
	return offset, nil
}

func (r *standInReader) Read(p []byte) (n int, _ error) {
	err := r.call(func() error {
		if r.blocks == nil {
			r.blocks = r.inodes[r.name]
		}
		switch {
		case r.blocks == nil:
			return errors.New("the file does not exist")
		case r.offset >= r.info.Size:
			return io.EOF
		case r.offset >= int64(len(r.blocks.body)):
			return errors.New("invalid offset")
		}
		n = copy(p, r.blocks.body[r.offset:])
		r.offset += int64(n)
		return nil
	})
	return n, err
}

func (n *nameNode) store(around func(request func() error) error) *hdfsStore {
	return &hdfsStore{files: client{n, around}, root: hadoop.Location{Authority: "cluster", Path: "/data/lake"}, leaseTTL: defaultLeaseTTL}
}
