package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/freshet-cdc/freshet/internal/rig"
)

// mongoCount is the number of documents, and then of changes.
const mongoCount = 500_000

// mongoDatabase implements database.
type mongoDatabase struct {
	server *rig.MongoDB
	// discard is the baseline's program.
	discard string
}

func startMongoDB(b *bench) (database, error) {
	if err := rig.Compile(b.path("discard"), "./test/bench/discard"); err != nil {
		return nil, err
	}
	// conda-forge's 8.0 is a debug build, whose slowness would flatter every ratio. The oplog has to hold ten backlogs.
	server, err := rig.NewMongoDB(rig.MongoDBOptions{Version: "7.0", Stock: true, Flags: []string{"--oplogSize=8000"}})
	return &mongoDatabase{server: server, discard: b.path("discard")}, err
}

func (db *mongoDatabase) String() string { return "MongoDB" }

func (db *mongoDatabase) Close() error { return db.server.Close() }

// editsOf writes documents that derive from a number, as does their _id.
func editsOf[D any](db *mongoDatabase, name string, document func(n int) D, update func() bson.M) edits {
	ctx, collection := context.Background(), db.server.Client.Database("bench").Collection(name, options.Collection().SetWriteConcern(writeconcern.W1()))
	between := func(first, count int) bson.M {
		return bson.M{"_id": bson.M{"$gte": orderID(first), "$lt": orderID(first + count)}}
	}
	return edits{
		insert: func(first, count int) error {
			documents := make([]D, count)
			for i := range documents {
				documents[i] = document(first + i)
			}
			_, err := collection.InsertMany(ctx, documents)
			return err
		},
		update: func(first, count int) error {
			_, err := collection.UpdateMany(ctx, between(first, count), update())
			return err
		},
		remove: func(first, count int) error {
			_, err := collection.DeleteMany(ctx, between(first, count))
			return err
		},
	}
}

func (db *mongoDatabase) loadOrders() (int, error) {
	fmt.Fprintln(os.Stderr, "loading MongoDB's documents")
	return mongoCount, shape{rows: mongoCount}.fill(editsOf(db, "orders", newOrder, nil))
}

func (db *mongoDatabase) changeOrders(more bool) (err error) {
	fmt.Fprintln(os.Stderr, "loading MongoDB's changes")
	const rounds = mongoCount / 100
	i, end := 0, rounds
	if more {
		i, end = rounds, 10*rounds
	}
	e := editsOf(db, "orders", newOrder, func() bson.M {
		return bson.M{"$set": bson.M{"status": []string{"returned", "refunded"}[i/rounds%2]}}
	})
	for ; i < end && err == nil; i++ {
		gone := i*100 + 91
		if more {
			gone = mongoCount + 1 + (i-rounds)*60
		}
		err = errors.Join(e.insert(mongoCount+1+i*60, 60), e.update(i%rounds*100+1, 30), e.remove(gone, 10))
	}
	return err
}

func (db *mongoDatabase) edits(s shape) edits {
	return editsOf(db, s.table, func(n int) bson.D {
		document := bson.D{{Key: "_id", Value: orderID(n)}, {Key: "counter", Value: int32(0)}}
		for i, c := range s.columns {
			document = append(document, bson.E{Key: "c" + strconv.Itoa(i), Value: c.mongodb(n + i*1009)})
		}
		return document
	}, func() bson.M { return bson.M{"$inc": bson.M{"counter": 1}} })
}

func (db *mongoDatabase) load(s shape) error { return s.fill(db.edits(s)) }

func (db *mongoDatabase) change(s shape) error { return s.backlog(db.edits(s)) }

func (db *mongoDatabase) contest(table, name string, count int, flags ...string) contest {
	url := db.server.URL("bench")
	return contest{
		url: url, table: table, baselineName: name, goal: baselineGoal,
		baseline: func() *exec.Cmd {
			return exec.Command(db.discard, append(flags, "-url", url, "-collection", table, "-count", strconv.Itoa(count))...)
		},
		// Writing its data out is no part of either command's work.
		before: func() error {
			return db.server.Client.Database("admin").RunCommand(context.Background(), bson.M{"fsync": 1}).Err()
		},
	}
}

func (db *mongoDatabase) snapshot(table string, rows int) contest {
	return db.contest(table, "discarding raw documents", rows)
}

// capture has a baseline that gets no documents for the updates, which Freshet has to look up.
func (db *mongoDatabase) capture(table string, changes int) (contest, error) {
	ctx := context.Background()
	stream, err := db.server.Client.Database("bench").Watch(ctx, mongo.Pipeline{})
	if err != nil {
		return contest{}, err
	}
	return db.contest(table, "discarding raw events", changes, "-after", stream.ResumeToken().Lookup("_data").StringValue()), stream.Close(ctx)
}

func (db *mongoDatabase) peer() peerSource {
	return peerSource{driver: "mongodb", namespace: "bench", settings: fmt.Sprintf(`"hosts": [%q], "authdb": "admin"`, db.server.Hosts())}
}
