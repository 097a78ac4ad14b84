package soak

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
)

// proxy returns the address of a way to an HTTP server, on which the lane's traps are set.
// A request goes on even if its sender has died.
func (l *lane) proxy(upstream string, sender func(*http.Request) *process) string {
	transport := &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 32}
	l.t.Cleanup(transport.CloseIdleConnections)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		l.underWay.Add(1)
		defer l.underWay.Add(-1)
		body, err := io.ReadAll(r.Body)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		p := sender(r)
		e := &exchange{lane: l, sender: p, request: r, body: body}
		e.serve(w, func() (*http.Response, error) {
			out, err := http.NewRequestWithContext(context.WithoutCancel(r.Context()), r.Method, upstream+r.RequestURI, bytes.NewReader(e.body))
			if err != nil {
				return nil, err
			}
			out.Header = r.Header.Clone()
			out.Header.Del("Expect")
			return transport.RoundTrip(out)
		})
	}))
	l.t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// signer returns the process whose access key signed a request.
func (l *lane) signer(r *http.Request) *process {
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	name, _, _ := strings.Cut(credential, "/")
	if p, ok := l.processes.Load(name); ok {
		return p.(*process)
	}
	return &process{name: "nobody", trap: newTrap()}
}

// exchange is one request and its reply.
type exchange struct {
	lane    *lane
	sender  *process
	request *http.Request
	body    []byte
}

func (e *exchange) channels() []channel {
	r := e.request
	operation := r.Header.Get("X-Amz-Target")
	all, written := []channel{requests, s3Requests}, []channel{writeRequests, s3Writes}
	writes := r.Method != http.MethodGet && r.Method != http.MethodHead
	switch {
	case strings.HasPrefix(operation, "DynamoDB"):
		all, written = []channel{requests, dynamoRequests}, []channel{writeRequests, dynamoWrites}
		writes = !strings.Contains(operation, "Get") && !strings.Contains(operation, "Query")
	case operation != "", r.Header.Get("X-Amz-Date") == "":
		all, written = []channel{requests, targetRequests}, []channel{writeRequests}
		writes = !strings.Contains(operation, "Get") && !bytes.HasPrefix(e.body, []byte("SELECT"))
	}
	if writes {
		return append(all, written...)
	}
	return all
}

func (e *exchange) note(outcome string) {
	r, text := e.request, []byte(nil)
	if r.Header.Get("X-Amz-Date") == "" || r.URL.Query().Has("delete") {
		text = regexp.MustCompile(`</?(Object|Key|Delete)[^>]*>`).ReplaceAll(e.body, []byte(" "))
	}
	e.lane.log.Printf("  %s: %s %s %s%s %.600q: %s", e.sender.name, r.Method, r.RequestURI, r.Header.Get("X-Amz-Target"), r.Header.Get("X-Amz-Copy-Source"), text, outcome)
}

func (e *exchange) serve(w http.ResponseWriter, forward func() (*http.Response, error)) {
	trap := e.sender.trap
	caught := trap.catches(e.channels()...)
	spoiled, held := caught && trap.spoils > 0, caught && trap.spoils == 0
	if spoiled {
		trap.spring()
	}
	if spoiled && trap.refusal.status != 0 {
		e.refuse(w, trap.refusal)
		return
	}
	if held && !trap.after {
		e.note("held")
		trap.hold()
	}
	if strings.HasSuffix(e.request.URL.Path, "lease.json") && e.request.Method == http.MethodPut {
		e.sender.leases.Store(e.request.URL.Path, true)
	}
	e.skewRequest()
	reply, err := forward()
	if err != nil {
		e.note(err.Error())
		panic(http.ErrAbortHandler)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if e.note(reply.Status); err != nil {
		panic(http.ErrAbortHandler)
	}
	if held && trap.after {
		e.note("its reply is held")
		trap.hold()
	}
	maps.Copy(w.Header(), reply.Header)
	w.Header().Del("Connection")
	if body = e.skewReply(w.Header(), body); e.request.Method != http.MethodHead {
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	}
	if spoiled {
		e.note("its reply is lost")
		if e.request.Method == http.MethodGet && len(body) > 1 {
			w.WriteHeader(reply.StatusCode)
			_, _ = w.Write(body[:len(body)/2]) // Half is lost, or all.
			_ = http.NewResponseController(w).Flush()
		}
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(reply.StatusCode)
	_, _ = w.Write(body) // The sender may have died.
}

func (e *exchange) refuse(w http.ResponseWriter, how refusal) {
	e.note("refused with " + how.code)
	format := "<Error><Code>%s</Code><Message>a fault of the soak</Message></Error>"
	if e.request.Header.Get("X-Amz-Target") != "" {
		format = `{"__type": "com.amazonaws.dynamodb.v20120810#%s", "message": "a fault of the soak"}`
	}
	w.WriteHeader(how.status)
	fmt.Fprintf(w, format, how.code)
}
