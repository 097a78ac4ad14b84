package export_test

import (
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/target/targettest"
	"github.com/freshet-cdc/freshet/pkg/internal/upkeep"
)

type lockedBuffer struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(p)
}

// wantWarning checks what has been logged since the last call: a warning about orders, or for "" nothing.
func (f *folder) wantWarning(text string) {
	f.t.Helper()
	got := f.log.text.String()
	f.log.text.Reset()
	if text == "" && got != "" || text != "" && (!strings.Contains(got, text) || !strings.Contains(got, "table=shop.orders")) {
		f.t.Errorf("got the log %q, want %q", got, text)
	}
}

func (f *folder) wantKept(files []string) {
	f.t.Helper()
	for _, file := range files {
		if !slices.Contains(f.files(orders), file) {
			f.t.Errorf("%s has gone", file)
		}
	}
}

func ordersName() change.Name { return change.Name{Database: "shop", Table: "orders"} }

func purge(t *testing.T, w *targettest.World) {
	t.Helper()
	o, err := w.Lake.Open(t.Context())
	must(t, err)
	o.Table(ordersName()).State = table.Retired
	_, err = w.Lake.Commit(t.Context(), o, nil)
	must(t, err)
	keeper := &upkeep.Keeper{Lake: w.Lake, Config: &config.Config{}, Source: &config.Source{ID: targettest.Source}, Logger: slog.New(slog.DiscardHandler)}
	_, _, err = keeper.Purge(t.Context(), ordersName())
	must(t, err)
}

// deselect returns the files that the table had.
func deselect(w *targettest.World) []string {
	f := w.Subject.(*folder)
	files := f.files(orders)
	w.Config.Exclude = []string{"shop.orders"}
	w.CatchUp()
	f.wantWarning("erasure no longer reaches")
	f.wantKept(files)
	w.Config.Exclude = nil
	return files
}

func TestATableThatIsSelectedAgain(t *testing.T) {
	t.Parallel()
	type test struct {
		meanwhile func(*targettest.World, *targettest.Table)
		want      string
	}
	for name, c := range map[string]test{
		"as written": {func(*targettest.World, *targettest.Table) {}, "r1 c2 u3 d4 c5"},
		"compacted":  {func(w *targettest.World, _ *targettest.Table) { w.Compact() }, "r1 c2 u3 d4 c5"},
		"a new version": {func(w *targettest.World, table *targettest.Table) {
			table.Version(targettest.Plain("id"), w.Row(change.Read, "2"))
			w.Compact()
		}, "r1 c2 u3 d4 t4 r5 c6"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := suiteOf(config.Envelope).NewWorld(t)
			f, table := w.Subject.(*folder), w.Table("orders", targettest.Plain("id"), w.Row(change.Read, "1"))
			table.Commit(w.Row(change.Insert, "2"))
			w.CatchUp()
			files := deselect(w)
			table.Commit(w.Row(change.Update, "2"))
			table.Commit(w.Row(change.Delete, "1"))
			c.meanwhile(w, table)
			f.lives = 1
			limp(t, w)
			table.Commit(w.Row(change.Insert, "3"))
			limp(t, w)
			f.wantKept(files)
			f.wantLog(c.want)
			f.wantWarning("")
		})
	}
}

func TestAnErasureWhileATableIsNotSelected(t *testing.T) {
	t.Parallel()
	w := suiteOf(config.NDJSON).NewWorld(t)
	f, table := w.Subject.(*folder), w.Table("orders", targettest.Plain("id"), w.Row(change.Read, "1", "forget-me"), w.Row(change.Read, "2"))
	w.CatchUp()
	deselect(w)
	table.Erase("1")
	if w.Load(); f.Holds("forget-me") {
		t.Error("the erased row is still there, though the table is selected again")
	}
	f.wantWarning("written anew")
}

func TestAVersionThatIsReplacedBeforeTheFirstLoad(t *testing.T) {
	t.Parallel()
	w := suiteOf(config.NDJSON).NewWorld(t)
	w.Table("orders", targettest.Plain("id"), w.Row(change.Read, "1")).Version(targettest.Plain("id"), w.Row(change.Read, "2"))
	w.Load()
	w.Subject.(*folder).wantWarning("lacks the changes of earlier ones")
}

// lateRow has the export take c3 and not c2, which compaction then puts in one file with it.
func lateRow(t *testing.T, between func(*targettest.World)) (*targettest.World, *targettest.Table) {
	t.Helper()
	t.Parallel()
	w := suiteOf(config.NDJSON).NewWorld(t)
	table := w.Table("orders", targettest.Plain("id"), w.Row(change.Read, "1"))
	late := w.Row(change.Insert, "2")
	table.Commit(w.Row(change.Insert, "3"))
	w.CatchUp()
	between(w)
	table.Commit(late)
	w.Compact()
	return w, table
}

func TestMixedRowsOfATableThatIsSelectedAgain(t *testing.T) {
	var files []string
	w, _ := lateRow(t, func(w *targettest.World) { files = deselect(w) })
	w.CatchUp()
	f := w.Subject.(*folder)
	f.wantWarning("written again")
	f.wantKept(files)
	f.wantLog("r1 r1 c2 c3 c3")
}

func TestMixedRowsOfAnEarlierVersion(t *testing.T) {
	w, table := lateRow(t, func(*targettest.World) {})
	table.Version(targettest.Plain("id"), w.Row(change.Read, "2"))
	w.Load()
	w.Subject.(*folder).wantWarning("may lack some changes of an earlier version")
}

func TestAnEarlierVersionThatRetentionHasRemoved(t *testing.T) {
	t.Parallel()
	w := suiteOf(config.NDJSON).NewWorld(t)
	table := w.Table("orders", targettest.Plain("id"), w.Row(change.Read, "1"))
	w.CatchUp()
	table.Commit(w.Row(change.Insert, "2"))
	table.Version(targettest.Plain("id"), w.Row(change.Read, "2"))
	o, err := w.Lake.Open(t.Context())
	must(t, err)
	list, err := w.Lake.ListAt(t.Context(), orders, o.Manifests)
	must(t, err)
	var removal lake.Rewrite
	for _, file := range list.Files {
		removal.Remove(lake.Target{Name: ordersName(), Version: 1}, file)
	}
	_, err = w.Lake.Rewrite(t.Context(), o, removal)
	must(t, err)
	w.Load()
	w.Subject.(*folder).wantWarning("may lack some changes of an earlier version")
}

func TestMaintenanceDeletesNoExportedFile(t *testing.T) {
	t.Parallel()
	t.Run("without the target in its config", func(t *testing.T) {
		w := suiteOf(config.NDJSON).NewWorld(t)
		f, table := w.Subject.(*folder), w.Table("orders", targettest.Plain("id"), w.Row(change.Insert, "1"))
		w.CatchUp()
		files := f.files(orders)
		table.Commit(w.Row(change.Insert, "2"))
		w.Compact()
		w.CatchUp()
		f.wantKept(files)
		f.wantLog("c1 c2")
	})
	t.Run("in a new version's first step", func(t *testing.T) {
		w := suiteOf(config.NDJSON).NewWorld(t)
		f, table := w.Subject.(*folder), w.Table("orders", targettest.Plain("id"), w.Row(change.Read, "1"))
		w.CatchUp()
		table.Version(targettest.Plain("id"), w.Row(change.Read, "2"))
		table.Commit(w.Row(change.Insert, "3"))
		f.lives = 1
		if _, err := w.Run(t.Context()); err == nil {
			t.Fatal("the loader did not die")
		}
		f.lives = 0
		f.takeStock()
		w.CatchUp()
		f.wantLog("r1 t1 r2 c3")
		f.wantWarning("")
	})
}
