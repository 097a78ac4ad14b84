package config

import (
	"testing"
	"time"
)

func withArchive(lines ...string) string {
	return withSource(append([]string{"url: snowplow+s3://acme/enriched/archive"}, lines...)...)
}

func TestArchiveURLs(t *testing.T) {
	for text, archive := range map[string]string{
		"snowplow+s3://acme/enriched/archive": "s3://acme/enriched/archive",
		"Snowplow+S3://acme/a b/%20@/":        "s3://acme/a b/%20@",
		"snowplow+s3://acme":                  "s3://acme",
		"snowplow+file:///data/archive/":      "/data/archive",
		"snowplow+file://archive":             "archive",
	} {
		c, err := FromURL(text, "lake")
		if err != nil {
			t.Fatal(err)
		}
		s := c.Sources[0]
		wantEqual(t, s.URL, URL{Scheme: Snowplow, Database: "atomic", Archive: archive})
		wantEqual(t, []any{s.ID, s.Mode, s.Start.Kind, s.Verify.Every}, []any{"snowplow", ModeCDC, StartEarliest, time.Duration(0)})
		again, err := parseSourceURL(s.URL.Template())
		if err != nil || again != s.URL {
			t.Errorf("%s is printed as %s (%v)", text, s.URL.Template(), err)
		}
	}
}

func TestArchiveKeys(t *testing.T) {
	s := mustParse(t, withArchive("settle: 15m", "start: 2024-04-01T02:00:00+02:00", "table_options: {events: {columns: {user_id: drop}}}")).Sources[0]
	wantEqual(t, s.Settle, 15*time.Minute)
	wantEqual(t, s.Start, Start{Kind: StartTime, Time: time.Date(2024, 4, 1, 0, 0, 0, 0, time.UTC)})
	wantEqual(t, s.Options("atomic", "events").Columns, map[string]Mask{"user_id": Drop})
}

func TestArchiveFaults(t *testing.T) {
	for _, c := range []struct {
		config string
		line   int
		want   string
	}{
		{withSource("url: snowplow://acme/archive"), 4, "snowplow+s3://bucket"},
		{withSource("url: snowplow+gs://acme/archive"), 4, "from S3 or from a directory"},
		{withSource("url: snowplow+s3://key:secret@acme/archive"), 4, "credentials come from"},
		{withSource("url: snowplow+s3://acme//archive"), 4, "valid bucket and prefix"},
		{withSource("url: snowplow+file://"), 4, "no directory"},
		{withSource("url: snowplow+s3://acme/run=2024-04-01-00-00-00/"), 4, "one run's folder"},
		{withArchive("start: latest"), 5, "write earliest"},
		{withArchive("start: 2024-04-01"), 5, "without a zone"},
		{withArchive("mode: snapshot"), 5, "only for a database"},
		{withArchive("tables: [events]"), 5, "only for a database"},
		{withArchive("verify: {every: 1d}"), 5, "only for a database"},
		{withArchive("table_options: {events: {key: app_id}}"), 5, "only for a database"},
		{withArchive("table_options: {event: {}}"), 5, "events or bad_events"},
		{withKeys("settle: 1h"), 5, "only for a snowplow"},
	} {
		_, err := Parse([]byte(c.config), "freshet.yaml")
		wantError(t, err, c.line, c.want)
	}
	_, _, err := ParseForDeployment([]byte("lake: s3://acme-lake\nsources:\n  web: {url: 'snowplow+file:///archive'}"), "freshet.yaml")
	wantError(t, err, 3, "cannot read a directory")
}
