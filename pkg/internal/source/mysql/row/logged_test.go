package row_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/suite"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/catalog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/row"
)

// eachServer runs a test on the two shared servers or, at full size, on all.
func eachServer(t *testing.T, test func(t *testing.T, s *source, version string)) {
	for _, version := range rig.MySQLVersions() {
		get := func(t testing.TB) *rig.MySQL { return rig.StartMySQL(t, rig.MySQLOptions{Version: version}) }
		switch {
		case version == "9":
			get = newest.Get
		case version == rig.MariaDB:
			get = mariaDB.Get
		case !suite.Full():
			continue
		}
		t.Run(version, func(t *testing.T) { test(t, newSource(t, get(t)), version) })
	}
}

func TestLoggedAgreesWithGoMySQL(t *testing.T) {
	eachServer(t, func(t *testing.T, s *source, version string) {
		s.fill(t, version, 8, 25)
		for _, e := range s.events(t) {
			rows, states, err := s.decode(e)
			if err != nil {
				t.Fatal(err)
			}
			checkWellFormed(t, rows)
			s.compareImages(t, e.table, rows, states, e.theirs)
		}
	})
}

func (s *source) compareImages(t *testing.T, table *catalog.Table, rows *change.Rows, states [][]row.State, theirs *replication.RowsEvent) {
	t.Helper()
	if len(states) != len(theirs.Rows) {
		t.Fatalf("%d images, and go-mysql has %d", len(states), len(theirs.Rows))
	}
	for n, image := range states {
		for i, state := range image {
			c, value := &table.Columns[i], theirs.Rows[n][i]
			ours, present := textAt(&rows.Columns[i], n)
			same := (state == row.Absent) == slices.Contains(theirs.SkippedColumns[n], i)
			switch state {
			case row.Null, row.Absent:
				same = same && value == nil && !present
			case row.Present:
				same = same && value != nil && present && s.agrees(t, ours, theirValue(c, value))
			default: // go-mysql reads only the first difference of a patch, and knows no labels.
				same = same && value != nil
			}
			if !same {
				t.Errorf("image %d, %s %s(%d,%d) in state %d: %q, and go-mysql has %q", n, c.Name, c.Type, c.Length, c.Scale, state, ours, theirValue(c, value).text)
			}
		}
	}
}

func TestLoggedAllocatesNothingPerRow(t *testing.T) {
	s := newSource(t, newest.Get(t))
	s.Exec(t, "CREATE TABLE t (a BIGINT UNSIGNED, b DECIMAL(9,2), c DECIMAL(30,2), d DECIMAL(65,2), e DATETIME(3), f TIME(2), "+
		"g CHAR(3) CHARACTER SET latin1, h BINARY(4), i ENUM('a'), j SET('a','b'), k JSON, l DOUBLE, m BIT(9), n TIMESTAMP)",
		`INSERT INTO t VALUES (1, 2, 3, 4, NOW(), 5, 'é', 'x', 1, 3, '{"a": [1.5]}', 6, 7, NOW())`)
	e := s.events(t)[0]
	d, rows := must(row.NewLogged(s.server, e.table, e.Table, s.charsets))(t), change.NewRows(row.Schema(e.table).Fields)
	count := testing.AllocsPerRun(10, func() {
		rows.Truncate(0)
		if err := d.Each(e.Rows, func(_, after []row.Cell) error { return d.Add(rows.Columns, after) }); err != nil {
			t.Fatal(err)
		}
	})
	// The one is for the event's header.
	if count > 1 {
		t.Errorf("%v allocations", count)
	}
}

func FuzzLogged(f *testing.F) {
	type seed struct {
		*source
		event
	}
	var seeds []seed
	for _, s := range fuzzSources(f) {
		for _, e := range s.events(f) {
			f.Add(uint(len(seeds)), e.Data)
			f.Add(uint(len(seeds)), e.Data[:len(e.Data)-1])
			seeds = append(seeds, seed{s.source, e})
		}
	}
	f.Fuzz(func(t *testing.T, n uint, data []byte) {
		s := seeds[n%uint(len(seeds))]
		s.Data = data
		rows, states, err := s.decode(s.event)
		if err != nil {
			if _, confined := errors.AsType[*change.TableError](err); !confined {
				t.Fatalf("the error is not the table's: %v", err)
			}
			return
		}
		checkWellFormed(t, rows)
		theirs := *s.theirs
		if theirs.Decode(slices.Concat(s.header, data)) == nil && len(theirs.Rows) > 0 {
			s.compareImages(t, s.event.table, rows, states, &theirs)
		}
	})
}

type filled struct {
	*source
	names []string
}

// fuzzSources have few rows, since a fuzzer makes little of long inputs.
func fuzzSources(f *testing.F) []filled {
	mysql, maria := newSource(f, newest.Get(f)), newSource(f, mariaDB.Get(f))
	return []filled{{mysql, mysql.fill(f, "9", 3, 2)}, {maria, maria.fill(f, rig.MariaDB, 2, 2)}}
}
