package soak

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
	"github.com/freshet-cdc/freshet/test/internal/writes"
)

// mongodb is a replica set of three.
type mongodb struct {
	t        *testing.T
	set      *rig.MongoDB
	database *mongo.Database
	// first is the index of the primary.
	first atomic.Int64
	// field, if there is one, is the newest that documents are given.
	field []string
}

func newMongoDB(t *testing.T) database {
	set := rig.StartMongoDB(t, rig.MongoDBOptions{Members: 3})
	m := &mongodb{t: t, set: set, database: set.Client.Database(set.NewDatabase(t))}
	// On a stalled machine the members would otherwise hold elections that are in no schedule.
	var reply struct{ Config bson.M }
	drive.Must(t, bson.Unmarshal(set.Command(t, "admin", `{"replSetGetConfig": 1}`), &reply))
	reply.Config["version"], reply.Config["settings"] = 1000, bson.M{"electionTimeoutMillis": patience.Milliseconds(), "heartbeatIntervalMillis": 500}
	await(t, "the new settings", func() bool {
		return set.Client.Database("admin").RunCommand(t.Context(), bson.M{"replSetReconfig": reply.Config}).Err() == nil
	})
	return m
}

// url keeps the driver to the link, which it would otherwise leave for the members' own addresses.
func (m *mongodb) url(link string) string {
	hosts, more := m.set.Hosts(), ""
	if link != "" {
		hosts, more = link, "&directConnection=true"
	}
	return fmt.Sprintf("mongodb://%s@%s/%s?authSource=admin%s", rig.MySQLUser, hosts, m.schema(), more)
}

func (m *mongodb) primary() string    { return m.set.Members[m.first.Load()].Addr() }
func (m *mongodb) schema() string     { return m.database.Name() }
func (m *mongodb) key() string        { return "_id" }
func (m *mongodb) settings() []string { return []string{"documents: top-level-type"} }

// create turns post-images on for the tables with an account, since a look-up may show a later value.
func (m *mongodb) create(table string) error {
	return m.database.CreateCollection(m.t.Context(), table, options.CreateCollection().SetChangeStreamPreAndPostImages(bson.M{"enabled": table != scratch}))
}

// apply repeats a transaction that the server says it has aborted, as when the client has yet to learn of a crash.
func (m *mongodb) apply(all []writes.Write, commit bool) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		err := writes.MongoDB(m.database, all, commit, m.field...)
		if labeled, ok := errors.AsType[mongo.LabeledError](err); !ok || !labeled.HasErrorLabel("TransientTransactionError") || time.Now().After(deadline) {
			return err
		}
	}
}

func (m *mongodb) alter(change alteration) error {
	ctx, collection := m.t.Context(), m.database.Collection(change.table)
	switch change.action {
	case empty:
		return errors.Join(collection.Drop(ctx), m.create(change.table))
	case addIndex:
		if err := collection.Indexes().DropAll(ctx); err != nil {
			return err
		}
		_, err := collection.Indexes().CreateOne(ctx, mongo.IndexModel{Keys: bson.M{change.column: 1}})
		return err
	case addColumn, addFilled:
		m.field = []string{change.column}
	default:
		m.field = nil
	}
	return nil
}

func (m *mongodb) restart(crashed func()) {
	first := m.first.Load()
	m.set.Members[first].Kill()
	crashed()
	drive.Must(m.t, m.set.Members[first].Start())
	m.elect(first)
}

func (m *mongodb) standBy(func()) {}

func (m *mongodb) failOver(crashed func()) {
	old := m.first.Load()
	m.set.Members[old].Kill()
	crashed()
	m.elect((old+1)%3, (old+2)%3)
	drive.Must(m.t, m.set.Members[old].Start())
}

// elect makes a primary of the first of some members that can win.
func (m *mongodb) elect(members ...int64) {
	turn := 0
	await(m.t, "an election", func() bool {
		i := members[turn%len(members)]
		turn++
		ctx, cancel := context.WithTimeout(m.t.Context(), 10*time.Second)
		defer cancel()
		client, err := m.set.Members[i].Direct()
		drive.Must(m.t, err)
		defer func() { _ = client.Disconnect(ctx) }() // It has nothing open.
		m.first.Store(i)
		return client.Database("admin").RunCommand(ctx, bson.M{"replSetStepUp": 1}).Err() == nil
	})
	await(m.t, "the new primary", func() bool {
		_, err := m.set.Client.Database("elections").Collection("won").InsertOne(m.t.Context(), bson.M{})
		return err == nil
	})
}

func (m *mongodb) wantEqual(lake audit.Lake) { lake.EqualMongoDB(m.t, m.set) }
