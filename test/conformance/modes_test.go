package conformance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/test/internal/drive"
	"github.com/freshet-cdc/freshet/test/internal/writes"
)

func TestSnapshotAndThenChanges(t *testing.T) {
	each(t, func(p *pipeline) {
		p.fill("a", 50)
		p.configure("snapshot: {chunk_rows: 7}")
		p.Run(0, "sync")
		p.do("a", insert, 51, 53)
		p.do("a", update, 1, 2)
		p.do("a", remove, 3, 3)
		p.do("a", move, 4, 4)
		drive.Must(p.t, p.db.apply([]writes.Write{{Table: "a", Kind: remove, ID: 5}}, false))
		p.fill("later", 5)
		p.Run(0, "sync")
		p.WantOps("a", "c=4 d=2 r=50 u=2")
		p.wantEqual("a", "later")
		if idle := p.Run(0, "sync", "--json").Report(); idle.Files != 0 || !idle.CaughtUp || idle.Position == "" {
			p.t.Errorf("an idle run reports %+v", idle)
		}
	})
}

func TestShortWindowsEndBetweenTransactions(t *testing.T) {
	each(t, func(p *pipeline) {
		p.fill("a", 1)
		p.configure("window: 1ns")
		p.Run(0, "sync")
		for first := 10; first < 50; first += 10 {
			p.do("a", insert, first, first+4)
		}
		var changes, runs int64
		for caughtUp := false; !caughtUp && runs < 100; runs++ {
			report := p.Run(0, "capture", "--json").Report()
			drive.Equal(p.t, "changes beyond whole transactions", report.Changes%5, 0)
			changes, caughtUp = changes+report.Changes, report.CaughtUp
		}
		if p.wantEqual("a"); changes != 20 || runs < 2 {
			p.t.Errorf("got %d changes in %d runs", changes, runs)
		}
	})
}

func TestCDCModeCopiesOnlyChangesUntilAsked(t *testing.T) {
	each(t, func(p *pipeline) {
		p.fill("a", 10)
		p.configure("mode: cdc")
		p.Run(0, "sync")
		p.do("a", update, 1, 2)
		p.Run(0, "sync")
		p.WantOps("a", "u=2")
		p.Run(0, "snapshot")
		p.WantOps("a", "r=10 t=1 u=2")
		p.wantEqual("a")
	})
}

func TestStartAtATime(t *testing.T) {
	each(t, func(p *pipeline) {
		p.fill("a", 10)
		var settings []string
		if strings.HasPrefix(p.db.url(), "postgres") {
			// It keeps no log for anyone who has no slot.
			p.db.(sqlDatabase).Exec(p.t, "CREATE PUBLICATION own FOR TABLE a", "RESET ROLE",
				"SELECT pg_create_logical_replication_slot('own', 'pgoutput')")
			settings = []string{"slot: own", "publication: own"}
		}
		p.do("a", update, 1, 3)
		// Some logs count whole seconds, and MySQL's must be a second older than the time.
		at := time.Now().Truncate(time.Second).Add(2 * time.Second)
		time.Sleep(time.Until(at) + 50*time.Millisecond)
		p.do("a", insert, 11, 12)
		p.configure(append(settings, "mode: cdc", "start: "+at.UTC().Format(time.RFC3339))...)
		p.Run(0, "sync")
		p.WantOps("a", "c=2")
	})
}

func TestSnapshotModeCopiesOnceAndAgainWhenAsked(t *testing.T) {
	each(t, func(p *pipeline) {
		p.fill("a", 10)
		p.configure("mode: snapshot")
		p.Run(0, "sync")
		p.do("a", remove, 1, 2)
		p.Run(0, "sync")
		p.WantOps("a", "r=10")
		p.Run(0, "snapshot")
		p.WantOps("a", "r=18 t=1")
		p.wantEqual("a")
		p.Run(0, "teardown", "erp").Prints("nothing that Freshet created")

		p.configure()
		p.do("a", remove, 3, 3)
		p.Run(0, "sync")
		p.do("a", remove, 4, 4)
		p.Run(0, "sync")
		p.wantEqual("a")
	})
}

func TestWhereLimitsSnapshotsAndRefills(t *testing.T) {
	each(t, func(p *pipeline) {
		p.fill("a", 30)
		p.configure("table_options: {a: {where: '"+p.db.above(20)+"'}}", "snapshot: {chunk_rows: 4}")
		p.Run(0, "sync")
		p.WantOps("a", "r=10")
		p.do("a", update, 1, 1)
		p.Run(0, "snapshot", "erp", "a", "--where", p.db.above(10))
		p.WantOps("a", "r=20 u=1")
		p.Run(0, "snapshot", "erp", "a", "--where", p.db.above(27))
		p.WantOps("a", "r=23 u=1")
		p.Run(2, "snapshot", "erp", "a", "--where", "{no (such").Says("correct the where")
		p.wantState("a", "live")
	})
}

func TestADryRunLeavesNothing(t *testing.T) {
	each(t, func(p *pipeline) {
		p.fill("a", 3)
		drive.Equal(p.t, "snapshot rows", strings.Count(p.Run(0, "sync", "--dry-run").Stdout, `"op":"r"`), 3)
		if _, err := os.Stat(filepath.Join(p.Dir, "lake")); err == nil {
			p.t.Error("it made the lake")
		}
		p.Run(0, "teardown", "erp").Prints("nothing that Freshet created")
		p.Run(0, "sync")
		p.do("a", update, 1, 2)
		drive.Equal(p.t, "updates", strings.Count(p.Run(0, "sync", "--dry-run").Stdout, `"op":"u"`), 2)
		p.Run(0, "sync")
		p.WantOps("a", "r=3 u=2")
	})
}

func TestTheSelectionChanges(t *testing.T) {
	each(t, func(p *pipeline) {
		p.fill("a", 3)
		p.fill("b", 3)
		for i, tables := range []string{"a", "a, b", "b", "a, b"} {
			p.configure("tables: [" + tables + "]")
			p.Run(0, "sync")
			p.do("a", insert, 10+i, 10+i)
			p.do("b", insert, 10+i, 10+i)
			p.Run(0, "sync")
			p.wantEqual(strings.Split(tables, ", ")...)
		}
	})
}
