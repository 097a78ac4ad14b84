package conformance

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/test/internal/drive"
	"github.com/freshet-cdc/freshet/test/internal/writes"
)

// verify returns the one table's check.
func (p *pipeline) verify(flags ...string) job.Check {
	p.t.Helper()
	r := p.Run(0, append([]string{"verify", "--json"}, flags...)...)
	d := drive.Decode[drive.Document[job.Verification]](p.t, r.Stdout)
	if len(d.Results) != 1 || len(d.Results[0].Tables) != 1 || d.Results[0].Tables[0].Skipped != "" {
		p.t.Fatalf("want one check from %s", r)
	}
	return d.Results[0].Tables[0]
}

func counts(c job.Check) [3]int64 { return [3]int64{c.Missing.Count, c.Extra.Count, c.Different.Count} }

// loseLastFile deletes a table's newest file.
func (p *pipeline) loseLastFile(table string) string {
	p.t.Helper()
	files := p.Lake.Files(p.t, p.Directory(table))
	drive.Must(p.t, os.Remove(filepath.Join(p.Lake.Dir, files[len(files)-1])))
	return files[len(files)-1]
}

func TestVerifyFindsAndRepairsADeletedFile(t *testing.T) {
	each(t, func(p *pipeline) {
		p.fill("a", 100)
		p.configure("snapshot: {chunk_rows: 30}")
		p.Run(0, "sync")
		p.Run(0, "verify").Prints("equals the source, in 100 rows")
		p.do("a", insert, 101, 103)
		p.do("a", update, 1, 2)
		p.do("a", remove, 7, 7)
		p.Run(0, "sync")
		lost := p.loseLastFile("a")

		found := p.Run(3, "verify").Prints("differs from the source", "missing: 3 rows", "id=101", "extra: 1 row", "id=7", "different: 2 rows", lost)
		p.Shell(0, found.Mend()).Prints("is repaired")
		p.WantOps("a", "d=1 r=105")
		p.wantEqual("a")
		drive.Equal(p.t, "rows compared", p.verify().Rows, 102)
	})
}

func TestVerifyLooksOutsideWhere(t *testing.T) {
	each(t, func(p *pipeline) {
		p.fill("a", 30)
		p.configure("table_options: {a: {where: '" + p.db.above(20) + "'}}")
		p.Run(0, "sync")
		p.do("a", update, 1, 3)
		p.Run(0, "sync")
		p.verify()
		p.do("a", update, 1, 1)
		p.do("a", remove, 2, 2)
		p.Run(0, "sync")
		p.loseLastFile("a")
		drive.Equal(p.t, "differences", counts(p.verify("--repair")), [3]int64{0, 1, 1})
		p.WantOps("a", "d=1 r=11 u=3")
		p.verify()
	})
}

func TestWritesDuringVerifyRaiseNoAlarm(t *testing.T) {
	each(t, func(p *pipeline) {
		p.fill("a", 1000)
		p.configure("snapshot: {chunk_rows: 20, parallel: 2}")
		p.Run(0, "sync")
		stop := p.churn("a", 500)
		var changing, compared int64
		for round := 0; round < 4 || round < 40 && (changing == 0 || compared == 0); round++ {
			check := p.verify()
			changing, compared = changing+check.Changing, compared+check.Rows
			p.Run(0, "maintain", "--min-age", "0")
		}
		stop()
		if changing == 0 || compared == 0 {
			p.t.Errorf("%d keys were written to during the checks, and %d compared", changing, compared)
		}
	})
}

// churn updates, deletes and inserts some of the ids 1 to last, until the function that it returns is called.
func (p *pipeline) churn(table string, last int) (stop func()) {
	ctx, cancel := context.WithCancel(p.t.Context())
	var writing sync.WaitGroup
	writing.Go(func() {
		gone := map[int]bool{}
		for mark := 1; ctx.Err() == nil; mark++ {
			w := writes.Write{Table: table, Kind: update, ID: 1 + mark*37%last, Mark: -mark}
			if gone[w.ID] {
				w.Kind = insert
			} else if mark%3 == 0 {
				w.Kind = remove
			}
			gone[w.ID] = w.Kind == remove
			if err := p.db.apply([]writes.Write{w}, true); err != nil {
				p.t.Error(err)
				return
			}
			time.Sleep(time.Millisecond)
		}
	})
	p.t.Cleanup(writing.Wait)
	return func() {
		cancel()
		writing.Wait()
	}
}
