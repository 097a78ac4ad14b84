package config

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
)

// FlinkOptions are those of a flink-cdc-multi target.
type FlinkOptions struct {
	// Source is the id of the one source that it follows.
	Source string
	// Path is the root of the table directories, with no slash at its end.
	Path string
	// Prefix begins the name of each directory.
	Prefix string
	// DatabaseNames is keyed by a database, and TableNames by database + "." + table. Their values are names in directories.
	DatabaseNames, TableNames map[string]string
	// SnapshotRows is false if the rows of snapshots are left out.
	SnapshotRows bool
	// OffsetFile and StatusPath are empty if there is no such file.
	OffsetFile, StatusPath string
	// JobName is for the status file.
	JobName  string
	TakeOver TakeOver
	// Margin is how long before a MongoDB offset a take-over begins.
	Margin time.Duration
}

// TakeOver says whether a source's first run starts from a flink-cdc-multi job's offset file.
type TakeOver string

// The choices. TakeOverAuto is the default, and starts from the file if there is one.
const (
	TakeOverAuto   TakeOver = "auto"
	TakeOverAlways TakeOver = "always"
	TakeOverNever  TakeOver = "never"
)

func newFlinkOptions() *FlinkOptions {
	return &FlinkOptions{SnapshotRows: true, TakeOver: TakeOverAuto, Margin: 6 * time.Hour}
}

func (o *FlinkOptions) fields() []field {
	return []field{
		into("source", &o.Source, readString).required().means("The id of the one source that it follows"),
		into("path", &o.Path, parsed(parseFlinkPath)).required().means("The root of the table directories: a directory, or an `s3://` or `hdfs://` URL"),
		into("prefix", &o.Prefix, readPrefix).otherwise("`source`, as written").means("What each directory's name begins with"),
		into("database_names", &o.DatabaseNames, readNames(false)).means("For each database, its name in directories"),
		into("table_names", &o.TableNames, readNames(true)).means("For each `database.table`, its name in directories. A change applies to later files"),
		into("snapshot_rows", &o.SnapshotRows, readBool).means("Whether the rows of snapshots are written, as `READ`"),
		into("offset_file", &o.OffsetFile, parsed(parseOffsetFile)).means("The offset file to [take over](flink-cdc-multi.md#taking-over) from, and to keep up"),
		choice("take_over", &o.TakeOver, TakeOverAuto, TakeOverAlways, TakeOverNever).
			means("Whether the source's first run starts from `offset_file`. With `auto` it does if the file is there; with `always` it fails if not"),
		into("margin", &o.Margin, readDuration).means("For MongoDB, how long before the offset a take-over begins"),
		into("status_path", &o.StatusPath, parsed(parseFlinkPath)).means("The root of the status files"),
		into("job_name", &o.JobName, readString).otherwise("`JOB-` and the prefix").means("The name in the status file"),
	}
}

// fromHadoop turns Hadoop's spellings of S3 and of a local path into Freshet's.
func fromHadoop(location string) string {
	if scheme, rest := cutScheme(location); slices.Contains([]string{"s3a", "s3n", "s3p"}, scheme) {
		return "s3://" + rest
	} else if local := regexp.MustCompile(`(?i)^file:(?://(?:localhost)?)?(/[^/].*)$`).FindStringSubmatch(location); local != nil {
		return local[1]
	}
	return location
}

func parseFlinkPath(text string) (string, error) {
	location, err := parseLake(fromHadoop(text))
	if err != nil {
		return "", &Error{Cause: "this is not a place for files", Remedy: "give a directory, s3://bucket/prefix or hdfs://host:port/path"}
	}
	scheme, rest := cutScheme(location)
	if scheme == "" {
		return filepath.Clean(location), nil
	}
	if rest = strings.TrimRight(rest, "/"); !fs.ValidPath(strings.TrimPrefix(rest, "/")) {
		return "", &Error{Cause: "the path has an empty, . or .. part", Remedy: "write it like s3://bucket/ods"}
	}
	return scheme + "://" + rest, nil
}

func parseOffsetFile(text string) (string, error) {
	location, err := parseFlinkPath(text)
	if scheme, rest := cutScheme(location); err == nil && (strings.HasSuffix(text, "/") || scheme != "" && !strings.Contains(rest, "/")) {
		return "", &Error{Cause: "this names a folder", Remedy: "add the name of the offset file"}
	}
	return location, err
}

func readPrefix(n node) (string, error) {
	prefix, err := readString(n)
	if strings.ContainsAny(prefix, `/\`) || strings.ContainsFunc(prefix, unicode.IsControl) {
		return "", n.invalid("a part of a directory's name", "leave out slashes and control characters")
	}
	return prefix, err
}

func readNames(ofTables bool) func(node) (map[string]string, error) {
	return func(n node) (map[string]string, error) {
		entries, err := n.entries()
		if err != nil {
			return nil, err
		}
		names := map[string]string{}
		for _, entry := range entries {
			if ofTables && !strings.Contains(entry.key, ".") {
				return nil, entry.fault("this names no database", "write it as database.table, or for PostgreSQL as schema.table")
			} else if names[entry.key], err = readPrefix(entry); err != nil {
				return nil, err
			}
		}
		return names, nil
	}
}

func (o *FlinkOptions) check(n node, lake string) error {
	if err := n.require("source", "path"); err != nil {
		return err
	}
	o.Prefix = cmp.Or(o.Prefix, o.Source)
	o.Source, o.JobName = sanitiseID(o.Source), cmp.Or(o.JobName, "JOB-"+o.Prefix)
	if at, _ := n.child("take_over"); o.TakeOver == TakeOverAlways && o.OffsetFile == "" {
		return at.fault("there is no offset_file to take over from", "add one")
	}
	below, inside := strings.CutPrefix(folderOf(lake), folderOf(o.Path))
	if path, _ := n.child("path"); lake != "" && (intrudes(o.Path, lake) || intrudes(lake, o.Path) || inside && strings.HasPrefix(below, o.Prefix+"_")) {
		return path.fault("the target's directories and the lake's would be mixed", "put the lake beside this path")
	}
	return nil
}

// checkFlinkSources comes once the whole config is read from root.
func (c *Config) checkFlinkSources(root node) error {
	targets, _ := root.child("targets")
	for i, t := range c.Targets {
		if t.Flink == nil {
			continue
		}
		at, _ := targets.children[i].child("source")
		if source, err := c.Source(t.Flink.Source); err != nil {
			return at.locate(err)
		} else if source.URL.Scheme == Snowplow {
			return at.fault("flink-cdc-multi has no format for an archive of events", "name a source that is a database")
		}
		for _, other := range c.Targets[:i] {
			if o := other.Flink; o != nil && o.OffsetFile != "" && (o.OffsetFile == t.Flink.OffsetFile || o.Source == t.Flink.Source && t.Flink.OffsetFile != "") {
				return at.fault(fmt.Sprintf("this target and %s would share an offset file, or give one source two", other.ID), "keep one offset_file for each source")
			}
		}
	}
	return nil
}

func (o *FlinkOptions) deployable(n node) error {
	for _, key := range []string{"path", "offset_file", "status_path"} {
		if at, given := n.child(key); given {
			if location, _ := parsed(parseFlinkPath)(at); !strings.HasPrefix(location, "s3://") {
				return at.fault("a deployment writes these files only to S3", "give s3://bucket/prefix")
			}
		}
	}
	return nil
}

func (o *FlinkOptions) place() string {
	return "directories of source " + o.Source + ", in " + strings.TrimSuffix(folderOf(o.Path), "/")
}

func (*FlinkOptions) secret() (string, Secret) { return "", Secret{} }
