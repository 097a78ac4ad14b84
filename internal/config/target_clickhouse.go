package config

import (
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ClickHouseOptions are those of a clickhouse target.
type ClickHouseOptions struct {
	// Hosts are host:port of the HTTP interface, in the order that they are tried. TLS holds for all of them.
	Hosts              []string
	TLS                bool
	Database, Username string
	Password           Secret
	Table              NamePattern
	// Settings go to the server with every statement.
	Settings map[string]string
	// BulkSize is the most rows in one insert. Zero means 20,000, and no limit for a table that readers cannot see yet.
	BulkSize int
	// SplitMode writes to the shards of a Distributed table, by ShardingKey or else the table's key.
	SplitMode   bool
	ShardingKey []string
	// PrimaryKey, if set, takes the place of each table's key.
	PrimaryKey []string
	// SupportUpsert keeps current state. Without it the change log is appended.
	SupportUpsert bool
	// LightweightDelete uses DELETE FROM in the place of ALTER TABLE DELETE.
	LightweightDelete bool
	SchemaSaveMode    SchemaSaveMode
	DataSaveMode      DataSaveMode
	// CustomSQL and CreateTemplate still have their placeholders. An empty template is the default one.
	CustomSQL, CreateTemplate string
}

// SchemaSaveMode says what is done about a table's existence before its first load.
type SchemaSaveMode string

// The schema save modes.
const (
	CreateSchemaWhenNotExist SchemaSaveMode = "CREATE_SCHEMA_WHEN_NOT_EXIST"
	RecreateSchema           SchemaSaveMode = "RECREATE_SCHEMA"
	ErrorWhenSchemaNotExist  SchemaSaveMode = "ERROR_WHEN_SCHEMA_NOT_EXIST"
	IgnoreSchema             SchemaSaveMode = "IGNORE"
)

// DataSaveMode says what is done about the rows that a table has before its first load.
type DataSaveMode string

// The data save modes.
const (
	AppendData          DataSaveMode = "APPEND_DATA"
	DropData            DataSaveMode = "DROP_DATA"
	ErrorWhenDataExists DataSaveMode = "ERROR_WHEN_DATA_EXISTS"
	CustomProcessing    DataSaveMode = "CUSTOM_PROCESSING"
)

func newClickHouseOptions() *ClickHouseOptions {
	return &ClickHouseOptions{
		Table: "${table_name}", SupportUpsert: true, SchemaSaveMode: CreateSchemaWhenNotExist, DataSaveMode: AppendData,
	}
}

func (o *ClickHouseOptions) fields() []field {
	return []field{
		custom("host", listOf(shape{}), o.readHosts).required().
			means("`host:port` of the HTTP interface, or `https://host:port` for TLS with the machine's certificate authorities. " +
				"Several are for [failover](clickhouse.md#failover). Give a server in your VPC an `aws.vpc` of the target's own"),
		into("database", &o.Database, readString).required().means("Where the tables go"),
		into("username", &o.Username, readString).required().means("Who logs in"),
		into("password", &o.Password, readClickHousePassword).required().means("It may be [a reference](configuration.md#secrets), or `''`"),
		into("table", &o.Table, readNamePattern).means("The tables' names. It may also have `${source}` and `${database_name}`"),
		into("settings", &o.Settings, readClickHouseSettings).
			means("Server settings, sent with every statement. Those that exact loading rests on, such as `async_insert`, are refused. " +
				"So are `limit`, `offset` and an `…_overflow_mode` other than `throw`, which the user's profile must not have either"),
		into("clickhouse.config", &o.Settings, readClickHouseSettings).means("Another name for `settings`"),
		number("bulk_size", &o.BulkSize, 1, 1_000_000).otherwise("`20000`").
			means("The most rows in one insert; fewer if they are very wide. A log's load that was cut short ends with the size that it began with. " +
				"Unless you set it, a keyed table that is loaded aside is streamed in larger ones"),
		into("split_mode", &o.SplitMode, readBool).means("Write to [the shards](clickhouse.md#distributed-tables) of a Distributed table directly"),
		into("sharding_key", &o.ShardingKey, readKey).otherwise("the key").means("In split mode, the columns that choose a row's shard"),
		into("primary_key", &o.PrimaryKey, readKey).otherwise("the source's key").
			means("The columns that changes match on, in every table but the DDL tables and the lake's own. " +
				"Their values must not change in an update, and deletes must carry them"),
		into("support_upsert", &o.SupportUpsert, readBool).means("Keep current state. `false` appends the change log, as a table with no key always does"),
		into("allow_experimental_lightweight_delete", &o.LightweightDelete, readBool).means("Delete with `DELETE FROM`, and not `ALTER TABLE … DELETE`"),
		choice("schema_save_mode", &o.SchemaSaveMode, CreateSchemaWhenNotExist, RecreateSchema, ErrorWhenSchemaNotExist, IgnoreSchema).
			means("[What is done](clickhouse.md#save-modes) about a table before its first load"),
		choice("data_save_mode", &o.DataSaveMode, AppendData, DropData, ErrorWhenDataExists, CustomProcessing).
			means("What is done about the rows that it has then"),
		into("custom_sql", &o.CustomSQL, readString).means("The statement of `CUSTOM_PROCESSING`"),
		into("save_mode_create_template", &o.CreateTemplate, readString).otherwise("Freshet's own").
			means("The [template](clickhouse.md#templates) of the statement that creates a table"),
	}
}

func (o *ClickHouseOptions) readHosts(n node) error {
	hosts, err := setOf(readString)(n)
	if err != nil {
		return err
	} else if len(hosts) == 0 {
		return n.fault("the list is empty", "write host:port, as in clickhouse.internal:8123")
	}
	o.TLS = strings.HasPrefix(hosts[0], "https://")
	for _, host := range hosts {
		address, secure := strings.CutPrefix(strings.TrimSuffix(host, "/"), "https://")
		address = strings.TrimPrefix(address, "http://")
		name, port, err := net.SplitHostPort(address)
		number, _ := strconv.ParseUint(port, 10, 64)
		switch {
		case err != nil || name == "" || strings.ContainsAny(name, "/@?# ") || number < 1 || number > 65535:
			// It is not repeated, since it may be a URL with a password.
			return n.fault("expected host:port of the HTTP interface", "write it like clickhouse.internal:8123, or https://clickhouse.internal:8443 for TLS")
		case secure != o.TLS:
			return n.fault("only some hosts begin with https://", "write it before all of them or none")
		}
		o.Hosts = append(o.Hosts, address)
	}
	return nil
}

// readClickHousePassword takes an empty one, which is what a new server's user has.
func readClickHousePassword(n node) (Secret, error) {
	if n.kind == scalarNode && n.text == "" {
		return Secret{}, nil
	}
	return readTargetSecret(n)
}

func readClickHouseSettings(n node) (map[string]string, error) {
	// The HTTP interface takes the first few for something else, and loading exactly once rests on the others.
	reserved := []string{
		"query", "query_id", "database", "user", "password", "default_format", "compress", "decompress", "session_id", "wait_end_of_query",
		"replace_running_query", "async_insert", "insert_deduplicate", "insert_deduplication_token", "deduplicate_insert", "deduplicate_insert_select",
		"insert_distributed_sync", "distributed_foreground_insert", "mutations_sync", "lightweight_deletes_sync", "mutations_execute_subqueries_on_initiator",
	}
	entries, err := n.entries()
	if err != nil {
		return nil, err
	}
	settings := map[string]string{}
	for _, entry := range entries {
		if !regexp.MustCompile(`^\w+$`).MatchString(entry.key) {
			return nil, entry.fault("this cannot be the name of a ClickHouse setting", "write it as system.settings has it")
		} else if slices.Contains(reserved, entry.key) {
			return nil, entry.fault("Freshet decides this itself", "remove it")
		} else if settings[entry.key], err = readString(entry); err != nil {
			return nil, err
		}
		mode := strings.HasSuffix(entry.key, "_overflow_mode") && !strings.EqualFold(settings[entry.key], "throw")
		if mode || entry.key == "limit" || entry.key == "offset" {
			return nil, entry.fault("ClickHouse could leave rows out, with no error", "remove it")
		}
	}
	return settings, nil
}

func (o *ClickHouseOptions) check(n node, _ string) error {
	if err := n.require("host", "database", "username", "password"); err != nil {
		return err
	}
	fault := func(key, cause, remedy string) error {
		value, _ := n.child(key)
		return value.fault(cause, remedy)
	}
	switch custom := o.DataSaveMode == CustomProcessing; {
	case n.has("settings") && n.has("clickhouse.config"):
		return fault("clickhouse.config", "this is another name for settings", "keep one of the two")
	case custom && o.CustomSQL == "":
		return fault("data_save_mode", "there is no custom_sql to run", "add it, or choose another mode")
	case !custom && o.CustomSQL != "":
		return fault("custom_sql", "it would never run", "add data_save_mode: CUSTOM_PROCESSING, or remove it")
	case o.ShardingKey != nil && !o.SplitMode:
		return fault("sharding_key", "it counts only in split mode", "add split_mode: true, or remove it")
	case o.CreateTemplate != "" && !regexp.MustCompile(`(?i)\bCREATE\s+TABLE\b`).MatchString(o.CreateTemplate):
		return fault("save_mode_create_template", "this is no CREATE TABLE statement", "begin it with CREATE TABLE ${database}.${table}")
	}
	return nil
}

func (*ClickHouseOptions) deployable(node) error { return nil }

func (o *ClickHouseOptions) place() string {
	return "ClickHouse tables, " + o.Database + "." + string(o.Table) + " on " + o.Hosts[0]
}

func (o *ClickHouseOptions) secret() (string, Secret) { return "password", o.Password }
