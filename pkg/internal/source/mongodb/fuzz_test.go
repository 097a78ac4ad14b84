package mongodb

import (
	"bytes"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/freshet-cdc/freshet/pkg/internal/source/mongodb/document"
)

const someToken = "8265F1A2B3000000012B022C0100296E5A100400112233445566778899AABBCCDDEEFF46645F69640004"

func marshal(tb testing.TB, d bson.D) []byte {
	raw, err := bson.Marshal(d)
	if err != nil {
		tb.Fatal(err)
	}
	return raw
}

// FuzzEvent takes any bytes for an event. Where the driver reads them, it must find the same.
func FuzzEvent(f *testing.F) {
	key := bson.D{{Key: "_id", Value: 1}}
	f.Add(marshal(f, bson.D{
		{Key: "_id", Value: bson.D{{Key: "_data", Value: someToken}, {Key: "_typeBits", Value: []byte{1}}}}, {Key: "operationType", Value: opUpdate},
		{Key: "clusterTime", Value: bson.Timestamp{T: 5, I: 6}}, {Key: "ns", Value: bson.D{{Key: "db", Value: "d"}, {Key: "coll", Value: "c"}}},
		{Key: "documentKey", Value: key}, {Key: "fullDocument", Value: key},
		{Key: "updateDescription", Value: bson.D{{Key: "updatedFields", Value: key}, {Key: "removedFields", Value: bson.A{"a.b"}}}},
	}))
	f.Fuzz(func(t *testing.T, raw []byte) {
		e := parse(raw, &event{})
		e.mayMove([]string{"a"})
		tokenTime(tokenText(e.token))
		elements, err := bson.Raw(raw).Elements()
		if err != nil || bson.Raw(raw).Validate() != nil || !bytes.Equal(document.Of(raw).Data[:4], []byte{byte(len(raw)), byte(len(raw) >> 8), 0, 0}) {
			return
		}
		var want event
		for _, element := range elements {
			switch v := element.Value(); element.Key() {
			case "operationType":
				want.op, _ = v.StringValueOK()
			case "documentKey":
				want.key = document.Value{Type: v.Type, Data: v.Value}
			}
		}
		// The driver lets some lengths pass that no value can have, and the walk stops there.
		walked := 0
		for f := e.raw.Walk(); f.Next(); {
			walked++
		}
		if walked > len(elements) || walked == len(elements) && (e.op != want.op || e.key.Type != want.key.Type || !bytes.Equal(e.key.Data, want.key.Data)) {
			t.Fatalf("got %q and %v from %d fields, want %q and %v from %d", e.op, e.key, walked, want.op, want.key, len(elements))
		}
	})
}

// FuzzToken holds a token, and its time, to their stored texts.
func FuzzToken(f *testing.F) {
	f.Add(someToken, []byte{0x40})
	f.Fuzz(func(t *testing.T, data string, bits []byte) {
		tokenCollection([]byte(data))
		at, again := tokenTime(data), instant(0)
		if err := again.UnmarshalText([]byte(at.String())); err != nil || again != at {
			t.Fatalf("%s was read back as %s: %v", at, again, err)
		}
		token := bson.D{{Key: "_data", Value: data}}
		if len(bits) > 0 {
			token = append(token, bson.E{Key: "_typeBits", Value: bits})
		}
		raw := marshal(t, token)
		// A server's _data is hex.
		if text := tokenText(document.Of(raw)); !bytes.Contains([]byte(data), []byte(".")) && !bytes.Equal(marshal(t, tokenDocument(text)), raw) {
			t.Fatalf("%s is not %v", text, token)
		}
	})
}
