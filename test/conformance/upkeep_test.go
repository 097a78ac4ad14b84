package conformance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
	"github.com/freshet-cdc/freshet/test/internal/writes"
)

// log returns all of a table's rows, as DuckDB reads them.
func (p *pipeline) log(table string) string {
	p.t.Helper()
	return fmt.Sprint(rig.DuckDB(p.t, "FROM "+p.Lake.Log(p.Directory(table))+" ORDER BY ALL").Text())
}

func (p *pipeline) files(table string) int { return len(p.Lake.Files(p.t, p.Directory(table))) }

// history gives the ids 1 to 10 a snapshot, and four more files.
func (p *pipeline) history(table string) {
	p.fill(table, 10)
	p.Run(0, "sync")
	for _, w := range []writes.Write{{Kind: update, ID: 1, To: 3}, {Kind: update, ID: 1, To: 1}, {Kind: remove, ID: 3, To: 4}, {Kind: insert, ID: 11, To: 12}} {
		p.do(table, w.Kind, w.ID, w.To)
		p.Run(0, "sync")
	}
}

func TestCompactionChangesNoRow(t *testing.T) {
	each(t, func(p *pipeline) {
		p.history("a")
		before := p.log("a")
		p.Run(0, "maintain").Prints("nothing to compact", "younger than --min-age")
		drive.Equal(p.t, "files", p.files("a"), 5)
		p.Run(0, "maintain", "--min-age", "0").Prints("became", "old manifests deleted")
		drive.Equal(p.t, "the log", p.log("a"), before)
		drive.Equal(p.t, "files", fmt.Sprint(p.files("a")), rig.DuckDB(p.t, "SELECT count(DISTINCT dt) FROM "+p.Lake.Log(p.Directory("a"))).Text()[0][0])
		p.do("a", update, 5, 5)
		p.Run(0, "sync")
		p.wantEqual("a")
		p.verify()
	})
}

func TestRetentionKeepsCurrentState(t *testing.T) {
	each(t, func(p *pipeline) {
		p.history("a")
		p.configure("retention: {history: 30d}")
		p.Run(0, "maintain", "--min-age", "0")
		p.WantOps("a", "c=2 d=2 r=10 u=4")
		p.configure("retention: {history: 1ms}")
		p.Run(0, "maintain", "--min-age", "0").Prints("6 superseded rows dropped")
		p.WantOps("a", "c=2 d=2 r=6 u=2")
		values := rig.DuckDB(p.t, "SELECT count("+p.db.columns()[2]+") FROM "+p.Lake.Log(p.Directory("a"))+" WHERE _op = 'd'")
		drive.Equal(p.t, "old values in d rows", values.Text()[0][0], "0")
		p.wantEqual("a")
		p.Run(0, "maintain", "--min-age", "0", "--json").Prints(`"files_removed":0`)

		p.Run(0, "snapshot", "erp", "a")
		p.Run(0, "maintain", "--min-age", "0")
		p.WantOps("a", "r=10 t=1")
		p.wantEqual("a")
	})
}

func TestErasureLeavesOnlyTheKey(t *testing.T) {
	each(t, func(p *pipeline) {
		p.history("a")
		// The id 1 has had the marks 1, 11 and 14.
		traces := func() (count int) {
			for _, mark := range []int{1, 11, 14} {
				count += strings.Count(p.log("a"), writes.Email(mark))
			}
			return count
		}
		drive.Equal(p.t, "traces before", traces(), 3)
		p.Run(2, "erase", "erp", "a", "--key", "999").Says("no row of")
		p.do("a", remove, 1, 1)
		if left := p.Run(0, "erase", "erp", "a", "--key", "1").Prints("erased 4 rows").Stdout; strings.Contains(left, "left to do") {
			p.t.Error(left)
		}
		drive.Equal(p.t, "traces after", traces(), 0)
		p.WantOps("a", "c=2 d=3 r=9 u=2")
		p.wantEqual("a")
		p.Run(0, "erase", "erp", "a", "--key", "2").Prints("the source still had the row")
	})
}

func TestPurgingARetiredTable(t *testing.T) {
	each(t, func(p *pipeline) {
		p.fill("a", 3)
		p.fill("b", 3)
		p.Run(0, "sync")
		p.Run(2, "teardown", "erp", "b", "--purge", "--yes").Says("only a retired table")
		p.configure("exclude: [b]")
		p.Run(0, "sync")
		p.Shell(2, "echo no | freshet teardown erp b --purge")
		drive.Equal(p.t, "files after a no", p.files("b"), 1)
		p.Shell(0, "echo yes | freshet teardown erp --purge").Prints("purged "+p.Table("b"), "1 file")
		drive.Equal(p.t, "files after a yes", p.files("b"), 0)
		p.wantEqual("a")

		p.configure()
		p.Run(0, "sync")
		p.wantEqual("a", "b")
	})
}
