package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"

	"github.com/freshet-cdc/freshet/pkg/internal/store/awsconf"
)

const (
	// maxKeys is the most that S3 lists or deletes in one request.
	maxKeys = 1000

	readAttempts = 3
	raceAttempts = 7
	racePause    = 20 * time.Millisecond
)

// s3Store keeps objects under a prefix of a bucket. Versions are ETags.
type s3Store struct {
	client *s3.Client
	bucket string
	// prefix is empty or ends in a slash.
	prefix   string
	leaseTTL time.Duration
	// inFlight has a place for each part being sent, and spareParts the buffers of those that have been.
	inFlight   chan struct{}
	spareParts sync.Pool
}

func openS3(ctx context.Context, bucket, prefix string, leaseTTL time.Duration) (remote, error) {
	cfg, err := awsconf.Load(ctx)
	if err != nil {
		return nil, err
	}
	client := s3.NewFromConfig(cfg, func(o *s3.Options) {
		// Compatible stores seldom have a host name for each bucket, and many
		// reject the SDK's default checksums.
		if o.BaseEndpoint != nil {
			o.UsePathStyle = true
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
			o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		}
	})
	if prefix != "" {
		prefix += "/"
	}
	return &s3Store{client: client, bucket: bucket, prefix: prefix, leaseTTL: leaseTTL, inFlight: make(chan struct{}, partsInFlight)}, nil
}

func (s *s3Store) Get(ctx context.Context, key string) ([]byte, Version, error) {
	return s.first(ctx, key, math.MaxInt64)
}

func (s *s3Store) first(ctx context.Context, key string, most int64) ([]byte, Version, error) {
	if err := CheckKeys(key); err != nil {
		return nil, Absent, err
	}
	// The SDK retries a request, but not a body that breaks off.
	for attempt := 1; ; attempt++ {
		out, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: s.name(key)})
		if isNoSuchKey(err) {
			err = ErrNotFound
		}
		if err != nil {
			return nil, Absent, s.explain("read", key, err)
		}
		body, err := io.ReadAll(io.LimitReader(out.Body, most))
		_ = out.Body.Close()
		if err == nil {
			version, err := versionOfETag(out.ETag)
			return body, version, s.explain("read", key, err)
		}
		if attempt == readAttempts {
			return nil, Absent, s.explain("read", key, err)
		}
	}
}

func (s *s3Store) Read(ctx context.Context, key string, offset int64, into []byte) error {
	if err := CheckKeys(key); err != nil {
		return err
	}
	in := &s3.GetObjectInput{Bucket: &s.bucket, Key: s.name(key), Range: new(fmt.Sprintf("bytes=%d-%d", offset, offset+int64(len(into))-1))}
	for attempt := 1; ; attempt++ {
		// A part of an object has no checksum, which the SDK would log each time.
		out, err := s.client.GetObject(ctx, in, func(o *s3.Options) { o.DisableLogOutputChecksumValidationSkipped = true })
		switch {
		case isNoSuchKey(err):
			return s.explain("read", key, ErrNotFound)
		case awsconf.Status(err) == http.StatusRequestedRangeNotSatisfiable:
			return s.explain("read", key, io.ErrUnexpectedEOF)
		case err != nil:
			return s.explain("read", key, err)
		}
		_, err = io.ReadFull(out.Body, into)
		_ = out.Body.Close()
		if err == nil || attempt == readAttempts || aws.ToInt64(out.ContentLength) < int64(len(into)) {
			return s.explain("read", key, err)
		}
	}
}

func (s *s3Store) Put(ctx context.Context, key string, body []byte, expect Version) (Version, error) {
	if err := CheckKeys(key); err != nil {
		return Absent, err
	}
	in := &s3.PutObjectInput{Bucket: &s.bucket, Key: s.name(key)}
	if expect == Absent {
		in.IfNoneMatch = aws.String("*")
	} else {
		in.IfMatch = aws.String(string(expect))
	}
	for attempt := 1; ; attempt++ {
		in.Body = bytes.NewReader(body)
		out, err := s.client.PutObject(ctx, in)
		switch status := awsconf.Status(err); {
		case err == nil:
			version, err := versionOfETag(out.ETag)
			return version, s.explain("write", key, err)
		case status == http.StatusPreconditionFailed, expect != Absent && isNoSuchKey(err):
			return Absent, s.explain("write", key, ErrConflict)
		case status != http.StatusConflict || attempt == raceAttempts:
			return Absent, s.explain("write", key, err)
		}
		// A 409 is a race with no known winner. Asking again settles it.
		select {
		case <-time.After(racePause << (attempt - 1)):
		case <-ctx.Done():
			return Absent, s.explain("write", key, ctx.Err())
		}
	}
}

func (s *s3Store) Copy(ctx context.Context, from, to string) error {
	if err := CheckKeys(from, to); err != nil {
		return err
	}
	// S3 reads a plus as a space, and url.PathEscape would leave it in.
	source := strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(s.bucket + "/" + s.prefix + from))
	_, err := s.client.CopyObject(ctx, &s3.CopyObjectInput{Bucket: &s.bucket, Key: s.name(to), CopySource: &source})
	if isNoSuchKey(err) {
		return s.explain("copy", from, ErrNotFound)
	}
	return s.explain("copy to", to, err)
}

func (s *s3Store) Delete(ctx context.Context, keys ...string) error {
	if err := CheckKeys(keys...); err != nil {
		return err
	}
	for batch := range slices.Chunk(keys, maxKeys) {
		if err := s.deleteBatch(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

func (s *s3Store) deleteBatch(ctx context.Context, keys []string) error {
	if len(keys) == 1 {
		return s.deleteEach(ctx, keys)
	}
	objects := make([]types.ObjectIdentifier, len(keys))
	for i, key := range keys {
		objects[i].Key = s.name(key)
	}
	out, err := s.client.DeleteObjects(ctx, &s3.DeleteObjectsInput{
		Bucket: &s.bucket,
		Delete: &types.Delete{Objects: objects, Quiet: aws.Bool(true)},
	})
	// Some compatible stores lack this call, or want an MD5 with it.
	if isUnsupported(err) {
		return s.deleteEach(ctx, keys)
	}
	if err != nil {
		return s.explain("delete", keys[0], err)
	}
	for _, failure := range out.Errors {
		err := &smithy.GenericAPIError{Code: aws.ToString(failure.Code), Message: aws.ToString(failure.Message)}
		if !isNoSuchKey(err) {
			return s.explain("delete", strings.TrimPrefix(aws.ToString(failure.Key), s.prefix), err)
		}
	}
	return nil
}

func (s *s3Store) deleteEach(ctx context.Context, keys []string) error {
	for _, key := range keys {
		_, err := s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: s.name(key)})
		if err != nil && !isNoSuchKey(err) {
			return s.explain("delete", key, err)
		}
	}
	return nil
}

func (s *s3Store) List(ctx context.Context, prefix string, limit int) ([]Object, error) {
	if err := CheckPrefix(prefix); err != nil {
		return nil, err
	}
	in := &s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: s.name(prefix)}
	if limit > 0 && limit < maxKeys {
		in.MaxKeys = aws.Int32(int32(limit))
	}
	var objects []Object
	for pages := s3.NewListObjectsV2Paginator(s.client, in); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, s.explain("list", prefix, err)
		}
		for _, entry := range page.Contents {
			key := strings.TrimPrefix(aws.ToString(entry.Key), s.prefix)
			// Consoles mark folders with empty objects, and a lake copied up
			// from a directory brings its locks along.
			if key == "" || strings.HasSuffix(key, "/") || isLocal(key) {
				continue
			}
			objects = append(objects, Object{Key: key, Size: aws.ToInt64(entry.Size), Modified: aws.ToTime(entry.LastModified)})
			if len(objects) == limit {
				return objects, nil
			}
		}
	}
	return objects, nil
}

func (s *s3Store) name(key string) *string {
	return aws.String(s.prefix + key)
}

func (s *s3Store) url(key string) string {
	return fmt.Sprintf("s3://%s/%s%s", s.bucket, s.prefix, key)
}

func versionOfETag(etag *string) (Version, error) {
	if aws.ToString(etag) == "" {
		return Absent, errors.New("the reply has no ETag, which conditional writes need: " + useConditionalStore)
	}
	return Version(*etag), nil
}
