package mongodb

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

func TestSyncWithNoConfig(t *testing.T) {
	core.onReplicaSet(t, func(t *testing.T, p *project) {
		p.numbered("orders", 1, 10)
		url := p.server.URL(p.Database)
		p.Run(0, "sync", url, "lake").Prints("10 snapshot rows")
		p.numbered("orders", 11, 12)
		p.update("orders", `{"_id": 1}`, `{"$set": {"n": "one"}}`)
		p.update("orders", `{"_id": 2}`, `{"other": true}`)
		p.delete("orders", `{"_id": 3}`)
		for range 2 {
			p.Run(0, "sync", url, "lake")
		}
		p.Lake.Source = "mongodb"
		p.Lake.EqualMongoDB(t, p.server)
		p.Lake.Sound(t)
		drive.Equal(t, "rows", p.Lake.Ops(t, "mongodb_"+p.Database+"__orders"), "c=2 d=1 r=10 u=2")
	})
}

func TestUpdateOfADocumentThatHasGone(t *testing.T) {
	core.onReplicaSet(t, func(_ *testing.T, p *project) {
		p.numbered("c", 1, 2)
		p.sync()
		p.update("c", `{"_id": 1}`, `{"$set": {"v": 2}}`)
		p.delete("c", `{"_id": 1}`)
		p.numbered("c", 3, 3)
		p.converge()
		p.WantOps("c", "c=1 d=1 r=2")
	})
}

func TestLookUpFindsNoDocumentOfAnotherCollection(t *testing.T) {
	core.onReplicaSet(t, func(_ *testing.T, p *project) {
		p.configure("on_ddl: evolve")
		p.numbered("c", 1, 1)
		p.sync()
		p.update("c", `{"_id": 1}`, `{"$set": {"n": 2}}`)
		p.do(`{"drop": "c"}`)
		p.insert("c", `{"_id": 1, "n": "of the second"}`)
		p.converge()
		p.WantOps("c", "c=1 r=1 t=1")
	})
}

func TestPostImagesShowEachStep(t *testing.T) {
	since6.onReplicaSet(t, func(_ *testing.T, p *project) {
		p.do(`{"create": "with", "changeStreamPreAndPostImages": {"enabled": true}}`, `{"create": "without"}`)
		p.sync()
		for _, name := range []string{"with", "without"} {
			p.numbered(name, 1, 1)
			p.update(name, `{"_id": 1}`, `{"$inc": {"n": 1}}`)
			p.update(name, `{"_id": 1}`, `{"$inc": {"n": 1}}`)
		}
		p.converge()
		const steps = "SELECT _op, doc->>'n' FROM log ORDER BY _seq"
		p.want("with", steps, "c 1", "u 2", "u 3")
		p.want("without", steps, "c 1", "u 3", "u 3")
	})
}

func TestEventsOver16MB(t *testing.T) {
	large := func(t *testing.T, p *project) {
		if p.do(`{"create": "c"}`); p.modern() {
			p.do(`{"collMod": "c", "changeStreamPreAndPostImages": {"enabled": true}}`)
		}
		p.sync()
		p.insert("c", `{"_id": 1, "s": "`+strings.Repeat("a", 9e6)+`"}`)
		p.update("c", `{"_id": 1}`, `{"$set": {"s": "`+strings.Repeat("b", 9e6)+`"}}`)
		p.numbered("c", 2, 2)
		p.sync()
		// Its event is too large with no description, since the token and the key repeat the _id.
		id := strings.Repeat("k", 7000)
		_, err := p.collection("c").InsertOne(t.Context(), bson.M{"_id": id, "s": strings.Repeat("c", 16<<20-len(id)-100)})
		drive.Must(t, err)
		if p.server.Shards != nil && !p.modern() {
			p.Run(3, "sync").Prints("exceeds 16 MB")
			p.WantOps("c", "c=2 u=1")
			return
		}
		p.sync()
		p.want("c", "SELECT _op, left(doc->>'s', 1), length(doc->>'s') FROM log WHERE _op <> 'r' AND _id <> '2' ORDER BY _seq",
			"c a 9000000", "u b 9000000", fmt.Sprint("c c ", 16<<20-len(id)-100))
		p.want("c", "SELECT count(*) FROM log WHERE _id = '2'", "1")
	}
	onEitherShared(t, large)
}

func TestLookUpsOfLargeDocuments(t *testing.T) {
	newest.onReplicaSet(t, func(_ *testing.T, p *project) {
		for id := range 12 {
			p.insert("c", fmt.Sprintf(`{"_id": %d, "s": %q}`, id, strings.Repeat("a", 2<<20)))
		}
		p.sync()
		p.do(`{"update": "c", "updates": [{"q": {}, "u": {"$set": {"n": 1}}, "multi": true}]}`)
		p.sync()
		p.want("c", "SELECT count(DISTINCT _id), count(*), min(doc->>'n'), min(length(doc->>'s')) FROM log WHERE _op = 'u'", "12 12 1 2097152")
	})
}

func TestTransactionsKeepTheirOrderAndAreNeverSplit(t *testing.T) {
	core.versions(t, func(t *testing.T, version string) {
		p := newProject(t, rig.StartMongoDB(t, rig.MongoDBOptions{Version: version}))
		p.do(`{"create": "a"}`, `{"create": "b"}`)
		p.sync()
		p.transaction(func(ctx context.Context) error {
			_, first := p.collection("a").InsertOne(ctx, bson.M{"_id": 1})
			_, second := p.collection("b").InsertOne(ctx, bson.M{"_id": 1})
			_, third := p.collection("a").DeleteOne(ctx, bson.M{"_id": 1})
			_, fourth := p.collection("a").InsertOne(ctx, bson.M{"_id": 1, "again": true})
			return errors.Join(first, second, third, fourth)
		})
		// More than one reply holds, and then more than is held back.
		for _, size := range []int{1, 2500} {
			p.transaction(func(ctx context.Context) error {
				documents := make([]bson.M, 9000)
				for i := range documents {
					documents[i] = bson.M{"pad": strings.Repeat("p", size)}
				}
				_, err := p.collection("b").InsertMany(ctx, documents)
				return err
			})
		}
		p.configure("window: 1ns")
		var changes []int64
		drive.Await(t, "capture to catch up", func() bool {
			if report := p.Run(0, "capture", "--json").Report(); report.Changes > 0 {
				changes = append(changes, report.Changes)
			}
			return p.Lake.Status(t).CaughtUp
		})
		drive.Equal(t, "the changes of each run", fmt.Sprint(changes), "[4 9000 9000]")
		p.want("a", "SELECT _op, _seq - min(_seq) OVER (), count(DISTINCT _position) OVER () FROM log ORDER BY _seq", "c 0 1", "d 2 1", "c 3 1")
		p.WantOps("b", "c=18001")
		p.Lake.Sound(t)
	})
}

func TestNewCollectionKeepsItsFirstChanges(t *testing.T) {
	t.Parallel()
	first := func(_ *testing.T, p *project) {
		p.configure("mode: cdc")
		p.numbered("old", 1, 3)
		p.sync()
		p.numbered("new", 1, 2)
		p.delete("new", `{"_id": 1}`)
		p.do(`{"create": "empty"}`)
		p.sync()
		p.numbered("empty", 1, 1)
		p.sync()
		p.Lake.EqualMongoDB(p.t, p.server, p.Table("new"), p.Table("empty"))
		p.WantOps("old", "")
		p.WantOps("new", "c=2 d=1")
		p.WantOps("empty", "c=1")
	}
	t.Run("replica set", func(t *testing.T) { core.onReplicaSet(t, first) })
	t.Run("cluster", func(t *testing.T) { core.onCluster(t, first) })
}

func TestEachScopeOfStreamSurvivesAChangeOfSelection(t *testing.T) {
	core.onReplicaSet(t, func(t *testing.T, p *project) {
		other := p.server.NewDatabase(t)
		write := func(n int) {
			p.numbered("b.x", n, n)
			p.server.Command(t, other, fmt.Sprintf(`{"insert": "a", "documents": [{"_id": %d}]}`, n))
			p.numbered("a", n, n)
		}
		// One collection, a database with a filter, a whole one, and the deployment.
		for n, selection := range [][]string{
			{"tables: [a]"}, {"tables: [a]"}, {"exclude: [b.*, 'DB.b*']"}, {"tables: ['DB.?', 'DB.b.[x]']"}, {}, {"tables: [DB.*, " + other + ".a]"},
			{"tables: [DB.*, " + other + ".a]"}, {"tables: [a]"},
		} {
			p.configure(selection...)
			write(n)
			p.converge()
		}
		p.WantOps("a", "c=7 r=1")
		p.WantOps("b_x", "c=3 r=4")
		drive.Equal(t, "rows of the other database", p.Lake.Ops(t, "erp_"+other+"__a"), "c=1 r=6")
	})
}
