// Package gcs is the store in Google Cloud Storage. It is for exports, and so has no lease.
package gcs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/api/option"
	"google.golang.org/api/storage/v1"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/credential/google"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

// Scheme begins a location.
const Scheme = "gs://"

// endpointVariable is the one that Google's own clients take another address from.
const endpointVariable = "STORAGE_EMULATOR_HOST"

const parallelDeletes = 16

type bucket struct {
	objects *storage.ObjectsService
	// prefix is empty, or ends in a slash.
	name, prefix string
}

// Open returns the store at gs://bucket/prefix. It creates nothing and sends no request.
func Open(ctx context.Context, location string, credentials config.Secret) (store.Store, error) {
	b := &bucket{}
	b.name, b.prefix, _ = strings.Cut(strings.TrimPrefix(location, Scheme), "/")
	if b.prefix = strings.TrimRight(b.prefix, "/"); b.prefix != "" {
		if err := store.CheckKeys(b.prefix); err != nil {
			return nil, fmt.Errorf("%s%s: %w", Scheme, b.name, err)
		}
		b.prefix += "/"
	}
	client, err := google.Client(ctx, credentials, nil)
	if err != nil {
		return nil, err
	}
	options := []option.ClientOption{option.WithHTTPClient(client), option.WithTelemetryDisabled()}
	if endpoint := os.Getenv(endpointVariable); endpoint != "" {
		if !strings.Contains(endpoint, "://") {
			endpoint = "http://" + endpoint
		}
		options = append(options, option.WithEndpoint(strings.TrimRight(endpoint, "/")+"/storage/v1/"))
	}
	service, err := storage.NewService(ctx, options...)
	if err != nil {
		return nil, err
	}
	b.objects = service.Objects
	return b, nil
}

func (b *bucket) Get(ctx context.Context, key string) (body []byte, version store.Version, _ error) {
	err := b.do(ctx, "read", key, func() error {
		reply, err := b.objects.Get(b.name, b.prefix+key).Context(ctx).Download()
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		if version = store.Version(reply.Header.Get("X-Goog-Generation")); version == store.Absent {
			return errors.New("the reply names no generation, so it is not Cloud Storage's")
		}
		body, err = io.ReadAll(reply.Body)
		return err
	})
	return body, version, err
}

func (b *bucket) Read(ctx context.Context, key string, offset int64, into []byte) error {
	return b.do(ctx, "read", key, func() error {
		get := b.objects.Get(b.name, b.prefix+key).Context(ctx)
		get.Header().Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+int64(len(into))-1))
		reply, err := get.Download()
		if status(err) == http.StatusRequestedRangeNotSatisfiable {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
		defer reply.Body.Close()
		if _, err = io.ReadFull(reply.Body, into); errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		}
		return err
	})
}

func (b *bucket) Copy(ctx context.Context, from, to string) error {
	if err := store.CheckKeys(to); err != nil {
		return err
	}
	return b.do(ctx, "copy", from, func() error {
		rewrite := b.objects.Rewrite(b.name, b.prefix+from, b.name, b.prefix+to, &storage.Object{}).Context(ctx)
		for {
			reply, err := rewrite.Do()
			if err != nil || reply.Done {
				return err
			}
			rewrite.RewriteToken(reply.RewriteToken)
		}
	})
}

func (b *bucket) Delete(ctx context.Context, keys ...string) error {
	if err := store.CheckKeys(keys...); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(parallelDeletes)
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		group.Go(func() error {
			err := b.do(ctx, "delete", key, func() error { return b.objects.Delete(b.name, b.prefix+key).Context(ctx).Do() })
			if errors.Is(err, store.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	return group.Wait()
}

func (b *bucket) List(ctx context.Context, prefix string, limit int) (objects []store.Object, _ error) {
	if err := store.CheckPrefix(prefix); err != nil {
		return nil, err
	}
	list := b.objects.List(b.name).Prefix(b.prefix+prefix).Fields("nextPageToken", "items(name,size,updated)").Context(ctx)
	for {
		var page *storage.Objects
		err := retry(ctx, func() (err error) {
			page, err = list.Do()
			return err
		})
		if err != nil {
			return nil, b.explain("list", prefix, err)
		}
		for _, item := range page.Items {
			modified, err := time.Parse(time.RFC3339, item.Updated)
			if err != nil {
				return nil, b.explain("list", prefix, err)
			}
			// The console makes an empty object for each folder.
			if key := strings.TrimPrefix(item.Name, b.prefix); store.CheckKeys(key) == nil {
				objects = append(objects, store.Object{Key: key, Size: int64(item.Size), Modified: modified})
			}
		}
		if limit > 0 && len(objects) >= limit {
			return objects[:limit], nil
		} else if page.NextPageToken == "" {
			return objects, nil
		}
		list.PageToken(page.NextPageToken)
	}
}

func (b *bucket) Lease(ctx context.Context, key string) (store.Lease, error) {
	return nil, b.do(ctx, "lease", key, func() error { return errors.New("a lake cannot be in Cloud Storage, which is for exports") })
}

func generation(version store.Version) (int64, error) {
	if version == store.Absent {
		return 0, nil
	}
	n, err := strconv.ParseInt(string(version), 10, 64)
	if err != nil {
		return 0, store.ErrConflict
	}
	return n, nil
}
