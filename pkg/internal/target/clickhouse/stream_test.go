package clickhouse_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"testing"
	"testing/iotest"

	"github.com/freshet-cdc/freshet/internal/suite"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/target/targettest"
)

// noisy returns rows that take more than a small batch's bytes, and three inserts of the default size.
func noisy(w *targettest.World, first int) (rows []targettest.Row) {
	for id := first; id < first+41_000; id++ {
		rows = append(rows, w.Row(change.Insert, fmt.Sprint(id), fmt.Sprintf("%x", sha256.Sum224(fmt.Append(nil, id)))))
	}
	return rows
}

func TestOnlyATableAsideIsStreamed(t *testing.T) {
	s, w := start(t)
	orders, sent := w.Table("orders", targettest.Plain("id"), noisy(w, 0)...), 0
	orders.Commit(w.Row(change.Update, "40999", "twice in one part"), w.Row(change.Delete, "40998"))
	s.watch(func(body []byte, _ func()) error {
		sent += bytes.Count(body, []byte("FORMAT Native"))
		return nil
	})
	counting, cut := s.around, false
	// The first stream breaks off in its second block.
	s.around = func(next http.RoundTripper, request *http.Request) (*http.Response, error) {
		if request.ContentLength > 0 || cut {
			return counting(next, request)
		}
		cut, request.Body = true, io.NopCloser(io.MultiReader(io.LimitReader(request.Body, 2<<20), iotest.ErrReader(errors.New("cut"))))
		return http.DefaultTransport.RoundTrip(request)
	}
	if w.Load(); !cut || sent != 1 {
		t.Errorf("the first load took %d inserts, and want one after one that is cut short (%t)", sent, cut)
	}
	sent = 0
	orders.Commit(noisy(w, 30_000)...)
	if w.CatchUp(); sent != 3 {
		t.Errorf("41,000 changes took %d inserts", sent)
	}
	s.want("SELECT count() FROM $.orders FINAL", "71000")
}

// At full size their keys outgrow the server's usual limit on a statement, a mutation's share, and a page of the ledger.
func TestManyKeysInATableWithNoMarker(t *testing.T) {
	rows := 2000
	if suite.Full() {
		rows = 51_000
	}
	s, w := start(t, "bulk_size: 60000", "primary_key: id, value")
	s.query(plainTable)
	orders := w.Table("orders", targettest.Plain("id"), inserts(w, 1, rows)...)
	w.CatchUp()
	s.want("SELECT count() FROM $.orders", fmt.Sprint(rows))
	orders.Commit(w.Row(change.Reset), w.Row(change.Insert, "7", "kept"))
	w.CatchUp()
	s.want(allOrders, "7 kept")
}
