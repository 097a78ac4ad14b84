// Package public joins the commands and functions, which see all of a config, to pkg/, which takes it sealed.
package public

import (
	"context"

	"github.com/freshet-cdc/freshet/internal/config"
	sealed "github.com/freshet-cdc/freshet/pkg/config"
)

// Of returns c as the jobs take it. It is no copy.
func Of(c *config.Config) *sealed.Config { return config.Sealed[sealed.Config](c) }

// Load reads the file at a location, and gives it to one of the parsers of package config.
func Load[T any](ctx context.Context, location string, parse func(data []byte, name string) (*T, error)) (*T, error) {
	data, err := sealed.Read(ctx, location)
	if err != nil {
		return nil, err
	}
	return parse(data, config.NameOf(location))
}
