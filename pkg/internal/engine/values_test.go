package engine_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/sample"
	"github.com/freshet-cdc/freshet/internal/suite"
)

// TestValues runs on servers whose defaults would change values, if Freshet's sessions kept them.
func TestValues(t *testing.T) {
	for _, version := range rig.MySQLVersions() {
		t.Run(version, func(t *testing.T) {
			server := rig.StartMySQL(t, rig.MySQLOptions{Version: version, Flags: []string{"--default-time-zone=+05:30"}})
			server.Exec(t, "SET GLOBAL sql_mode = 'PAD_CHAR_TO_FULL_LENGTH,ANSI_QUOTES,NO_BACKSLASH_ESCAPES,PIPES_AS_CONCAT,"+
				"HIGH_NOT_PRECEDENCE,NO_ZERO_DATE,NO_ZERO_IN_DATE,STRICT_ALL_TABLES'")
			full := suite.Full() || version == "8.4" && !testing.Short()
			t.Run("both paths", func(t *testing.T) { checkBothPaths(t, server, version, full) })
			t.Run("ill-formed", func(t *testing.T) { checkIllFormed(t, server, version) })
			t.Run("seek", func(t *testing.T) { checkChunksSeek(t, server) })
			t.Run("keys", func(t *testing.T) { checkKeys(t, server, version, full) })
			if full || version == "8.4" || version == rig.MariaDB {
				t.Run("repairs", func(t *testing.T) { checkRepairs(t, server) })
			}
		})
	}
}

// The copies of a row have ids this far apart.
const copyStride = 1000

func checkBothPaths(t *testing.T, server *rig.MySQL, version string, full bool) {
	count, rows := 2, 20
	if full {
		count = 10
	}
	tables := sample.Draw(t, func(t *rapid.T) []sample.Table { return sample.Tables(t, version, count, rows) })
	s := newShop(t, server, "", sample.Session)
	for i, table := range tables {
		name := fmt.Sprint("t", i)
		s.session.Exec(t, "CREATE TABLE "+name+" "+table.Definition, table.Insert(name, 0))
	}
	s.sync(t)

	metadata := []string{"DO 0", "SET GLOBAL binlog_row_metadata = FULL"}
	if version == "5.7" {
		metadata = metadata[:1]
	} else {
		defer s.session.Exec(t, "SET GLOBAL binlog_row_metadata = DEFAULT")
	}
	for round, setting := range metadata {
		s.session.Exec(t, setting)
		first := (1 + 3*round) * copyStride
		inserted, updated, deleted := first, first+copyStride, first+2*copyStride
		for i, table := range tables {
			name := fmt.Sprint("t", i)
			// The rows to update begin with their neighbours' values.
			s.session.Exec(t, "BEGIN", table.Insert(name, inserted), table.Insert(name, updated+1), table.Insert(name, deleted))
			for n := 1; n < rows; n++ {
				s.session.Exec(t, table.Update(name, updated+n, n))
			}
			s.session.Exec(t, table.Update(name, updated+rows, 0), fmt.Sprintf("DELETE FROM %s WHERE id >= %d", name, deleted), "COMMIT")
		}
	}
	s.sync(t)

	s.Equal(t, server)
	if compared, want := s.verified(t), int64(len(tables)*rows*(1+2*len(metadata))); compared != want {
		t.Errorf("verify compared %d rows, want %d", compared, want)
	}
	for i, table := range tables {
		checkCopies(t, s, fmt.Sprint("t", i), table, len(metadata))
	}
}

// checkCopies compares the last change of each copy with the snapshot's row, as DuckDB prints them.
func checkCopies(t *testing.T, s *shop, name string, table sample.Table, rounds int) {
	t.Helper()
	columns := s.Table(t, s.database+"."+name).Columns[1:]
	copies := rig.DuckDB(t, fmt.Sprintf("SELECT _op, id %% %[1]d %% %[2]d, id // %[1]d <= 3, _rescued, %[3]s FROM %[4]s "+
		"QUALIFY row_number() OVER (PARTITION BY id ORDER BY _seq DESC) = 1 ORDER BY id",
		copyStride, len(table.Rows), strings.Join(columns, ", "), s.Log(s.directory(name))))
	declared := s.session.Query(t, "SHOW COLUMNS FROM "+name).Text()[1:]
	read, ops, reported := map[string][]*string{}, map[string]int{}, map[int]bool{}
	for _, row := range copies {
		op, n, stock, values := *row[0], *row[1], *row[2] == "true", row[3:]
		if ops[op]++; op == "r" {
			read[n] = values
		}
		var numbered map[string]bool
		if stock && op == "d" {
			values[0], numbered = withoutLabelNumbers(t, values[0])
		}
		for i, value := range values {
			got, want := rig.Rows{{value}}.String(), rig.Rows{{read[n][i]}}.String()
			column := []string{"_rescued", ""}
			if i > 0 {
				column = declared[i-1]
			}
			// With stock metadata only a row that still exists can tell a label which the server prints as a question mark.
			lost := i > 0 && numbered[columns[i-1]] && value == nil && strings.Contains(column[1], "?")
			if got != want && !lost && !reported[i] {
				reported[i] = true
				t.Errorf("%s.%s %.200s, row %s: %q has %.300s and the snapshot %.300s", name, column[0], column[1], n, op, got, want)
			}
		}
	}
	rows := len(table.Rows)
	if ops["r"] != rows || ops["c"] != rounds*rows || ops["u"] != rounds*rows || ops["d"] != rounds*rows {
		t.Errorf("%s has the copies %v of %d rows in %d rounds", name, ops, rows, rounds)
	}
}

// withoutLabelNumbers takes the numbers of unknown labels out of _rescued, and returns their columns.
func withoutLabelNumbers(t *testing.T, object *string) (rest *string, columns map[string]bool) {
	if object == nil {
		return nil, nil
	}
	var rescued map[string]string
	if err := json.Unmarshal([]byte(*object), &rescued); err != nil {
		t.Fatal(err)
	}
	columns = map[string]bool{}
	for column, text := range rescued {
		if columns[column] = strings.HasPrefix(text, "#"); columns[column] {
			delete(rescued, column)
		}
	}
	if encoded, _ := json.Marshal(rescued); len(rescued) > 0 {
		rest = new(string(encoded))
	}
	return rest, columns
}

// Servers store some text that has no UTF-8 form, and readers refuse a file that holds any.
func checkIllFormed(t *testing.T, server *rig.MySQL, version string) {
	const insert = "INSERT INTO t VALUES (%d, X'd8000020', 2, 'é')"
	s := newShop(t, server, "", sample.Session, "CREATE TABLE t (id INT PRIMARY KEY, "+
		"b CHAR(4) CHARACTER SET ucs2, c ENUM('x', X'ff') CHARACTER SET binary, d ENUM('é') CHARACTER SET binary)", fmt.Sprintf(insert, 1))
	s.sync(t)
	s.session.Exec(t, fmt.Sprintf(insert, 2))
	switch stopped := s.sync(t).Stopped; {
	case version == "5.7":
		// Its definition of column c cannot be read, which must not pass in silence.
		if len(stopped) != 1 || !strings.Contains(stopped[0].Cause, "column c") {
			t.Errorf("stopped: %+v", stopped)
		}
		return
	case len(stopped) > 0:
		t.Fatalf("stopped: %+v", stopped)
	}
	const row = `NULL NULL é {"b":"0xd800","c":"0xff"}`
	got := rig.DuckDB(t, "SELECT _op, b, c, d, _rescued FROM "+s.Log(s.directory("t"))+" ORDER BY id").Text()
	if want := "[[r " + row + "] [c " + row + "]]"; fmt.Sprint(got) != want {
		t.Errorf("the lake has %v, want %s", got, want)
	}
	s.verified(t)
}

// A label that only the log can tell needs no key to be looked up by.
func TestUnsureLabelsInKeys(t *testing.T) {
	server := rig.StartMySQL(t, rig.MySQLOptions{Flags: []string{"--binlog-row-metadata=FULL"}})
	const columns = "plain ENUM('a'), other SET('b'), e ENUM('😀','😁','?') COLLATE utf8mb4_bin NOT NULL, s SET('x','😀','😁') COLLATE utf16_bin"
	s := newShop(t, server, "", "CREATE TABLE keyless ("+columns+")", "CREATE TABLE keyed ("+columns+", PRIMARY KEY (e))")
	s.sync(t)
	for _, name := range []string{"keyless", "keyed"} {
		s.session.Exec(t, "INSERT INTO "+name+" VALUES (1, 1, 1, 7), (1, 1, 2, 4), (1, 1, 3, 2)", "DELETE FROM "+name+" WHERE e = 2")
	}
	s.sync(t)
	s.Equal(t, server)
	if resnapshots := s.restore(t); len(resnapshots) > 0 {
		t.Errorf("the repair took snapshots of %q", resnapshots)
	}
}

// A value of this size takes two packets on the wire, in a transaction too large to buffer.
func TestHugeValue(t *testing.T) {
	const insert = "INSERT INTO t VALUES (%d, CONCAT(REPEAT('0123456789abcdé', 1100000), 'end'), 7)"
	s := newShop(t, mysql.Get(t), "", "CREATE TABLE t (id INT PRIMARY KEY, body LONGTEXT, last INT)", fmt.Sprintf(insert, 1))
	s.sync(t)
	s.session.Exec(t, fmt.Sprintf(insert, 2))
	s.sync(t)
	got := rig.DuckDB(t, "SELECT id, strlen(body), sha256(body), last FROM "+s.Log(s.directory("t"))+" ORDER BY id")
	want := s.session.Query(t, "SELECT id, LENGTH(body), SHA2(body, 256), last FROM t WHERE LENGTH(body) > 1 << 24 ORDER BY id")
	if got.String() != want.String() {
		t.Errorf("the lake has\n%sand the source\n%s", got, want)
	}
}
