package config

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

// withSource returns a config whose one source has these lines, from line 4 on.
func withSource(lines ...string) string {
	return "lake: ./lake\nsources:\n  erp:\n    " + strings.Join(lines, "\n    ") + "\n"
}

// withKeys is withSource with a URL on line 4, so its lines start on line 5.
func withKeys(lines ...string) string {
	return withSource(append([]string{"url: mysql://cdc@db/shop"}, lines...)...)
}

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Parse([]byte(text), "freshet.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func wantError(t *testing.T, err error, line int, text string) {
	t.Helper()
	var e *Error
	if !errors.As(err, &e) {
		t.Fatalf("got %v, want an *Error with %q", err, text)
	}
	if e.Line != line || !strings.Contains(e.Error(), text) || e.Remedy == "" {
		t.Errorf("got %q, want line %d, %q and a remedy", e, line, text)
	}
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func readSample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func defaultSource(id string, u URL) *Source {
	return &Source{
		ID: id, URL: u, Tables: []string{u.Database + ".*"},
		Mode: ModeSnapshotCDC, OnDDL: Halt, Resnapshot: true, Window: 4 * time.Minute, Partition: Day,
		Snapshot: Snapshot{ChunkRows: 2000000, Parallel: 4, Start: Auto}, Verify: Verify{Every: 7 * 24 * time.Hour},
	}
}

func fullConfig() *Config {
	primary := URL{
		Scheme: "mysql", Host: "db.internal", Port: 3307, User: "cdc", Password: NewSecret("hunter2"),
		Database: "shop", TLS: TLSVerify, CAFile: "certs/ca.pem",
	}
	replica := primary
	replica.Host, replica.Port = "replica.internal", 3306
	erp := &Source{
		ID: "erp", URL: primary, Tables: []string{"shop.*", "billing.invoices"}, Exclude: []string{"shop.tmp_*"},
		Mode: ModeCDC, Start: Start{Kind: StartPosition, Position: "binlog.000042,4"},
		OnDDL: Evolve, HashKey: NewSecret("pepper"), Window: 90 * time.Second, Partition: Hour,
		Snapshot: Snapshot{ChunkRows: 50000, Parallel: 2, Start: Auto, URL: &replica, MaxRowsPerSecond: 1000},
		Verify:   Verify{Every: 12 * time.Hour, Repair: true}, Retention: Retention{History: 30 * 24 * time.Hour, Versions: 48 * time.Hour},
		TableOptions: map[string]TableOptions{"shop.orders": {
			Name: "orders_v20240401", Key: []string{"id", "région"}, Where: "created_at >= '2024-01-01'", PartitionBy: "created_at",
			Columns: map[string]Mask{"email": Hash, "card": Drop, "born": Text}, OnDDL: Version, Resnapshot: true,
			Retention: Retention{Versions: 48 * time.Hour},
		}},
	}
	crm := defaultSource("crm_eu", URL{Scheme: "mysql", Host: "localhost", Port: 3306, User: "root", Database: "crm", TLS: TLSPreferred})
	return &Config{Lake: "s3://acme-lake/ods", Compression: Zstd, Encoding: Delta, Sources: []*Source{erp, crm}, AWS: AWS{DynamoDBTable: "freshet-runs"}}
}

func TestParseReadsEveryKeyHoweverSaved(t *testing.T) {
	replacing := func(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
			if err != nil {
				t.Fatal(err)
			}
			return encoded
		}
	}
	ways := map[string]func(string) string{
		"as is":             replacing(),
		"byte-order mark":   func(s string) string { return "\ufeff" + s },
		"UTF-16LE":          utf16(unicode.LittleEndian),
		"UTF-16BE":          utf16(unicode.BigEndian),
		"CRLF":              replacing("\n", "\r\n"),
		"CR":                replacing("\n", "\r"),
		"trailing blanks":   replacing("\n", "  \n"),
		"trailing tabs":     replacing("\n", "\t\n"),
		"no final newline":  strings.TrimSpace,
		"document markers":  func(s string) string { return "---\n" + s + "...\n" },
		"quoted numbers":    replacing("50000", `"50000"`, "false", `"false"`),
		"decimal point":     replacing("50000", "50000.0"),
		"tabs after colons": replacing(": ", ":\t"),
		"digit groups":      replacing("50000", "50_000"),
		"letter case":       replacing("zstd", "ZSTD", "evolve", "Evolve", "drop", "DROP", "false", "No", "90s", "90S", "s3:", "S3:", "mysql:", "MySQL:"),
		"JDBC prefixes":     replacing("mysql:", "jdbc:mysql:", "mariadb:", "jdbc:mariadb:"),
		"comma-separated": replacing(
			"[shop.*, billing.invoices]", "shop.*, billing.invoices,", `["shop.*", "billing.invoices"]`, `"shop.*,billing.invoices"`,
			"[id, région]", "id, région"),
	}
	for _, sample := range []string{"full.yaml", "full.json"} {
		for name, save := range ways {
			t.Run(sample+"/"+name, func(t *testing.T) {
				got, err := Parse([]byte(save(readSample(t, sample))), sample)
				if err != nil {
					t.Fatal(err)
				}
				wantEqual(t, got, fullConfig())
			})
		}
	}
}

func TestFromURL(t *testing.T) {
	got, err := FromURL("mariadb://cdc:a${b}@db/shop", "./lake")
	if err != nil {
		t.Fatal(err)
	}
	u := URL{Scheme: "mysql", Host: "db", Port: 3306, User: "cdc", Password: NewSecret("a${b}"), Database: "shop", TLS: TLSPreferred}
	wantEqual(t, got, &Config{Lake: "./lake", Compression: Snappy, Encoding: Plain, Sources: []*Source{defaultSource("mysql", u)}})

	_, err = FromURL("mysql://cdc@db", "./lake")
	wantError(t, err, 0, "names no database")
}

func TestLake(t *testing.T) {
	const source = "mysql://cdc@db/shop"
	for _, lake := range []string{"lake", "/data/my lake", `C:\lake`, "s3", "s3/lake", "s3://bucket", "s3://bucket/a/b/"} {
		c, err := FromURL(source, lake)
		if err != nil || c.Lake != lake {
			t.Errorf("%s: got %v, %v", lake, c, err)
		}
	}
	for lake, want := range map[string]string{
		"":                    "empty",
		"gs://bucket":         "cannot be at a gs:// URL",
		"s3a://bucket":        "s3://bucket/prefix",
		"s3://":               "bucket",
		"s3:///lake":          "bucket",
		"s3:/bucket":          "mistyped",
		"s3//bucket":          "mistyped",
		"arn:aws:s3:::bucket": "mistyped",
		"~/lake":              "${HOME}",
	} {
		_, err := FromURL(source, lake)
		wantError(t, err, 0, want)
	}
}

func TestSourceByID(t *testing.T) {
	c := fullConfig()
	for _, id := range []string{"CRM-eu", "crm_eu"} {
		if s, err := c.Source(id); err != nil || s != c.Sources[1] {
			t.Errorf("%s: got %v, %v", id, s, err)
		}
	}
	_, err := c.Source("hr")
	wantError(t, err, 0, `no source "hr"; use one of: erp, crm_eu`)
}

func FuzzParse(f *testing.F) {
	f.Add(readSample(f, "full.yaml"))
	f.Add(readSample(f, "full.json"))
	f.Add("lake: !!str l\nsources:\n  a: &a\n    url: >-\n      mysql://u:$${p@[::1]/d\n  b: {<<: *a, tables: ['[!a]\\?']}\n")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse([]byte(text), "f")
		if err != nil {
			var e *Error
			if !errors.As(err, &e) || e.File != "f" || e.Cause == "" || e.Remedy == "" {
				t.Fatalf("incomplete error: %#v", err)
			}
			return
		}
		if c.Lake == "" || len(c.Sources) == 0 {
			t.Fatalf("incomplete config: %+v", c)
		}
		for _, s := range c.Sources {
			if s.URL.Host == "" || len(s.Tables) == 0 || (s.Selects("shop", "orders") && !s.MaySelect("shop")) {
				t.Fatalf("inconsistent source: %+v", s)
			}
		}
	})
}
