package mongodb

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/credential"
)

// farewell bounds the closing of a cursor or a client, which the server would also see to by itself.
const farewell = 2 * time.Second

// topology is a kind of deployment.
type topology int

const (
	standalone topology = iota
	replicaSet
	cluster
	// documentDB has a change stream, but no oplog and no cluster-wide clock.
	documentDB
)

// server is a pool of connections to a deployment. It is safe for concurrent use.
type server struct {
	client   *mongo.Client
	url      config.URL
	topology topology
	// modern servers, from 6.0, have post-images and report all DDL.
	modern bool
}

type greeting struct {
	SetName        string
	Msg            string
	MaxWireVersion int
	OperationTime  bson.Timestamp
	Clock          bson.Raw `bson:"$clusterTime"`
	LastWrite      struct {
		OpTime, MajorityOpTime struct{ TS bson.Timestamp }
	}
	ConfigSvr                   int
	LastCommittedOpTime         *bson.Timestamp
	IsImplicitDefaultMajorityWC *bool
}

// inCluster reports whether the server is a shard or a config server. Asking for its role takes a
// privilege, so this goes by fields that no other server sends. Which of them come depends on the version.
func (g greeting) inCluster() bool {
	return g.SetName != "" && (g.ConfigSvr != 0 || g.LastCommittedOpTime != nil || g.IsImplicitDefaultMajorityWC != nil)
}

func dial(ctx context.Context, login config.URL) (*server, error) {
	settings, err := clientOptions(login)
	if err != nil {
		return nil, err
	}
	s := &server{url: login}
	s.url.Password = config.Secret{}
	if s.client, err = mongo.Connect(settings); err != nil {
		return nil, fmt.Errorf("connect to %s: %w; check the source's url", s.url, err)
	}
	hello, err := s.greet(ctx, settings.ReadPreference)
	if err == nil && hello.inCluster() {
		err = s.partOfCluster(hello.SetName)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	const wire60 = 17
	switch {
	case strings.Contains(login.Host, ".docdb.amazonaws.com"), hello.SetName != "" && hello.Clock == nil && hello.LastWrite.OpTime.TS.IsZero():
		s.topology = documentDB
	case hello.Msg == "isdbgrid":
		s.topology = cluster
	case hello.SetName != "":
		s.topology = replicaSet
	}
	s.modern = hello.MaxWireVersion >= wire60 && s.topology != documentDB
	return s, nil
}

func clientOptions(login config.URL) (*options.ClientOptions, error) {
	scheme, hosts := "mongodb://", strings.TrimSuffix(login.Addr()+","+login.Seeds, ",")
	if login.SRV {
		scheme, hosts = "mongodb+srv://", login.Host
	}
	if login.User != "" {
		escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
		scheme += escape(login.User) + ":" + escape(login.Password.Reveal()) + "@"
	}
	query := strings.TrimSuffix(fmt.Sprintf("tls=%t&%s", login.TLS != config.TLSDisabled, login.Options), "&")
	settings := options.Client().SetAppName("freshet").ApplyURI(scheme + hosts + "/" + url.QueryEscape(login.Database) + "?" + query)
	secure, err := credential.TLS(login, "")
	if secure == nil {
		return settings, err
	}
	return settings.SetTLSConfig(secure), nil
}

func (s *server) close() {
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	_ = s.client.Disconnect(ctx) // The sockets are closed either way.
}

// greet asks the primary, unless it is given another preference.
func (s *server) greet(ctx context.Context, preference *readpref.ReadPref) (hello greeting, err error) {
	settings := options.RunCmd()
	if preference != nil {
		settings.SetReadPreference(preference)
	}
	err = s.client.Database("admin").RunCommand(ctx, bson.M{"isMaster": 1}, settings).Decode(&hello)
	return hello, s.explain(err, "connect", "")
}

// primary returns a database as its newest member has it, whatever the URL prefers.
func (s *server) primary(database string) *mongo.Database {
	return s.client.Database(database, options.Database().SetReadPreference(readpref.Primary()))
}

// durable returns a database whose reads see nothing that could be rolled back.
func (s *server) durable(database string) *mongo.Database {
	if s.topology == documentDB {
		return s.primary(database)
	}
	return s.client.Database(database, options.Database().SetReadConcern(readconcern.Majority()))
}

func (s *server) collection(name change.Name) *mongo.Collection {
	return s.durable(name.Database).Collection(name.Table)
}

// after runs reads that wait until all up to a time is visible. A clock from
// another client vouches for a time that this one's servers may not have heard of.
func (s *server) after(ctx context.Context, at instant, clock bson.Raw, read func(context.Context, *mongo.Session) error) error {
	causal := s.topology == replicaSet || s.topology == cluster
	session, err := s.client.StartSession(options.Session().SetCausalConsistency(causal))
	if err != nil {
		return err
	}
	defer session.EndSession(context.WithoutCancel(ctx))
	if causal && clock != nil {
		signed, _ := bson.Marshal(bson.M{"$clusterTime": clock}) // A document always marshals.
		err = session.AdvanceClusterTime(signed)
	}
	if err == nil && causal && at != 0 {
		err = session.AdvanceOperationTime(at.timestamp())
	}
	if err != nil {
		return err
	}
	return read(mongo.NewSessionContext(ctx, session), session)
}

// clockOf returns the latest time that a session's servers have told it of.
func clockOf(session *mongo.Session) instant {
	seconds, ordinal, _ := session.ClusterTime().Lookup("$clusterTime", "clusterTime").TimestampOK()
	return instantOf(bson.Timestamp{T: seconds, I: ordinal})
}

// release closes a cursor or a stream, also after its context has ended.
func release(ctx context.Context, cursor interface{ Close(context.Context) error }) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	_ = cursor.Close(ctx) // The server also lets it time out.
}
