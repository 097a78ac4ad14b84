package config

import (
	"fmt"
	"strings"
	"time"
)

// Target is a system that follows the lake.
type Target struct {
	// ID is lower-cased, and has _ for each -.
	ID   string
	Type TargetType
	// Schedule is how often a deployment loads it; zero means as aws.schedule.
	Schedule time.Duration
	// Database is the Glue database of a glue or iceberg target.
	Database string
	// Tables and Exclude are database.table globs. With no Tables it takes all that the lake has.
	Tables, Exclude []string
	// FoldEvery is the least time between two scheduled rewrites of an Iceberg table.
	FoldEvery time.Duration
	AWS       Function

	// Of these, the one for its type is set. Export is for envelope and ndjson.
	ClickHouse *ClickHouseOptions
	Snowflake  *SnowflakeOptions
	BigQuery   *BigQueryOptions
	Export     *ExportOptions
	Flink      *FlinkOptions
}

// TargetType says what kind of system a target is.
type TargetType string

// The types.
const (
	Glue       TargetType = "glue"
	Iceberg    TargetType = "iceberg"
	ClickHouse TargetType = "clickhouse"
	Snowflake  TargetType = "snowflake"
	BigQuery   TargetType = "bigquery"
	Envelope   TargetType = "envelope"
	NDJSON     TargetType = "ndjson"
	Flink      TargetType = "flink-cdc-multi"
)

// InGlue reports whether the target keeps its tables in the Glue Data Catalog.
func (t *Target) InGlue() bool { return t.Type == Glue || t.Type == Iceberg }

// InStep reports whether the target takes each manifest whole, and so has one place for all its tables.
func (t *Target) InStep() bool { return t.Type == Flink }

// Secret returns what the target logs in with. It is empty if there is nothing.
func (t *Target) Secret() Secret {
	_, secret := t.options().secret()
	return secret
}

// Follows reports whether the target takes any tables of the source with that id.
func (t *Target) Follows(source string) bool {
	return t.Flink == nil || sanitiseID(t.Flink.Source) == source
}

// Selects reports whether the target takes a table of the lake, by its name at the source.
func (t *Target) Selects(database, table string) bool {
	matches := func(patterns []string) bool { return (&Source{Tables: patterns}).Selects(database, table) }
	return (len(t.Tables) == 0 || matches(t.Tables)) && !matches(t.Exclude)
}

// Target returns the target with that id, spelled as in the config or as in the
// lake, or an *Error that names the ids there are.
func (c *Config) Target(id string) (*Target, error) {
	ids := make([]string, len(c.Targets))
	for i, t := range c.Targets {
		if t.ID == sanitiseID(id) {
			return t, nil
		}
		ids[i] = t.ID
	}
	remedy := "use one of: " + strings.Join(ids, ", ")
	if len(ids) == 0 {
		remedy = "add it under targets in the config"
	}
	return nil, &Error{Cause: fmt.Sprintf("there is no target %s", quote(id)), Remedy: remedy}
}
