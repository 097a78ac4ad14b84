// Command fakes3 serves a directory as the S3 bucket "lake", from memory, and
// delays and counts the requests. It prints its address, and serves until its
// input ends. It then writes the bucket back, and prints the requests and the bytes that they moved.
//
// It is a process of its own because a child's peak memory starts at its parent's.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

const bucket = "lake"

func main() {
	dir := flag.String("dir", "", "the bucket's `directory`")
	delay := flag.Duration("delay", 0, "what to add to each request")
	flag.Parse()
	if err := run(*dir, *delay); err != nil {
		fmt.Fprintln(os.Stderr, "fakes3:", err)
		os.Exit(1)
	}
}

func run(dir string, delay time.Duration) error {
	objects := s3mem.New()
	loaded, err := load(objects, dir)
	if err != nil {
		return err
	}
	var requests, moved atomic.Int64
	s3 := gofakes3.New(objects).Server()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		moved.Add(max(0, r.ContentLength))
		time.Sleep(delay)
		s3.ServeHTTP(counting{w, &moved}, r)
	}))
	fmt.Println(server.URL)
	_, err = io.Copy(io.Discard, os.Stdin)
	server.Close()
	fmt.Println(requests.Load(), moved.Load())
	return errors.Join(err, save(objects, dir, loaded))
}

type counting struct {
	http.ResponseWriter
	bytes *atomic.Int64
}

func (c counting) Write(p []byte) (int, error) {
	c.bytes.Add(int64(len(p)))
	return c.ResponseWriter.Write(p)
}

// load returns the keys that it has found.
func load(objects *s3mem.Backend, dir string) (keys []string, _ error) {
	if err := objects.CreateBucket(bucket); err != nil {
		return nil, err
	}
	err := fs.WalkDir(os.DirFS(dir), ".", func(key string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains(key, "/.local/") {
			return err
		}
		body, err := os.ReadFile(filepath.Join(dir, key))
		if err == nil {
			keys = append(keys, key)
			_, err = objects.PutObject(bucket, key, map[string]string{}, bytes.NewReader(body), int64(len(body)), nil)
		}
		return err
	})
	return keys, err
}

func save(objects *s3mem.Backend, dir string, loaded []string) error {
	for _, key := range loaded {
		if err := os.Remove(filepath.Join(dir, key)); err != nil {
			return err
		}
	}
	list, err := objects.ListBucket(bucket, nil, gofakes3.ListBucketPage{})
	if err != nil {
		return err
	}
	for _, entry := range list.Contents {
		object, err := objects.GetObject(bucket, entry.Key, nil)
		if err != nil {
			return err
		}
		body, err := io.ReadAll(object.Contents)
		path := filepath.Join(dir, entry.Key)
		if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, body, 0o644)); err != nil {
			return err
		}
	}
	return nil
}
