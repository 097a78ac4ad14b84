package bigquery

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"math/big"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/internal/credential/google"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/targettest"
)

const day = 24 * time.Hour

var standIn = rig.SharedBigQuery()

func TestMain(m *testing.M) {
	defer standIn.Close()
	m.Run()
}

// subject is a project of the stand-in's, or some datasets of a real one.
type subject struct {
	t       *testing.T
	options Options
	// project is nil for a real one.
	project *rig.BigQueryProject
	reader  *bigquery.Client
	// behind is how far the target's clock is behind the real one, and each run moves it on by step.
	behind atomic.Int64
	step   time.Duration
}

func newSubject(t *testing.T, o config.BigQueryOptions, key string) *subject {
	t.Helper()
	o.StreamRetention, o.LoadsPerDay, o.Credentials = 2*day, 90_000, config.NewSecret(key)
	s := &subject{t: t}
	s.options = Options{
		BigQueryOptions: o, Target: "subject", Source: targettest.Source, Scheme: config.MySQL, Budget: target.NewBudget(), Logger: slog.New(slog.DiscardHandler),
		Secret: func(context.Context) (config.Secret, error) { return s.options.Credentials, nil },
		Tables: func(context.Context) (int, error) { return 2, nil },
		Now:    func() time.Time { return time.Now().Add(-time.Duration(s.behind.Load())) },
	}
	signed, err := google.Client(t.Context(), o.Credentials, nil)
	s.must(err)
	options := []option.ClientOption{option.WithHTTPClient(signed), option.WithTelemetryDisabled()}
	if o.Endpoint != "" {
		options = append(options, option.WithEndpoint(o.Endpoint+"/bigquery/v2/"))
	}
	s.reader, err = bigquery.NewClient(t.Context(), o.Project, options...)
	s.must(err)
	// The follower goes by the real clock, so with this one it asks for whatever may be due. It starts at 1 in the morning.
	s.behind.Store(int64(time.Since(time.Now().Add(-1000 * day).Truncate(day).Add(time.Hour))))
	return s
}

func onStandIn(t *testing.T) *subject {
	t.Helper()
	server := standIn.Get(t)
	project := server.Project(t)
	s := newSubject(t, config.BigQueryOptions{Project: project.ID, Prefix: "bronze", Location: "asia-northeast3", Endpoint: server.Endpoint}, server.Key)
	s.project = project
	return s
}

// onGoogle uses the project that the environment names, and deletes its datasets afterwards.
func onGoogle(t *testing.T) *subject {
	t.Helper()
	key, err := os.ReadFile(os.Getenv("FRESHET_BIGQUERY_CREDENTIALS"))
	if err != nil {
		t.Fatalf("FRESHET_BIGQUERY_CREDENTIALS must name a key file: %v", err)
	}
	s := newSubject(t, config.BigQueryOptions{
		Project: os.Getenv("FRESHET_BIGQUERY_PROJECT"), Prefix: "freshet_test_" + newToken(), Location: cmp.Or(os.Getenv("FRESHET_BIGQUERY_LOCATION"), "US"),
	}, string(key))
	t.Cleanup(func() {
		for _, layer := range layerNames() {
			if err := s.reader.Dataset(s.dataset(layer)).DeleteWithContents(context.Background()); err != nil && !notFound(err) {
				t.Error(err)
			}
		}
	})
	return s
}

func layerNames() []string { return []string{"stream", "daily", "real_time"} }

func suiteOf(open func(*testing.T) *subject, step time.Duration) targettest.Suite {
	return targettest.Suite{
		New: func(t *testing.T, _ string) targettest.Subject {
			s := open(t)
			s.step = step
			return s
		},
		Reads: func(r *http.Request, _ []byte) bool {
			return r.Method == http.MethodGet || strings.HasSuffix(r.URL.Path, "/token")
		},
	}
}

// newWorld is on the stand-in, with a clock that only the test moves.
func newWorld(t *testing.T) (*targettest.World, *subject) {
	t.Helper()
	t.Parallel()
	w := suiteOf(onStandIn, 0).NewWorld(t)
	return w, w.Subject.(*subject)
}

func (s *subject) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// pass moves the clocks on.
func (s *subject) pass(d time.Duration) {
	if s.behind.Add(-int64(d)); s.project != nil && d > 0 {
		s.project.Advance(d)
	}
}

func (s *subject) Target(w targettest.Wiring) target.Target {
	s.pass(s.step)
	o := s.options
	o.Transport = w.Transport
	made := New(o)
	if s.project != nil {
		made.Pause = time.Millisecond
	}
	return made
}

func (s *subject) dataset(layer string) string {
	return s.options.Prefix + "_" + layer + "_" + targettest.Source
}

func (s *subject) path(layer, table string) string {
	return "`" + s.options.Project + "." + s.dataset(layer) + "." + table + "`"
}

func nameOf(t target.Table) string { return t.Parts.Database + "__" + t.Parts.Table }

func notFound(err error) bool {
	said, is := errors.AsType[*googleapi.Error](err)
	return is && said.Code == http.StatusNotFound
}

func (s *subject) try(query string) (rows rig.Rows, _ error) {
	all, err := s.reader.Query(query).Read(s.t.Context())
	for err == nil {
		var values []bigquery.Value
		if err = all.Next(&values); err == nil {
			row := make([]*string, len(values))
			for i, value := range values {
				row[i] = textOf(value)
			}
			rows = append(rows, row)
		}
	}
	if errors.Is(err, iterator.Done) {
		err = nil
	}
	return rows, err
}

func textOf(value bigquery.Value) *string {
	switch value := value.(type) {
	case nil:
		return nil
	case []byte:
		return new(hex.EncodeToString(value))
	case *big.Rat:
		digits, _ := value.FloatPrec()
		return new(value.FloatString(digits))
	case time.Time:
		return new(value.UTC().Format("2006-01-02 15:04:05.999999"))
	}
	return new(fmt.Sprint(value))
}

// query fills in $stream, $daily and $real_time for the table orders.
func (s *subject) query(text string) rig.Rows {
	s.t.Helper()
	for _, layer := range layerNames() {
		text = strings.ReplaceAll(text, "$"+layer, s.path(layer, "shop__orders"))
	}
	rows, err := s.try(text)
	s.must(err)
	return rows
}

// want compares a query's rows, written as in "1 a, 2 NULL".
func (s *subject) want(query, want string) {
	s.t.Helper()
	lines := s.query(query).Lines()
	if got := strings.Join(lines, ", "); got != want {
		s.t.Errorf("%s\n got: %s\nwant: %s", query, got, want)
	}
}

func (s *subject) Read(t target.Table, columns []target.Column) [][]*string {
	s.t.Helper()
	var names []string
	for _, c := range columns {
		names = append(names, "`"+columnName(c.Name)+"`")
	}
	query := "SELECT " + strings.Join(names, ", ") + " FROM " + s.path("real_time", nameOf(t))
	if len(t.Layout.Key) > 0 {
		query += " WHERE NOT _is_deleted"
	}
	rows, err := s.try(query)
	if !notFound(err) {
		s.must(err)
	}
	return rows
}

func (s *subject) Drop(t target.Table) {
	s.t.Helper()
	s.query("DROP VIEW " + s.path("real_time", nameOf(t)) + "; DROP TABLE " + s.path("daily", nameOf(t)))
}

// tables lists all that a layer's dataset has.
func (s *subject) tables(layer string) (names []string) {
	s.t.Helper()
	for all := s.reader.Dataset(s.dataset(layer)).Tables(s.t.Context()); ; {
		table, err := all.Next()
		if errors.Is(err, iterator.Done) {
			return names
		}
		s.must(err)
		names = append(names, table.TableID)
	}
}

func (s *subject) Holds(text string) bool {
	s.t.Helper()
	for _, layer := range layerNames() {
		for _, table := range s.tables(layer) {
			if strings.Contains(s.query("SELECT * FROM "+s.path(layer, table)).String(), text) {
				return true
			}
		}
	}
	return false
}

// Ten hours pass between runs, so that some rows are read from the stream, some from daily, and some are trimmed.
func TestConformance(t *testing.T) {
	t.Parallel()
	suiteOf(onStandIn, 10*time.Hour).Run(t)
}

func TestConformanceOnGoogle(t *testing.T) {
	if os.Getenv("FRESHET_BIGQUERY_PROJECT") == "" {
		t.Skip("set FRESHET_BIGQUERY_PROJECT and FRESHET_BIGQUERY_CREDENTIALS to test a real project")
	}
	suiteOf(onGoogle, 10*time.Hour).Run(t)
}
