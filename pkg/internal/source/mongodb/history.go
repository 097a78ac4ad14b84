package mongodb

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// witness is an entry of a replica set's oplog. A server that has it has the
// same history up to there: a token proves that only if it is an event's.
type witness struct {
	Time instant `json:"time"`
	// Wall is in milliseconds since 1970.
	Wall int64 `json:"wall"`
}

// entry returns the oplog's first entry at or after a time, or nothing.
func (s *server) entry(ctx context.Context, oplog *mongo.Database, from instant) (witness, error) {
	var found struct {
		TS   bson.Timestamp
		Wall bson.DateTime
	}
	err := oplog.Collection("oplog.rs").FindOne(ctx, bson.M{"ts": bson.M{"$gte": from.timestamp()}},
		options.FindOne().SetProjection(bson.M{"ts": 1, "wall": 1})).Decode(&found)
	if errors.Is(err, mongo.ErrNoDocuments) {
		err = nil
	}
	return witness{Time: instantOf(found.TS), Wall: int64(found.Wall)}, s.explain(err, "read the oplog", readRole("local"))
}

// clusterID is empty for what is no sharded cluster.
func (s *server) clusterID(ctx context.Context) (string, error) {
	if s.topology != cluster {
		return "", nil
	}
	var version struct{ ClusterID bson.ObjectID }
	err := s.primary("config").Collection("version").FindOne(ctx, bson.D{}).Decode(&version)
	return version.ClusterID.Hex(), s.explain(err, "read the cluster's identity", readRole("config"))
}

// heads returns the time of the last write, and that of the last one that cannot be rolled back.
func (s *server) heads(ctx context.Context, within scope) (last, durable instant, err error) {
	if s.topology == cluster {
		last, err = s.poll(ctx, within, 0)
		return last, last, err
	}
	hello, err := s.greet(ctx, nil)
	if s.topology == documentDB {
		if last = instantOf(hello.OperationTime); last == 0 {
			last = instantAt(time.Now())
		}
		return last, last, err
	}
	return instantOf(hello.LastWrite.OpTime.TS), instantOf(hello.LastWrite.MajorityOpTime.TS), err
}

// poll opens a stream and closes it, which reaches every shard, and returns the latest of their
// clocks. A shard that has logged nothing since the given time logs a no-op, as for any causal read.
func (s *server) poll(ctx context.Context, within scope, since instant) (latest instant, _ error) {
	err := s.after(ctx, since, nil, func(ctx context.Context, session *mongo.Session) error {
		stream, err := s.watch(ctx, within, nil, options.ChangeStream().SetBatchSize(0))
		if err == nil {
			latest = clockOf(session)
			release(ctx, stream)
		}
		return err
	})
	return latest, s.explain(err, "open the change stream", within.role())
}

// begin returns the cursor of a run that has none.
func (l *Log) begin(ctx context.Context, start config.Start) (c cursor, err error) {
	if c.Cluster, err = l.server.clusterID(ctx); err != nil {
		return c, err
	}
	if _, c.Time, err = l.server.heads(ctx, l.scope); err != nil {
		return c, err
	}
	switch start.Kind {
	case config.StartEarliest:
		c.Time, err = l.server.earliest(ctx, l.scope, c.Time)
	case config.StartTime:
		if start.Time.Add(-start.Margin).After(time.Now()) {
			return c, &config.Error{Cause: "start is in the future", Remedy: "give a time that has passed, or latest"}
		}
		if start.Margin > 0 {
			c.Time, err = l.withMargin(ctx, start, c.Time)
		} else {
			c.Time = min(c.Time, instantAt(start.Time))
		}
	case config.StartPosition:
		at := tokenTime(start.Position)
		if c.Token, c.Scope = start.Position, l.fingerprint; l.server.topology == documentDB {
			at = instantAt(time.Time{}) + 1
		} else if at == 0 || at > c.Time {
			return c, &config.Error{Cause: "start is no resume token of this deployment", Remedy: "give the _data of one of its tokens, or a time"}
		}
		c.Time = at - 1
	}
	if err == nil && l.server.topology == replicaSet {
		c.Witness, err = l.server.entry(ctx, l.server.primary("local"), c.Time)
	}
	return c, err
}

// withMargin goes back from a start by as much of its margin as the oplog has.
func (l *Log) withMargin(ctx context.Context, start config.Start, head instant) (instant, error) {
	wanted := min(head, instantAt(start.Time.Add(-start.Margin)))
	first, err := l.server.earliest(ctx, l.scope, head)
	switch {
	case err != nil, first <= wanted:
		return wanted, err
	case first.time().After(start.Time):
		return 0, &change.LostError{Cause: "the oplog only goes back to " + first.time().Format(time.RFC3339)}
	}
	l.source.logger.Warn("the oplog does not have all of the margin; changes are missing if the earlier job lagged by more than it has",
		"has", start.Time.Sub(first.time()).Truncate(time.Second), "margin", start.Margin)
	return first, nil
}

// check returns a *change.LostError unless the deployment has the history that led to the cursor.
func (l *Log) check(ctx context.Context) error {
	s, c := l.server, l.cursor
	if id, err := s.clusterID(ctx); err != nil {
		return err
	} else if id != c.Cluster || (s.topology == replicaSet) != (c.Witness != witness{}) {
		return &change.LostError{Cause: fmt.Sprintf("%s is another deployment than the one that was read up to %s", s.url, c.Time)}
	}
	if s.topology != replicaSet {
		return nil
	}
	found, err := s.entry(ctx, s.primary("local"), c.Witness.Time)
	if err != nil || found == c.Witness {
		return err
	}
	first, err := s.entry(ctx, s.primary("local"), 0)
	if err != nil {
		return err
	} else if first.Time > c.Witness.Time {
		return &change.LostError{Cause: fmt.Sprintf("the oplog begins at %s, after the position %s: it has rolled over, or is another deployment's", first.Time, c.Time)}
	}
	return &change.LostError{Cause: fmt.Sprintf("the oplog lacks the entry at %s: %s was restored, is behind, or is another deployment", c.Witness.Time, s.url)}
}

// testify moves the witness up to the cursor. If that fails the old one still holds, until the oplog drops it.
func (l *Log) testify(ctx context.Context) {
	if l.server.topology != replicaSet || l.cursor.Witness.Time >= l.cursor.Time {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, farewell)
	defer cancel()
	if found, err := l.server.entry(ctx, l.server.primary("local"), l.cursor.Time); err == nil && found.Time != 0 {
		l.cursor.Witness = found
	}
}
