package catalog_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/sample"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/catalog"
)

func TestAgainstServers(t *testing.T) {
	for _, version := range sample.MySQLVersions() {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			m := rig.StartMySQL(t, rig.MySQLOptions{Version: version})
			files, err := filepath.Glob("testdata/*.sql")
			must(t, err)
			for _, file := range files {
				t.Run(filepath.Base(file), func(t *testing.T) { testCorpus(t, m, version, file) })
			}
			t.Run("read", func(t *testing.T) { testRead(t, m) })
			t.Run("labels", func(t *testing.T) { testLabels(t, m) })
			t.Run("grants", func(t *testing.T) { testGrants(t, m) })
			t.Run("lock", func(t *testing.T) { testLock(t, m) })
			t.Run("random", func(t *testing.T) { testRandom(t, m, version) })
		})
	}
}

// testCorpus runs a file with a statement to a line. A line may begin with the
// versions that it is for, as in "@8.0,8.4 " or "@!5.7 ". After " => " come its effects.
func testCorpus(t *testing.T, m *rig.MySQL, version, file string) {
	data, err := os.ReadFile(file)
	must(t, err)
	f := follow(t, m)
	for line := range strings.Lines(string(data)) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "@") {
			var guard string
			guard, line, _ = strings.Cut(line[1:], " ")
			guard, negated := strings.CutPrefix(guard, "!")
			if slices.Contains(strings.Split(guard, ","), version) == negated {
				continue
			}
		}
		if line == "" || strings.HasPrefix(line, "--") {
			continue
		}
		sql, want, _ := strings.Cut(line, " => ")
		f.history = nil
		result, err := f.run(sql)
		if err != nil {
			t.Errorf("%s: %v", sql, err)
			continue
		}
		if got := summary(result, f.check(result)); got != want {
			t.Errorf("%s\n got %s\nwant %s\n%+v", sql, got, want, result)
		}
	}
}

func (f *follower) read(table string) (*catalog.Table, error) {
	return catalog.Read(f.t.Context(), f.reader, f.server, change.Name{Database: "d", Table: table})
}

func testRead(t *testing.T, m *rig.MySQL) {
	f := follow(t, m)
	f.root.Exec(t, "CREATE TABLE `a'\\``b` (n INT, u VARCHAR(9) NOT NULL, UNIQUE (n), UNIQUE (u(3))) ENGINE=MyISAM",
		"CREATE VIEW v AS SELECT 1 x", "CREATE TABLE merged (n INT) ENGINE=MERGE")
	def, err := f.read("a'\\`b")
	must(t, err)
	if want := []catalog.KeyPart{{Column: "u", Prefix: true}}; !slices.Equal(def.Key, want) || def.Primary || def.Transactional {
		t.Errorf("got %s", show(def))
	}
	for _, table := range []string{"v", "missing", "MERGED"} {
		if _, err := f.read(table); !errors.Is(err, catalog.ErrNoTable) {
			t.Errorf("%s: got %v, want ErrNoTable", table, err)
		}
	}
	if def, err = f.read("merged"); err != nil || !strings.Contains(def.Refused, "MRG_MYISAM") {
		t.Errorf("got %s, %v", show(def), err)
	}
	if got, err := catalog.ReadDatabaseCharset(t.Context(), f.reader, "d"); err != nil || got.Charset != "utf8mb4" {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := catalog.ReadDatabaseCharset(t.Context(), f.reader, "e"); !errors.Is(err, catalog.ErrNoDatabase) {
		t.Errorf("got %v, want ErrNoDatabase", err)
	}
	switch {
	case f.server.MariaDB:
		f.root.Exec(t, "SET GLOBAL mysql56_temporal_format = OFF", "CREATE TABLE old (t DATETIME(3))",
			"SET GLOBAL mysql56_temporal_format = ON")
		if def, err = f.read("old"); err != nil || !strings.Contains(def.Refused, "FORCE") {
			t.Errorf("got %s, %v", show(def), err)
		}
	case f.server.Version >= 80030:
		f.root.Exec(t, "SET sql_generate_invisible_primary_key = ON", "CREATE TABLE keyless (v INT)")
		f.reader.Exec(t, "SET show_gipk_in_create_table_and_information_schema = OFF")
		if def, err = f.read("keyless"); err != nil || !slices.Equal(def.Key, []catalog.KeyPart{{Column: "my_row_id"}}) {
			t.Errorf("got %s, %v", show(def), err)
		}
	}
}

func testLabels(t *testing.T, m *rig.MySQL) {
	f := follow(t, m)
	f.root.Exec(t, "CREATE TABLE r (e ENUM('a', '😀', 'why?') NOT NULL, s SET('a', 'x😀', 'why?') CHARSET utf16)")
	def, err := f.read("r")
	must(t, err)
	for i, want := range [][]string{{"a", "😀", "why?"}, {"a", "x😀", "why?"}} {
		c := def.Columns[i]
		if !f.server.MariaDB {
			if !slices.Equal(c.Unsure, []int{1, 2}) {
				t.Errorf("%s: got unsure %v", c.Name, c.Unsure)
			}
		} else if !slices.Equal(c.Labels, want) || len(c.Unsure) > 0 {
			t.Errorf("%s: got %q, unsure of %v", c.Name, c.Labels, c.Unsure)
		}
	}
}

func testGrants(t *testing.T, m *rig.MySQL) {
	f := follow(t, m)
	f.root.Exec(t, "CREATE TABLE t (a INT, b INT)", "CREATE USER partial IDENTIFIED BY 'pw'")
	for _, grant := range []string{"SELECT (a)", "INSERT"} {
		f.root.Exec(t, "GRANT "+grant+" ON d.t TO partial")
		f.reader = connect(t, m, "partial", "pw")
		if def, err := f.read("t"); err == nil || !strings.Contains(err.Error(), "GRANT SELECT ON `d`.`t`") {
			t.Errorf("with %s: got %s, %v", grant, show(def), err)
		}
	}
}

// testLock stalls a DROP that holds one table's exclusive lock while it waits for another's.
func testLock(t *testing.T, m *rig.MySQL) {
	f := follow(t, m)
	f.root.Exec(t, "CREATE TABLE a (n INT)", "CREATE TABLE b (n INT)", "BEGIN", "SELECT * FROM b")
	other := m.Connect(t)
	dropped, read := make(chan error, 1), make(chan error, 1)
	go func() { dropped <- other.Run("DROP TABLE d.a, d.b") }()
	waitFor := func(waiters string) {
		const count = "SELECT count(*) FROM information_schema.PROCESSLIST WHERE state = 'Waiting for table metadata lock'"
		for start := time.Now(); m.Query(t, count).Text()[0][0] != waiters; time.Sleep(5 * time.Millisecond) {
			if time.Since(start) > time.Minute {
				t.Fatalf("%s sessions never came to wait", waiters)
			}
		}
	}
	waitFor("1")
	go func() {
		_, err := f.read("a")
		read <- err
	}()
	waitFor("2")
	f.root.Exec(t, "COMMIT")
	must(t, <-dropped)
	if err := <-read; !errors.Is(err, catalog.ErrNoTable) {
		t.Errorf("got %v, want ErrNoTable", err)
	}
}
