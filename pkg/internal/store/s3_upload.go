package store

import (
	"bytes"
	"context"
	"errors"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/freshet-cdc/freshet/pkg/internal/store/awsconf"
)

const (
	// partSize is the least that S3 allows, since each open upload holds a part. It limits an object to 48 GiB.
	partSize = 5 << 20
	// partsInFlight is shared by a store's uploads. It is about a row group, which is written all at once.
	partsInFlight = 6
)

// s3Upload fills one part while earlier ones are sent. An object that fits in
// one part is a single request.
type s3Upload struct {
	ctx context.Context
	// cancel takes the failure of a part.
	cancel context.CancelCauseFunc
	store  *s3Store
	key    string

	filling []byte
	size    int64
	parts   []*types.CompletedPart

	senders sync.WaitGroup
	// begun starts the multipart upload, for the first sender that calls it. Until then id is nil.
	begun    func() error
	id       *string
	checksum types.ChecksumAlgorithm

	// ended says why the upload takes no more calls.
	ended error
}

func (s *s3Store) Upload(ctx context.Context, key string) (Upload, error) {
	if err := errors.Join(ctx.Err(), CheckKeys(key)); err != nil {
		return nil, err
	}
	u := &s3Upload{store: s, key: key}
	u.ctx, u.cancel = context.WithCancelCause(ctx)
	u.begun = sync.OnceValue(u.begin)
	return u, nil
}

func (u *s3Upload) Write(p []byte) (int, error) {
	if u.ended != nil {
		return 0, u.ended
	}
	if err := context.Cause(u.ctx); err != nil {
		return 0, u.fail(err)
	}
	for rest := p; len(rest) > 0; {
		if len(u.filling) == partSize {
			if err := u.sendPart(); err != nil {
				return len(p) - len(rest), u.fail(err)
			}
			u.filling = u.store.sparePart()
		}
		n := min(len(rest), partSize-len(u.filling))
		u.fill(rest[:n])
		rest = rest[n:]
	}
	return len(p), nil
}

// fill doubles the buffer itself, because append could grow it past a part.
func (u *s3Upload) fill(p []byte) {
	if need := len(u.filling) + len(p); need > cap(u.filling) {
		grown := make([]byte, 0, min(max(need, 2*cap(u.filling)), partSize))
		u.filling = append(grown, u.filling...)
	}
	u.filling = append(u.filling, p...)
	u.size += int64(len(p))
}

func (s *s3Store) sparePart() []byte {
	if spare, ok := s.spareParts.Get().(*[partSize]byte); ok {
		return spare[:0]
	}
	return make([]byte, 0, partSize)
}

// sendPart waits until the store has room for another part in flight, and starts sending the buffer.
func (u *s3Upload) sendPart() error {
	select {
	case u.store.inFlight <- struct{}{}:
	case <-u.ctx.Done():
		return context.Cause(u.ctx)
	}
	body, part := u.filling, &types.CompletedPart{PartNumber: aws.Int32(int32(len(u.parts) + 1))}
	u.filling, u.parts = nil, append(u.parts, part)
	u.senders.Go(func() {
		defer func() { <-u.store.inFlight }()
		if err := u.send(part, body); err != nil {
			u.cancel(err)
		} else {
			u.store.spareParts.Put((*[partSize]byte)(body[:partSize]))
		}
	})
	return nil
}

func (u *s3Upload) send(part *types.CompletedPart, body []byte) error {
	if err := u.begun(); err != nil {
		return err
	}
	out, err := u.store.client.UploadPart(u.ctx, &s3.UploadPartInput{
		Bucket: &u.store.bucket, Key: u.store.name(u.key), UploadId: u.id,
		PartNumber: part.PartNumber, ChecksumAlgorithm: u.checksum, Body: bytes.NewReader(body),
	})
	if err == nil {
		part.ETag, part.ChecksumCRC32 = out.ETag, out.ChecksumCRC32
	}
	return err
}

func (u *s3Upload) begin() error {
	// S3 wants to be told in advance of the checksums that parts will carry.
	if u.store.client.Options().RequestChecksumCalculation != aws.RequestChecksumCalculationWhenRequired {
		u.checksum = types.ChecksumAlgorithmCrc32
	}
	out, err := u.store.client.CreateMultipartUpload(u.ctx, &s3.CreateMultipartUploadInput{
		Bucket: &u.store.bucket, Key: u.store.name(u.key), ChecksumAlgorithm: u.checksum,
	})
	if err != nil {
		return err
	}
	u.id = out.UploadId
	return nil
}

func (u *s3Upload) Finish() error {
	if u.ended != nil {
		return u.ended
	}
	var err error
	if len(u.parts) == 0 {
		_, err = u.store.client.PutObject(u.ctx, &s3.PutObjectInput{
			Bucket: &u.store.bucket, Key: u.store.name(u.key), Body: bytes.NewReader(u.filling),
		})
	} else {
		err = u.complete()
	}
	if err != nil {
		return u.fail(err)
	}
	u.id = nil
	u.end(ErrFinished)
	return nil
}

func (u *s3Upload) complete() error {
	if err := u.sendPart(); err != nil {
		return err
	}
	u.senders.Wait()
	if err := context.Cause(u.ctx); err != nil {
		return err
	}
	parts := make([]types.CompletedPart, len(u.parts))
	for i, part := range u.parts {
		parts[i] = *part
	}
	_, err := u.store.client.CompleteMultipartUpload(u.ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &u.store.bucket, Key: u.store.name(u.key), UploadId: u.id,
		MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	// A retry after a lost reply finds the upload gone and the object there.
	if awsconf.Code(err) == "NoSuchUpload" {
		head, headErr := u.store.client.HeadObject(u.ctx, &s3.HeadObjectInput{Bucket: &u.store.bucket, Key: u.store.name(u.key)})
		if headErr == nil && aws.ToInt64(head.ContentLength) == u.size {
			return nil
		}
	}
	return err
}

func (u *s3Upload) Abort() {
	if u.ended == nil {
		u.end(ErrAborted)
	}
}

func (u *s3Upload) fail(err error) error {
	u.end(u.store.explain("write", u.key, err))
	return u.ended
}

// end stops the senders and drops any parts, which are billed until then. If
// that fails, they are left to the bucket's lifecycle rule, as is an upload
// that was still being begun, and so has no part.
func (u *s3Upload) end(reason error) {
	u.ended = reason
	u.cancel(nil)
	u.senders.Wait()
	u.filling = nil
	if u.id == nil {
		return
	}
	ctx, cancel := Afterwards(u.ctx)
	defer cancel()
	_, _ = u.store.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{
		Bucket: &u.store.bucket, Key: u.store.name(u.key), UploadId: u.id,
	})
}
