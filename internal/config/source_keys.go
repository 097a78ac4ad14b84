package config

func (s *Source) fields() []field {
	// These need the URL, so they wait until it is known to be there.
	later := func(node) error { return nil }
	return []field{
		into("url", &s.URL, parsed(parseSourceURL)).required().
			means("The [server's URL](configuration.md#urls), or that of an archive of [Snowplow](snowplow.md)'s events"),
		forDatabases(s, custom("password", shape{}, s.readPassword)).otherwise("the URL's").
			means("Taken as written, with no percent-encoding, or [a reference](configuration.md#secrets). Give it here or in the URL, not both"),
		forDatabases(s, custom("tables", listOf(shape{}), later)).otherwise("all of the URL's database").
			means("[Patterns](configuration.md#table-patterns) of tables to copy. Required if the URL has no database"),
		forDatabases(s, custom("exclude", listOf(shape{}), later)).means("Patterns of tables to leave out; they win over `tables`"),
		forDatabases(s, choice("mode", &s.Mode, ModeSnapshotCDC, ModeCDC, ModeSnapshot)).
			means("Whether it copies existing rows and changes, changes only, or existing rows once"),
		custom("start", shape{}, s.readStart).otherwise("`latest`").
			means("[Where the first run begins](configuration.md#start). Any other value needs `mode: cdc`"),
		forDatabases(s, onDDL(&s.OnDDL)),
		resnapshot(&s.Resnapshot),
		into("hash_key", &s.HashKey, readHashKey).means("The secret key of the `hash` mask, or [a reference](configuration.md#secrets)"),
		into("window", &s.Window, readDuration).means("The longest that `capture` reads the log; `sync` repeats it until caught up"),
		choice("partition", &s.Partition, Day, Hour).means("What one partition spans, in UTC"),
		forDatabases(s, section("snapshot", s.snapshotFields()...)).means("How existing rows are read"),
		forDatabases(s, section("verify", s.Verify.fields()...)).means("How a deployment compares the lake with the source"),
		s.Retention.field(),
		custom("table_options", mapOf(keys("Table", s.tableFields(&TableOptions{}))), later).
			means("Tables' names, each with a table's keys. A name is like a pattern with no wildcards, and the table must be selected"),
		only(s, MongoDB, documents(&s.Documents)).otherwise("`" + string(DocString) + "`"),
		only(s, PostgreSQL, into("slot", &s.Slot, readSlot)).otherwise("one of Freshet's own").means("For [PostgreSQL](postgres.md), the replication slot"),
		only(s, PostgreSQL, into("publication", &s.Publication, readString)).otherwise("one of Freshet's own").means("For PostgreSQL, the publication"),
		only(s, Snowplow, into("settle", &s.Settle, readDuration)).
			means("For [Snowplow](snowplow.md), how long a folder with no marker must be unchanged to count as finished"),
		s.AWS.field(),
	}
}

func (s *Source) snapshotFields() []field {
	return []field{
		number("chunk_rows", &s.Snapshot.ChunkRows, 1, maxRows).means("Rows that one chunk aims for"),
		number("parallel", &s.Snapshot.Parallel, 1, maxParallel).means("Chunks read at once"),
		into("url", &s.Snapshot.URL, parsed(s.parseReplicaURL)).otherwise("the source").
			means("A replica to read from. The user, password, database and TLS settings default to the source's"),
		number("max_rows_per_second", &s.Snapshot.MaxRowsPerSecond, 0, maxRows).means("A cap on the read rate; 0 is no cap"),
		choice("start", &s.Snapshot.Start, Auto, Manual).means("Whether a deployment starts [its state machine](lambda.md#the-state-machine) by itself"),
	}
}

func (s *Source) tableFields(o *TableOptions) []field {
	const inherited = "the source's"
	retention := o.Retention.field()
	for i, f := range retention.shape.fields {
		retention.shape.fields[i] = f.otherwise(inherited)
	}
	return []field{
		into("name", &o.Name, readString).otherwise("the table's").means("Its name in the lake"),
		forDatabases(s, into("key", &o.Key, readKey)).means("Key columns for a table that has no key. They must be unique after every row change"),
		forDatabases(s, into("where", &o.Where, readString)).
			means("An SQL condition, or for MongoDB a filter in Extended JSON, that limits every snapshot. Changes are not filtered"),
		into("partition_by", &o.PartitionBy, readString).otherwise("commit time").
			means("A column whose time chooses the partition. It cannot be masked. Each chunk and batch writes a file for each partition that it touches, " +
				"so choose one that rises with the key"),
		into("columns", &o.Columns, func(n node) (map[string]Mask, error) { return s.readMasks(n, *o) }).shaped(mapOf(words(Hash, Drop, Text))).
			means("Columns' names in any letter case, or for MongoDB dotted paths, each with a [mask](configuration.md#masks)"),
		forDatabases(s, onDDL(&o.OnDDL)).otherwise(inherited),
		resnapshot(&o.Resnapshot).otherwise(inherited),
		retention,
		into("checks", &o.Checks, readChecks).shaped(keys("Checks", newChecks().fields())).means("[Data quality checks](quality.md)"),
		only(s, MongoDB, documents(&o.Documents)).otherwise(inherited),
	}
}

func onDDL(to *Policy) field {
	return choice("on_ddl", to, Halt, Version, Evolve).means("[What happens](schema-changes.md) when a table's columns or key change")
}

func resnapshot(to *bool) field {
	return into("resnapshot", to, readBool).means("`false` skips the new snapshot that some DDL calls for")
}

func documents(to *Documents) field {
	return choice("documents", to, DocString, TopLevelString, TopLevelType).means("For [MongoDB](mongodb.md), the columns that a document becomes")
}

// field leaves alone what the keys do not set, so that a table inherits from its source.
func (r *Retention) field() field {
	return section("retention",
		durationOr("history", &r.History, "forever").means("How long [superseded rows](maintenance.md#retention) stay"),
		durationOr("versions", &r.Versions, "forever").means("How long a table's version stays after the next began"),
	).means("How long the lake keeps what current state does not need")
}

func (v *Verify) fields() []field {
	return []field{
		durationOr("every", &v.Every, "never").means("How often a deployment [verifies](verify.md) each table"),
		into("repair", &v.Repair, readBool).means("Whether it also mends what differs"),
	}
}
