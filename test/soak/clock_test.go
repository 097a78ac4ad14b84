package soak

import (
	"net/http"
	"regexp"
	"strings"
	"time"
)

// A Go program's clock cannot be set apart from its machine's. So the proxy moves the times in what a
// process writes forward, and those in what it reads back, which is all that another clock would change.

func (e *exchange) hasTimes() bool {
	path := e.request.URL.Path
	return e.sender.skew != 0 && strings.Contains(path, "/_freshet/") && strings.HasSuffix(path, ".json") && e.request.Header.Get("Range") == ""
}

func (e *exchange) skewRequest() {
	if e.hasTimes() {
		e.body = shift(e.body, e.sender.skew)
	}
}

func (e *exchange) skewReply(header http.Header, body []byte) []byte {
	if e.sender.skew == 0 {
		return body
	}
	for _, name := range []string{"Date", "Last-Modified"} {
		if at, err := http.ParseTime(header.Get(name)); err == nil {
			header.Set(name, at.Add(-e.sender.skew).Format(http.TimeFormat))
		}
	}
	if e.hasTimes() || e.request.URL.Query().Has("list-type") {
		return shift(body, -e.sender.skew)
	}
	return body
}

// shift leaves the zero time alone.
func shift(text []byte, by time.Duration) []byte {
	return regexp.MustCompile(`2\d{3}-\d\d-\d\dT[\d:.]+Z`).ReplaceAllFunc(text, func(found []byte) []byte {
		at, err := time.Parse(time.RFC3339Nano, string(found))
		if err != nil {
			return found
		}
		return at.Add(by).AppendFormat(nil, time.RFC3339Nano)
	})
}
