package engine_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/sample"
	"github.com/freshet-cdc/freshet/internal/suite"
)

const keyChunkRows = 3

// unmatchable finds the keys that may have a value which a repair cannot read by.
var unmatchable = regexp.MustCompile(`SET ?\(|sjis|armscii8`)

// awkwardKeys are those that chance would seldom give. Their rows are numbered in the order given.
func awkwardKeys(version string) []sample.Keyed {
	keyed := func(kind, index string, values ...string) sample.Keyed {
		for n, value := range values {
			values[n] = fmt.Sprintf("(%s, %d, 0)", value, n)
		}
		return sample.Keyed{
			Definition: "(k0 " + kind + " NOT NULL, serial INT, changes INT" + index + ")",
			Values:     "VALUES " + strings.Join(values, ", "), Ordered: index != "",
		}
	}
	unordered := func(table sample.Keyed) sample.Keyed {
		table.Ordered = false
		return table
	}
	partitioned := func(table sample.Keyed) sample.Keyed {
		table.Definition += " PARTITION BY KEY (k0) PARTITIONS 7"
		return table
	}
	around := func(format string) (values []string) {
		for n := range 10 {
			values = append(values, fmt.Sprintf(format, n))
		}
		return values
	}
	const primary, composite = ", PRIMARY KEY (k0)", ", PRIMARY KEY (k0, serial)"
	var members []string
	for n := range 64 {
		members = append(members, fmt.Sprintf("'m%d'", n))
	}
	set := "SET(" + strings.Join(members, ",") + ")"
	padded := func() []string {
		return []string{"''", `'\0'`, `'\t'`, "'a'", `'a\0'`, `'a\0\0'`, `'a\t'`, `'a\tb'`, `'a \t'`, "'a b'", "'B'", `'b\n'`, `'b\t'`}
	}
	tables := []sample.Keyed{
		keyed("INT", "", "1", "1", "2", "2", "3"),
		keyed("BIGINT UNSIGNED", primary, around("18446744073709551615 - %d")...),
		keyed("BIGINT", primary, around("-9223372036854775808 + %d")...),
		keyed("INT", primary, append(around("%d"), "60")...),
		keyed("BIT(64)", primary, append(around("18446744073709551615 - %d"), around("9223372036854775812 - %d")...)...),
		unordered(keyed(set, primary, append(around("18446744073709551615 - %d"), around("9223372036854775812 - %d")...)...)),
		keyed("ENUM('z','1','a','0')", composite, "0", "0", "0", "0", "1", "2", "2", "2", "2", "3", "4", "4", "4", "4"),
		keyed("YEAR", composite, "0", "0", "0", "0", "1901", "1999", "2000", "2000", "2000", "2001", "2155"),
		keyed("FLOAT", primary, around("0.1%d")...),
		unordered(keyed("FLOAT(7,2)", primary, around("0.1%d")...)),
		unordered(keyed("FLOAT(12,3)", composite, "-1e9", "-1e9", "-1e9", "-1e9", "-1e9", "0", "1e9", "1e9", "1e9", "1e9", "1e9")),
		unordered(keyed("FLOAT(12,3)", primary, "-1e9", "0", "1e9")),
		partitioned(keyed("DOUBLE", composite, "0e0", "-0e0", "0e0", "-0e0", "0e0", "-0e0", "0e0", "-0e0")),
		keyed("DOUBLE", composite, "0e0", "-0e0", "0e0", "-0e0", "0e0", "-0e0", "0e0", "5e-324", "-5e-324"),
		keyed("CHAR(5) CHARACTER SET latin1", primary, padded()...),
		keyed("VARCHAR(5) COLLATE utf8mb4_general_ci", primary, padded()...),
	}
	switch version {
	case "5.7":
		return tables
	case rig.MariaDB:
		return append(tables, unordered(keyed("CHAR(5) COLLATE utf8mb4_general_nopad_ci", primary, padded()...)),
			// A hash keeps these unique, and they differ only past what the server sorts by.
			unordered(keyed("TEXT", ", UNIQUE (k0)", around("CONCAT(REPEAT('x', 20000), 9 - %d)")...)),
			keyed("VARCHAR(5) COLLATE utf8mb4_general_nopad_ci", primary, padded()...))
	}
	return append(tables, keyed("CHAR(5) COLLATE utf8mb4_0900_ai_ci", primary, padded()...), keyed("CHAR(5) COLLATE utf8mb4_0900_bin", primary, padded()...))
}

// Each chunk must start where the last one ended, or a snapshot's load grows with the square of the table.
func checkChunksSeek(t *testing.T, server *rig.MySQL) {
	const rows, chunkRows = 1000, 100
	const digits = "(SELECT 0 n UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)"
	for _, kind := range []string{"ENUM('c','b','a')", "VARCHAR(9) CHARACTER SET latin1"} {
		s := newShop(t, server, fmt.Sprintf("mode: snapshot, snapshot: {chunk_rows: %d}", chunkRows), "CREATE TABLE t (k "+kind+", n INT, v INT, PRIMARY KEY (k, n))",
			"INSERT INTO t SELECT 1 + a.n % 3, 100 * a.n + 10 * b.n + c.n, 0 FROM "+digits+" a, "+digits+" b, "+digits+" c", "ANALYZE TABLE t")
		reads := func() int {
			count, _ := strconv.Atoi(s.session.Query(t, "SHOW GLOBAL STATUS LIKE 'Handler_read_next'").Text()[0][1])
			return count
		}
		before := reads()
		// Finding the ranges reads the key once, and the catalog takes some reading too.
		if copied, read := s.sync(t).SnapshotRows, reads()-before; copied != rows || read < rows/2 || read > 4*rows {
			t.Errorf("%s: the server read %d rows for a snapshot of %d", kind, read, copied)
		}
		// Verify reads the table as the snapshot did, and its repair only the lost rows, each by its key.
		// They are few, since for many the server does well to scan.
		s.session.Exec(t, "UPDATE t SET v = 1 WHERE n % 20 = 0")
		scanned := func() int {
			sum, _ := strconv.Atoi(s.session.Query(t, "SHOW GLOBAL STATUS LIKE 'Handler_read_rnd_next'").Text()[0][1])
			return sum + reads()
		}
		before = scanned()
		s.runVerify(t, false)
		checking := scanned() - before
		before = scanned()
		if mended, read := s.runVerify(t, true).Tables[0].Different.Count, scanned()-before-checking; mended != rows/20 || read >= rows/4 {
			t.Errorf("%s: the server read %d rows for a repair of %d", kind, read, mended)
		}
	}
}

// checkKeys snapshots tables in tiny chunks, and then has every row looked up by its key, for the log and for a repair.
func checkKeys(t *testing.T, server *rig.MySQL, version string, full bool) {
	tables := sample.Draw(t, func(t *rapid.T) []sample.Keyed { return sample.KeyedTables(t, version, 16) })
	if !full {
		// MariaDB's own types are tried nowhere else.
		own := slices.DeleteFunc(slices.Clone(tables[4:]), func(table sample.Keyed) bool {
			return !strings.Contains(table.Definition, "UUID") && !strings.Contains(table.Definition, "INET")
		})
		tables = append(tables[:4], own...)
	}
	for _, table := range awkwardKeys(version) {
		// In MEMORY the server sorts the rows instead of following an index.
		if tables = append(tables, table); suite.Full() && strings.Contains(table.Definition, "PRIMARY") && !strings.Contains(table.Definition, "PARTITION") {
			table.Definition += " ENGINE = MEMORY"
			table.Ordered = table.Ordered && !strings.Contains(table.Definition, "FLOAT") && !strings.Contains(table.Definition, "DOUBLE")
			tables = append(tables, table)
		}
	}
	s := newShop(t, server, "", sample.Session)
	var options []string
	for i, table := range tables {
		name := fmt.Sprint("t", i)
		// Without a fresh estimate a table would never be split into ranges.
		s.session.Exec(t, "CREATE TABLE "+name+" "+table.Definition, "INSERT IGNORE INTO "+name+" "+table.Values, "ANALYZE TABLE "+name)
		if len(table.Dated) > 0 {
			options = append(options, fmt.Sprintf("%s.%s: {columns: {%s: text}}", s.database, name, strings.Join(table.Dated, ": text, ")))
		}
	}
	s.configure(t, fmt.Sprintf("snapshot: {chunk_rows: %d}, table_options: {%s}", keyChunkRows, strings.Join(options, ", ")))
	s.sync(t)
	statuses := s.Status(t).Tables
	for _, status := range statuses {
		if len(status.Key) > 0 {
			s.session.Exec(t, "SET binlog_row_image = MINIMAL", "UPDATE "+status.Table+" SET changes = 1")
		}
	}
	if stopped := s.sync(t).Stopped; len(stopped) > 0 {
		t.Errorf("stopped: %+v", stopped)
	}

	var queries []string
	for i := range tables {
		queries = append(queries, fmt.Sprintf("SELECT coalesce(list(serial ORDER BY serial) FILTER (_op = 'r'), []), "+
			"coalesce(list(serial ORDER BY serial) FILTER (_op = 'u' AND changes = 1), []), max(size) FILTER (_op = 'r'), %d AS n "+
			"FROM (SELECT *, count(*) OVER (PARTITION BY filename) AS size FROM %s)", i, s.Log(s.directory(fmt.Sprint("t", i)))))
	}
	found := rig.DuckDB(t, strings.Join(queries, " UNION ALL ")+" ORDER BY n").Text()
	for i, table := range tables {
		name := fmt.Sprint("t", i)
		want := s.session.Query(t, "SELECT CONCAT('[', GROUP_CONCAT(serial ORDER BY serial SEPARATOR ', '), ']'), MAX(changes) FROM "+name).Text()[0]
		var largest int
		if _, err := fmt.Sscan(found[i][2], &largest); err != nil || table.Ordered && largest > keyChunkRows {
			t.Errorf("%s %s: a chunk has %s rows", name, table.Definition, found[i][2])
		}
		if read := found[i][0]; read != want[0] {
			t.Errorf("%s %s: the snapshot has the rows\n%s in place of\n%s", name, table.Definition, read, want[0])
		}
		if fetched := found[i][1]; want[1] == "1" && fetched != want[0] {
			t.Errorf("%s %s: the look-up found the rows\n%s in place of\n%s", name, table.Definition, fetched, want[0])
		}
		if !suite.Full() {
			continue
		}
		expect := audit.Expect{Masks: map[string]string{}}
		for _, column := range table.Dated {
			expect.Masks[column] = "text"
		}
		if difference := s.Difference(t, server, s.Table(t, s.database+"."+name), expect); difference != "" {
			t.Errorf("%s %s differs from its source:\n%s", name, table.Definition, difference)
		}
	}
	if !full && version != rig.MariaDB {
		return
	}
	for _, name := range s.restore(t) {
		i, _ := strconv.Atoi(strings.TrimPrefix(name, s.database+".t"))
		if definition := tables[i].Definition; !unmatchable.MatchString(definition) {
			t.Errorf("%s %s: the repair took a snapshot", name, definition)
		}
	}
}
