package flink

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/freshet-cdc/freshet/internal/sample"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mongodb/document"
)

// FuzzDocument takes the lake's text of any BSON. The earlier job's form of it must be a JSON object without _id.
func FuzzDocument(f *testing.F) {
	random := sample.BSON{Rand: rand.New(rand.NewPCG(4, 4)), Odd: true}
	for range 100 {
		raw, err := bson.Marshal(random.Document(0))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(raw)
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		text := document.AppendJSON(nil, document.Of(raw))
		got := appendObject(nil, text, true)
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(got, &fields); err != nil || fields["_id"] != nil {
			t.Fatalf("%s became %s: %v", text, got, err)
		}
	})
}
