package upgrade

import (
	"slices"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// entry is one of the oplog, without what belongs to a session.
type entry struct {
	Op   string         `bson:"op"`
	NS   string         `bson:"ns"`
	UUID *bson.Binary   `bson:"ui,omitempty"`
	O    bson.D         `bson:"o"`
	O2   bson.D         `bson:"o2,omitempty"`
	Time bson.Timestamp `bson:"ts"`
	Term int64          `bson:"t"`
	V    int64          `bson:"v"`
	Wall bson.DateTime  `bson:"wall"`
}

// writeMongoDB leaves a collection with a column that capture found, and changes still in the oplog.
func writeMongoDB(p project) {
	t, server := p.t, rig.StartMongoDB(p.t, rig.MongoDBOptions{Version: mongoVersion})
	p = p.of("app", server.URL(database))
	insert := func(document string) {
		server.Command(t, database, `{"insert": "carts", "documents": [`+document+`]}`)
	}
	insert(`{"_id": {"$oid": "660a3f000000000000000001"}, "owner": "Zoë", "items": [{"sku": 7}]}`)
	insert(`{"_id": 2, "owner": "Ada"}`)
	p.do(0, "sync")
	insert(`{"_id": "three", "owner": 3, "paid": {"$date": "2024-04-01T05:00:00Z"}}`)
	p.do(0, "sync")
	server.Command(t, database, `{"delete": "carts", "deletes": [{"q": {"_id": 2}, "limit": 1}]}`)

	found, err := server.Client.Database("local").Collection("oplog.rs").Find(t.Context(), bson.D{})
	drive.Must(t, err)
	var entries []entry
	drive.Must(t, found.All(t.Context(), &entries))
	ours := func(e entry) bool { return strings.HasPrefix(e.NS, database+".") }
	var encoded []string
	for _, e := range entries[slices.IndexFunc(entries, ours):] {
		// The position may be at any entry, but the others' content is the server's own, such as its keys.
		if !ours(e) {
			e = entry{Op: "n", O: bson.D{{Key: "msg", Value: "left out"}}, Time: e.Time, Term: e.Term, V: e.V, Wall: e.Wall}
		}
		line, err := bson.MarshalExtJSON(e, true, false)
		drive.Must(t, err)
		encoded = append(encoded, string(line))
	}
	p.writeLines("oplog.ndjson", encoded)
}

// restoreMongoDB applies the oplog to a standalone server, which logs nothing of its own, and makes it the start of a replica set's.
func restoreMongoDB(t *testing.T, sample string) *rig.MongoDB {
	t.Helper()
	server := rig.StartMongoDB(t, rig.MongoDBOptions{Version: mongoVersion, Standalone: true})
	server.Command(t, "admin", `{"grantRolesToUser": "root", "roles": ["__system"]}`)
	server.Command(t, "local", `{"create": "oplog.rs", "capped": true, "size": 16777216}`)
	for _, line := range lines(t, sample, "oplog.ndjson") {
		server.Command(t, "admin", `{"applyOps": [`+line+`]}`)
		server.Command(t, "local", `{"insert": "oplog.rs", "documents": [`+line+`]}`)
	}
	server.Command(t, "admin", `{"fsync": 1}`)
	server.Members[0].Kill()
	drive.Must(t, server.Members[0].Start("--replSet=rs0"))
	drive.Must(t, server.Client.Disconnect(t.Context()))
	var err error
	server.Client, err = server.Members[0].Direct()
	drive.Must(t, err)
	server.Command(t, "admin", `{"replSetInitiate": {"_id": "rs0", "members": [{"_id": 0, "host": "`+server.Addr()+`"}]}}`)
	drive.Await(t, "a primary", func() bool {
		return server.Command(t, "admin", `{"hello": 1}`).Lookup("isWritablePrimary").Boolean()
	})
	return server
}

func resumeMongoDB(t *testing.T, sample string) {
	server := restoreMongoDB(t, sample)
	p := open(t, sample, "app", server.URL(database))
	p.wantStates(0, "shop.carts=live")
	p.stored("columns/*/*.json")
	p.wantOps("shop.carts", "c=1 r=2")

	server.Command(t, database, `{"insert": "carts", "documents": [{"_id": 4, "paid": {"$date": "2024-05-05T00:00:00Z"}, "note": "new"}]}`)
	p.do(0, "sync")
	p.wantOps("shop.carts", "c=2 d=1 r=2")
	p.wantExportedOnce("shop.carts")
	p.wantWhole()
	p.Lake.EqualMongoDB(t, server)
}
