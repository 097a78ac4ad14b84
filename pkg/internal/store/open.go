package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/internal/hadoop"
)

const defaultLeaseTTL = 30 * time.Second

// Option changes a default of Open.
type Option func(*options)

type options struct {
	leaseTTL time.Duration
}

// WithLeaseTTL sets how long a lease on S3 or HDFS outlives a holder that died. The
// default, also for zero, is 30 seconds.
func WithLeaseTTL(ttl time.Duration) Option {
	return func(o *options) {
		if ttl > 0 {
			o.leaseTTL = ttl
		}
	}
}

// Open returns the store at a directory path, a file:// URL, an hdfs:// URL
// or s3://bucket/prefix. It creates nothing and sends no request.
func Open(ctx context.Context, location string, opts ...Option) (Store, error) {
	o := options{leaseTTL: defaultLeaseTTL}
	for _, opt := range opts {
		opt(&o)
	}
	at, err := parseLocation(location)
	if err != nil {
		return nil, err
	}
	if at.hdfs.Path != "" {
		return openHDFS(at.hdfs, o.leaseTTL)
	}
	if at.bucket == "" {
		return openDir(at.path)
	}
	return openS3(ctx, at.bucket, at.path, o.leaseTTL)
}

// ReadFile returns no more than the first bytes of one file, here or at an s3:// or
// hdfs:// URL. If there is none, the error is ErrNotFound.
func ReadFile(ctx context.Context, location string, most int64) ([]byte, error) {
	at, err := parseLocation(location)
	if err != nil {
		return nil, err
	}
	if at.hdfs.Path != "" {
		return readHDFS(ctx, at.hdfs, most)
	}
	if at.bucket == "" {
		return readLocal(at.path, most)
	}
	if at.path == "" {
		return nil, fmt.Errorf("s3://%s is a bucket: add the object's key", at.bucket)
	}
	s, err := openS3(ctx, at.bucket, "", defaultLeaseTTL)
	if err != nil {
		return nil, err
	}
	body, _, err := s.first(ctx, at.path, most)
	return body, err
}

// remote is a Store on another machine.
type remote interface {
	Store
	// first is Get for no more than the first bytes.
	first(ctx context.Context, key string, most int64) ([]byte, Version, error)
}

func readLocal(name string, most int64) ([]byte, error) {
	file, err := os.Open(name)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("read %s: %w", name, ErrNotFound)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, most))
}

func readHDFS(ctx context.Context, file hadoop.Location, most int64) ([]byte, error) {
	if file.Path == "/" {
		return nil, fmt.Errorf("%s is a cluster: add the file's path", file)
	}
	s, err := openHDFS(hadoop.Location{Authority: file.Authority, Path: path.Dir(file.Path)}, defaultLeaseTTL)
	if err != nil {
		return nil, err
	}
	body, _, err := s.first(ctx, path.Base(file.Path), most)
	return body, err
}

// place is in HDFS, or a path in a bucket or, without a bucket, on this machine.
type place struct {
	hdfs         hadoop.Location
	bucket, path string
}

// parseLocation never repeats a location that it refuses: it could be a
// database URL, with its password, given in the wrong place.
func parseLocation(location string) (place, error) {
	const remedy = "use a path, s3://bucket/prefix or hdfs://host:port/path"
	if location == "" {
		return place{}, errors.New("the location is empty: " + remedy)
	}
	scheme, rest, isURL := strings.Cut(location, "://")
	if !isURL {
		return place{path: location}, nil
	}
	switch strings.ToLower(scheme) {
	case "s3":
		return parseS3(rest)
	case "hdfs":
		at, err := hadoop.ParseLocation(rest)
		if err != nil {
			return place{}, fmt.Errorf("%w: %s", err, remedy)
		}
		return place{hdfs: at}, nil
	case "file":
		u, err := url.Parse(location)
		if err != nil || u.Path == "" || (u.Host != "" && u.Host != "localhost") || strings.ContainsAny(rest, "?#") {
			return place{}, errors.New("a file URL has the form file:///absolute/path; a plain path works too")
		}
		return place{path: u.Path}, nil
	default:
		return place{}, fmt.Errorf("%s:// is not a place to keep files: %s", scheme, remedy)
	}
}

// parseS3 takes the path literally, as the AWS CLI does.
func parseS3(rest string) (place, error) {
	bucket, path, _ := strings.Cut(rest, "/")
	if bucket == "" || strings.ContainsAny(bucket, ":@?# ") {
		return place{}, errors.New("an S3 URL has the form s3://bucket/prefix: " +
			"credentials come from the AWS configuration, and another endpoint from AWS_ENDPOINT_URL_S3")
	}
	path = strings.TrimRight(path, "/")
	if path != "" {
		if err := CheckKeys(path); err != nil {
			return place{}, fmt.Errorf("s3://%s: %w", bucket, err)
		}
	}
	return place{bucket: bucket, path: path}, nil
}
