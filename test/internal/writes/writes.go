// Package writes makes the same transactions in every kind of database, on
// tables that have a key id, a number mark and a text email.
package writes

import (
	"context"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// Kind is what a Write does to its row.
type Kind int

// A Move gives the row another id.
const (
	Insert Kind = iota
	Update
	Remove
	Move
)

// Write gives the row with an id a mark, and the email that goes with it, or removes it.
type Write struct {
	Table        string
	Kind         Kind
	ID, To, Mark int
	// Bulk, in an update, is the size to give to a text of that name.
	Bulk int
}

// Email returns the one that goes with a mark.
func Email(mark int) string { return fmt.Sprintf("user%d@example.com", mark) }

// SQL returns the statements of one transaction, which commits or does not.
func SQL(writes []Write, commit bool) []string {
	statements := []string{"BEGIN"}
	for _, w := range writes {
		set := fmt.Sprintf("mark = %d, email = '%s' WHERE id = %d", w.Mark, Email(w.Mark), w.ID)
		if w.Bulk > 0 {
			set = fmt.Sprintf("bulk = repeat('x', %d), %s", w.Bulk, set)
		}
		statements = append(statements, map[Kind]string{
			Insert: fmt.Sprintf("INSERT INTO %s (id, mark, email) VALUES (%d, %d, '%s')", w.Table, w.ID, w.Mark, Email(w.Mark)),
			Update: fmt.Sprintf("UPDATE %s SET %s", w.Table, set),
			Move:   fmt.Sprintf("UPDATE %s SET id = %d, %s", w.Table, w.To, set),
			Remove: fmt.Sprintf("DELETE FROM %s WHERE id = %d", w.Table, w.ID),
		}[w.Kind])
	}
	if !commit {
		return append(statements, "ROLLBACK")
	}
	return append(statements, "COMMIT")
}

// MongoDB makes one transaction, which commits or does not. Each document also has its mark in the extra fields.
func MongoDB(database *mongo.Database, writes []Write, commit bool, extra ...string) error {
	return database.Client().UseSession(context.Background(), func(ctx context.Context) error {
		session := mongo.SessionFromContext(ctx)
		if err := session.StartTransaction(); err != nil {
			return err
		}
		var models []mongo.WriteModel
		for i, w := range writes {
			if models = append(models, w.models(extra)...); i+1 < len(writes) && writes[i+1].Table == w.Table {
				continue
			}
			if _, err := database.Collection(w.Table).BulkWrite(ctx, models); err != nil {
				return err
			}
			models = nil
		}
		if !commit {
			return session.AbortTransaction(ctx)
		}
		return session.CommitTransaction(ctx)
	})
}

func (w Write) models(extra []string) []mongo.WriteModel {
	values := bson.D{{Key: "mark", Value: w.Mark}, {Key: "email", Value: Email(w.Mark)}}
	if w.Bulk > 0 {
		values = append(values, bson.E{Key: "bulk", Value: strings.Repeat("x", w.Bulk)})
	}
	for _, name := range extra {
		values = append(values, bson.E{Key: name, Value: w.Mark})
	}
	insert := func(id int) mongo.WriteModel {
		return mongo.NewInsertOneModel().SetDocument(append(bson.D{{Key: "_id", Value: id}}, values...))
	}
	remove := mongo.NewDeleteOneModel().SetFilter(bson.M{"_id": w.ID})
	return map[Kind][]mongo.WriteModel{
		Insert: {insert(w.ID)},
		Update: {mongo.NewUpdateOneModel().SetFilter(bson.M{"_id": w.ID}).SetUpdate(bson.M{"$set": values})},
		Remove: {remove},
		Move:   {remove, insert(w.To)},
	}[w.Kind]
}
