package mongodb

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/sample"
	"github.com/freshet-cdc/freshet/internal/suite"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// inEachForm gives the collections doc_string, top_level_string and top_level_type those forms, and any further options.
func (p *project) inEachForm(more string, options ...string) (names []string) {
	options = append(options, "table_options:")
	for _, form := range forms() {
		names = append(names, strings.ReplaceAll(form, "-", "_"))
		options = append(options, fmt.Sprintf("  DB.%s: {documents: %s, %s}", names[len(names)-1], form, more))
	}
	p.configure(options...)
	return names
}

func TestRandomDocumentsDownEachPath(t *testing.T) {
	core.onReplicaSet(t, func(t *testing.T, p *project) {
		random := sample.BSON{Rand: rand.New(rand.NewPCG(31, 1)), Odd: true}
		names := p.inEachForm("", "snapshot: {chunk_rows: 100}")
		write := func() (count int) {
			for range suite.Short(120, 300) {
				id := random.Value(2)
				document := append(bson.D{{Key: "_id", Value: id}}, random.Document(0)...)
				for i, name := range names {
					// The server refuses an _id that it has, and some types for one.
					_, err := p.collection(name).InsertOne(t.Context(), document)
					if _, refused := errors.AsType[mongo.WriteException](err); !refused {
						drive.Must(t, err)
					}
					if err == nil && i == 0 {
						count++
					}
				}
			}
			return count
		}
		read := write()
		p.converge()
		inserted := write()
		p.converge()
		p.verified()
		for _, name := range names {
			p.do(`{"update": "` + name + `", "updates": [{"q": {}, "u": {"$set": {"looked up": true}}, "multi": true}]}`)
		}
		p.converge()
		p.verified()
		for _, name := range names {
			p.delete(name, "{}")
		}
		p.converge()
		for _, name := range names {
			p.WantOps(name, fmt.Sprintf("c=%d d=%d r=%d u=%[2]d", inserted, read+inserted, read))
		}
		if min(read, inserted) < suite.Short(40, 100) {
			t.Errorf("the server took only %d and %d documents", read, inserted)
		}
	})
}

func TestValuesThatPlainJSONRefuses(t *testing.T) {
	newest.onReplicaSet(t, func(_ *testing.T, p *project) {
		const fields = `"a":{"$numberDouble":"NaN"},"b":[{"$numberDouble":"-Infinity"}],"n":{"d":{"$date":{"$numberLong":"400000000000000"}}},` +
			`"m":{"$numberDecimal":"0.10"},"l":9007199254740995,"s":"NaN","f":1.0}`
		names := p.inEachForm("")
		for id := range 2 {
			for _, name := range names {
				p.insert(name, fmt.Sprintf(`{"_id":%d,%s`, id, fields))
			}
			p.converge()
		}
		p.want("doc_string", "SELECT _op, doc FROM log ORDER BY _seq", `r {"_id":0,`+fields, `c {"_id":1,`+fields)
		const columns = "SELECT DISTINCT a, m, l, s, f, typeof(a), typeof(l), _rescued IS NULL FROM log"
		p.want("top_level_string", columns, `{"$numberDouble":"NaN"} {"$numberDecimal":"0.10"} 9007199254740995 NaN 1.0 VARCHAR VARCHAR true`)
		p.want("top_level_type", strings.Replace(columns, "DISTINCT a", "DISTINCT isnan(a)", 1), "true 0.10 9007199254740995 NaN 1.0 DOUBLE BIGINT true")
	})
}

func TestFoundColumns(t *testing.T) {
	newest.onReplicaSet(t, func(t *testing.T, p *project) {
		p.configure("documents: top-level-type", "table_options: {DB.c: {partition_by: at}, DB.s: {documents: top-level-string}}")
		p.insert("c", `{"_id": 1, "later": null, "n": 1, "at": {"$date": "2020-01-02T03:04:05Z"}}`)
		p.insert("s", `{"_id": 1, "zip": "12345"}`, `{"_id": 2, "zip": 12345}`)
		p.sync()
		p.insert("c", `{"_id": 2.0, "n": "two", "later": 7, "N": true, "_op": "mine"}`)
		p.converge()
		drive.Equal(t, "columns", fmt.Sprint(p.Lake.Table(t, p.Table("c")).Columns), "[_id _id_type n at later n_ _op_]")
		p.want("c", "SELECT _id, coalesce(n, later), dt = '2020-01-02', _rescued FROM log ORDER BY _id",
			`1 1 true {"$exact":"{\"later\":null}"}`, `2 7 false {"$exact":"{\"_id\":2.0}","n":"\"two\""}`)
		p.want("s", "SELECT zip, coalesce(_rescued, '-') FROM log ORDER BY _id", `12345 {"$exact":"{\"zip\":\"12345\"}"}`, "12345 -")
		p.restore()
	})
}

func TestWritersAgreeOnFoundColumns(t *testing.T) {
	newest.onReplicaSet(t, func(t *testing.T, p *project) {
		p.configure("documents: top-level-type", "snapshot: {chunk_rows: 10, parallel: 8}")
		var documents []string
		for n := range 200 {
			documents = append(documents, fmt.Sprintf(`{"_id": %d, "mixed": %s, "f%d": 1, "%s": 1}`, n, []string{"1", `"x"`, "0.5"}[n/10%3], n/7, []string{"x", "X"}[n/10%2]))
		}
		p.insert("c", documents...)
		p.Run(0, "capture")
		p.insert("c", `{"_id": -1, "f3": true, "captured": 1}`)
		p.converge()
		drive.Equal(t, "columns", len(p.Lake.Table(t, p.Table("c")).Columns), 2+1+29+2+1)
		p.verified()
	})
}

func TestTooManyFieldsStopOnlyTheirCollection(t *testing.T) {
	newest.onReplicaSet(t, func(t *testing.T, p *project) {
		p.configure("documents: top-level-string")
		p.numbered("c", 1, 1)
		p.sync()
		wide := bson.M{}
		for n := range 1001 {
			wide[fmt.Sprint("user", n)] = n
		}
		_, err := p.collection("c").InsertOne(t.Context(), wide)
		drive.Must(t, err)
		p.numbered("other", 1, 1)
		mend := p.Run(3, "sync").Prints("more than 1000", "documents: doc-string").Mend()
		p.WantOps("other", "c=1")
		p.configure("documents: top-level-string", "table_options: {DB.c: {documents: doc-string}}")
		p.Shell(0, mend)
		p.converge()
	})
}

func TestMixedIDsAreChunkedCompletely(t *testing.T) {
	core.onReplicaSet(t, func(t *testing.T, p *project) {
		ids := []string{"1", "2", "2.5", "3", `"1"`, `"b"`, `"C"`, `"a"`, `{"$oid": "0123456789abcdef01234567"}`, `{"$date": {"$numberLong": "0"}}`, `{"k": 1}`,
			`{"$uuid": "01234567-89ab-cdef-0123-456789abcdef"}`, "null", `{"$minKey": 1}`, `{"$maxKey": 1}`, `{"$numberDouble": "NaN"}`, "true"}
		kinds := map[string]string{"plain": "", "collated": `, "collation": {"locale": "en", "strength": 2, "numericOrdering": true}`, "capped": `, "capped": true, "size": 100000`}
		if p.modern() {
			kinds["clustered"] = `, "clusteredIndex": {"key": {"_id": 1}, "unique": true}`
			kinds["both"] = kinds["clustered"] + kinds["collated"]
		}
		for name, settings := range kinds {
			p.do(`{"create": "` + name + `"` + settings + `}`)
			for _, id := range ids {
				p.insert(name, `{"_id": `+id+`}`)
			}
		}
		// A cap on the rate leaves one range, so each chunk goes on from the last. It is slow enough to be killed in.
		p.configure("snapshot: {chunk_rows: 2, parallel: 1, max_rows_per_second: 10}")
		first := p.Start("sync", "--debug")
		drive.Await(t, "two chunks", func() bool { return strings.Count(first.Stderr.String(), "read a chunk") >= 2 })
		first.Signal(os.Kill)
		drive.Equal(t, "the first run's end", first.Ended(), "signal: killed")
		p.configure("snapshot: {chunk_rows: 2}")
		p.converge()
		for name := range kinds {
			p.WantOps(name, fmt.Sprint("r=", len(ids)))
		}
		p.want("plain", "SELECT _id_type FROM log WHERE _id = '1' ORDER BY 1", "number", "string")
		p.restore()
	})
}

func TestEqualIDsAreOneKey(t *testing.T) {
	core.onReplicaSet(t, func(_ *testing.T, p *project) {
		p.do(`{"create": "c", "collation": {"locale": "en", "strength": 2}}`)
		p.insert("c", `{"_id": 1}`, `{"_id": {"k": 1}}`, `{"_id": "a"}`, `{"_id": "b"}`, `{"_id": "c"}`)
		p.sync()
		p.update("c", `{"_id": 1}`, `{"_id": 1.0, "v": 1}`)
		p.update("c", `{"_id": {"k": 1}}`, `{"_id": {"k": 1.0}, "v": 1}`)
		p.update("c", `{"_id": "A"}`, `{"$set": {"v": 1}}`)
		p.update("c", `{"_id": "b"}`, `{"$set": {"v": 1}}`)
		p.delete("c", `{"_id": "B"}`)
		p.delete("c", `{"_id": "C"}`)
		p.insert("c", `{"_id": "B"}`)
		p.converge()
		p.want("c", "SELECT _op, _id FROM log WHERE _op <> 'r' ORDER BY _seq", "u 1", `u {"k":1}`, "u a", "d b", "d c", "c B")
		p.restore()
	})
}

func TestCappedCollectionLosesItsOldest(t *testing.T) {
	core.onReplicaSet(t, func(_ *testing.T, p *project) {
		p.do(`{"create": "c", "capped": true, "size": 100000, "max": 3}`)
		p.numbered("c", 1, 3)
		p.sync()
		p.numbered("c", 4, 5)
		p.converge()
		p.WantOps("c", "c=2 d=2 r=3")
	})
}

func TestWhere(t *testing.T) {
	newest.onReplicaSet(t, func(_ *testing.T, p *project) {
		p.numbered("c", 1, 50)
		for where, says := range map[string]string{"n > 5": "not a filter in Extended JSON", `{"n": {"$above": 5}}`: "$above", `{"n": 1} {"n": 2}`: "not JSON"} {
			p.configure(`table_options: {DB.c: {where: '` + where + `'}}`)
			p.Run(2, "sync").Says(says, "correct the where")
		}
		p.configure("snapshot: {chunk_rows: 7}", `table_options: {DB.c: {where: '{"n": {"$gt": 20}}'}}`)
		p.sync()
		p.wantAs("c", audit.Expect{Where: `{"n": {"$gt": 20}}`})
		p.Run(0, "snapshot", "erp", p.Table("c"), "--where", `{"n": {"$lt": 24}}`)
		p.WantOps("c", "r=33")
	})
}

func TestPartitionByIgnoresCase(t *testing.T) {
	newest.onReplicaSet(t, func(_ *testing.T, p *project) {
		p.configure("documents: top-level-type", "table_options: {DB.c: {partition_by: createdat}}")
		p.insert("c", `{"_id": 1, "createdAt": {"$date": "2020-01-01T00:00:00Z"}}`)
		p.sync()
		drive.Contains(p.t, p.Lake.Files(p.t, p.Directory("c"))[0], "dt=2020-01-01")
	})
}
