package config

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Start is the place in the log where a source's first run begins.
type Start struct {
	Kind StartKind
	// Time is set, in UTC, for StartTime.
	Time time.Time
	// Position is set for StartPosition: "file,pos", a GTID set of MySQL or
	// MariaDB, PostgreSQL's "X/Y", or the hex of MongoDB's resume token. It holds no spaces, and only its syntax has been checked.
	Position string
	// Margin has MongoDB begin so much before Time, or as far before it as the oplog goes. The oplog must have Time itself.
	Margin time.Duration
}

// StartKind says which field of a Start applies.
type StartKind int

// The kinds of Start. StartLatest is the default and the zero value.
const (
	StartLatest StartKind = iota
	StartEarliest
	StartTime
	StartPosition
)

func parseStart(scheme, text string) (Start, error) {
	switch strings.ToLower(text) {
	case "latest":
		return Start{Kind: StartLatest}, nil
	case "earliest":
		return Start{Kind: StartEarliest}, nil
	}
	when, zoned, ok := parseTime(text)
	if ok && zoned {
		return Start{Kind: StartTime, Time: when.UTC()}, nil
	}
	if ok {
		return Start{}, ambiguousTime(text, when)
	}
	notAPlace := func(places string) (Start, error) {
		return Start{}, &Error{Cause: "this is not a place in the log", Remedy: "write latest, earliest, a time such as 2024-04-01T00:00:00Z, " + places}
	}
	switch scheme {
	case PostgreSQL:
		if !allMatch(`(?i)^[0-9a-f]{1,8}/[0-9a-f]{1,8}$`, []string{text}) {
			return notAPlace("or an LSN such as 16/B374D848")
		}
		return Start{Kind: StartPosition, Position: text}, nil
	case MongoDB:
		token := regexp.MustCompile(`(?i)^(?:\{\s*["']?_data["']?\s*:\s*["'])?((?:[0-9a-f]{2}){8,})(?:["']\s*\})?$`).FindStringSubmatch(text)
		if token == nil {
			return notAPlace("or the _data of a resume token")
		}
		return Start{Kind: StartPosition, Position: token[1]}, nil
	}

	// Servers print a GTID set with a line break after each comma.
	parts := strings.Split(strings.TrimSuffix(text, ","), ",")
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	if isFilePosition(parts) || isMySQLGTIDSet(parts) || isMariaDBGTIDSet(parts) {
		return Start{Kind: StartPosition, Position: strings.Join(parts, ",")}, nil
	}
	return notAPlace(`"file,pos" such as "binlog.000042,4", or a GTID set`)
}

func parseTime(text string) (when time.Time, zoned, ok bool) {
	text = strings.Replace(strings.ToUpper(text), "UTC", "Z", 1)
	// A MariaDB GTID such as 1000-1-5 also reads as a date, but not a likely one.
	if day, err := time.Parse("2006-1-2", text); err == nil {
		return day, false, day.Year() >= 1970 && day.Year() < 2100
	}
	for _, clock := range []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04"} {
		for _, zone := range []string{"", "Z07:00", " Z07:00", "Z0700", " Z0700", "Z07", " Z07"} {
			if t, err := time.Parse("2006-1-2"+clock+zone, text); err == nil {
				return t, zone != "", true
			}
		}
	}
	return time.Time{}, false, false
}

func ambiguousTime(text string, when time.Time) error {
	remedy := "write " + when.Format(time.RFC3339) + " for UTC, or an offset such as +02:00 in place of the Z"
	if isMariaDBGTIDSet([]string{text}) {
		remedy += " (if this is a MariaDB GTID, put a comma after it)"
	}
	return &Error{Cause: "a time without a zone is ambiguous", Remedy: remedy}
}

func isFilePosition(parts []string) bool {
	// The first event of a binlog follows a four-byte magic number.
	const firstEvent = 4
	if len(parts) != 2 || !regexp.MustCompile(`^\S+\.\d+$`).MatchString(parts[0]) {
		return false
	}
	pos, err := strconv.ParseUint(parts[1], 10, 32)
	return err == nil && pos >= firstEvent
}

func isMySQLGTIDSet(parts []string) bool {
	const (
		uuid     = `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`
		tag      = `:[a-z_][a-z0-9_]{0,31}`
		interval = `:[1-9]\d{0,18}(-[1-9]\d{0,18})?`
	)
	return allMatch(`(?i)^`+uuid+`((`+tag+`)?`+interval+`)+$`, parts)
}

func isMariaDBGTIDSet(parts []string) bool {
	// No leading zeros, which keeps out dates such as 01-04-2024.
	const number = `(0|[1-9]\d{0,19})`
	return allMatch(`^`+number+`-`+number+`-`+number+`$`, parts)
}

func allMatch(pattern string, parts []string) bool {
	re := regexp.MustCompile(pattern)
	for _, part := range parts {
		if !re.MatchString(part) {
			return false
		}
	}
	return true
}
