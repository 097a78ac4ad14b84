package document

import (
	"math/rand/v2"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/freshet-cdc/freshet/internal/sample"
)

// FuzzKey takes each value of any document for an _id. The filter for its columns must be for that key, and a plain _id must have one.
func FuzzKey(f *testing.F) {
	random := sample.BSON{Rand: rand.New(rand.NewPCG(3, 3)), Odd: true}
	for range 20 {
		f.Add(marshal(f, random.Document(0)))
	}
	f.Fuzz(func(t *testing.T, document []byte) {
		for field := Of(document).Walk(); field.Next(); {
			key := string(AppendID(nil, field.Value))
			kind, text, _ := strings.Cut(key, " ")
			written, found := IDAsJSON(text, kind)
			if !found {
				if kind == "objectId" || kind == "string" || kind == "number" {
					t.Fatalf("the key %q has no filter", key)
				}
				continue
			}
			var filter bson.D
			if err := bson.UnmarshalExtJSON([]byte(`{"_id":`+written+"}"), false, &filter); err != nil {
				t.Fatalf("%s: %v", written, err)
			} else if again := AppendID(nil, Of(marshal(t, filter)).Get(ID)); string(again) != key {
				t.Fatalf("the key %q has the filter %s, which is for %q", key, written, again)
			}
		}
	})
}
