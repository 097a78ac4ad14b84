package hadoop

import (
	"time"

	"github.com/colinmarc/hdfs/v2"
)

// Open starts to read a file.
func (c *Cluster) Open(name string) (Reader, error) {
	client, err := c.acquire()
	if err != nil {
		return nil, err
	}
	file, err := client.Open(name)
	if err != nil {
		c.release()
		return nil, described(err)
	}
	return &reader{FileReader: file, cluster: c}, nil
}

type reader struct {
	*hdfs.FileReader
	cluster *Cluster
}

func (r *reader) Info() Info { return infoOf(r.Stat()) }

func (r *reader) Read(p []byte) (int, error) {
	_ = r.SetDeadline(time.Now().Add(callTimeout)) // fails only on a connection that the read finds closed too
	n, err := r.FileReader.Read(p)
	return n, described(err)
}

func (r *reader) Close() error {
	defer r.cluster.release()
	return r.FileReader.Close()
}

// Create starts a new file in a directory that exists.
func (c *Cluster) Create(name string) (Writer, error) {
	client, err := c.acquire()
	if err != nil {
		return nil, err
	}
	file, err := client.CreateFile(name, c.defaults.Replication, c.defaults.BlockSize, 0o666&^c.settings.umask)
	if err != nil {
		c.release()
		return nil, described(err)
	}
	return &writer{file: file, cluster: c}, nil
}

type writer struct {
	file    *hdfs.FileWriter
	cluster *Cluster
}

func (w *writer) Write(p []byte) (n int, err error) {
	// The client would start a block for no bytes.
	if len(p) == 0 {
		return 0, nil
	}
	_ = w.file.SetDeadline(time.Now().Add(callTimeout))
	// A deadline that stayed would break the pipeline of a file that waits for more rows.
	defer func() { _ = w.file.SetDeadline(time.Time{}) }()
	n, err = w.file.Write(p)
	return n, described(err)
}

// Close returns once the last block is on the DataNodes' disks and the NameNode knows it.
func (w *writer) Close() error {
	deadline := time.Now().Add(callTimeout)
	_ = w.file.SetDeadline(deadline)
	err := w.file.Sync()
	if err == nil {
		err = w.file.Close()
	}
	for pause := 2 * time.Millisecond; hdfs.IsErrReplicating(err) && time.Now().Before(deadline); pause = min(2*pause, time.Second) {
		time.Sleep(pause)
		err = w.file.Close()
	}
	if err != nil {
		w.Abandon()
		return described(err)
	}
	w.cluster.release()
	return nil
}

// Abandon hangs up on the DataNodes, and leaves the file to be deleted.
func (w *writer) Abandon() {
	_ = w.file.Abandon()
	w.cluster.release()
}
