// Package config reads Freshet's configuration from a YAML or JSON file, or
// from a source URL alone. What it returns has its defaults filled in and has
// been validated; docs/configuration.md describes each key. Other programs
// get it sealed, through pkg/config, so these types may change.
package config

import (
	"fmt"
	"strings"
)

// Config is a whole pipeline: some sources and the lake they are copied into.
type Config struct {
	// Lake is a directory, or an s3:// or hdfs:// URL.
	Lake        string
	Compression Compression
	Encoding    Encoding
	// Sources is in file order and never empty.
	Sources []*Source
	// Targets is in file order.
	Targets []*Target
	AWS     AWS
	// Unused lists the keys of a flink-cdc-multi job that have no effect, for the user to be told.
	Unused []Unused
}

// Compression is the codec of the lake's Parquet files.
type Compression string

// The codecs. Snappy is the default.
const (
	Snappy Compression = "snappy"
	Zstd   Compression = "zstd"
)

// Encoding is how the lake's Parquet files store whole numbers, dates and times.
type Encoding string

// The encodings. Plain is the default, since every engine reads it.
const (
	Plain Encoding = "plain"
	Delta Encoding = "delta"
)

// Source returns the source with that id, spelled as in the config or as in the
// lake, or an *Error that names the ids there are.
func (c *Config) Source(id string) (*Source, error) {
	ids := make([]string, len(c.Sources))
	for i, s := range c.Sources {
		if s.ID == sanitiseID(id) {
			return s, nil
		}
		ids[i] = s.ID
	}
	return nil, &Error{
		Cause:  fmt.Sprintf("there is no source %s", quote(id)),
		Remedy: "use one of: " + strings.Join(ids, ", "),
	}
}

// ChosenSources returns the source with that id, or all for an empty one.
func (c *Config) ChosenSources(id string) ([]*Source, error) { return chosen(c.Sources, id, c.Source) }

// ChosenTargets returns the target with that id, or all for an empty one.
func (c *Config) ChosenTargets(id string) ([]*Target, error) { return chosen(c.Targets, id, c.Target) }

func chosen[T *Source | *Target](all []T, id string, find func(string) (T, error)) ([]T, error) {
	if id == "" {
		return all, nil
	}
	one, err := find(id)
	if err != nil {
		return nil, err
	}
	return []T{one}, nil
}

// sanitiseID gives a valid id the form it has in a table directory's name.
func sanitiseID(id string) string {
	return strings.ReplaceAll(strings.ToLower(id), "-", "_")
}
