package config

import (
	"io/fs"
	"regexp"
	"strings"
)

// A Snowplow source's tables are in the schema that Snowplow's own loaders use.
const snowplowDatabase = "atomic"

const archiveForm = "write it as snowplow+s3://bucket/enriched/archive, or snowplow+file:///a/directory"

// parseArchiveURL takes the path literally, as the AWS CLI does. It never quotes it, since it might hold a login.
func parseArchiveURL(scheme, rest string) (URL, error) {
	u := URL{Scheme: Snowplow, Database: snowplowDatabase, Archive: strings.TrimRight(rest, "/")}
	switch scheme {
	case Snowplow + "+s3":
		if !regexp.MustCompile(`^[\w.-]+(/|$)`).MatchString(rest) || !fs.ValidPath(u.Archive) {
			return URL{}, &Error{Cause: "the URL does not name a valid bucket and prefix", Remedy: archiveForm + "; credentials come from the AWS configuration"}
		}
		u.Archive = "s3://" + u.Archive
	case Snowplow + "+file":
		if u.Archive == "" || strings.Contains(rest, "://") {
			return URL{}, &Error{Cause: "the URL names no directory", Remedy: archiveForm}
		}
	default:
		return URL{}, &Error{Cause: "Snowplow's events are read from S3 or from a directory", Remedy: archiveForm}
	}
	if regexp.MustCompile(`/run=[^/]*$`).MatchString(u.Archive) {
		return URL{}, &Error{Cause: "the URL names one run's folder", Remedy: "name the folder that has the run= folders"}
	}
	return u, nil
}

func (u URL) archiveURL() string {
	if strings.HasPrefix(u.Archive, "s3://") {
		return Snowplow + "+" + u.Archive
	}
	return Snowplow + "+file://" + u.Archive
}

func parseArchiveStart(text string) (Start, error) {
	if _, _, isTime := parseTime(text); !isTime && !strings.EqualFold(text, "earliest") {
		return Start{}, &Error{Cause: "this is not a place in an archive", Remedy: "write earliest, or the time of the first run to take, such as 2024-04-01T00:00:00Z"}
	}
	return parseStart(Snowplow, text)
}

// forDatabases refuses a key that means nothing to an archive of events.
func forDatabases(s *Source, f field) field {
	read := f.read
	f.read = func(n node) error {
		if s.URL.Scheme == Snowplow {
			return n.fault("this is only for a database, and the source is an archive of Snowplow events", "remove it")
		}
		return read(n)
	}
	return f
}

// fillArchiveDefaults makes the archive a log that is read from its beginning, with no tables to read or compare.
func (s *Source) fillArchiveDefaults() {
	s.Mode, s.Verify.Every = ModeCDC, 0
	if s.Start.Kind == StartLatest {
		s.Start.Kind = StartEarliest
	}
}
