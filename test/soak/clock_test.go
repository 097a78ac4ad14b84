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

// shift leaves two times alone: zero, and a position's, which is by the database's clock.
func shift(text []byte, by time.Duration) []byte {
	const position = `("text": ?"[^"]*",\s*"time": ?")?`
	return regexp.MustCompile(position+`2\d{3}-\d\d-\d\dT[\d:.]+Z`).ReplaceAllFunc(text, func(found []byte) []byte {
		at, err := time.Parse(time.RFC3339Nano, string(found))
		if err != nil {
			return found // With the prefix, it is a position's.
		}
		return at.Add(by).AppendFormat(nil, time.RFC3339Nano)
	})
}
