package config

import (
	"fmt"
	"strings"
	"unicode"
)

func newConfig() *Config { return &Config{Compression: Snappy, Encoding: Plain} }

func (c *Config) fields() []field {
	return []field{
		into("lake", &c.Lake, parsed(parseLake)).required().
			means("A directory, `s3://bucket/prefix` or [`hdfs://host:port/path`](hdfs.md). A relative path starts at the working directory, not at the config file"),
		choice("compression", &c.Compression, Snappy, Zstd).means("The Parquet codec"),
		choice("encoding", &c.Encoding, Plain, Delta).means("`delta` makes [smaller files](performance.md#smaller-files), which older engines cannot read"),
		into("sources", &c.Sources, readSources).shaped(mapOf(keys("Source", newSource("").fields()))).required().
			means("Ids of your choice, each with a source's keys. An id is letters, digits, `_` and `-`. It becomes part of directory names, " +
				"lower-cased and with `_` for `-`, so `CRM-eu` and `crm_eu` are the same source. A new id starts a new copy"),
		section("aws", c.AWS.fields()...).named("AWS").means("How it is [deployed](deployment.md)"),
		custom("targets", mapOf(targetShape()), c.readTargets).means("Ids, formed like a source's, each with the keys of a [target](targets.md)"),
		custom("$schema", shape{}, func(node) error { return nil }).means("In a JSON config, where editors find the schema. Freshet does not read it"),
	}
}

func readConfig(root node) (*Config, error) {
	c := newConfig()
	err := root.readFields(c.fields()...)
	switch {
	case err != nil:
		return nil, err
	case c.Lake == "":
		return nil, &Error{Cause: "the config has no lake", Remedy: `add "lake: ./lake" or "lake: s3://bucket/prefix"`}
	case len(c.Sources) == 0:
		return nil, &Error{Cause: "the config has no sources", Remedy: "under sources, add an id of your choice, and under that a url"}
	}
	return c, nil
}

func readSources(n node) ([]*Source, error) {
	entries, err := n.entries()
	if err != nil {
		return nil, err
	}
	var sources []*Source
	lines := map[string]int{}
	for _, entry := range entries {
		if !validID(entry.key) {
			return nil, &Error{Line: entry.line, Cause: quote(entry.key) + " cannot be a source id", Remedy: "use only letters, digits, _ and -"}
		}
		id := sanitiseID(entry.key)
		if first, ok := lines[id]; ok {
			return nil, entry.fault(fmt.Sprintf("this id and the one on line %d are both %s in the lake", first, id), "rename one")
		}
		lines[id] = entry.line
		source, err := readSource(id, entry)
		if err != nil {
			return nil, err
		}
		sources = append(sources, source)
	}
	return sources, nil
}

func validID(id string) bool {
	return id != "" && !strings.ContainsFunc(id, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
	})
}
