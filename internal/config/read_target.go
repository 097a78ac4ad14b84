package config

import (
	"fmt"
	"slices"
	"strings"
)

// targetOptions are the keys of one type of target.
type targetOptions interface {
	fields() []field
	// check comes once the fields are read. It is given the target, and the lake's location if there is one.
	check(n node, lake string) error
	// deployable refuses what cannot work on Lambda.
	deployable(n node) error
	// place names where the tables go, as in "Glue database ods". No two targets may share one.
	place() string
	// secret returns what it logs in with, and that value's key.
	secret() (key string, _ Secret)
}

func (t *Target) options() targetOptions {
	switch {
	case t.ClickHouse != nil:
		return t.ClickHouse
	case t.Snowflake != nil:
		return t.Snowflake
	case t.BigQuery != nil:
		return t.BigQuery
	case t.Export != nil:
		return t.Export
	case t.Flink != nil:
		return t.Flink
	}
	return glueOptions{t}
}

// readTargets comes after the lake, which not every target can follow.
func (c *Config) readTargets(n node) error {
	entries, err := n.entries()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !validID(entry.key) {
			return &Error{Line: entry.line, Cause: quote(entry.key) + " cannot be a target id", Remedy: "use only letters, digits, _ and -"}
		}
		t, err := readTarget(entry, c.Lake)
		if err != nil {
			return err
		}
		for i, other := range c.Targets {
			switch line, place := entries[i].line, t.options().place(); {
			case other.ID == t.ID:
				return entry.fault(fmt.Sprintf("this id and the one on line %d are both %s in the lake", line, t.ID), "rename one")
			case other.options().place() == place:
				return entry.fault(fmt.Sprintf("this target and the one on line %d would write the same %s", line, place),
					"give each one of its own, or make one target of the two")
			}
		}
		c.Targets = append(c.Targets, t)
	}
	return nil
}

func targetTypes() []TargetType {
	return []TargetType{Glue, Iceberg, ClickHouse, Snowflake, BigQuery, Envelope, NDJSON, Flink}
}

// fields are the keys of any target. The first is its type.
func (t *Target) fields() []field {
	return []field{
		choice("type", &t.Type, targetTypes()...).otherwise("").required().means("The kind of system. Each has more keys of its own"),
		into("tables", &t.Tables, readTargetPatterns).otherwise("all").
			means("[Patterns](configuration.md#table-patterns), matched against every source. One with no dot matches in any database. A DDL table is `<db>.<db>_ddl`"),
		into("exclude", &t.Exclude, readTargetPatterns).means("Patterns of tables to leave out; they win over `tables`"),
		into("schedule", &t.Schedule, readSchedule).otherwise("`aws.schedule`").means("How often a deployment loads it"),
		t.AWS.field(),
	}
}

// targetShape has a section for each type.
func targetShape() shape {
	var types []shape
	for _, kind := range targetTypes() {
		t := &Target{Type: kind}
		t.setDefaults()
		fields := append(t.fields(), t.options().fields()...)
		fields[0].shape = words(kind)
		types = append(types, keys(string(kind), fields))
	}
	return either(types...)
}

func readTarget(n node, lake string) (*Target, error) {
	if n.kind == scalarNode {
		return nil, n.fault("expected a target's keys here", `under targets write an id and a colon, and indented under that "type: glue"`)
	}
	t := &Target{ID: sanitiseID(n.key)}
	common := t.fields()
	if _, err := n.entries(); err != nil {
		return nil, err
	}
	// The type decides which keys there are.
	kind, given := n.child("type")
	if !given {
		return nil, n.fault("the target has no type", `add "type: glue", or iceberg, clickhouse, snowflake, bigquery, envelope, ndjson or flink-cdc-multi`)
	} else if err := common[0].read(kind); err != nil {
		return nil, err
	}
	t.setDefaults()
	keepPlaceholders(n)
	if err := n.readFields(append(common, t.options().fields()...)...); err != nil {
		return nil, err
	}
	if tables, ok := n.child("tables"); ok && len(t.Tables) == 0 {
		return nil, tables.fault("the list is empty", "add a pattern, or remove the key to take all of the lake's tables")
	}
	return t, t.options().check(n, lake)
}

func (t *Target) setDefaults() {
	switch t.Type {
	case Glue, Iceberg:
		glueOptions{t}.setDefaults()
	case ClickHouse:
		t.ClickHouse = newClickHouseOptions()
	case Snowflake:
		t.Snowflake = newSnowflakeOptions()
	case BigQuery:
		t.BigQuery = newBigQueryOptions()
	case Envelope, NDJSON:
		t.Export = newExportOptions(t.Type)
	case Flink:
		t.Flink = newFlinkOptions()
	}
}

// require fails unless a target has all of some keys.
func (n node) require(keys ...string) error {
	if missing := slices.DeleteFunc(keys, n.has); len(missing) > 0 {
		return n.fault("the target has no "+strings.Join(missing, " and no "), "add what is missing")
	}
	return nil
}

// readTargetSecret is readSecret for a system that takes no IAM token.
func readTargetSecret(n node) (Secret, error) {
	secret, err := readSecret(n)
	if secret.vault == IAM {
		return Secret{}, n.fault("only RDS takes iam in the place of a password", "write the secret, or secretsmanager:NAME or ssm:/PATH")
	}
	return secret, err
}

// readTargetPatterns takes a pattern with no dot to mean that table of any database.
func readTargetPatterns(n node) ([]string, error) {
	return readPatterns(n, func(glob string) (string, error) {
		if _, _, found := cutPattern(glob); !found {
			glob = "*." + glob
		}
		return qualify(glob, "")
	})
}
