package hadoop

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

// Info describes a file or a directory.
type Info struct {
	Name string
	// ID is the inode's number, which moves with a rename and is never used again.
	ID       uint64
	Size     int64
	Modified time.Time
	IsDir    bool
}

// Reader gets a file's size and its blocks in separate calls, by name. If the file is replaced between them, it reads a mixture.
type Reader interface {
	io.ReadSeekCloser
	Info() Info
}

// Writer is a file that others can see while it grows. Either Close or Abandon must be called, once.
type Writer interface {
	io.WriteCloser
	Abandon()
}

func infoOf(file fs.FileInfo) Info {
	info := Info{Name: file.Name(), Size: file.Size(), Modified: file.ModTime(), IsDir: file.IsDir()}
	if status, ok := file.Sys().(*hdfs.FileStatus); ok {
		info.ID = status.GetFileId()
	}
	return info
}

// Stat describes what has a name.
func (c *Cluster) Stat(name string) (info Info, _ error) {
	err := c.with(func(client *hdfs.Client) error {
		file, err := client.Stat(name)
		if err == nil {
			info = infoOf(file)
		}
		return err
	})
	return info, err
}

// List describes what is in a directory.
func (c *Cluster) List(dir string) (infos []Info, _ error) {
	err := c.with(func(client *hdfs.Client) error {
		files, err := client.ReadDir(dir)
		for _, file := range files {
			infos = append(infos, infoOf(file))
		}
		return err
	})
	return infos, err
}

// MkdirAll makes a directory and its parents.
func (c *Cluster) MkdirAll(dir string) error {
	return c.with(func(client *hdfs.Client) error { return client.MkdirAll(dir, 0o777&^c.settings.umask) })
}

// Rename moves a file or directory in one step, over any file in its way.
func (c *Cluster) Rename(from, to string) error {
	return c.with(func(client *hdfs.Client) error { return client.Rename(from, to) })
}

// Remove deletes a file or an empty directory.
func (c *Cluster) Remove(name string) error {
	return c.with(func(client *hdfs.Client) error { return client.Remove(name) })
}

// RemoveAll deletes a tree, if there is one.
func (c *Cluster) RemoveAll(name string) error {
	return c.with(func(client *hdfs.Client) error { return client.RemoveAll(name) })
}

// described adds the server's own words, which the client's errors leave out.
func described(err error) error {
	var remote hdfs.Error
	if !errors.As(err, &remote) {
		return err
	}
	line, _, _ := strings.Cut(remote.Message(), "\n")
	return fmt.Errorf("%w: %s", err, line)
}
