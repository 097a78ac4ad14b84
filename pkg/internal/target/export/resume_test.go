package export_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/target/export"
	"github.com/freshet-cdc/freshet/pkg/internal/target/targettest"
)

const orders = "erp_shop__orders"

type hurried struct{ *export.Target }

func (h hurried) Connect(ctx context.Context) error {
	defer h.Hurry()
	return h.Target.Connect(ctx)
}

// dying serves one table.
type dying struct {
	store.Store
	lives int
}

func (d *dying) Copy(ctx context.Context, from, to string) error {
	if d.lives--; d.lives < 0 {
		return errors.New("the loader died")
	}
	return d.Store.Copy(ctx, from, to)
}

// limp runs until all is loaded, and counts the runs.
func limp(t *testing.T, w *targettest.World) int {
	t.Helper()
	for runs := 1; runs < 50; runs++ {
		if report, err := w.Run(t.Context()); err == nil && report.CaughtUp {
			return runs
		} else if err != nil && !strings.Contains(err.Error(), "the loader died") {
			t.Fatal(err)
		}
	}
	t.Fatal("the runs make no progress")
	return 0
}

func inserts(w *targettest.World, count int) (rows []targettest.Row) {
	for range count {
		seq := w.Seq()
		rows = append(rows, targettest.Row{Op: change.Insert, Seq: seq, Values: []string{fmt.Sprint(seq), "x"}})
	}
	return rows
}

func (f *folder) want(query, want string) {
	f.t.Helper()
	if got := fmt.Sprint(f.query("WITH log AS (" + f.events(orders) + ") " + query).Text()); got != want {
		f.t.Errorf("%s\n got %s\nwant %s", query, got, want)
	}
}

// wantLog compares the events, in order, with some like "r1 c2 t2".
func (f *folder) wantLog(want string) {
	f.t.Helper()
	f.want("SELECT string_agg(op || seq, ' ' ORDER BY seq, op = 't') FROM log", "[["+want+"]]")
}

func TestAFileThatOutlastsARun(t *testing.T) {
	both(t, func(t *testing.T, s targettest.Suite) {
		w := s.NewWorld(t)
		f := w.Subject.(*folder)
		f.lives = 1
		w.Table("orders", targettest.Plain(), inserts(w, 14000)...)
		if runs := limp(t, w); runs < 4 {
			t.Errorf("it took only %d runs", runs)
		}
		f.want("SELECT count(*), count(DISTINCT seq) FROM log", "[[14000 14000]]")
	})
}

func TestCompactionOfAFileThatIsHalfTaken(t *testing.T) {
	both(t, func(t *testing.T, s targettest.Suite) {
		w := s.NewWorld(t)
		w.Subject.(*folder).lives = 1
		w.Table("orders", targettest.Plain(), inserts(w, 14000)...).Commit(inserts(w, 1)...)
		if _, err := w.Run(t.Context()); err == nil {
			t.Fatal("the loader did not die")
		}
		w.Compact()
		limp(t, w)
		w.Subject.(*folder).want("SELECT count(*), count(DISTINCT seq) FROM log", "[[14001 14001]]")
	})
}

func TestALargeFileIsCut(t *testing.T) {
	t.Parallel()
	w := suiteOf(config.NDJSON).NewWorld(t)
	f := w.Subject.(*folder)
	f.fileBytes = 1
	w.Table("orders", targettest.Plain(), inserts(w, 9000)...)
	if w.Load(); len(f.files(orders)) != 3 {
		t.Errorf("got the files %q, want one for each batch of rows", f.files(orders))
	}
}

func TestEveryChangeOfEarlierVersions(t *testing.T) {
	both(t, func(t *testing.T, s targettest.Suite) {
		for name, compacted := range map[string]bool{"as written": false, "compacted": true} {
			t.Run(name, func(t *testing.T) {
				w := s.NewWorld(t)
				f, table := w.Subject.(*folder), w.Table("orders", targettest.Plain("id"), w.Row(change.Read, "1"))
				table.Commit(w.Row(change.Insert, "2"))
				w.Load()
				// No load sees the rest of this version, or any of the next.
				table.Commit(w.Row(change.Update, "2"))
				table.Commit(w.Row(change.Insert, "3"))
				table.Version(targettest.Plain("id"), w.Row(change.Read, "2"))
				table.Commit(w.Row(change.Insert, "4"))
				table.Commit(w.Row(change.Delete, "2"))
				if table.Version(targettest.Plain("id"), w.Row(change.Read, "4")); compacted {
					w.Compact()
				}
				f.lives = 1
				limp(t, w)
				table.Want()
				f.wantWarning("")
				f.wantLog("r1 c2 u3 c4 t4 r5 c6 d7 t7 r8")
			})
		}
	})
}

func TestAnEmptyVersion(t *testing.T) {
	t.Parallel()
	w := suiteOf(config.Envelope).NewWorld(t)
	table := w.Table("orders", targettest.Plain("id"), w.Row(change.Read, "1"))
	w.Load()
	table.Version(targettest.Plain("id"))
	w.Load()
	table.Commit(w.Row(change.Insert, "2"))
	w.Load()
	w.Subject.(*folder).wantLog("r1 t1 c2")
}

func TestFilesThatAreNotItsOwn(t *testing.T) {
	t.Parallel()
	w := suiteOf(config.Envelope).NewWorld(t)
	f, table := w.Subject.(*folder), w.Table("orders", targettest.Plain("id"), w.Row(change.Read, "1"))
	w.Load()
	// A consumer takes one file away, and leaves one of its own.
	taken := f.files(orders)[0]
	theirs := filepath.Join(filepath.Dir(taken), "part-0.parquet")
	must(t, os.Rename(taken, theirs))
	table.Commit(w.Row(change.Insert, "2"))
	w.Load()
	f.wantLog("r1 c2")
	purge(t, w)
	if w.CatchUp(); fmt.Sprint(f.files(orders)) != "["+theirs+"]" {
		t.Errorf("got %q, want only %s", f.files(orders), theirs)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	s := suiteOf(config.NDJSON)
	w := s.NewWorld(t)
	f, table := w.Subject.(*folder), w.Table("orders", targettest.Plain("id"), w.Row(change.Read, "1"))
	w.Load()
	refused := func(w *targettest.World, want string) {
		t.Helper()
		if _, err := w.Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		f.wantLog("r1")
	}
	other := s.NewWorld(t)
	other.Subject.(*folder).dir = f.dir
	other.Table("orders", targettest.Plain("id"), other.Row(change.Insert, "9"))
	refused(other, "written by another lake")
	w.Config.ID = "renamed"
	refused(w, "under another id")
	w.Config.ID = "subject"

	table.Commit(w.Row(change.Insert, "2"))
	state := filepath.Join(f.dir, "_freshet", "exports", orders+".json")
	for content, want := range map[string]string{`{"format":1,`: "is damaged", `{"format":2}`: "upgrade Freshet"} {
		must(t, os.WriteFile(state, []byte(content), 0o644))
		refused(w, want)
	}
	must(t, os.Remove(state))
	w.Load()
}

func TestADeadlineAtTheEndOfAListOfFiles(t *testing.T) {
	t.Parallel()
	w := suiteOf(config.NDJSON).NewWorld(t)
	f, table := w.Subject.(*folder), w.Table("orders", targettest.Plain("id"), w.Row(change.Insert, "1"))
	table.Commit(w.Row(change.Insert, "2"))
	w.Compact()
	f.lives = 9
	limp(t, w)
	f.lives = 0
	table.Commit(w.Row(change.Insert, "3"))
	w.Load()
}
