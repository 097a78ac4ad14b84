package bigquery

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"cloud.google.com/go/bigquery"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/target/targettest"
)

func TestATableOfSomebodyElsesIsLeftAlone(t *testing.T) {
	w, s := newWorld(t)
	other := w.Table("other", targettest.Plain("id"))
	w.Load()
	s.query("CREATE TABLE $daily AS SELECT 'theirs' AS note")
	w.Table("orders", targettest.Plain("id"), w.Row(change.Read, "1", "a"))
	other.Commit(w.Row(change.Insert, "1", "goes on"))
	wantFailure(w, s, "bronze_daily_erp.shop__orders exists, and Freshet did not make it")
	other.Want()
	w.Config.Exclude = []string{"shop.orders"}
	w.CatchUp()
	s.want("SELECT note FROM $daily", "theirs")
}

func TestASecondLakeTakesOverAndTheFirstFails(t *testing.T) {
	w, s := newWorld(t)
	table := orders(w, "id")
	second := targettest.Suite{New: func(*testing.T, string) targettest.Subject { return s }}.NewWorld(t)
	theirs := second.Table("orders", targettest.Plain("id"), second.Row(change.Read, "9", "z"))
	second.Load()
	table.Commit(w.Row(change.Insert, "3", "c"))
	wantFailure(w, s, "has taken the table over")
	theirs.Want()
}

func TestSetUpsThatCannotWork(t *testing.T) {
	type mend = func()
	for want, spoil := range map[string]func(*subject) mend{
		"the credentials were refused by Google": func(s *subject) mend {
			good := s.options.Credentials
			s.options.Credentials = config.NewSecret(strings.Replace(good.Reveal(), "loader@", "gone@", 1))
			return func() { s.options.Credentials = good }
		},
		"grant the account roles/bigquery.jobUser": func(s *subject) mend {
			s.project.ReadOnly(true)
			return func() { s.project.ReadOnly(false) }
		},
		"check the target's project": func(s *subject) mend {
			s.options.Project = "mistyped"
			return func() { s.options.Project = s.project.ID }
		},
		`write "location: asia-northeast3"`: func(s *subject) mend {
			s.options.Location = "EU"
			return func() { s.options.Location = "Asia-Northeast3" }
		},
		"BigQuery answered 503": func(s *subject) mend {
			good := s.options.Endpoint
			s.options.Endpoint = serve(s.t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
			return func() { s.options.Endpoint = good }
		},
		"BigQuery cannot be reached": func(s *subject) mend {
			good := s.options.Endpoint
			s.options.Endpoint = serve(s.t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
			return func() { s.options.Endpoint = good }
		},
	} {
		t.Run(want, func(t *testing.T) {
			w, s := newWorld(t)
			table := orders(w)
			table.Commit(w.Row(change.Insert, "3", "c"))
			undo := spoil(s)
			wantFailure(w, s, want)
			undo()
			w.Load()
		})
	}
}

func TestASandboxIsRefused(t *testing.T) {
	w, s := newWorld(t)
	w.Table("orders", targettest.Plain("id"), w.Row(change.Read, "1", "a"))
	s.project.Sandbox(true)
	for range 3 {
		wantFailure(w, s, "needs billing enabled")
	}
	if left := s.tables("stream"); len(left) != 1 {
		t.Errorf("the stream's dataset has %v", left)
	}
	s.project.Sandbox(false)
	w.Load()
}

func TestADatasetThatIgnoresCaseIsRefused(t *testing.T) {
	w, s := newWorld(t)
	dataset := s.reader.Dataset(s.dataset("stream"))
	s.must(dataset.Create(t.Context(), &bigquery.DatasetMetadata{Location: s.options.Location, DefaultCollation: "und:ci"}))
	w.Table("orders", targettest.Plain("value"), w.Row(change.Read, "1", "a"), w.Row(change.Read, "2", "A"))
	wantFailure(w, s, "bronze_stream_erp", "und:ci", "SET DEFAULT COLLATE ''")
	s.must(dataset.Delete(t.Context()))
	w.Load()
}

func TestValuesThatDoNotFit(t *testing.T) {
	for _, kind := range []change.Kind{change.Date, change.LocalTime, change.Instant} {
		t.Run(string(kind), func(t *testing.T) {
			w, s := newWorld(t)
			first, last, beyond := "0001-01-01 00:00:00", "9999-12-31 23:59:59.999999", "0000-12-31 23:59:59.999999"
			if kind == change.Date {
				first, last, beyond = first[:10], last[:10], beyond[:10]
			}
			schema := targettest.Plain("id")
			schema.Fields[1] = change.Field{Name: "Born", Type: change.Type{Kind: kind, Scale: 6}}
			table := w.Table("orders", schema, w.Row(change.Read, "1", first), w.Row(change.Read, "2", last))
			w.Load()
			before := s.project.Usage()
			table.Commit(w.Row(change.Insert, "3", beyond))
			if wantFailure(w, s, `column "born" of shop.orders`, "years 1 to 9999", `"Born": text`); s.project.Usage() != before {
				t.Errorf("the jobs went from %+v to %+v", before, s.project.Usage())
			}
		})
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}
