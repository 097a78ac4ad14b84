package mongodb

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

func (p *project) shard(collection, key string) {
	p.t.Helper()
	p.do(fmt.Sprintf(`{"createIndexes": %q, "indexes": [{"key": %s, "name": "shard", "collation": {"locale": "simple"}}]}`, collection, key))
	p.admin(fmt.Sprintf(`{"shardCollection": "DB.%s", "key": %s, "collation": {"locale": "simple"}}`, collection, key))
}

// spread moves the documents whose n is from 10 up to the second shard. The first keeps them as orphans for a while.
func (p *project) spread(collection string) {
	p.t.Helper()
	p.admin(`{"split": "DB.`+collection+`", "middle": {"n": 10}}`, `{"moveChunk": "DB.`+collection+`", "find": {"n": 10}, "to": "shard1"}`)
}

func TestMigrationAndChangedShardKeyValues(t *testing.T) {
	core.onCluster(t, func(t *testing.T, p *project) {
		p.configure("snapshot: {chunk_rows: 4}")
		for _, name := range []string{"early", "c"} {
			p.numbered(name, 1, 20)
			p.shard(name, `{"n": 1}`)
		}
		p.spread("early")
		p.converge()
		p.spread("c")
		p.converge()
		p.WantOps("early", "r=20")
		p.WantOps("c", "r=20")
		drive.Equal(t, "key", fmt.Sprint(p.Lake.Table(t, p.Table("c")).Key), "[_id _id_type _shard_key]")

		p.update("c", `{"n": 1}`, `{"$set": {"n": -1}}`)
		p.update("c", `{"n": 2}`, `{"$set": {"n": 22}}`)
		p.update("c", `{"n": 3}`, `{"n": -3}`)
		p.update("c", `{"n": 4}`, `{"$unset": {"n": 1}}`)
		p.update("c", `{"n": 15}`, `{"$set": {"v": 1}}`)
		p.converge()
		p.want("c", "SELECT _id, _op, _shard_key FROM log WHERE _op <> 'r' ORDER BY _id, _op DESC",
			`1 d {"n":1}`, `1 c {"n":-1}`, `15 u {"n":15}`, `2 d {"n":2}`, `2 c {"n":22}`, `3 d {"n":3}`, `3 c {"n":-3}`, `4 d {"n":4}`, `4 c {"n":null}`)

		// Each is looked up only after it has moved again, or gone.
		p.update("c", `{"n": 5}`, `{"$set": {"v": 1}}`)
		p.update("c", `{"n": 5}`, `{"$set": {"n": -5}}`)
		p.update("c", `{"n": -5}`, `{"$set": {"n": 55}}`)
		p.update("c", `{"n": 6}`, `{"$set": {"n": -6}}`)
		p.delete("c", `{"_id": {"$in": [4, 6]}}`)
		p.converge()
		p.restore()
	})
}

func TestTwinsOnTwoShards(t *testing.T) {
	core.onCluster(t, func(_ *testing.T, p *project) {
		for _, name := range []string{"c", "chained"} {
			p.do(`{"create": "` + name + `", "collation": {"locale": "en", "strength": 2}}`)
			p.shard(name, `{"n": 1}`)
			p.spread(name)
			for _, id := range []string{"1", "2", `"a"`, `"b"`, `{"k": 1}`} {
				p.insert(name, `{"_id": `+id+`, "n": 1}`, `{"_id": `+strings.NewReplacer("a", "A", "2", "2.0").Replace(id)+`, "n": 11}`)
			}
		}
		p.configure("snapshot: {chunk_rows: 1, max_rows_per_second: 1000}", "tables: [chained]")
		p.converge()
		p.configure("snapshot: {chunk_rows: 1}")
		p.converge()
		p.update("c", `{"_id": 1, "n": 11}`, `{"$set": {"v": 1}}`)
		p.delete("c", `{"_id": 2, "n": 1}`)
		p.converge()
		p.WantOps("chained", "r=10")
		p.WantOps("c", "d=1 r=10 u=1")
	})
}

func TestEachNewShardKeyBeginsAVersion(t *testing.T) {
	core.onCluster(t, func(t *testing.T, p *project) {
		p.configure("on_ddl: evolve")
		p.numbered("c", 1, 20)
		p.sync()
		directories := map[string]bool{p.Directory("c"): true}
		steps := []func(){
			func() { p.shard("c", `{"n": 1}`) },
			func() {
				p.do(`{"createIndexes": "c", "indexes": [{"key": {"n": 1, "m": 1}, "name": "finer"}]}`)
				p.admin(`{"refineCollectionShardKey": "DB.c", "key": {"n": 1, "m": 1}}`)
			},
		}
		for i, step := range steps {
			p.delete("c", fmt.Sprintf(`{"_id": %d}`, 1+i))
			step()
			p.insert("c", fmt.Sprintf(`{"_id": %d, "n": 1, "m": 1}`, 100+i))
			p.delete("c", fmt.Sprintf(`{"_id": %d}`, 10+i))
			p.converge()
			directories[p.Lake.Table(t, p.Table("c")).Directory] = true
		}
		drive.Equal(t, "versions", len(directories), 3)
		p.want(p.Database+"_ddl", "SELECT regexp_extract(statement, 'by [a-z, ]*[a-z]') FROM log WHERE action = 'new_version' ORDER BY _seq", "by n", "by n, m")
	})
}

func TestResharding(t *testing.T) {
	newest.versions(t, func(t *testing.T, version string) {
		p := newProject(t, rig.StartMongoDB(t, rig.MongoDBOptions{Version: version, Sharded: true}))
		p.configure("on_ddl: evolve")
		p.numbered("c", 1, 20)
		p.numbered("plain", 1, 2)
		p.shard("c", `{"n": 1}`)
		p.sync()
		p.update("c", `{"n": 1}`, `{"$set": {"m": 1}}`)
		p.admin(`{"reshardCollection": "DB.c", "key": {"m": 1}, "numInitialChunks": 1}`)
		p.delete("c", `{"_id": 2}`)
		p.converge()
		if version < "8" {
			return
		}
		p.admin(`{"moveCollection": "DB.plain", "toShard": "shard1"}`, `{"unshardCollection": "DB.c", "toShard": "shard0"}`)
		p.numbered("plain", 3, 3)
		p.delete("c", `{"_id": 3}`)
		p.converge()
		p.WantOps("plain", "c=1 r=2")
	})
}

func TestShardIsRefused(t *testing.T) {
	core.onCluster(t, func(_ *testing.T, p *project) {
		p.numbered("c", 1, 5)
		shard := strings.Replace(p.url, p.server.Hosts(), p.server.Shards[0].Addr(), 1)
		router := p.url
		for _, p.url = range []string{shard, shard + "&directConnection=true"} {
			for _, mode := range []string{"snapshot+cdc", "snapshot"} {
				p.configure("mode: " + mode)
				p.Run(2, "sync").Says("replica set shard0", "sharded cluster", "mongos")
			}
		}
		p.url = router
		p.configure("snapshot: {url: '" + shard + "'}")
		p.Run(2, "sync").Says("replica set shard0", "mongos")
		p.configure()
		p.converge()
		p.WantOps("c", "r=5")
	})
}

func TestMovePrimary(t *testing.T) {
	core.onCluster(t, func(_ *testing.T, p *project) {
		p.configure("on_ddl: evolve")
		p.numbered("c", 1, 5)
		p.sync()
		p.admin(`{"movePrimary": "DB", "to": "shard1"}`)
		p.numbered("c", 6, 6)
		p.converge()
	})
}

func TestWritesToOrphansChangeNothing(t *testing.T) {
	core.onCluster(t, func(_ *testing.T, p *project) {
		p.numbered("c", 1, 20)
		p.shard("c", `{"n": 1}`)
		p.spread("c")
		p.update("c", `{"n": 15}`, `{"$set": {"keep": true}}`)
		p.update("c", `{"n": 17}`, `{"$set": {"keep": true}}`)
		p.converge()
		// These go to both shards, and the first one's orphans have no such field.
		p.delete("c", `{"keep": {"$exists": false}, "_id": {"$in": [5, 15, 16]}}`)
		p.do(`{"update": "c", "updates": [{"q": {"keep": {"$exists": false}, "_id": 17}, "multi": true,
			"u": [{"$replaceWith": {"_id": "$_id", "n": "$n", "a": 1, "b": 2, "c": 3}}]}]}`)
		p.delete("c", `{"n": 1}`)
		p.numbered("c", 1, 1)
		p.converge()
		p.want("c", "SELECT _op FROM log WHERE _id = '1' ORDER BY _seq", "r", "d", "c")
	})
}
