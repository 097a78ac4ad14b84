package ddl

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/target/bigquery"
	"github.com/freshet-cdc/freshet/pkg/internal/target/clickhouse"
	"github.com/freshet-cdc/freshet/pkg/internal/target/glue"
	"github.com/freshet-cdc/freshet/pkg/internal/target/script"
	"github.com/freshet-cdc/freshet/pkg/internal/target/snowflake"
)

const (
	// defaultSchema is not the Glue targets' default, since the names in it are theirs.
	defaultSchema = "freshet_lake"
	// nowhere stands for a place that the engine could read. No bucket can have this name.
	nowhere = "s3://YOUR_BUCKET/lake"
)

// system is what differs between engines, besides their SQL.
type system struct {
	name, title string
	// unread are the schemes of lakes that it cannot read, with "" for a directory.
	unread []string
	// patterns are the characters that it takes for part of a pattern in a path, with no way to escape them.
	patterns string
	// shares are the types of target whose tables could be in the same schema.
	shares  []settings.TargetType
	connect bool
	open    func(script.Setup) script.Dialect
}

func systems() []system {
	cloud, hive := []string{"", "hdfs"}, []settings.TargetType{settings.Glue, settings.Iceberg}
	return []system{
		{"athena", "Athena", cloud, "*", hive, false, func(s script.Setup) script.Dialect { return glue.Athena{Setup: s} }},
		{"bigquery", "BigQuery", cloud, "*", nil, true, func(s script.Setup) script.Dialect { return bigquery.Script{Setup: s} }},
		{"clickhouse", "ClickHouse", nil, "*?{}", []settings.TargetType{settings.ClickHouse}, true, func(s script.Setup) script.Dialect { return clickhouse.Script{Setup: s} }},
		{"duckdb", "DuckDB", []string{"hdfs"}, `\`, nil, false, func(s script.Setup) script.Dialect { return script.DuckDB{Setup: s} }},
		{"snowflake", "Snowflake", cloud, "", nil, true, func(s script.Setup) script.Dialect { return snowflake.Script{Setup: s} }},
		{"spark", "Spark", nil, `*?{}[]\`, hive, false, func(s script.Setup) script.Dialect { return glue.Spark{Setup: s} }},
		{"trino", "Trino", nil, "", hive, false, func(s script.Setup) script.Dialect { return &glue.Trino{Setup: s} }},
	}
}

// Dialects returns their names.
func Dialects() (names []string) {
	for _, s := range systems() {
		names = append(names, s.name)
	}
	return names
}

// choose also returns a warning, if the engine cannot read the lake where it is.
func choose(cfg *settings.Config, o Options) (_ script.Dialect, warning string, err error) {
	i := slices.IndexFunc(systems(), func(s system) bool { return strings.EqualFold(s.name, o.Dialect) })
	if i < 0 {
		return nil, "", &settings.Error{Cause: "there is no such dialect", Remedy: "use one of: " + strings.Join(Dialects(), ", ")}
	}
	sys, setup := systems()[i], script.Setup{}
	if setup.Schema, err = sys.schema(cfg, o.Schema); err != nil {
		return nil, "", err
	}
	if setup.Connection, err = sys.connection(cfg, o.Connection); err != nil {
		return nil, "", err
	}
	if setup.Lake, err = locate(cmp.Or(o.Location, cfg.Lake)); err != nil {
		return nil, "", err
	}
	patterns := sys.patterns
	if sys.name == "duckdb" && setup.Scheme() != "" {
		patterns += "?"
	}
	switch at := strings.IndexAny(setup.Lake, patterns); {
	case slices.Contains(sys.unread, setup.Scheme()):
		warning = fmt.Sprintf("%s cannot read a lake %s, so this has %s in its place. Keep the lake on S3, or give the URL of a copy as --location.",
			sys.title, map[string]string{"": "in a directory", "hdfs": "on HDFS"}[setup.Scheme()], nowhere)
		setup.Lake = nowhere
	case at >= 0:
		return nil, "", &settings.Error{
			Cause:  fmt.Sprintf("%s would take the %c in the lake's location for part of a pattern", sys.title, setup.Lake[at]),
			Remedy: "make a link to the lake, or a copy, under a plainer name, and give that as --location",
		}
	case setup.Scheme() == "s3":
		setup.Endpoint = endpoint()
	}
	return sys.open(setup), warning, nil
}

func (sys system) schema(cfg *settings.Config, name string) (string, error) {
	if name == "" && sys.name == "duckdb" {
		return "", nil
	} else if name = cmp.Or(name, defaultSchema); !regexp.MustCompile(`^[A-Za-z_]\w{0,127}$`).MatchString(name) {
		return "", &settings.Error{Cause: "not every engine takes this name for a schema", Remedy: "use up to 128 ASCII letters, digits and _, and begin with no digit"}
	}
	for _, t := range cfg.Targets {
		database := t.Database
		if t.ClickHouse != nil {
			database = t.ClickHouse.Database
		}
		if slices.Contains(sys.shares, t.Type) && strings.EqualFold(database, name) {
			return "", &settings.Error{
				Cause:  fmt.Sprintf("the target %s keeps its tables in %s, and the script could replace them", t.ID, name),
				Remedy: "query those, or name another with --schema",
			}
		}
	}
	return name, nil
}

// connection falls back on the storage integration of a snowflake target.
func (sys system) connection(cfg *settings.Config, name string) (string, error) {
	switch {
	case name != "" && !sys.connect:
		return "", &settings.Error{Cause: sys.title + " takes no connection", Remedy: "leave out --connection"}
	case !printable(name) || strings.Contains(name, "://"):
		return "", &settings.Error{Cause: "this is no name of a connection", Remedy: "give the name that it has in " + sys.title}
	case name != "" && sys.name == "bigquery" && !strings.Contains(name, "."):
		return "", &settings.Error{Cause: "the connection has no location", Remedy: "write it like aws-us-east-1.name"}
	}
	for _, t := range cfg.Targets {
		if name == "" && sys.name == "snowflake" && t.Snowflake != nil && t.Snowflake.StorageIntegration != "" {
			return `"` + t.Snowflake.StorageIntegration + `"`, nil
		}
	}
	return name, nil
}

// locate makes a path absolute, so that the definitions work from any directory. It never repeats what it refuses.
func locate(location string) (_ string, err error) {
	scheme, rest, isURL := strings.Cut(location, "://")
	host, _, _ := strings.Cut(rest, "/")
	switch scheme = strings.ToLower(scheme); {
	case !isURL:
		location, err = filepath.Abs(location)
	case scheme == "file" && host == "" && rest != "":
		location = rest
	case host == "" || scheme == "file" || regexp.MustCompile(`:.*@`).MatchString(host):
		return "", &settings.Error{Cause: "this is no place for a lake", Remedy: "give --location a path, or a URL with no password such as s3a://bucket/prefix"}
	default:
		location = scheme + "://" + rest
	}
	if err == nil && !printable(location) {
		err = &settings.Error{Cause: "the lake's location has a character that cannot be printed", Remedy: "make a link to it under a plainer name, and give that as --location"}
	}
	return strings.TrimRight(location, "/"), err
}

func printable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
	})
}

// endpoint returns the S3-compatible store that the environment names, or nil.
func endpoint() *url.URL {
	u, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")))
	if err != nil || u.Host == "" {
		return nil
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimRight(u.Path, "/")}
}
