package engine_test

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/sample"
	"github.com/freshet-cdc/freshet/internal/suite"
)

func TestModelOfMongoDB(t *testing.T) {
	t.Parallel()
	for _, version := range sample.MongoDBVersions() {
		for _, sharded := range suite.Short([]bool{false}, []bool{false, true}) {
			t.Run(fmt.Sprintf("%s sharded=%t", version, sharded), func(t *testing.T) {
				t.Parallel()
				seeds := 3
				if sharded && !suite.Full() {
					seeds = 1
				} else if !sharded && (version == rig.NewestMongoDB || suite.Full()) {
					seeds = 9
				}
				server := rig.StartMongoDB(t, rig.MongoDBOptions{Version: version, Sharded: sharded, Flags: []string{"--setParameter=writePeriodicNoops=false"}})
				runModels(t, seeds, func(t *testing.T, p *play) actor {
					return &mongoActor{play: p, ctx: t.Context(), server: server, database: server.NewDatabase(t)}
				})
			})
		}
	}
}

// mongoActor is a source that does random things. The server refuses some, which is fine. No two inserts share a mark.
type mongoActor struct {
	*play
	ctx      context.Context
	server   *rig.MongoDB
	database string
	// marks are those of the inserts that the lake must have.
	marks            []int
	last, rearranged int
}

func (m *mongoActor) url() string { return m.server.URL(m.database) }

func (m *mongoActor) begin() { m.marks = nil }

func (m *mongoActor) excuse(string) bool { return false }

// try runs a command, in which DB stands for the database, and reports whether all of it succeeded.
func (m *mongoActor) try(ctx context.Context, database, command string) bool {
	var parsed bson.D
	if err := bson.UnmarshalExtJSON([]byte(strings.ReplaceAll(command, "DB", m.database)), false, &parsed); err != nil {
		panic(fmt.Sprint(command, err))
	}
	if m.server.Client.Database(database).RunCommand(ctx, parsed).Err() != nil {
		return false
	}
	m.story = append(m.story, command)
	return true
}

func (m *mongoActor) collection() string { return m.pick("t0", "t0", "t1", "t2") }

func (m *mongoActor) id() string {
	return m.pick("1", "2", "3", "4", "5", "6", "1.0", `{"$numberLong": "2"}`, `"1"`, `"a"`, `"A"`, "2.5", `{"k": 1}`, "null", `{"$oid": "000000000000000000000001"}`)
}

func (m *mongoActor) value() string {
	return m.pick("null", "0", "1", "-7", "2.5", `"x"`, `"7"`, `"é"`, "[1, {}]", `{"n": {"$numberDecimal": "0.10"}}`, `{"$date": "2024-02-29T10:11:12.987Z"}`)
}

func (m *mongoActor) act() {
	switch n := m.random.IntN(100); {
	case n < 75:
		m.write(m.ctx)
	case n < 85:
		m.transact()
	default:
		if m.rearrange() {
			m.rearranged++
		}
	}
}

func (m *mongoActor) write(ctx context.Context) bool {
	m.last++
	name, field := m.collection(), m.pick("a", "b", "k")
	update := func(filter, change string, many bool) bool {
		return m.try(ctx, m.database, fmt.Sprintf(`{"update": %q, "updates": [{"q": %s, "u": %s, "multi": %t}]}`, name, filter, change, many))
	}
	switch m.random.IntN(9) {
	case 0:
		return m.try(ctx, m.database, fmt.Sprintf(`{"delete": %q, "deletes": [{"q": {"_id": %s}, "limit": 0}]}`, name, m.id()))
	case 1:
		return update(fmt.Sprintf(`{"_id": %s, "k": %d}`, m.id(), m.random.IntN(4)), fmt.Sprintf(`{"mark": -%d, "k": %d}`, m.last, m.random.IntN(4)), false)
	case 2:
		return update(fmt.Sprintf(`{"k": %d}`, m.random.IntN(4)), fmt.Sprintf(`{"$set": {"mark": -%d, "k": %d}}`, m.last, m.random.IntN(4)), false)
	case 3, 4:
		return update("{}", fmt.Sprintf(`{"$set": {"mark": -%d, %q: %s}}`, m.last, strings.Replace(field, "k", "c", 1), m.value()), true)
	}
	key := m.pick(`, "k": 0`, `, "k": 1`, `, "k": 2`, `, "k": 3`, "")
	if !m.try(ctx, m.database, fmt.Sprintf(`{"insert": %q, "documents": [{"_id": %s, "mark": %d%s, "a": %s}]}`, name, m.id(), m.last, key, m.value())) {
		return false
	}
	m.marks = append(m.marks, m.last)
	return true
}

// transact writes in a transaction, which any refusal ends. A sharded collection's key can change only here.
func (m *mongoActor) transact() {
	session, err := m.server.Client.StartSession()
	if err != nil {
		panic(err)
	}
	defer session.EndSession(m.ctx)
	marks, story := len(m.marks), len(m.story)
	ctx, ok := mongo.NewSessionContext(m.ctx, session), session.StartTransaction() == nil
	for n := m.random.IntN(3); n >= 0 && ok; n-- {
		ok = m.write(ctx)
	}
	if !ok || session.CommitTransaction(ctx) != nil {
		m.marks, m.story = m.marks[:marks], m.story[:story]
	}
}

func (m *mongoActor) rearrange() bool {
	name, other := m.collection(), m.collection()
	choices := 7
	if m.server.Shards != nil {
		choices = 12
	}
	switch m.random.IntN(choices) {
	case 0:
		return m.try(m.ctx, m.database, fmt.Sprintf(`{"drop": %q}`, name))
	case 1:
		return m.try(m.ctx, "admin", fmt.Sprintf(`{"renameCollection": "DB.%s", "to": "DB.%s", "dropTarget": true}`, name, other))
	case 2:
		pipeline := fmt.Sprintf(`[{"$set": {"mark": 0}}, {"$out": %q}]`, other)
		return m.try(m.ctx, m.database, fmt.Sprintf(`{"aggregate": %q, "pipeline": %s, "cursor": {}}`, name, pipeline))
	case 3, 4:
		settings := m.pick("", `, "collation": {"locale": "en", "strength": 2}`, `, "clusteredIndex": {"key": {"_id": 1}, "unique": true}`)
		return m.try(m.ctx, m.database, fmt.Sprintf(`{"create": %q%s}`, name, settings))
	case 5:
		return m.try(m.ctx, m.database, fmt.Sprintf(`{"collMod": %q, "changeStreamPreAndPostImages": {"enabled": %s}}`, name, m.pick("true", "false")))
	case 6:
		return m.random.IntN(3) == 0 && m.try(m.ctx, m.database, `{"dropDatabase": 1}`)
	case 7, 8:
		index := fmt.Sprintf(`{"createIndexes": %q, "indexes": [{"key": {"k": 1}, "name": "k"}, {"key": {"k": 1, "_id": 1}, "name": "k_id"}]}`, name)
		return m.try(m.ctx, m.database, index) && m.try(m.ctx, "admin", fmt.Sprintf(`{"shardCollection": "DB.%s", "key": {"k": 1}}`, name))
	case 9:
		return m.try(m.ctx, "admin", fmt.Sprintf(`{"refineCollectionShardKey": "DB.%s", "key": {"k": 1, "_id": 1}}`, name))
	}
	m.try(m.ctx, "admin", fmt.Sprintf(`{"split": "DB.%s", "middle": {"k": 2}}`, name))
	return m.try(m.ctx, "admin", fmt.Sprintf(`{"moveChunk": "DB.%s", "find": {"k": 3}, "to": "shard1"}`, name))
}

func (m *mongoActor) judge(t *testing.T, lake audit.Lake) {
	names, err := m.server.Client.Database(m.database).ListCollectionNames(m.ctx, bson.D{})
	if err != nil {
		t.Fatal(err)
	}
	for i := range names {
		names[i] = m.database + "." + names[i]
	}
	if len(names) > 0 {
		lake.EqualMongoDB(t, m.server, names...)
		lake.EqualMongoDB(t, m.server)
	}
	counts := map[string]string{}
	for _, row := range rig.DuckDB(t, "SELECT doc->>'mark', count(*) FROM read_parquet('"+lake.Dir+"/erp_*__t*/*/*.parquet', union_by_name = true) WHERE _op = 'c' GROUP BY 1").Text() {
		counts[row[0]] = row[1]
	}
	for _, mark := range m.marks {
		if count := counts[strconv.Itoa(mark)]; count != "1" {
			t.Errorf("the insert marked %d is in the lake %s times", mark, cmp.Or(count, "0"))
		}
	}
	if m.rearranged == 0 {
		t.Error("the server refused every change of a collection, so this seed proves little")
	}
}
