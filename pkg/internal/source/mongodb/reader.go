package mongodb

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/delay"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mongodb/document"
)

// replicaPatience is how long snapshot.url may take to catch up.
const replicaPatience = 10 * time.Minute

// Reader implements change.Reader.
type Reader struct {
	source *Source
	// Documents are read from replica, which may be the server itself.
	server, replica *server
	catalog         catalog
	hashKey         config.Secret
	// at is zero in snapshot mode. The clock vouches for it.
	at    instant
	clock bson.Raw
}

// Reader implements change.Source.
func (s *Source) Reader(ctx context.Context, at change.Checkpoint) (_ change.Reader, err error) {
	r := &Reader{source: s}
	if r.catalog, _, err = decodeCatalog(at.Catalog); err != nil {
		return nil, err
	}
	if r.hashKey, err = s.hashKey(ctx); err != nil {
		return nil, err
	}
	if r.server, err = s.connect(ctx, s.config.URL); err != nil {
		return nil, err
	}
	if r.replica = r.server; s.config.Snapshot.URL != nil {
		if r.replica, err = s.connect(ctx, *s.config.Snapshot.URL); err != nil {
			return nil, fmt.Errorf("snapshot.url: %w", err)
		}
	}
	if len(at.Position.Cursor) == 0 {
		return r, nil
	}
	c, err := decodeCursor(at.Position)
	if err != nil {
		return nil, err
	}
	if r.at = c.Time; r.server.topology == cluster {
		// This mongos may not have heard of the time that another has reached.
		if _, _, err := r.server.heads(ctx, scopeOf(s.config)); err != nil {
			return nil, err
		}
	}
	hello, err := r.server.greet(ctx, nil)
	if r.clock = hello.Clock; err == nil && r.replica != r.server {
		err = r.awaitReplica(ctx, c)
	}
	return r, err
}

// awaitReplica fails unless snapshot.url has, or comes to have, the history that led to a cursor.
func (r *Reader) awaitReplica(ctx context.Context, c cursor) error {
	stranger := &config.Error{
		Cause:  fmt.Sprintf("snapshot.url, %s, is not of the deployment that url names", r.replica.url),
		Remedy: "name one of its members, or the same hosts with readPreference=secondary",
	}
	if id, err := r.replica.clusterID(ctx); err != nil {
		return err
	} else if id != c.Cluster || r.replica.topology != r.server.topology {
		return stranger
	}
	for began := time.Now(); r.replica.topology == replicaSet; {
		switch found, err := r.replica.entry(ctx, r.replica.client.Database("local"), c.Witness.Time); {
		case err != nil, found == c.Witness:
			return err
		case found.Time != 0:
			return stranger
		case time.Since(began) > replicaPatience:
			return fmt.Errorf("snapshot.url has not reached %s in %s; see rs.printSecondaryReplicationInfo()", c.Time, replicaPatience)
		}
		if err := delay.For(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// Close implements change.Reader. Its connections are the source's.
func (r *Reader) Close() {}

// Read implements change.Reader.
func (r *Reader) Read(ctx context.Context, span change.Range, stamp change.Stamp, into change.Intake) (chunk change.Chunk, _ error) {
	c := r.catalog[span.Name]
	if c == nil {
		return chunk, change.ErrMoved
	}
	w, err := r.source.newWriter(c, into, r.hashKey)
	if err != nil {
		return chunk, err
	}
	var head instant
	failure := r.replica.after(ctx, r.at, r.clock, func(ctx context.Context, session *mongo.Session) (err error) {
		chunk.Next, err = r.scan(ctx, c, span, func(one document.Value) error { return w.Write(change.Read, stamp, one) })
		head = clockOf(session)
		return err
	})
	if now, err := r.source.define(ctx, r.server, span.Name); err == nil && !c.same(now) {
		return chunk, change.ErrMoved
	} else if failure != nil {
		return chunk, failure
	} else if err != nil || r.at == 0 {
		return chunk, err
	}
	if r.server.topology != cluster {
		if head, _, err = r.server.heads(ctx, scope{}); err != nil {
			return chunk, err
		}
	}
	chunk.Head, err = json.Marshal(head)
	return chunk, err
}
