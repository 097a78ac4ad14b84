package postgres_test

import (
	"testing"

	"github.com/freshet-cdc/freshet/test/internal/drive"
)

const partitions = `CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
CREATE TABLE high PARTITION OF t FOR VALUES FROM (10) TO (20);
INSERT INTO t VALUES (1, 10, 'a'), (2, 20, 'b'), (11, 30, 'c')`

func TestPartitions(t *testing.T) {
	const (
		create = "CREATE TABLE next PARTITION OF t FOR VALUES FROM (20) TO (30); "
		loose  = "CREATE TABLE next (b text, id int PRIMARY KEY, a int); "
		attach = "ALTER TABLE t ATTACH PARTITION next FOR VALUES FROM (20) TO (30)"
	)
	cases := []alteration{
		{name: "added, and a row moved", core: true, change: create + "INSERT INTO t VALUES (21); UPDATE t SET id = 22 WHERE id = 1"},
		{name: "two levels", change: "CREATE TABLE mid PARTITION OF t FOR VALUES FROM (20) TO (30) PARTITION BY RANGE (id); CREATE TABLE leaf PARTITION OF mid DEFAULT; INSERT INTO t VALUES (21)"},
		{name: "attached empty", change: loose + attach},
		{name: "other column order", setup: loose + attach, change: "INSERT INTO t VALUES (21, 1, 'x'); UPDATE t SET id = 22 WHERE id = 1; ALTER TABLE t ADD c int; UPDATE t SET c = id", says: `"c" integer added`},
		{name: "attached with rows", core: true, change: "BEGIN; " + loose + "INSERT INTO next VALUES ('x', 21, 1); " + attach + "; COMMIT", reread: true, says: "came with"},
		{name: "detached", change: "ALTER TABLE t DETACH PARTITION low", reread: true, says: "removal of partition public.low"},
		{name: "dropped", change: "DROP TABLE low", reread: true, says: "removal of partition public.low"},
		{name: "attached again", change: "ALTER TABLE t DETACH PARTITION low; DELETE FROM low; ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (10)", reread: true, says: "while it was detached"},
		{name: "one truncated", core: true, change: "TRUNCATE low; INSERT INTO t VALUES (3)", reread: true, says: "truncat"},
		{name: "default", change: "ALTER TABLE t ADD c int DEFAULT 6", reread: true, says: `"c" in older rows`},
		{name: "using", change: "ALTER TABLE t ALTER a TYPE int USING -a", reread: true, says: `"a" in older rows`},
		{name: "toast", setup: "ALTER TABLE low REPLICA IDENTITY FULL; ALTER TABLE t ALTER b SET STORAGE EXTERNAL; UPDATE t SET b = repeat('x', 9000)", change: "UPDATE t SET a = 0"},
	}
	const root = "CREATE TABLE t (id int PRIMARY KEY, a int, b text) PARTITION BY RANGE (id)"
	alter(t, append(cases,
		alteration{name: "all truncated", change: "TRUNCATE t; INSERT INTO t VALUES (3)", says: "truncated -> reset"},
		alteration{name: "vacuum full", change: "VACUUM FULL t"},
	), root, partitions)
	t.Run("via root", func(t *testing.T) {
		full(t, func(t *testing.T, version string) {
			for _, c := range cases {
				t.Run(c.name, func(t *testing.T) {
					c.run(t, open(t, version, root, partitions, "CREATE PUBLICATION mine FOR TABLE t WITH (publish_via_partition_root)"), "publication: mine", "tables: [t]")
				})
			}
		})
	})
}

func TestNewPartitionThatIsGoneByTheHead(t *testing.T) {
	full(t, func(t *testing.T, version string) {
		p := open(t, version, "CREATE TABLE t (id int PRIMARY KEY, a int, b text) PARTITION BY RANGE (id)", partitions)
		p.configure("window: 1ns")
		p.sync()
		p.exec("CREATE TABLE next PARTITION OF t DEFAULT", "INSERT INTO t VALUES (21)", "INSERT INTO t VALUES (3)")
		p.Run(0, "capture")
		p.wantOps("t", "c=1 r=3")
		p.exec("DROP TABLE next")
		p.check()
	})
}

func TestPartitionsWithoutAKeyAreNeverPublishedUnready(t *testing.T) {
	core(t, func(t *testing.T, version string) {
		p := open(t, version, "CREATE TABLE t (id int, a int, b text) PARTITION BY RANGE (id)", partitions,
			"ALTER TABLE low REPLICA IDENTITY FULL", "ALTER TABLE high REPLICA IDENTITY FULL")
		p.check()
		drive.Equal(t, "published", p.published(), "high low")
		p.exec("CREATE TABLE next PARTITION OF t DEFAULT", "INSERT INTO t VALUES (21)", "UPDATE t SET a = 0")
		p.stops(`ALTER TABLE "public"."next" REPLICA IDENTITY FULL`)
		p.exec("UPDATE t SET a = 1", "ALTER TABLE next REPLICA IDENTITY FULL")
		p.recover()
	})
}

func TestPartitionIsATableOnlyIfNamed(t *testing.T) {
	full(t, func(t *testing.T, version string) {
		p := open(t, version, "CREATE TABLE t (id int PRIMARY KEY, a int, b text) PARTITION BY RANGE (id)", partitions)
		p.configure("tables: ['*', low]", "exclude: [t]")
		p.sync()
		p.exec("UPDATE t SET a = 0")
		p.check()
		p.wantOps("low", "r=2 u=2")
		p.wantOps("high", "")
	})
}
