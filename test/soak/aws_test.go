package soak

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// startAWS has moto for DynamoDB and Glue. S3 is gofakes3, since moto's would take most of the soak's time.
func startAWS(t *testing.T) *rig.AWS {
	moto, err := url.Parse(rig.StartAWS(t).Endpoint)
	drive.Must(t, err)
	others, s3 := httputil.NewSingleHostReverseProxy(moto), gofakes3.New(s3mem.New(), gofakes3.WithTimeSkewLimit(0)).Server()
	// It copies in two steps, where S3 takes one.
	var turn sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		if r.Body = io.NopCloser(bytes.NewReader(body)); r.Header.Get("X-Amz-Target") != "" {
			others.ServeHTTP(w, r)
			return
		}
		reply := httptest.NewRecorder()
		turn.Lock()
		s3.ServeHTTP(reply, r)
		turn.Unlock()
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w) // The client may have gone.
	}))
	t.Cleanup(server.Close)
	return &rig.AWS{Endpoint: server.URL}
}
