// Package config reads Freshet's configuration from a YAML or JSON file, or from
// a source URL alone. docs/configuration.md describes each key.
package config

import (
	"context"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// Config is a whole pipeline: some sources, the lake they are copied into, and its
// targets. It comes from Load, Parse or FromURL, and so is valid. It does not change,
// and jobs may share it. To make one in a program, write JSON and Parse it.
type Config struct {
	seal //nolint:unused // settings.Open reaches it through a promoted method.
}

type seal = settings.Seal //nolint:unused // Likewise. The alias keeps the field's name unexported.

// Error is any fault in a configuration, a missing file included.
type Error = job.ConfigError

// Load is Read and then Parse.
func Load(ctx context.Context, location string) (*Config, error) {
	data, err := Read(ctx, location)
	if err != nil {
		return nil, err
	}
	return Parse(data, settings.NameOf(location))
}

// Parse reads a YAML or JSON configuration, and expands ${VAR} in its values
// from the environment. It also takes a flink-cdc-multi job, in which nothing
// is expanded. Any error is an *Error whose File is name.
func Parse(data []byte, name string) (*Config, error) { return sealed(settings.Parse(data, name)) }

// FromURL returns the configuration that copies every table of a URL's database
// into a lake. The source's id is the URL's scheme. Any error is an *Error.
func FromURL(sourceURL, lake string) (*Config, error) {
	return sealed(settings.FromURL(sourceURL, lake))
}

func sealed(c *settings.Config, err error) (*Config, error) {
	if err != nil {
		return nil, err
	}
	return settings.Sealed[Config](c), nil
}

// Lake returns a directory, or an s3:// or hdfs:// URL.
func (c *Config) Lake() string { return settings.Open(c).Lake }

// Sources returns their ids as reports spell them, in the file's order.
func (c *Config) Sources() (ids []string) {
	for _, source := range settings.Open(c).Sources {
		ids = append(ids, source.ID)
	}
	return ids
}

// Targets returns their ids as reports spell them, in the file's order.
func (c *Config) Targets() (ids []string) {
	for _, target := range settings.Open(c).Targets {
		ids = append(ids, target.ID)
	}
	return ids
}
