package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"golang.org/x/sync/errgroup"
)

// subject is one empty ledger, opened twice.
type subject struct {
	Ledger
	other Ledger
	// reformat changes the format of everything stored.
	reformat func(from, to string)
}

func TestContract(t *testing.T) {
	subjects := map[string]func(*testing.T) subject{"files": filesSubject, "dynamodb": dynamoSubject}
	rules := map[string]func(*testing.T, subject){
		"sources are kept apart":               sourcesApart,
		"an offset never goes back":            offsetRises,
		"an offset moves only from its batch":  offsetMoves,
		"each table keeps its latest batch":    tablesRise,
		"tables come by database and name":     tablesSorted,
		"a source may have many tables":        manyTables,
		"racing writers leave the latest":      racingWriters,
		"runs come newest first":               runsSorted,
		"runs are found by when they ended":    runsAfter,
		"a run written again is replaced":      runRepeats,
		"a long error keeps both ends":         longError,
		"a newer format is refused and spared": newerFormat,
		"a source needs a valid id":            badSource,
	}
	for kind, newSubject := range subjects {
		for name, rule := range rules {
			t.Run(kind+"/"+name, func(t *testing.T) { rule(t, newSubject(t)) })
		}
	}
}

func filesSubject(t *testing.T) subject {
	t.Helper()
	s := newStore(t)
	return subject{Ledger: NewFiles(s), other: NewFiles(s), reformat: func(from, to string) {
		objects, err := s.List(t.Context(), "", 0)
		must(t, err)
		for _, object := range objects {
			body, version, err := s.Get(t.Context(), object.Key)
			must(t, err)
			rest, ok := bytes.CutPrefix(body, []byte(`{"format":`+from))
			if !ok {
				t.Fatalf("%s lacks format %s", body, from)
			}
			_, err = s.Put(t.Context(), object.Key, append([]byte(`{"format":`+to), rest...), version)
			must(t, err)
		}
	}}
}

func dynamoSubject(t *testing.T) subject {
	t.Helper()
	d := openTable(t, newTable(t))
	return subject{Ledger: d, other: openTable(t, d.table), reformat: func(from, to string) {
		out, err := d.client.Scan(t.Context(), &dynamodb.ScanInput{TableName: &d.table})
		must(t, err)
		for _, stored := range out.Items {
			version := stored["format"].(*types.AttributeValueMemberN)
			if version.Value != from {
				t.Fatalf("got format %s, want %s", version.Value, from)
			}
			version.Value = to
			_, err := d.client.PutItem(t.Context(), &dynamodb.PutItemInput{TableName: &d.table, Item: stored})
			must(t, err)
		}
	}}
}

// writeAll returns the error of each kind of write, for one batch.
func writeAll(t *testing.T, l Ledger, source string, batch int) []error {
	t.Helper()
	offset, run := offsetAt(batch), runAt(0, "a")
	offset.Source, run.Source, run.Rows = source, source, int64(batch)
	return []error{
		l.PutOffset(t.Context(), offset),
		l.PutTables(t.Context(), source, []Table{tableAt("a", batch), tableAt("b", batch)}),
		l.PutTables(t.Context(), source, []Table{tableAt("a", batch)}),
		l.PutRun(t.Context(), run),
	}
}

func readAll(t *testing.T, l Ledger, source string) []error {
	t.Helper()
	_, offsetErr := l.Offset(t.Context(), source)
	_, tablesErr := l.Tables(t.Context(), source)
	_, runsErr := l.Runs(t.Context(), source, 5)
	return []error{offsetErr, tablesErr, runsErr}
}

func sourcesApart(t *testing.T, l subject) {
	must(t, errors.Join(writeAll(t, l, "erp2", 1)...))
	must(t, l.PutTables(t.Context(), "erp", nil))
	wantOffset(t, l, Offset{})
	wantTables(t, l)
	wantRuns(t, l, 5)
}

func offsetRises(t *testing.T, l subject) {
	must(t, l.PutOffset(t.Context(), offsetAt(0)))
	wantOffset(t, l, offsetAt(0))
	must(t, l.other.PutOffset(t.Context(), offsetAt(10)))
	for _, batch := range []int{9, 10, 2} {
		must(t, l.PutOffset(t.Context(), offsetAt(batch)))
		wantOffset(t, l.other, offsetAt(10))
	}
}

func offsetMoves(t *testing.T, l subject) {
	move := func(from, to int, want bool) {
		t.Helper()
		if moved, err := l.MoveOffset(t.Context(), int64(from), offsetAt(to)); err != nil || moved != want {
			t.Errorf("from %d to %d: got %t and %v, want %t", from, to, moved, err, want)
		}
	}
	move(0, 1, false)
	wantOffset(t, l, Offset{})
	must(t, l.other.PutOffset(t.Context(), offsetAt(5)))
	move(4, 7, false)
	move(6, 7, false)
	wantOffset(t, l.other, offsetAt(5))
	move(5, 7, true)
	wantOffset(t, l.other, offsetAt(7))
}

func tablesRise(t *testing.T, l subject) {
	must(t, l.PutTables(t.Context(), "erp", []Table{tableAt("a", 1), tableAt("b", 1), tableAt("c", 1)}))
	must(t, l.other.PutTables(t.Context(), "erp", []Table{tableAt("a", 10), tableAt("a", 3)}))
	must(t, l.PutTables(t.Context(), "erp", []Table{tableAt("a", 9), tableAt("b", 9), tableAt("d", 9)}))
	must(t, l.PutTables(t.Context(), "erp", []Table{tableAt("a", 2), tableAt("b", 2)}))
	halted := tableAt("d", 9)
	halted.State = "halted"
	must(t, l.PutTables(t.Context(), "erp", []Table{halted}))
	wantTables(t, l.other, tableAt("a", 10), tableAt("b", 9), tableAt("c", 1), halted)
}

func tablesSorted(t *testing.T, l subject) {
	want := []Table{
		{Database: "a", Name: "b#c"}, {Database: "a", Name: "订单"}, {Database: "a b", Name: "a"},
		{Database: "a#b", Name: "c"}, {Database: "a%23b", Name: "c"},
	}
	given := slices.Clone(want)
	slices.Reverse(given)
	must(t, l.PutTables(t.Context(), "erp", given))
	wantTables(t, l, want...)
	if given[0] != want[len(want)-1] {
		t.Error("the caller's slice was reordered")
	}
}

func manyTables(t *testing.T, l subject) {
	tables := make([]Table, maxTransactionItems+2)
	for i := range tables {
		tables[i] = tableAt(fmt.Sprintf("t%03d", i), 1)
	}
	must(t, l.PutTables(t.Context(), "erp", tables))
	wantTables(t, l, tables...)
}

func racingWriters(t *testing.T, l subject) {
	var writers errgroup.Group
	var want []Table
	for batch := range 8 {
		own, writer := tableAt(fmt.Sprint("own", batch), batch), []Ledger{l, l.other}[batch%2]
		want = append(want, own)
		writers.Go(func() error {
			return errors.Join(
				writer.PutOffset(t.Context(), offsetAt(batch)),
				writer.PutTables(t.Context(), "erp", []Table{own, tableAt("shared", batch)}))
		})
	}
	must(t, writers.Wait())
	wantOffset(t, l, offsetAt(7))
	wantTables(t, l, append(want, tableAt("shared", 7))...)
}

func runsSorted(t *testing.T, l subject) {
	want := []Run{runAt(100, "a/../b"), runAt(10, "x"), runAt(10, "y"), runAt(9, "z")}
	for _, i := range []int{2, 0, 3, 1} {
		must(t, l.PutRun(t.Context(), want[i]))
	}
	wantRuns(t, l, 2, want[:2]...)
	wantRuns(t, l, 100, want...)
	wantRuns(t, l, 0, want...)
}

func runsAfter(t *testing.T, l subject) {
	long := runAt(0, "long")
	long.Ended = at(500)
	all := []Run{long}
	for second := firstListing + 5; second > 0; second-- {
		all = append(all, runAt(second, "a"))
	}
	for _, run := range all {
		must(t, l.PutRun(t.Context(), run))
	}
	must(t, l.PutOffset(t.Context(), offsetAt(1)))
	for after, want := range map[time.Time][]Run{{}: all, all[3].Ended: all[:3], long.Ended: nil} {
		if got, err := l.other.RunsAfter(t.Context(), "erp", after); err != nil || !slices.Equal(got, want) {
			t.Errorf("after %s: got %d runs (%v), want %d", after, len(got), err, len(want))
		}
	}
}

func runRepeats(t *testing.T, l subject) {
	run := runAt(0, "a")
	for _, failure := range []string{"", "", "the disk is full"} {
		run.Error = failure
		must(t, l.PutRun(t.Context(), run))
		wantRuns(t, l, 5, run)
	}
}

func longError(t *testing.T, l subject) {
	run := runAt(0, "a")
	run.Error = "cause \xff" + strings.Repeat("错", 200_000) + " remedy"
	must(t, l.PutRun(t.Context(), run))
	runs, err := l.Runs(t.Context(), "erp", 1)
	must(t, err)
	got := runs[0].Error
	if len(got) > maxErrorBytes || !utf8.ValidString(got) || !strings.HasPrefix(got, "cause") || !strings.HasSuffix(got, "remedy") {
		t.Errorf("got %d bytes: %.40q", len(got), got)
	}
}

func newerFormat(t *testing.T, l subject) {
	must(t, errors.Join(writeAll(t, l, "erp", 1)...))
	l.reformat("1", "2")
	for _, err := range slices.Concat(readAll(t, l, "erp"), writeAll(t, l, "erp", 2), writeAll(t, l.other, "erp", 2)) {
		wantFailure(t, err, "upgrade Freshet")
	}
	l.reformat("2", "1")
	wantOffset(t, l, offsetAt(1))
	wantTables(t, l, tableAt("a", 1), tableAt("b", 1))
	wantRuns(t, l, 5, runAt(0, "a"))
}

func badSource(t *testing.T, l subject) {
	for _, source := range []string{"", "a/b"} {
		for _, err := range slices.Concat(readAll(t, l, source), writeAll(t, l, source, 1)) {
			wantFailure(t, err, "invalid source id")
		}
	}
}
