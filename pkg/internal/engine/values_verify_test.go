package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/sample"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/verify"
)

func (s *pipe) runVerify(t *testing.T, repair bool) job.Verification {
	t.Helper()
	reports, err := verify.Run(t.Context(), public.Of(s.config), verify.Options{Repair: repair})
	if err != nil {
		t.Fatal(err)
	}
	return reports[0]
}

// verified fails the test if verify finds a difference, and returns how many rows it compared.
func (s *pipe) verified(t *testing.T) int64 {
	t.Helper()
	return s.Verified(t, s.runVerify(t, false))
}

// restore loses every file and repairs the lake. It returns the tables that took a snapshot.
func (s *pipe) restore(t *testing.T) []string {
	t.Helper()
	rows := s.verified(t)
	s.Lose(t)
	resnapshots := audit.Resnapshots(s.runVerify(t, true))
	if len(resnapshots) > 0 {
		s.sync(t)
	}
	if again := s.verified(t); again != rows || rows == 0 {
		t.Errorf("verify compared %d rows before the repair, and %d after", rows, again)
	}
	return resnapshots
}

// checkRepairs has keys whose text in the lake is not the server's, and keys from the config.
func checkRepairs(t *testing.T, server *rig.MySQL) {
	const primary, configured, text = " PRIMARY KEY", "key: [k]", "columns: {k: text}"
	tables := []struct {
		kind, values, options string
		unmatchable           bool
	}{
		{kind: "VARCHAR(20) COLLATE utf8mb4_bin" + primary, values: `(''''), ('\\'), ('?'), (''' OR 1 -- '), ('%'), ('0xff'), ('😀')`},
		{kind: "VARCHAR(9) CHARACTER SET ucs2" + primary, values: "(X'd800'), ('0xd801'), ('é')", options: text},
		{kind: "VARCHAR(9) CHARACTER SET cp932" + primary, values: "(X'8790'), (X'ed40'), ('語')", options: text},
		{kind: "VARCHAR(9) CHARACTER SET sjis" + primary, values: "(X'5c')", unmatchable: true},
		{kind: "DATETIME(3)" + primary, values: "(0), ('2020-02-30'), ('2020-00-00 01:02:03.4'), ('2020-01-01')", options: text},
		{kind: "ENUM('a', 'A', '', '1') COLLATE utf8mb4_general_ci" + primary, values: "(1), (2), (3), (4)"},
		{kind: "SET('', 'a')" + primary, values: "(0), (2)", unmatchable: true},
		{kind: "BIT(1)" + primary, values: "(0), (1)", options: text},
		{kind: "VARCHAR(9)", values: "(NULL), (''), ('NULL')", options: configured},
		{kind: "POINT", values: "(POINT(1, 2))", options: configured, unmatchable: true},
		{kind: "INT" + primary, values: "(1), (2)", options: "columns: {k: hash}", unmatchable: true},
	}
	s := newShop(t, server, "", sample.Session)
	var options, want []string
	for i, table := range tables {
		name := fmt.Sprint(s.database, ".t", i)
		s.session.Exec(t, "CREATE TABLE "+name+" (k "+table.kind+")", "INSERT INTO "+name+" VALUES "+table.values)
		if options = append(options, name+": {"+table.options+"}"); table.unmatchable {
			want = append(want, name)
		}
	}
	s.configure(t, "hash_key: pepper, table_options: {"+strings.Join(options, ", ")+"}")
	s.sync(t)
	slices.Sort(want)
	if got := s.restore(t); !slices.Equal(got, want) {
		t.Errorf("the repair took snapshots of %q, want %q", got, want)
	}
}
