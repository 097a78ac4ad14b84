// Command discard is the benchmark's baseline for MongoDB: a driver loop that throws away what it reads.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

func main() {
	url := flag.String("url", "", "the server, which has the database bench")
	collection := flag.String("collection", "orders", "the collection to read")
	count := flag.Int("count", 0, "how many documents or events to read")
	after := flag.String("after", "", "read the events after this resume `token`, instead of the documents")
	flag.Parse()
	if err := discard(context.Background(), *url, *collection, *after, *count); err != nil {
		fmt.Fprintln(os.Stderr, "discard:", err)
		os.Exit(1)
	}
}

func discard(ctx context.Context, url, collection, after string, count int) error {
	client, err := mongo.Connect(options.Client().ApplyURI(url))
	if err != nil {
		return err
	}
	var cursor interface {
		Next(context.Context) bool
		Err() error
	}
	if database := client.Database("bench"); after == "" {
		cursor, err = database.Collection(collection).Find(ctx, bson.D{})
	} else {
		cursor, err = database.Watch(ctx, mongo.Pipeline{}, options.ChangeStream().SetResumeAfter(bson.M{"_data": after}))
	}
	if err != nil {
		return err
	}
	for read := range count {
		if !cursor.Next(ctx) {
			return fmt.Errorf("only %d of %d were read: %w", read, count, cursor.Err())
		}
	}
	return client.Disconnect(ctx)
}
