package snowflake

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/target/targettest"
)

// interrupter ends a run when the driver first asks after a statement that is still running.
type interrupter struct{ interrupt context.CancelFunc }

func (i interrupter) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.HasSuffix(request.URL.Path, "/result") {
		i.interrupt()
	}
	return http.DefaultTransport.RoundTrip(request)
}

// abandon makes a run that ends while its load is held up.
func abandon(t *testing.T, w *targettest.World, s *subject) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s.transport, s.patience = interrupter{cancel}, 10*time.Minute
	if report, err := w.Run(ctx); ctx.Err() == nil {
		t.Fatalf("the load was not held up: %+v, %v", report, err)
	}
	s.transport = nil
}

// hold locks a table until its result is called.
func hold(s *subject, table, column string) (release func()) {
	holder := s.Session()
	holder.Query("BEGIN TRANSACTION")
	holder.Query(fmt.Sprintf("UPDATE %s SET %s = %[2]s", s.Table(table), column))
	return func() { holder.Query("ROLLBACK") }
}

func TestALoadThatOutlastsItsRunCommitsByItself(t *testing.T) {
	w, s := newWorld(t)
	table := orders(w, "id")
	w.Load()
	table.Commit(w.Row(change.Update, "1", "late"), w.Row(change.Delete, "2"))
	release := hold(s, "ORDERS", "ID")
	abandon(t, w, s)

	s.patience = time.Second
	if report, err := w.Run(t.Context()); err != nil || report.CaughtUp {
		t.Fatalf("a run that finds the load going on: %+v, %v", report, err)
	}
	release()
	// This lock comes once the load has let go of it.
	hold(s, "ORDERS$CURSOR", "PLACE")()
	table.Want()
	s.patience = 0
	table.Commit(w.Row(change.Insert, "3", "next"))
	w.Load()
}

func TestLoadsThatQueueCountOnce(t *testing.T) {
	w, s := newWorld(t)
	table := orders(w)
	w.Load()
	release := hold(s, "ORDERS$CURSOR", "PLACE")
	for range 2 {
		table.Commit(w.Row(change.Insert, "3", "again"))
		abandon(t, w, s)
	}
	release()
	w.Load()
}

func TestValuesThatDoNotFit(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		kind       change.Kind
		fits, over string
		want       string
	}{
		{change.Date, "0001-01-01", "0000-12-31", "years 1 to 9999"},
		{change.Instant, "9999-12-31 23:59:59.999999", "0000-12-31 23:59:59", "years 1 to 9999"},
		// Beyond the default length, and beyond the greatest.
		{change.Binary, strings.Repeat("ab", 8<<20+1), strings.Repeat("ab", longestBinary+1), "it has 67108865 bytes"},
	} {
		t.Run(string(c.kind), func(t *testing.T) {
			w, s := newWorld(t)
			schema := targettest.Plain("id")
			schema.Fields[1] = change.Field{Name: "Born", Type: change.Type{Kind: c.kind}}
			table := w.Table("orders", schema, w.Row(change.Insert, "1", c.fits))
			w.Load()
			place := s.Query("SELECT PLACE FROM " + s.Table("ORDERS$CURSOR")).String()
			table.Commit(w.Row(change.Insert, "2"), w.Row(change.Insert, "3", c.over))
			wantFailure(t, w, `column "born" of shop.orders`, c.want, `{"Born": text}`)
			if ids := s.Query("SELECT ID FROM " + s.Table("ORDERS")).String(); ids != `"1"` || s.Query("SELECT PLACE FROM "+s.Table("ORDERS$CURSOR")).String() != place {
				t.Errorf("the failed load moved the cursor, or left the rows %s", ids)
			}
			table.Version(targettest.Plain("id"), w.Row(change.Read, "3", "as text"))
			w.Load()
		})
	}
}

func TestAScaleThatDoesNotFit(t *testing.T) {
	w, _ := newWorld(t)
	schema := targettest.Plain("id")
	schema.Fields[1].Type = change.Type{Kind: change.Decimal, Precision: 38, Scale: 38}
	w.Table("orders", schema, w.Row(change.Insert, "1", "0.5"))
	wantFailure(t, w, `column "value" of shop.orders`, "37 digits")
}

func files(t *testing.T, w *targettest.World, table *targettest.Table) []lake.Entry {
	t.Helper()
	o, err := w.Lake.Read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	list, err := w.Lake.ListAt(t.Context(), table.Described().Directory, o.Manifests)
	if err != nil {
		t.Fatal(err)
	}
	return list.Files
}

func TestAFileThatIsMissingOrAnother(t *testing.T) {
	w, _ := newWorld(t)
	table := orders(w)
	w.Load()
	table.Commit(w.Row(change.Insert, "3", "three"))
	ctx, both := t.Context(), files(t, w, table)
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	must(w.Store.Copy(ctx, both[1].Path, "kept"))
	must(w.Store.Delete(ctx, both[1].Path))
	wantFailure(t, w, both[1].Path, "restore it")
	must(w.Store.Copy(ctx, both[0].Path, both[1].Path))
	wantFailure(t, w, both[1].Path, "is damaged")
	must(w.Store.Copy(ctx, "kept", both[1].Path))
	w.Load()
}

func TestAStageThatCannotReadIsNoLostFile(t *testing.T) {
	w, s := newWorld(t)
	orders(w, "id")
	lake := s.lake
	s.lake += "/elsewhere"
	if text := wantFailure(t, w, "was not found", "storage integration"); strings.Contains(text, "repair") {
		t.Errorf("the error calls for a repair: %s", text)
	}
	s.lake = lake
	w.Load()
}

func TestFilesOlderThanTheLoadHistory(t *testing.T) {
	w, _ := worldOf(t, standInSuite()) // S3 keeps its own times.
	old := time.Now().AddDate(0, 0, -65)
	if err := os.Chtimes(w.Location+"/"+files(t, w, orders(w, "id"))[0].Path, old, old); err != nil {
		t.Fatal(err)
	}
	w.Load()
}

func TestMoreFilesThanOneCopyTakes(t *testing.T) {
	w, _ := newWorld(t)
	table := orders(w)
	for i := range 1000 {
		table.Commit(w.Row(change.Insert, fmt.Sprint(i)))
	}
	w.Load()
}
