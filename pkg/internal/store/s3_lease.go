package store

import (
	"context"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/freshet-cdc/freshet/pkg/internal/store/awsconf"
)

func (s *s3Store) Lease(ctx context.Context, key string) (Lease, error) {
	return takeTimedLease(ctx, s, key, s.leaseTTL)
}

func (s *s3Store) age(ctx context.Context, key string) (time.Duration, bool) {
	out, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: s.name(key)})
	if err != nil {
		return 0, false
	}
	_ = out.Body.Close()
	now, known := middleware.GetServerTime(out.ResultMetadata)
	return now.Sub(aws.ToTime(out.LastModified)), known && out.LastModified != nil
}

func (s *s3Store) dropLease(ctx context.Context, key string, version Version) error {
	once := func(o *s3.Options) { o.Retryer = aws.NopRetryer{} }
	in := &s3.DeleteObjectInput{Bucket: &s.bucket, Key: s.name(key), IfMatch: aws.String(string(version))}
	_, err := s.client.DeleteObject(ctx, in, once)
	if isUnsupported(err) {
		in.IfMatch = nil
		_, err = s.client.DeleteObject(ctx, in, once)
	}
	if isNoSuchKey(err) || awsconf.Status(err) == http.StatusPreconditionFailed {
		return errLeaseLost
	}
	return s.explain("release the lease", key, err)
}
