package soak

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

var (
	seed    = flag.Uint64("seed", 1, "fixes the faults, the writes and the DDL")
	faults  = flag.Int("faults", 0, "how many to inject, over all sources; with 0, each kind once for each source")
	longest = flag.Duration("longest", time.Hour, "the time after which no further fault is injected")
	sources = flag.String("sources", "mysql,postgres,mongodb", "the sources to run")
	only    = flag.String("kinds", "", "the kinds of fault, with commas between them; by default all")
)

// world is what the sources' lanes share.
type world struct {
	aws        *rig.AWS
	clickHouse *rig.ClickHouse
	// long is false in the short soak, which has no Trino, and waits for no lease to run out.
	long  bool
	trino *rig.Trino
	// logs outlasts a soak that fails.
	logs string
	end  time.Time
}

func TestSoak(t *testing.T) {
	began, names := time.Now(), strings.Split(*sources, ",")
	kinds, err := chosenKinds(*only)
	drive.Must(t, err)
	w := &world{aws: startAWS(t), long: *faults > 0, end: began.Add(*longest)}
	w.logs, err = os.MkdirTemp("", "freshet-soak-")
	drive.Must(t, err)
	t.Cleanup(func() {
		if !t.Failed() {
			drive.Must(t, os.RemoveAll(w.logs))
			return
		}
		t.Logf("the logs and the lakes are in %s; to run this again:\n    make soak SEED=%d FAULTS=%d SOURCES=%s KINDS=%s", w.logs, *seed, *faults, *sources, *only)
	})
	engine := rig.SharedChDB("")
	t.Cleanup(engine.Close)
	if w.clickHouse = engine.Get(t); w.long {
		w.trino = rig.StartTrino(t, w.aws)
	}

	// The lanes wait more than they compute, so all run at once, however few cores there are.
	var running sync.WaitGroup
	figures := make([]counts, len(names))
	for i, name := range names {
		figures[i] = counts{}
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				share := (*faults + len(names) - 1) / len(names)
				steps := schedule(*seed, name, kinds, share)
				if testing.Short() && !w.long {
					steps = deal(steps, i, len(names))
				}
				newLane(t, w, name, figures[i]).soak(steps)
			})
		})
	}
	running.Wait()
	t.Logf("seed %d, %s\n%s", *seed, time.Since(began).Round(time.Second), tabulate(names, figures))
}

// counts are one source's figures, by their labels.
type counts map[string]int

func tabulate(names []string, figures []counts) string {
	totals := counts{}
	for _, c := range figures {
		for label, n := range c {
			totals[label] += n
		}
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\t%s\tall\n", strings.Join(names, "\t"))
	for _, label := range slices.Sorted(maps.Keys(totals)) {
		fmt.Fprint(table, label, "\t")
		for _, c := range figures {
			fmt.Fprint(table, c[label], "\t")
		}
		fmt.Fprintln(table, totals[label])
	}
	_ = table.Flush() // A builder takes everything.
	return text.String()
}
