package postgres_test

import (
	"fmt"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/suite"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

func TestARowThatAFunctionHasNoMemoryForStopsOnlyItsTable(t *testing.T) {
	core(t, func(t *testing.T, version string) {
		insert := func(id, bytes int) string {
			return fmt.Sprintf("INSERT INTO blobs VALUES (%d, 0, repeat('x', %d)::bytea)", id, bytes)
		}
		p := open(t, version, createT, "CREATE TABLE blobs (id int PRIMARY KEY, n int, data bytea)")
		p.AsFunction(256)
		p.sync()
		p.exec(insert(1, 16<<20))
		p.sync()
		p.exec(insert(2, 17<<20), fillT)
		p.stops("the server sends 35 MB for a row", "aws.memory_mb to 606")
		p.Run(0, "resume")
		p.stops("the server sends 35 MB for a row")
		p.wantOps("t", "c=2")
		p.AsFunction(606)
		p.Run(0, "resume")
		p.sync()
		drive.Equal(t, "the sizes", p.lake("blobs", "SELECT octet_length(data) >> 20 FROM LOG WHERE _op = 'r' ORDER BY id"), "16 17")
		if !suite.Full() {
			return
		}
		// In hexadecimal this is more than the server can send.
		p.exec(insert(3, 513<<20))
		p.stops("cannot be read past a row whose text is over 1 GB")
		p.exec("DELETE FROM blobs")
		p.recover()
	})
}

func TestTheWidestTableAndTheMostTables(t *testing.T) {
	p := openOn(t, own(t, rig.PostgresVersions()[0], "max_locks_per_transaction=1024"))
	create := "CREATE TABLE wide (id int PRIMARY KEY"
	for i := range 1599 {
		create += fmt.Sprintf(", c%d int2 DEFAULT %[1]d", i)
	}
	p.exec(create+")", "INSERT INTO wide VALUES (1)")
	p.sync()
	p.exec("UPDATE wide SET c7 = NULL")
	p.sync()
	drive.Equal(t, "the wide table", p.lake("wide", "SELECT count(*), count(c7), max(c1598) FROM LOG"), "2 1 1598")
	if !suite.Full() {
		return
	}

	p = openOn(t, p.server)
	p.AsFunction(1024)
	createTables := func(first, last int) {
		p.exec(fmt.Sprintf(`DO $$ BEGIN FOR i IN %d..%d LOOP EXECUTE format('CREATE TABLE t%%s (id int PRIMARY KEY%s); INSERT INTO t%%1$s VALUES (1)', i); END LOOP; END $$`,
			first, last, ", a int, b int, c int, d int, e int, f int, g int, h int, j int, k int, l int"))
	}
	for first := 1; first <= 10_000; first += 500 {
		createTables(first, first+499)
	}
	p.Run(0, "doctor").Prints("10000 tables are selected, and those beyond")
	createTables(10_001, 10_001)
	p.Run(3, "doctor").Prints("10001 tables are selected")
	p.Run(2, "sync").Says("10001 tables are selected, and a source may have 10000")
	p.exec("DROP TABLE t10001")
	p.RunWithin(1024, 0, "sync")
	createTables(10_001, 10_001)
	p.exec("INSERT INTO t1 VALUES (2)")
	p.RunWithin(1024, 3, "sync").Prints("t10001", "already captures 10000 tables")
	p.wantOps("t1", "c=1 r=1")
	p.configure("exclude: [t2]")
	p.Run(0, "resume")
	p.RunWithin(1024, 0, "sync")
	p.wantOps("t10001", "r=1")
}
