package soak

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/rig"
	reports "github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// check lets both lakes catch up, and then holds them and their targets to the source and to the writer's account.
func (l *lane) check() {
	for _, s := range l.sites {
		l.doing(fmt.Sprintf("the check of %s after %d faults", s.id, l.counts["faults"]))
		s.settle()
		dir := s.files()
		lake := audit.Lake{Dir: filepath.Join(dir, "lake"), Source: "erp"}
		for _, table := range []string{journal, guarded} {
			s.wantAccount(lake, table)
		}
		lake.Sound(l.t)
		l.db.wantEqual(lake)
		lake.Verified(l.t, s.verify())
		s.wantErased(lake)
		s.checkTargets(lake, filepath.Join(dir, "lines"))
	}
	l.counts["checks"]++
}

func (s *site) settle() {
	for round := 0; s.run("sync").cmd.ProcessState.ExitCode() != 0 && round < 3; round++ {
		s.run("resume")
	}
	if s.erasing != 0 {
		s.run("erase", "erp", scratch, "--key", strconv.Itoa(s.erasing))
	}
	s.run("verify", "--repair", "erp", scratch)
	s.run("sync")
}

func (s *site) verify() reports.Verification {
	return drive.Decode[drive.Document[reports.Verification]](s.t, s.run("verify").stdout.String()).Results[0]
}

func (s *site) directory(table string) string { return "erp_" + s.db.schema() + "__" + table }

// parquet lists the files of all versions of a table.
func (s *site) parquet(lake audit.Lake, table string) []string {
	files, err := filepath.Glob(filepath.Join(lake.Dir, s.directory(table)+"*", "*", "*.parquet"))
	drive.Must(s.t, err)
	return files
}

// rows is what to write after FROM for the columns that all of those files have.
func (s *site) rows(files []string) string {
	return fmt.Sprintf("(SELECT _op, _seq, _position, %s::VARCHAR AS id, mark FROM read_parquet(['%s'], union_by_name = true))",
		s.db.key(), strings.Join(files, "', '"))
}

// changes selects, in DuckDB and ClickHouse alike, the logged changes in order and as the account has them.
func changes(from, id string) string {
	return "SELECT _op, " + id + ", if(_op = 'd', 0, mark) FROM " + from + " WHERE _op IN ('c', 'u', 'd') AND _position IS NOT NULL ORDER BY _seq"
}

func (s *site) wantAccount(lake audit.Lake, table string) {
	files := s.parquet(lake, table)
	differs := func(files []string) string {
		return difference(lines(rig.DuckDB(s.t, changes(s.rows(files), "id"))), s.writer.account[table])
	}
	if found := differs(files); found != "" {
		s.fail("the log of %s differs from the writer's account: %s", table, found)
	}
	if twice := rig.DuckDB(s.t, "SELECT id, _seq FROM "+s.rows(files)+" WHERE _op = 'r' GROUP BY ALL HAVING count(*) > 1"); len(twice) > 0 {
		s.fail("a snapshot of %s has %d rows twice", table, len(twice))
	}
	// The check must notice a file of changes that is lost, or there twice.
	some := rig.DuckDB(s.t, "SELECT min(filename) FROM read_parquet(['"+strings.Join(files, "', '")+"'], union_by_name = true, filename = true) WHERE _op = 'c'").Text()[0][0]
	if lost := slices.DeleteFunc(slices.Clone(files), func(f string) bool { return f == some }); len(lost) > 0 && differs(lost) == "" || differs(append(files, some)) == "" {
		s.fail("the check of %s would not notice a fault in %s", table, some)
	}
}

// wantErased is for the rows that the source had deleted.
func (s *site) wantErased(lake audit.Lake) {
	for _, id := range lines(rig.DuckDB(s.t, "SELECT DISTINCT id FROM "+s.rows(s.parquet(lake, scratch))+" WHERE mark IS NOT NULL")) {
		if n, _ := strconv.Atoi(id); n > keys+untouched && slices.Contains(s.erased, n) {
			s.fail("the lake still has values of the row %d, which was erased", n)
		}
	}
}

func lines(rows rig.Rows) (all []string) {
	for _, row := range rows.Text() {
		all = append(all, strings.Join(row, " "))
	}
	return all
}

// difference is empty if the lists are equal.
func difference(got, want []string) string {
	if slices.Equal(got, want) {
		return ""
	}
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	return fmt.Sprintf("%d rows for %d, and after %d come %q in the place of %q",
		len(got), len(want), same, got[same:min(same+5, len(got))], want[same:min(same+5, len(want))])
}
