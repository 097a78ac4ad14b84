package mongodb

import (
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// A stream of one collection is invalidated by each of these, and one of a database by the last.
func TestDropRenameAndInvalidate(t *testing.T) {
	t.Parallel()
	for name, tables := range map[string]string{"collection": "[c]", "database": "[c, d]", "deployment": "[c, nowhere.c]"} {
		test := func(_ *testing.T, p *project) {
			p.configure("on_ddl: evolve", "tables: "+tables)
			p.numbered("c", 1, 1)
			p.sync()
			wantOnly := func(id string) {
				p.converge()
				p.want("c", "SELECT _id FROM log WHERE _seq > (SELECT max(_seq) FROM log WHERE _op = 't') GROUP BY 1", id)
			}
			p.do(`{"drop": "c"}`)
			p.numbered("c", 2, 2)
			wantOnly("2")
			p.numbered("tmp", 3, 3)
			p.rename("tmp", "c")
			wantOnly("3")
			p.do(`{"aggregate": "c", "pipeline": [{"$set": {"_id": 4}}, {"$out": "c"}], "cursor": {}}`)
			wantOnly("4")
			p.do(`{"dropDatabase": 1}`)
			p.sync()
			p.wantState("c", "retired")
			p.numbered("c", 5, 5)
			wantOnly("5")
			drive.Equal(p.t, "collections", len(p.Lake.Status(p.t).Tables), 1)
		}
		t.Run(name, func(t *testing.T) { onEitherShared(t, test) })
	}
}

func TestStatementsHaltByDefaultAndAreRecorded(t *testing.T) {
	core.onReplicaSet(t, func(_ *testing.T, p *project) {
		p.numbered("a", 1, 2)
		p.numbered("b", 1, 2)
		p.sync()
		p.do(`{"createIndexes": "b", "indexes": [{"key": {"n": 1}, "name": "n"}]}`)
		p.converge()
		p.rename("a", "moved")
		p.do(`{"drop": "b"}`)
		p.numbered("b", 7, 7)
		p.Run(3, "sync").Prints(p.fill("rename DB.a to DB.moved"), p.fill("drop DB.b"))
		p.WantOps("b", "r=2")
		p.Run(0, "resume")
		p.converge()
		p.wantState("a", "retired")
		p.WantOps("b", "c=1 r=2 t=1")
		p.wantStatements("rename DB.a to DB.moved a halted", "rename DB.a to DB.moved moved resnapshot", "drop DB.b b halted", "create DB.b b halted")
	})
}

func TestChangeOfFormBeginsAVersion(t *testing.T) {
	newest.onReplicaSet(t, func(t *testing.T, p *project) {
		p.numbered("c", 1, 2)
		p.sync()
		p.numbered("c", 3, 3)
		p.configure("documents: top-level-type")
		p.Shell(0, p.Run(3, "sync").Prints("from doc-string to top-level-type").Mend())
		p.converge()
		drive.Equal(t, "columns", strings.Join(p.Lake.Table(t, p.Table("c")).Columns, " "), "_id _id_type n")
		p.WantOps("c", "r=2")
	})
}

func TestViewsAndTimeSeriesAreNotCopied(t *testing.T) {
	core.onReplicaSet(t, func(t *testing.T, p *project) {
		p.numbered("c", 1, 1)
		p.sync()
		p.do(`{"create": "v", "viewOn": "c"}`, `{"create": "ts", "timeseries": {"timeField": "at"}}`)
		p.insert("ts", `{"at": {"$date": "2024-01-01T00:00:00Z"}}`)
		p.insert("system.js", `{"_id": "f"}`)
		p.Run(3, "sync").Prints("time series", "exclude it")
		drive.Equal(t, "collections", len(p.Lake.Status(t).Tables), 2)
		p.configure("tables: [c, v]")
		p.Run(3, "sync").Prints("it is a view")
		p.configure("tables: [v]")
		drive.Contains(t, p.Run(1, "sync").Stderr, "is a view")
		p.configure("exclude: [ts]")
		p.Run(0, "resume")
		p.converge()
	})
}
