package export

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// jobOnMongoDB returns a job, and a way to run commands in its database.
func jobOnMongoDB(t *testing.T, mode string) (*flinkJob, func(commands ...string)) {
	t.Helper()
	t.Parallel()
	server, bare := mongodb.Get(t), drive.Bare(t)
	bare.Database = server.NewDatabase(t)
	p := newFlinkJob(t, bare, keys{
		"source.type": "mongodb", "source.hosts": server.Hosts(), "source.database.name": bare.Database,
		"source.collection.list": bare.Table("carts"), "mongodb.deserialization.mode": mode,
	})
	return p, func(commands ...string) {
		t.Helper()
		for _, command := range commands {
			server.Command(t, p.Database, command)
		}
	}
}

func insert(documents string) string { return `{"insert": "carts", "documents": [` + documents + `]}` }

const (
	objectID = "0123456789abcdef01234567"
	cart     = `"ship-to": "Bergen", "n": 2, "big": {"$numberLong": "3"}, "at": {"$date": "1970-01-01T00:00:01Z"}, "by": {"$oid": "` + objectID + `"}`
)

func TestFlinkMongoDBDocuments(t *testing.T) {
	p, do := jobOnMongoDB(t, "doc-string")
	p.set(keys{"collection.name.map": keys{"carts": "carts-v2"}})
	do(insert(`{"_id": {"$oid": "` + objectID + `"}, ` + cart + `, "in": {"at": {"$date": "1970-01-01T00:00:02Z"}, "big": {"$numberLong": "4"}}}`))
	p.run(0, "sync")
	do(insert(`{"_id": 7, "n": 1}`))
	p.run(0, "sync")
	do(`{"update": "carts", "updates": [{"q": {"_id": 7}, "u": {"n": 2}}]}`, `{"delete": "carts", "deletes": [{"q": {"_id": 7}, "limit": 1}]}`)
	p.run(0, "sync")
	directory := p.Directory("carts_v2")
	p.wantColumns(directory, "_id string!, doc string!, _op string!, _ts INT64!, _txn_op_index string!")
	p.want("SELECT _op, _id, doc, '[' || _txn_op_index || ']' FROM "+p.files(directory)+" ORDER BY _op",
		"DELETE 7 {} [0]", `INSERT 7 {"n":1} [0]`,
		"READ "+objectID+` {"ship_to":"Bergen","n":2,"big":"3","at":1000,"by":"\"`+objectID+`\"","in":{"at":{"$date":2000},"big":{"$numberLong":"4"}}} []`,
		`UPDATE 7 {"n":2} [0]`)
	p.want("SELECT "+p.offset()+" BETWEEN max(_ts) - 1000 AND epoch_ms(now()) FROM "+p.files(directory)+" WHERE _op <> 'READ'", "true")
	p.run(0, "verify")
}

func TestFlinkMongoDBTopLevelFields(t *testing.T) {
	p, do := jobOnMongoDB(t, "")
	do(insert(`{"_id": "a", ` + cart + `}`))
	p.run(0, "sync")
	p.wantColumns(p.Directory("carts"), "_id string, ship_to string, n INT64, big INT64, at string, by string, _op string!, _ts INT64!, _txn_op_index string!")
	p.want("SELECT COLUMNS('^(_id|[a-c].*|n|ship_to)$') FROM "+p.files(p.Directory("carts")), "a Bergen 2 3 1000 "+objectID)
}

// The earlier job wrote its clock for the first document's event, when the second was in the oplog and still unread.
func TestFlinkMongoDBOffsetAheadOfTheData(t *testing.T) {
	p, do := jobOnMongoDB(t, "doc-string")
	do(insert(`{"_id": 1}`), insert(`{"_id": 2}`))
	clock := time.Now().Add(time.Second)
	p.leave(p.Directory("carts"), "part-old-0", fmt.Sprintf("SELECT '1' AS _id, '{}' AS doc, 'INSERT' AS _op, %d AS _ts, '0' AS _txn_op_index", clock.UnixMilli()))
	drive.Await(t, "the clock", func() bool { return time.Now().After(clock) })
	do(insert(`{"_id": 3}`))

	p.leaveOffset("1000000000000")
	drive.Contains(t, p.run(2, "sync").Stderr, "the oplog only goes back to", "start with a snapshot")
	p.leaveOffset(strconv.FormatInt(clock.UnixMilli(), 10))
	drive.Contains(t, p.run(0, "sync").Stderr, "does not have all of the margin")
	p.run(0, "sync")
	p.want("SELECT _op, _id FROM "+p.files(p.Directory("carts"))+" ORDER BY _id", "INSERT 1", "INSERT 1", "INSERT 2", "INSERT 3")

	// The margin is what found the second.
	p.set(keys{"sink.path": "ods/again", "freshet.margin": "1ms"})
	p.leaveOffset(strconv.FormatInt(clock.UnixMilli()+1, 10))
	p.run(0, "sync")
	p.want("SELECT _id FROM "+p.files("again/"+p.Directory("carts")), "3")
}
