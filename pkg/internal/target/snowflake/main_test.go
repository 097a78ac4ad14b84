package snowflake

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/rig/snowflakeaccount"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/targettest"
	"github.com/freshet-cdc/freshet/pkg/internal/target/warehouse"
)

var standIn = rig.SharedSnowflake(nil)

func TestMain(m *testing.M) {
	defer standIn.Close()
	m.Run()
}

func TestConformance(t *testing.T) {
	t.Parallel()
	suite().Run(t)
}

// suite is for a real account if the environment names one.
func suite() targettest.Suite {
	s := standInSuite()
	if login, isReal := snowflakeaccount.FromEnv(); isReal {
		s.New = func(t *testing.T, lake string) targettest.Subject { return newSubject(t, login, lake) }
		s.Lake = func(t *testing.T) string {
			lake := os.Getenv("FRESHET_SNOWFLAKE_LAKE")
			if !strings.HasPrefix(lake, "s3://") {
				t.Fatal("set FRESHET_SNOWFLAKE_LAKE to an s3:// folder that the storage integration can read")
			}
			return strings.TrimRight(lake, "/") + "/" + rand.Text()
		}
	}
	return s
}

func standInSuite() targettest.Suite {
	return targettest.Suite{
		New: func(t *testing.T, lake string) targettest.Subject {
			return newSubject(t, standIn.Get(t).SnowflakeLogin, "s3://directory"+lake)
		},
		Reads: func(request *http.Request, body []byte) bool {
			return strings.HasPrefix(request.URL.Path, "/session") || request.Method == http.MethodGet ||
				slices.ContainsFunc([]string{"SHOW", "SELECT", "DESCRIBE", "CREATE STAGE"}, func(verb string) bool { return bytes.Contains(body, []byte(`"sqlText":"`+verb)) })
		},
	}
}

type subject struct {
	*snowflakeaccount.Schema
	options  config.SnowflakeOptions
	lake     string
	patience time.Duration
	// transport, if set, is used in the place of the suite's.
	transport http.RoundTripper
}

func newSubject(t *testing.T, login rig.SnowflakeLogin, lake string) *subject {
	s := &subject{Schema: snowflakeaccount.NewSchema(t, login), lake: lake}
	s.options = config.SnowflakeOptions{
		Account: login.Account, User: login.User, PrivateKey: config.NewSecret(login.PrivateKey), Endpoint: login.Endpoint,
		Database: strings.ToUpper(login.Database), Schema: s.Name, StorageIntegration: strings.ToUpper(login.StorageIntegration),
		Role: strings.ToUpper(login.Role), Warehouse: strings.ToUpper(login.Warehouse), Table: "${table_name}",
	}
	return s
}

func newWorld(t *testing.T) (*targettest.World, *subject) {
	t.Helper()
	return worldOf(t, suite())
}

func worldOf(t *testing.T, s targettest.Suite) (*targettest.World, *subject) {
	t.Helper()
	t.Parallel()
	w := s.NewWorld(t)
	return w, w.Subject.(*subject)
}

func (s *subject) Target(w targettest.Wiring) target.Target {
	key := func(context.Context) (config.Secret, error) { return s.options.PrivateKey, nil }
	d := New(&s.options, s.lake, key, cmp.Or(s.transport, w.Transport), slog.New(slog.DiscardHandler))
	d.Patience = cmp.Or(s.patience, d.Patience)
	follower := warehouse.New(d)
	follower.Pause = time.Millisecond
	return follower
}

// documented returns a name as the manual says that it is spelled.
func documented(name string) string {
	if regexp.MustCompile(`^[a-z_][a-z0-9_]*$`).MatchString(name) && name != "current_date" {
		return strings.ToUpper(name)
	}
	return name
}

func (s *subject) Read(t target.Table, columns []target.Column) [][]*string {
	name := documented(t.Parts.Table)
	if !slices.Contains(s.Tables(), name) {
		return nil
	}
	return s.Query("SELECT " + join(columns, ", ", func(c target.Column) string { return snowflakeaccount.Quote(documented(c.Name)) }) + " FROM " + s.Table(name))
}

func (s *subject) Drop(t target.Table) { s.Query("DROP TABLE " + s.Table(documented(t.Parts.Table))) }

func (s *subject) Holds(text string) bool {
	return slices.ContainsFunc(s.Tables(), func(name string) bool {
		return strings.Contains(s.Query("SELECT * FROM "+s.Table(name)).String(), text)
	})
}

// orders adds a table with the rows 1 and 2.
func orders(w *targettest.World, key ...string) *targettest.Table {
	return w.Table("orders", targettest.Plain(key...), w.Row(change.Insert, "1", "one"), w.Row(change.Insert, "2", "two"))
}

// wantFailure makes a run, which must fail with all of some words.
func wantFailure(t *testing.T, w *targettest.World, words ...string) string {
	t.Helper()
	_, err := w.Run(t.Context())
	if err == nil {
		t.Fatalf("the run succeeded, and should have failed with %q", words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("the error lacks %q: %v", word, err)
		}
	}
	return err.Error()
}

// wantTables compares the schema's tables, with ID for each copy's.
func wantTables(t *testing.T, s *subject, want string) {
	t.Helper()
	var names []string
	for _, name := range s.Tables() {
		names = append(names, regexp.MustCompile(`\$[0-9A-F]{16}`).ReplaceAllString(name, "$$ID"))
	}
	if slices.Sort(names); strings.Join(names, " ") != want {
		t.Errorf("the schema has the tables %q, want %q", names, want)
	}
}
