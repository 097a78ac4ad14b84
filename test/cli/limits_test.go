package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/suite"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

const createBlobs = "CREATE TABLE blobs (id INT PRIMARY KEY, n INT, data LONGBLOB)"

func insertBlob(id, bytes int) string {
	return fmt.Sprintf("INSERT INTO blobs VALUES (%d, 0, REPEAT('x', %d))", id, bytes)
}

func wantBlobs(t *testing.T, p *drive.Project, want string) {
	t.Helper()
	got := rig.DuckDB(t, "SELECT id, octet_length(data) FROM ("+p.Lake.Current(p.Lake.Table(t, p.Table("blobs")))+") ORDER BY id").Text()
	drive.Equal(t, "the blobs' sizes", fmt.Sprint(got), want)
}

func TestARowThatAFunctionHasNoMemoryForStopsOnlyItsTable(t *testing.T) {
	const most = 16 << 20
	servers := map[string]rig.MySQLOptions{"plain": {}}
	if suite.Full() {
		servers["compressed"] = rig.MySQLOptions{Flags: []string{"--binlog-transaction-compression=ON"}}
		servers["MariaDB compressed"] = rig.MySQLOptions{Version: rig.MariaDB, Flags: []string{"--log-bin-compress=ON", "--max-allowed-packet=64M"}}
	}
	for name, options := range servers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// Other tests would have to read past these rows on a shared one.
			p := shopOn(t, rig.StartMySQL(t, options))
			p.AsFunction(256)
			p.Exec(createBlobs, insertBlob(1, most))
			p.Run(0, "sync")
			p.Exec("UPDATE blobs SET n = 1")
			p.Run(0, "sync")
			p.Exec(insertBlob(2, most+1))
			p.Run(3, "sync").Prints("a row has 17 MB, and the limit here is 16 MB", "aws.memory_mb to 426 for all functions")
			p.Exec("DELETE FROM blobs WHERE id = 2")
			p.Run(0, "resume")
			p.Run(0, "sync")

			// This one is not even read, from the log or by a snapshot.
			p.Exec(insertBlob(3, 40<<20-100))
			change(p)
			p.Run(3, "sync").Prints("the server sends 40 MB for a row", "aws.memory_mb to 656 for all functions")
			p.Run(0, "resume")
			p.Run(3, "sync").Prints("the server sends 40 MB for a row")
			p.WantOps("orders", changed)

			p.AsFunction(656)
			p.Run(0, "resume")
			p.Run(0, "sync")
			wantBlobs(t, p, fmt.Sprintf("[[1 %d] [3 %d]]", most, 40<<20-100))

			// A smaller function leaves that file alone.
			p.Exec("DELETE FROM blobs")
			p.Run(0, "sync")
			p.AsFunction(256)
			drive.Contains(t, p.Run(0, "maintain", "--min-age", "0s").Stderr, "not compacted")
			p.Run(1, "verify").Says("has a row of 40 MB", "memory_mb to 656")

			// That table's checks fail, and hold up no other's.
			p.Configure("table_options: {blobs: {checks: {completeness: data}}, orders: {checks: {size: {max: 1}}}}")
			p.Run(3, "maintain").Prints("has a row of 40 MB", p.Table("orders"))
		})
	}
}

// noise returns an expression for so many bytes, a multiple of 1 MB, which hardly compress.
func noise(bytes int) string {
	return fmt.Sprintf("REPEAT((SELECT GROUP_CONCAT(RANDOM_BYTES(1024) SEPARATOR '') FROM (SELECT 1 FROM information_schema.columns LIMIT 1024) n), %d)", bytes>>20)
}

func TestTheLargestRowsAndTheWidestTables(t *testing.T) {
	// A function's memory, or none, and its largest row.
	memories, columns := map[int]int{}, 1017
	if suite.Full() {
		memories, columns = map[int]int{416: 16 << 20, 1024: 76 << 20, 0: 256 << 20}, 4096
	}
	t.Parallel()
	for megabytes, most := range memories {
		server := rig.StartMySQL(t, rig.MySQLOptions{Flags: []string{"--max-allowed-packet=1G", "--group-concat-max-len=2M"}})
		p, within := shopOn(t, server), 256+10*most>>20
		if megabytes > 0 {
			p.AsFunction(megabytes)
		}
		p.Exec(createBlobs, "INSERT INTO blobs VALUES (1, 0, "+noise(most)+")")
		p.RunWithin(within, 0, "sync")
		p.Exec("UPDATE blobs SET n = 1", "INSERT INTO blobs SELECT 2, n, data FROM blobs", "INSERT INTO blobs SELECT 3, n, data FROM blobs WHERE id = 1")
		p.RunWithin(within, 0, "sync")
		p.RunWithin(within, 0, "maintain", "--min-age", "0s")
		p.RunWithin(within, 0, "verify")
		wantBlobs(t, p, fmt.Sprintf("[[1 %d] [2 %[1]d] [3 %[1]d]]", most))
		p.Exec("DELETE FROM blobs WHERE id > 1", insertBlob(4, most+1))
		p.RunWithin(within, 3, "sync").Prints(fmt.Sprintf("the limit here is %d MB", most>>20), `columns: {"data": drop}`)
		p.Configure("table_options: {blobs: {columns: {data: drop}}}")
		p.Run(0, "resume")
		p.Run(0, "sync")
		p.Run(0, "verify")
	}

	// InnoDB takes the fewer columns.
	p, create := shopOn(t, mysql.Get(t)), "CREATE TABLE wide (id INT PRIMARY KEY"
	for i := range columns - 1 {
		create += fmt.Sprintf(", c%d TINYINT DEFAULT %d", i, i%100)
	}
	p.Exec(create+") ENGINE = "+map[int]string{1017: "InnoDB", 4096: "MyISAM"}[columns], "INSERT INTO wide (id) SELECT id FROM orders")
	p.RunWithin(512, 0, "sync")
	p.Exec("UPDATE wide SET c7 = NULL")
	p.RunWithin(512, 0, "sync")
	p.RunWithin(512, 0, "maintain", "--min-age", "0s")
	p.Run(0, "verify")
	got := rig.DuckDB(t, fmt.Sprintf("SELECT count(*), count(c7), max(c%d) FROM %s", columns-2, p.Lake.Log(p.Directory("wide")))).Text()
	drive.Equal(t, "the wide table", fmt.Sprint(got), fmt.Sprintf("[[20 10 %d]]", (columns-2)%100))
}

// insertDays gives each row a day of its own.
func insertDays(first, last int) string {
	return fmt.Sprintf("INSERT /*+ SET_VAR(cte_max_recursion_depth = 1M) */ INTO days WITH RECURSIVE n (i) AS (SELECT %d UNION ALL SELECT i + 1 FROM n WHERE i < %d)"+
		" SELECT i, DATE '1900-01-01' + INTERVAL i DAY FROM n", first, last)
}

func TestRowsInTooManyPartitions(t *testing.T) {
	p := shop(t, "table_options: {days: {partition_by: day}}")
	p.Exec("CREATE TABLE days (id INT PRIMARY KEY, day DATE)")
	p.Run(0, "sync")
	change(p)
	if !suite.Full() {
		// Storing so many files takes a minute, and package lake has the refusal.
		p.Exec(insertDays(1, 300))
		drive.Equal(t, "the files", p.Run(0, "sync", "--json").Report().Files, 301)
		return
	}
	p.Exec(insertDays(1, 50_000), insertDays(50_001, 50_001))
	if report := p.RunWithin(1024, 0, "sync", "--json").Report(); report.Files != 50_002 || report.Batches != 2 {
		t.Errorf("got %+v, want the last row in a batch of its own", report)
	}
	p.Exec("DELETE FROM days WHERE id <= 50001", insertDays(1, 12_000))
	p.RunWithin(1024, 3, "sync").Prints("more than 50000 files")
	p.Run(0, "resume")
	if chunks := strings.Count(p.RunWithin(1024, 0, "sync", "--debug").Stderr, "read a chunk"); chunks != 2 {
		t.Errorf("the snapshot had %d chunks", chunks)
	}
	p.Run(0, "verify")
	p.WantOps("orders", changed)
}
