package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
)

// Read returns the text of the configuration at a path, or at an s3://, hdfs:// or file:// URL. Of a file too
// large for one it returns only enough for Parse to say so. Any error is an *Error, except a failed request to
// S3 or HDFS, which says nothing about the config.
func Read(ctx context.Context, location string) ([]byte, error) {
	place, err := settings.Locate(location)
	if err != nil {
		return nil, err
	}
	data, err := store.ReadFile(ctx, place, settings.MaxBytes+1)
	name := settings.NameOf(location)
	var pathErr *fs.PathError
	switch {
	case err == nil:
		return data, nil
	case errors.Is(err, store.ErrNotFound):
		return nil, &Error{File: name, Cause: "there is no such config file", Remedy: "write one with freshet init URL, or name another with --config"}
	case !strings.Contains(place, "://") && errors.As(err, &pathErr):
		return nil, &Error{File: name, Cause: "the config cannot be read: " + pathErr.Err.Error(), Remedy: "name a readable file with --config"}
	}
	return nil, fmt.Errorf("read the config: %w", err)
}
