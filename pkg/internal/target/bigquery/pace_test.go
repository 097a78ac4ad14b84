package bigquery

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/suite"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/target/targettest"
)

func (s *subject) oneOf(tables int) {
	s.options.Tables = func(context.Context) (int, error) { return tables, nil }
}

// Every table has new rows at every run, for three days.
func TestBusyTablesStayInsideTheQuotas(t *testing.T) {
	for _, tables := range []int{1, 60, 70, 500, 5000, 40_000} {
		for _, every := range []time.Duration{10 * time.Second, time.Minute, 5 * time.Minute} {
			p, start := paceOf(90_000, tables), time.Now()
			var (
				paid          time.Time
				loads         []time.Time
				most, oldest  int
				longestWaited time.Duration
			)
			for now := start; now.Sub(start) < 3*day; now = now.Add(every) {
				next, allowed := p.take(paid, now)
				if !allowed {
					longestWaited = max(longestWaited, now.Sub(loads[len(loads)-1]))
					continue
				}
				for paid, loads = next, append(loads, now); now.Sub(loads[oldest]) >= day; {
					oldest++
				}
				most = max(most, len(loads)-oldest)
			}
			t.Logf("%d tables, a run every %v: a burst of %d, then one in %v; at most %d jobs a day, %d for each", tables, every, p.burst, p.interval.Round(time.Second), most*tables, most)
			if most > 1400 || most*tables > 90_000 || longestWaited > p.interval+every {
				t.Errorf("that is too many, or a wait of %v too long", longestWaited)
			}
		}
	}
}

// The stand-in has one table's share of a project's quota.
func TestADayOfOneAmongManyBusyTables(t *testing.T) {
	tables, runs := 4000, 36
	if suite.Full() {
		tables, runs = 500, 288
	}
	w, s := newWorld(t)
	s.oneOf(tables)
	s.project.LimitLoads(100_000 / tables)
	s.project.StatementsTake(0)
	table := orders(w, "id")
	for run := 1; run < runs; run++ {
		s.pass(day / time.Duration(runs))
		table.Commit(w.Row(change.Update, "1", fmt.Sprint(run)))
		_, err := w.Run(t.Context())
		s.must(err)
	}
	usage := s.project.Usage()
	if t.Logf("%d such tables make %d load jobs in a day", tables, tables*usage.Loads); usage.Failed > 0 || tables*usage.Loads < 80_000 || tables*usage.Loads > 90_000 {
		t.Errorf("got %+v", usage)
	}
	s.pass(2 * day / time.Duration(runs))
	w.Load()
}

func TestABurstArrivesAtOnceAndThenWaits(t *testing.T) {
	w, s := newWorld(t)
	s.oneOf(3000)
	table := orders(w, "id")
	for range 4 {
		table.Commit(w.Row(change.Update, "1", "x"))
		w.Load()
	}
	table.Commit(w.Row(change.Update, "1", "waits"))
	if report, err := w.Run(t.Context()); err != nil || report.CaughtUp {
		t.Fatalf("got %+v and %v", report, err)
	}
	s.pass(time.Hour)
	w.Load()
}

func TestFailedLoadsArePacedToo(t *testing.T) {
	w, s := newWorld(t)
	s.oneOf(3000)
	table := orders(w, "id")
	table.Commit(w.Row(change.Update, "1", "x"))
	for range 8 {
		s.project.FailAfter(0)
		_, _ = w.Run(t.Context()) // The jobs are counted below.
	}
	if usage := s.project.Usage(); usage.Loads != 5 || usage.Failed != 4 {
		t.Errorf("got %+v", usage)
	}
}

func TestAnExceededQuotaIsNotRetried(t *testing.T) {
	w, s := newWorld(t)
	s.project.LimitLoads(1)
	table := orders(w, "id")
	table.Commit(w.Row(change.Update, "1", "x"))
	if wantFailure(w, s, "Quota exceeded", "loads_per_day"); s.project.Usage().Failed != 1 {
		t.Errorf("got %+v", s.project.Usage())
	}
	s.pass(day)
	w.Load()
}

func TestAnExceededRateIsRetried(t *testing.T) {
	w, s := newWorld(t)
	s.project.StatementsTake(0)
	table := orders(w, "id")
	for range 4 {
		s.query("ALTER TABLE $daily SET OPTIONS (expiration_timestamp = NULL)")
	}
	// The first try at daily comes within the 10 seconds, and the second after them.
	s.project.StatementsTake(2600 * time.Millisecond)
	schema := targettest.Plain("id")
	schema.Fields = append(schema.Fields, change.Field{Name: "added", Type: change.Type{Kind: change.Bool}})
	table.Evolve(schema, w.Row(change.Update, "1", "x", "true"))
	if w.Load(); s.project.Usage().Failed != 1 {
		t.Errorf("got %+v", s.project.Usage())
	}
}
