package conformance

import (
	"fmt"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
	"github.com/freshet-cdc/freshet/test/internal/writes"
)

type mongoDatabase struct {
	server *rig.MongoDB
	name   string
	// inColumns gives each field a column, in the place of one for the document.
	inColumns bool
}

type document struct {
	ID    int    `bson:"_id"`
	Mark  int    `bson:"mark"`
	Email string `bson:"email"`
}

func newMongoDB(t *testing.T, inColumns bool) database {
	server := mongodb.Get(t)
	return mongoDatabase{server: server, name: server.NewDatabase(t), inColumns: inColumns}
}

func (d mongoDatabase) url() string        { return d.server.URL(d.name) }
func (d mongoDatabase) schema() string     { return d.name }
func (d mongoDatabase) above(n int) string { return fmt.Sprintf(`{"_id": {"$gt": %d}}`, n) }

func (d mongoDatabase) settings() []string {
	if d.inColumns {
		return []string{"documents: top-level-type"}
	}
	return nil
}

func (d mongoDatabase) columns() [3]string {
	if d.inColumns {
		return [3]string{"_id", "mark", "email"}
	}
	return [3]string{"_id", "doc ->> 'mark'", "doc ->> 'email'"}
}

func (d mongoDatabase) collection(name string) *mongo.Collection {
	return d.server.Client.Database(d.name).Collection(name)
}

// create turns post-images on, without which an update may show a later value.
func (d mongoDatabase) create(t *testing.T, table string) {
	images := options.CreateCollection().SetChangeStreamPreAndPostImages(bson.M{"enabled": true})
	drive.Must(t, d.server.Client.Database(d.name).CreateCollection(t.Context(), table, images))
}

func (d mongoDatabase) drop(t *testing.T, table string) {
	drive.Must(t, d.collection(table).Drop(t.Context()))
}

func (d mongoDatabase) rename(t *testing.T, from, to string) {
	command := bson.D{{Key: "renameCollection", Value: d.name + "." + from}, {Key: "to", Value: d.name + "." + to}}
	drive.Must(t, d.server.Client.Database("admin").RunCommand(t.Context(), command).Err())
}

func (d mongoDatabase) apply(all []writes.Write, commit bool) error {
	return writes.MongoDB(d.server.Client.Database(d.name), all, commit)
}

func (d mongoDatabase) rows(t *testing.T, table string) (rows []string) {
	cursor, err := d.collection(table).Find(t.Context(), bson.D{})
	drive.Must(t, err)
	var all []document
	drive.Must(t, cursor.All(t.Context(), &all))
	for _, one := range all {
		rows = append(rows, fmt.Sprint(one.ID, " ", one.Mark, " ", one.Email))
	}
	return rows
}
