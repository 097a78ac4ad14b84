package snowplow_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/internal/ledger"
	"github.com/freshet-cdc/freshet/pkg/internal/source/snowplow"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/job"
)

const monday, tuesday, wednesday = "run=2024-04-01-05-00-00/", "run=2024-04-02-05-00-00/", "run=2024-04-03-05-00-00/"

// site is an archive in a directory, and a lake that the engine fills from it.
type site struct {
	*rig.Snowplow
	tb      testing.TB
	archive string
	lake    audit.Lake
	// settings are the source's, as YAML flow entries.
	settings string
	// ahead is added to the source's clock.
	ahead time.Duration
	// onRequest and onStore, if set, stand in the way to the archive and to the lake.
	onRequest func(ctx context.Context, kind string) error
	onStore   func(store.Store) store.Store

	// These are of the last run.
	requests map[string]int
	warnings strings.Builder
}

func newSite(tb testing.TB, settings string) *site {
	if t, ok := tb.(*testing.T); ok {
		t.Parallel()
	}
	return &site{Snowplow: rig.NewSnowplow(tb), tb: tb, archive: tb.TempDir(), lake: audit.Lake{Dir: tb.TempDir(), Source: "web"}, settings: settings}
}

func (s *site) must(err error) {
	s.tb.Helper()
	if err != nil {
		s.tb.Fatal(err)
	}
}

func (s *site) write(name string, body []byte) {
	s.tb.Helper()
	path := filepath.Join(s.archive, name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o755))
	s.must(os.WriteFile(path, body, 0o644))
}

func (s *site) put(name string, lines ...string) {
	s.write(name, rig.SnowplowFile(s.tb, name, lines...))
}

// run writes a finished folder.
func (s *site) run(folder string, lines ...string) {
	s.put(folder+"part-0", lines...)
	s.put(folder + "_SUCCESS")
}

// numbered returns the events with the ids first to last.
func (s *site) numbered(first, last int) (lines []string) {
	pattern := s.Line("%d")
	for id := first; id <= last; id++ {
		lines = append(lines, fmt.Sprintf(pattern, id))
	}
	return lines
}

// try makes one pass.
func (s *site) try(ctx context.Context) (job.Report, error) {
	s.tb.Helper()
	cfg, err := config.Parse(fmt.Appendf(nil, "{lake: %q, sources: {web: {url: %q, %s}}}", s.lake.Dir, "snowplow+file://"+s.archive, s.settings), "test")
	s.must(err)
	objects, err := store.Open(ctx, s.lake.Dir)
	s.must(err)
	if s.onStore != nil {
		objects = s.onStore(objects)
	}
	s.warnings.Reset()
	s.requests = map[string]int{}
	e := engine.New(cfg, cfg.Sources[0], objects, ledger.NewFiles(objects), job.Options{Logger: slog.New(slog.NewTextHandler(&s.warnings, nil))})
	e.Source.(*snowplow.Source).Watch(func() time.Time { return time.Now().Add(s.ahead) }, func(ctx context.Context, kind string) error {
		if s.requests[kind]++; s.onRequest != nil {
			return s.onRequest(ctx, kind)
		}
		return nil
	})
	return e.Record(ctx, "capture", func(ctx context.Context, e *engine.Engine) error { return e.Capture(ctx, false) })
}

func (s *site) capture() job.Report {
	s.tb.Helper()
	report, err := s.try(s.tb.Context())
	s.must(err)
	return report
}

// takes fails the test unless one pass catches up, with so many rows.
func (s *site) takes(rows int64) {
	s.tb.Helper()
	if report := s.capture(); report.Changes != rows || !report.CaughtUp {
		s.tb.Fatalf("want %d rows and to be caught up, got %+v", rows, report)
	}
}

func (s *site) catchUp() {
	s.tb.Helper()
	for passes := 1; !s.capture().CaughtUp; passes++ {
		if passes == 1000 {
			s.tb.Fatal("it gets nowhere")
		}
	}
}

func (s *site) warned(text string) {
	s.tb.Helper()
	if !strings.Contains(s.warnings.String(), text) {
		s.tb.Errorf("want a warning with %q, got %q", text, s.warnings.String())
	}
}

// want compares a query's rows, with spaces between values and commas between rows. It knows the logs as events and bad.
func (s *site) want(query, want string) {
	s.tb.Helper()
	logs := strings.NewReplacer("FROM events", "FROM "+s.lake.Log("web_atomic__events"), "FROM bad", "FROM "+s.lake.Log("web_atomic__bad_events"))
	rows := rig.DuckDB(s.tb, logs.Replace(query)).Lines()
	if got := strings.Join(rows, ", "); got != want {
		s.tb.Errorf("%s\n got %s\nwant %s", query, got, want)
	}
}

// wantOnce fails the test unless the lake has each of the ids 1 to last once.
func (s *site) wantOnce(last int) {
	s.tb.Helper()
	s.want("SELECT count(*), count(DISTINCT event_id), min(event_id::INT), max(event_id::INT) FROM events", fmt.Sprintf("%d %[1]d 1 %[1]d", last))
}
