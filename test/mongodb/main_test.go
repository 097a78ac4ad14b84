// Package mongodb drives the built CLI against real MongoDB servers.
package mongodb

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/sample"
	"github.com/freshet-cdc/freshet/internal/suite"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

type deployments = map[string]*rig.Shared[*rig.MongoDB]

// The shared deployments, by version.
var (
	replicaSets = sync.OnceValue(func() deployments { return share(false) })
	clusters    = sync.OnceValue(func() deployments { return share(true) })
)

// share turns the servers' own no-ops off, so that a run which waits for one fails.
func share(sharded bool) deployments {
	all := deployments{}
	for _, version := range rig.MongoDBVersions() {
		all[version] = rig.SharedMongoDB(rig.MongoDBOptions{Version: version, Sharded: sharded, Flags: []string{"--setParameter=writePeriodicNoops=false"}})
	}
	return all
}

func TestMain(m *testing.M) {
	for _, version := range rig.MongoDBVersions() {
		defer replicaSets()[version].Close()
		defer clusters()[version].Close()
	}
	m.Run()
}

// reach says which versions a test runs on, unless FRESHET_ALL asks for all.
type reach int

const (
	newest reach = iota
	// core tests also run on the oldest, in the long suite.
	core
	// since6 is newest, for what 5.0 lacks.
	since6
)

func (r reach) versions(t *testing.T, test func(t *testing.T, version string)) {
	t.Parallel()
	for _, version := range sample.MongoDBVersions() {
		if r == since6 && version < "6" {
			continue
		}
		if r == core || version == rig.NewestMongoDB || suite.Full() {
			t.Run(version, func(t *testing.T) {
				t.Parallel()
				test(t, version)
			})
		}
	}
}

func (r reach) onReplicaSet(t *testing.T, test func(*testing.T, *project)) {
	r.versions(t, func(t *testing.T, version string) { test(t, newProject(t, replicaSets()[version].Get(t))) })
}

func (r reach) onCluster(t *testing.T, test func(*testing.T, *project)) {
	r.versions(t, func(t *testing.T, version string) { test(t, newProject(t, clusters()[version].Get(t))) })
}

// onEither runs a test on a replica set and on a cluster or, under -short, on one of them.
func onEither(t *testing.T, replicaSet, cluster func(*testing.T)) {
	t.Parallel()
	tests := map[string]func(*testing.T){"replica set": replicaSet, "cluster": cluster}
	for _, kind := range suite.Draw(t.Name(), "cluster", "replica set") {
		t.Run(kind, tests[kind])
	}
}

// onEitherShared is onEither for the shared deployments.
func onEitherShared(t *testing.T, test func(*testing.T, *project)) {
	onEither(t, func(t *testing.T) { core.onReplicaSet(t, test) }, func(t *testing.T) { newest.onCluster(t, test) })
}

func forms() []string { return []string{"doc-string", "top-level-string", "top-level-type"} }

// project has a database of its own. In its commands and options, DB stands for that.
type project struct {
	*drive.Project
	t      *testing.T
	server *rig.MongoDB
	url    string
}

func newProject(t *testing.T, server *rig.MongoDB) *project {
	t.Helper()
	p := &project{Project: drive.Bare(t), t: t, server: server}
	p.Database = server.NewDatabase(t)
	p.url = strings.Replace(server.URL(p.Database), ":"+rig.MySQLPassword, "", 1)
	p.configure()
	return p
}

// fill passes over resume tokens, whose hex can spell DB too.
func (p *project) fill(text string) string {
	return regexp.MustCompile(`[0-9A-F]{24,}|DB`).ReplaceAllStringFunc(text, func(found string) string {
		if found == "DB" {
			return p.Database
		}
		return found
	})
}

// configure writes freshet.yaml. Each option is a line of YAML under the source.
func (p *project) configure(options ...string) {
	p.t.Helper()
	lines := append([]string{"url: " + p.url, "password: ${ERP_PASSWORD}"}, options...)
	p.Write("freshet.yaml", p.fill("lake: lake\nsources:\n  erp:\n    "+strings.Join(lines, "\n    ")+"\n"))
}

func (p *project) modern() bool { return p.server.Version() >= "6" }

func (p *project) collection(name string) *mongo.Collection {
	return p.server.Client.Database(p.Database).Collection(name)
}

func (p *project) do(commands ...string) {
	p.t.Helper()
	for _, command := range commands {
		p.server.Command(p.t, p.Database, p.fill(command))
	}
}

func (p *project) admin(commands ...string) {
	p.t.Helper()
	for _, command := range commands {
		p.server.Command(p.t, "admin", p.fill(command))
	}
}

func (p *project) insert(collection string, documents ...string) {
	p.t.Helper()
	p.do(fmt.Sprintf(`{"insert": %q, "documents": [%s]}`, collection, strings.Join(documents, ", ")))
}

// numbered inserts the ids first to last, each with n of the same value.
func (p *project) numbered(collection string, first, last int) {
	p.t.Helper()
	var documents []bson.D
	for n := first; n <= last; n++ {
		documents = append(documents, bson.D{{Key: "_id", Value: n}, {Key: "n", Value: n}})
	}
	_, err := p.collection(collection).InsertMany(p.t.Context(), documents)
	drive.Must(p.t, err)
}

func (p *project) parse(text string) (document bson.D) {
	p.t.Helper()
	drive.Must(p.t, bson.UnmarshalExtJSON([]byte(text), false, &document))
	return document
}

// update changes one document, or replaces it if the change has no operator.
func (p *project) update(collection, filter, change string) {
	p.t.Helper()
	var result *mongo.UpdateResult
	var err error
	if strings.HasPrefix(change, `{"$`) {
		result, err = p.collection(collection).UpdateOne(p.t.Context(), p.parse(filter), p.parse(change))
	} else {
		result, err = p.collection(collection).ReplaceOne(p.t.Context(), p.parse(filter), p.parse(change))
	}
	drive.Must(p.t, err)
	drive.Equal(p.t, "documents that match "+filter, result.MatchedCount, 1)
}

func (p *project) delete(collection, filter string) {
	p.t.Helper()
	p.do(fmt.Sprintf(`{"delete": %q, "deletes": [{"q": %s, "limit": 0}]}`, collection, filter))
}

func (p *project) rename(from, to string) {
	p.t.Helper()
	p.admin(fmt.Sprintf(`{"renameCollection": "DB.%s", "to": "DB.%s", "dropTarget": true}`, from, to))
}

func (p *project) transaction(writes func(context.Context) error) {
	p.t.Helper()
	session, err := p.server.Client.StartSession()
	drive.Must(p.t, err)
	defer session.EndSession(p.t.Context())
	_, err = session.WithTransaction(p.t.Context(), func(ctx context.Context) (any, error) { return nil, writes(ctx) })
	drive.Must(p.t, err)
}

func (p *project) sync() {
	p.t.Helper()
	p.Run(0, "sync")
}

// converge syncs, and fails the test unless the lake is sound and each collection equals its source.
func (p *project) converge() {
	p.t.Helper()
	p.sync()
	p.Lake.EqualMongoDB(p.t, p.server)
	p.Lake.Sound(p.t)
}

func (p *project) wantAs(collection string, expect audit.Expect) {
	p.t.Helper()
	if difference := p.Lake.DifferenceMongoDB(p.t, p.server, p.Lake.Table(p.t, p.Table(collection)), expect); difference != "" {
		p.t.Errorf("%s differs from what is expected:\n%s", collection, difference)
	}
}

// want fails the test unless a query of a collection's first directory, called log, gives these rows.
func (p *project) want(collection, query string, rows ...string) {
	p.t.Helper()
	got := rig.DuckDB(p.t, "WITH log AS (FROM "+p.Lake.Log(p.Directory(collection))+") "+query).Lines()
	drive.Equal(p.t, query, strings.Join(got, "\n"), p.fill(strings.Join(rows, "\n")))
}

// wantStatements looks at the rows of the DDL table that did something.
func (p *project) wantStatements(rows ...string) {
	p.t.Helper()
	p.want(p.Database+"_ddl", "SELECT replace(statement, ' (inferred)', ''), table_name, action FROM log WHERE action <> 'passed' ORDER BY _seq", rows...)
}

func (p *project) wantState(collection, state string) {
	p.t.Helper()
	drive.Equal(p.t, "the state of "+collection, p.Lake.Table(p.t, p.Table(collection)).State, state)
}

type storedCursor struct{ Time, Token string }

func (p *project) cursor() storedCursor {
	p.t.Helper()
	type offset struct{ Position struct{ Cursor storedCursor } }
	return drive.Decode[offset](p.t, p.Read("lake/_freshet/erp/offset.json")).Position.Cursor
}
