package engine_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/internal/suite"
	"github.com/freshet-cdc/freshet/pkg/admin"
	"github.com/freshet-cdc/freshet/pkg/internal/engine"
	"github.com/freshet-cdc/freshet/pkg/internal/store/storetest"
)

// actor is a database that does random things.
type actor interface {
	// url reaches it, and act makes one write or schema change.
	url() string
	act()
	// begin comes before the first run, which no earlier write reaches as a change.
	begin()
	// excuse reports whether a table may rightly be stale for this cause.
	excuse(cause string) bool
	// judge fails the test unless the lake equals the database, and has each insert once.
	judge(t *testing.T, lake audit.Lake)
}

// play is what an actor shares with the runs between its acts.
type play struct {
	random *rand.Rand
	// story is shown if the test fails.
	story []string
}

func (p *play) pick(choices ...string) string { return choices[p.random.IntN(len(choices))] }

// model mixes an actor's writes and DDL with runs that end early, crash, or
// have the source change under them. Whatever the policy, the lake must end
// equal to the source, with each insert once and no table stale without need.
type model struct {
	*play
	*pipe
	actor actor
}

// runModels runs so many seeds, or as many as FRESHET_SEEDS says. Three have each policy.
func runModels(t *testing.T, seeds int, cast func(*testing.T, *play) actor) {
	asked, _ := strconv.Atoi(os.Getenv("FRESHET_SEEDS"))
	for seed := range cmp.Or(asked, suite.Short(min(seeds, 3), seeds)) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			m := &model{play: &play{random: rand.New(rand.NewPCG(uint64(seed), 1))}}
			m.actor = cast(t, m.play)
			m.pipe = newPipe(t, m.actor.url(), "")
			m.run(t, []string{"halt", "version", "evolve"}[seed%3])
		})
	}
}

func (m *model) run(t *testing.T, policy string) {
	defer func() {
		if t.Failed() {
			t.Logf("on_ddl: %s\n%s", policy, strings.Join(m.story, "\n"))
		}
	}()
	window := func(length string) {
		m.configure(t, fmt.Sprintf("on_ddl: %s, window: %s, snapshot: {chunk_rows: 3, parallel: 2}", policy, length))
	}
	for range 20 {
		m.actor.act()
	}
	m.actor.begin()
	window("1m")
	m.job(t, nil, "capture", func(ctx context.Context, e *engine.Engine) error { return e.Capture(ctx, true) })
	syncing := func(ctx context.Context, e *engine.Engine) error { return e.Sync(ctx) }
	for range 14 {
		for range m.random.IntN(14) {
			m.actor.act()
		}
		switch at := 1 + m.random.Int64N(60); m.random.IntN(6) {
		case 0:
			window("1ns")
			for range m.random.IntN(8) {
				m.job(t, nil, "capture one transaction", func(ctx context.Context, e *engine.Engine) error { return e.Capture(ctx, true) })
			}
			window("1m")
		case 1:
			m.job(t, &storetest.Faulty{Fault: storetest.Died, At: at}, fmt.Sprint("sync, dying at ", at), syncing)
		case 2, 3:
			m.job(t, &storetest.Faulty{Fault: storetest.Overtaken, At: at, Overtake: func() {
				for range 6 {
					m.actor.act()
				}
			}}, fmt.Sprint("sync, with the source changing at ", at), syncing)
		case 4:
			m.resume(t)
		default:
			m.job(t, nil, "sync", syncing)
		}
	}
	m.job(t, nil, "sync", syncing)
	m.resume(t)
	m.job(t, nil, "sync", syncing)
	m.Sound(t)
	m.actor.judge(t, m.Lake)
	m.verified(t)
}

func (m *model) job(t *testing.T, f *storetest.Faulty, name string, do func(context.Context, *engine.Engine) error) {
	m.story = append(m.story, "-- "+name)
	if err := m.work(t, m.Dir, f, do); err != nil && !errors.Is(err, storetest.ErrInjected) {
		t.Fatal(err)
	}
	for _, stop := range m.Status(t).Stopped {
		if stop.State == "stale" && !m.actor.excuse(stop.Cause) {
			t.Fatalf("%s is stale: %s", stop.Table, stop.Cause)
		}
	}
}

func (m *model) resume(t *testing.T) {
	options := admin.ResumeOptions{NewVersion: m.random.IntN(3) == 0}
	m.story = append(m.story, fmt.Sprint("-- resume, new version: ", options.NewVersion))
	if _, err := admin.Resume(t.Context(), public.Of(m.config), options); err != nil {
		t.Fatal(err)
	}
}
