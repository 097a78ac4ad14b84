package mongodb

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// now returns a stream's token for the present place.
func (p *project) now() string {
	p.t.Helper()
	stream, err := p.collection("c").Watch(p.t.Context(), mongo.Pipeline{})
	drive.Must(p.t, err)
	defer stream.Close(p.t.Context())
	return stream.ResumeToken().Lookup("_data").StringValue()
}

// smallOplog also has checkpoints taken often, since the server drops no entry before one.
func smallOplog() []string { return []string{"--oplogSize=2", "--syncdelay=1"} }

// roll writes to another database until the oplog has dropped the present place, and calls meanwhile after each write.
func (p *project) roll(meanwhile func()) {
	p.t.Helper()
	ctx, settings := p.t.Context(), options.ChangeStream().SetResumeAfter(bson.M{"_data": p.now()}).SetMaxAwaitTime(100*time.Millisecond)
	noise := p.server.NewDatabase(p.t)
	drive.Await(p.t, "the oplog to roll over", func() bool {
		p.server.Command(p.t, noise, `{"insert": "noise", "documents": [{"pad": "`+strings.Repeat("n", 200_000)+`"}]}`)
		meanwhile()
		stream, err := p.collection("c").Watch(ctx, mongo.Pipeline{}, settings)
		if err == nil {
			defer stream.Close(ctx)
			stream.TryNext(ctx)
			stream.TryNext(ctx)
			err = stream.Err()
		}
		return err != nil && strings.Contains(err.Error(), "ChangeStreamHistoryLost")
	})
}

func TestQuietCollectionAndARollingOplog(t *testing.T) {
	test := func(sharded bool) func(*testing.T, string) {
		return func(t *testing.T, version string) {
			p := newProject(t, rig.StartMongoDB(t, rig.MongoDBOptions{Version: version, Sharded: sharded, Flags: smallOplog()}))
			p.numbered("c", 1, 1)
			p.sync()
			p.numbered("c", 2, 2)
			ample := *p.Run(0, "sync", "--json").Report().LogSecondsLeft
			began := time.Now()
			p.roll(func() { p.sync() })
			p.numbered("c", 3, 3)
			// The oplog now reaches back no further than the test, and not at all to the first run.
			if left := *p.Run(0, "sync", "--json").Report().LogSecondsLeft; left > 2*time.Since(began).Seconds()+10 || left <= 0 || ample < 30 {
				t.Errorf("the seconds left in the oplog went from %v to %v", ample, left)
			}
			p.WantOps("c", "c=2 r=1")
			if p.cursor().Token == "" {
				t.Error("the offset file has no token")
			}

			p.numbered("c", 4, 4)
			p.roll(func() {})
			before := p.cursor()
			p.Run(3, "sync").Prints("stale", "oplog")
			mend := p.Run(3, "sync").Mend()
			drive.Equal(t, "the position", p.cursor(), before)
			p.Shell(0, mend)
			p.converge()
			p.WantOps("c", "c=2 r=5 t=1")

			late := newProject(t, p.server)
			late.numbered("c", 1, 2)
			late.configure("mode: cdc", "start: 2020-01-01T00:00:00Z")
			late.Run(1, "sync").Says("cannot be followed from where it was to start")
			late.configure("mode: cdc", "start: earliest")
			late.converge()
		}
	}
	onEither(t, func(t *testing.T) { core.versions(t, test(false)) }, func(t *testing.T) { newest.versions(t, test(true)) })
}

func TestIdleRunsMoveThePosition(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, p *project) {
		p.numbered("c", 1, 1)
		p.sync()
		for range 3 {
			before := p.cursor()
			p.server.Command(t, p.server.NewDatabase(t), `{"insert": "elsewhere", "documents": [{}]}`)
			drive.Equal(t, "caught up", p.Run(0, "capture", "--json").Report().CaughtUp, true)
			if after := p.cursor(); after.Time == before.Time || after.Token == before.Token {
				t.Errorf("the position went from %v to %v", before, after)
			}
		}
		// With the shortest window, too, it reaches the head.
		p.configure("window: 1ns")
		p.numbered("c", 2, 2)
		p.converge()
	}
	t.Run("replica set", func(t *testing.T) { core.onReplicaSet(t, test) })
	t.Run("cluster", func(t *testing.T) { core.onCluster(t, test) })
}

// The token of each of these has _typeBits beside its _data.
func TestResumingAfterEachTypeOfID(t *testing.T) {
	core.versions(t, func(t *testing.T, version string) {
		p := newProject(t, rig.StartMongoDB(t, rig.MongoDBOptions{Version: version, Flags: []string{"--setParameter=writePeriodicNoops=false"}}))
		p.do(`{"create": "c"}`)
		p.sync()
		for _, id := range []string{"2.5", `{"$numberDecimal": "0.10"}`, `{"$numberDouble": "NaN"}`, `{"k": 1e300}`, "9007199254740995"} {
			p.insert("c", `{"_id": `+id+`}`)
			p.sync()
			drive.Contains(t, p.cursor().Token, ".")
		}
		p.converge()
		p.WantOps("c", "c=5")
	})
}

func TestStart(t *testing.T) {
	test := func(t *testing.T, p *project) {
		p.numbered("c", 1, 1)
		at := time.Now().Truncate(time.Second).Add(2 * time.Second)
		time.Sleep(time.Until(at))
		stream, err := p.collection("c").Watch(t.Context(), mongo.Pipeline{})
		drive.Must(t, err)
		defer stream.Close(t.Context())
		p.numbered("c", 2, 2)
		p.numbered("c", 3, 3)
		drive.Equal(t, "an event", stream.Next(t.Context()), true)
		token := stream.Current.Lookup("_id", "_data").StringValue()
		for start, want := range map[string]string{"earliest": "c=3", at.UTC().Format(time.RFC3339): "c=2", "'" + token + "'": "c=1", "latest": ""} {
			q := newProject(t, p.server)
			q.Database, q.url = p.Database, p.url
			q.configure("mode: cdc", "start: "+start)
			q.sync()
			drive.Equal(t, "rows from "+start, q.Lake.Ops(t, q.Directory("c")), want)
		}
		p.configure("mode: cdc", "start: 2099-01-01T00:00:00Z")
		p.Run(2, "sync").Says("in the future")
	}
	onEitherShared(t, test)
}

func TestAnotherDeploymentIsNotFollowed(t *testing.T) {
	newest.versions(t, func(t *testing.T, version string) {
		// The others have been running for longer, so their oplogs cover the position.
		others := []*rig.MongoDB{replicaSets()[version].Get(t), clusters()[version].Get(t)}
		p := newProject(t, rig.StartMongoDB(t, rig.MongoDBOptions{Version: version}))
		p.numbered("c", 1, 1)
		p.sync()
		p.numbered("c", 2, 2)
		own := p.url
		for _, other := range others {
			other.Command(t, other.NewDatabase(t), `{"insert": "c", "documents": [{}]}`)
			p.url = strings.Replace(own, p.server.Hosts(), other.Hosts(), 1)
			p.configure()
			p.Run(3, "sync").Prints("another deployment")
		}
		p.url = own
		p.configure()
		p.converge()
		p.WantOps("c", "c=1 r=1")

		q := newProject(t, others[0])
		q.numbered("c", 1, 1)
		q.configure("snapshot: {url: '" + own + "'}")
		q.Run(0, "capture")
		p.numbered("c", 4, 4)
		drive.Contains(t, q.Run(2, "sync").Stderr, "snapshot.url", "not of the deployment")
	})
}

func TestFailoverAndSecondaries(t *testing.T) {
	core.versions(t, func(t *testing.T, version string) {
		p := newProject(t, rig.StartMongoDB(t, rig.MongoDBOptions{Version: version, Members: 3}))
		lagging, err := p.server.Members[2].Direct()
		drive.Must(t, err)
		defer func() { drive.Must(t, lagging.Disconnect(context.Background())) }()
		command := func(client *mongo.Client, text string) error {
			return client.Database("admin").RunCommand(t.Context(), p.parse(text)).Err()
		}

		// A snapshot from a member that is behind waits for it.
		p.numbered("c", 1, 9)
		p.do(`{"insert": "c", "documents": [{"_id": 10}], "writeConcern": {"w": 3}}`)
		drive.Must(t, command(lagging, `{"configureFailPoint": "rsSyncApplyStop", "mode": "alwaysOn"}`))
		p.numbered("c", 11, 20)
		p.configure(fmt.Sprintf("snapshot: {url: 'mongodb://%s@%s/DB?authSource=admin&directConnection=true'}", rig.MySQLUser, p.server.Members[2].Addr()))
		p.Run(0, "capture")
		snapshot := p.Start("sync")
		time.Sleep(time.Second) // Too short a wait only weakens the test.
		drive.Must(t, command(lagging, `{"configureFailPoint": "rsSyncApplyStop", "mode": "off"}`))
		snapshot.Wait(0)
		p.WantOps("c", "r=20")

		// The primary dies under a writer and a follower.
		p.configure()
		var written atomic.Int64
		stop, stopped := make(chan struct{}), make(chan error, 1)
		go func() {
			for {
				select {
				case <-stop:
					stopped <- nil
					return
				default:
				}
				if _, err := p.collection("c").InsertOne(t.Context(), bson.M{}); err != nil {
					stopped <- err
					return
				}
				written.Add(1)
			}
		}()
		follower := p.Start("sync", "--follow")
		drive.Await(t, "changes", func() bool { return p.Lake.Table(t, p.Table("c")).Inserts > 0 })
		p.server.Members[0].Kill()
		drive.Await(t, "a new primary", func() bool { return command(lagging, `{"replSetStepUp": 1}`) == nil || p.hasPrimary() })
		before := written.Load()
		drive.Await(t, "writes to the new primary", func() bool { return written.Load() > before+20 })
		close(stop)
		drive.Must(t, <-stopped)
		drive.Await(t, "the follower to catch up", func() bool { return p.Lake.Table(t, p.Table("c")).Inserts >= written.Load() })
		follower.Signal(os.Kill)
		follower.Ended()

		p.url += "&readPreference=secondary"
		p.configure()
		p.update("c", `{"_id": 1}`, `{"$set": {"n": 0}}`)
		p.converge()
		p.WantOps("c", fmt.Sprintf("c=%d r=20 u=1", written.Load()))
	})
}

func (p *project) hasPrimary() bool {
	ctx, cancel := context.WithTimeout(p.t.Context(), 300*time.Millisecond)
	defer cancel()
	return p.server.Client.Ping(ctx, nil) == nil
}

// The driver resumes by itself here, in the middle of a transaction.
func TestStreamThatBreaksOffRepeatsNothing(t *testing.T) {
	core.versions(t, func(t *testing.T, version string) {
		p := newProject(t, rig.StartMongoDB(t, rig.MongoDBOptions{Version: version}))
		p.do(`{"create": "c"}`)
		p.sync()
		p.transaction(func(ctx context.Context) error {
			_, err := p.collection("c").InsertMany(ctx, slices.Repeat([]bson.M{{}}, 10_000))
			return err
		})
		p.admin(`{"configureFailPoint": "failCommand", "mode": {"times": 2}, "data": {"failCommands": ["getMore"], "closeConnection": true, "appName": "freshet"}}`)
		p.sync()
		p.WantOps("c", "c=10000")
		drive.Equal(t, "broken connections", p.server.Command(t, "admin", `{"configureFailPoint": "failCommand", "mode": "off"}`).Lookup("count").AsInt64(), 2)
	})
}
