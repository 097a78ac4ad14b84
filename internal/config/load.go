package config

import (
	"errors"
	"regexp"
	"strings"
)

// Locate returns the path or URL to read a config from. Any error is an *Error.
func Locate(location string) (string, error) {
	place := fromHadoop(location)
	isPath := place != "" && !strings.Contains(place, "://")
	if !isPath && !regexp.MustCompile(`(?i)^(s3://[\w.-]+|hdfs://[^/@]*)/[^/]`).MatchString(place) {
		return "", &Error{File: NameOf(location), Cause: "this is not a place for a config", Remedy: "give a path, s3://bucket/key or hdfs://host:port/path"}
	}
	return place, nil
}

// NameOf returns what errors call the file at a location, which may be a database's URL by mistake.
func NameOf(location string) string { return withoutSecrets(location) }

// Parse reads a YAML or JSON configuration, and expands ${VAR} in its values
// from the environment. It also takes a flink-cdc-multi job, in which nothing
// is expanded. Any error is an *Error whose File is name.
func Parse(data []byte, name string) (*Config, error) {
	c, err := parse(data)
	return c, inFile(err, name)
}

func inFile(err error, name string) error {
	var e *Error
	if errors.As(err, &e) {
		e.File = name
	}
	return err
}

func parse(data []byte) (*Config, error) {
	text, err := decodeText(data)
	if err != nil {
		return nil, err
	}
	if !isFlinkJob(text) {
		c, _, err := parseOwn(text)
		return c, err
	}
	conversion, err := convert(text)
	if err != nil {
		return nil, err
	}
	return conversion.Config, nil
}

// parseOwn also returns the tree that the config was read from.
func parseOwn(text string) (*Config, node, error) {
	root, err := parseTree(text)
	if err != nil {
		return nil, root, err
	}
	c, err := readConfig(root)
	if err != nil {
		return nil, root, err
	} else if err := c.checkFlinkSources(root); err != nil {
		return nil, root, err
	}
	return c, root, nil
}

// FromURL returns the configuration that copies every table of a URL's database
// into a lake. The source's id is the URL's scheme. Nothing is expanded: a
// shell has had its turn already. Any error is an *Error.
func FromURL(sourceURL, lake string) (*Config, error) {
	u, err := parseSourceURL(strings.TrimSpace(sourceURL))
	if err != nil {
		return nil, err
	}
	if u.Database == "" {
		return nil, &Error{Cause: "the URL names no database", Remedy: urlForm(u.Scheme)}
	}
	source := newSource(u.Scheme)
	source.URL, source.Tables = u, everyTable(u)
	if err := source.checkLogin(); err != nil {
		return nil, err
	}
	source.fillDefaults()

	c := newConfig()
	c.Sources = []*Source{source}
	if c.Lake, err = parseLake(lake); err != nil {
		return nil, err
	}
	return c, nil
}
