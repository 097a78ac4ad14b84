package document

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/sample"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

func marshal(tb testing.TB, document bson.D) []byte {
	tb.Helper()
	data, err := bson.Marshal(document)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func parse(tb testing.TB, text string) Value {
	tb.Helper()
	var document bson.Raw
	if err := bson.UnmarshalExtJSON([]byte(text), false, &document); err != nil {
		tb.Fatalf("%s: %v", text, err)
	}
	return Of(document)
}

// drivers returns the driver's text, less its needless escapes.
func drivers(document []byte) (string, error) {
	text, err := bson.MarshalExtJSON(bson.Raw(document), false, false)
	return strings.NewReplacer(`\\`, `\\`, `\u2028`, "\u2028", `\u2029`, "\u2029").Replace(string(text)), err
}

func TestJSONIsTheDrivers(t *testing.T) {
	random := sample.BSON{Rand: rand.New(rand.NewPCG(1, 1))}
	for range 20000 {
		document := marshal(t, random.Document(0))
		want, err := drivers(document)
		if got := string(AppendJSON(nil, Of(document))); err != nil || got != want {
			t.Fatalf("got  %s\nwant %s (%v)", got, want, err)
		}
	}
}

func TestWhatTheStandardCannotExpressIsKeptAsBytes(t *testing.T) {
	for want, value := range map[string]bson.E{
		`{"v":{"$bson":{"type":2,"base64":"AgAAAP8A"}}}`:                 {Key: "v", Value: "\xff"},
		`{"v":{"$bson":{"type":3,"base64":"DAAAAAgkb2lkAAEA"}}}`:         {Key: "v", Value: bson.M{"$oid": true}},
		`{"$bson":{"type":3,"base64":"CQAAAAj/AAEA"}}`:                   {Key: "\xff", Value: true},
		`{"v":{"$ref":"c","$id":1}}`:                                     {Key: "v", Value: bson.D{{Key: "$ref", Value: "c"}, {Key: "$id", Value: 1}}},
		`{"v":{"$bson":{"type":11,"base64":"YQB4aQA="}}}`:                {Key: "v", Value: bson.RawValue{Type: bson.TypeRegex, Value: []byte("a\x00xi\x00")}},
		`{"v":["a",{"$bson":{"type":14,"base64":"AgAAAP8A"}},"\u0000"]}`: {Key: "v", Value: bson.A{"a", bson.Symbol("\xff"), "\x00"}},
	} {
		if got := string(AppendJSON(nil, Of(marshal(t, bson.D{value})))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// FuzzJSON takes any bytes for a document. The text must be JSON, and the driver's wherever it can do without $bson.
func FuzzJSON(f *testing.F) {
	random := sample.BSON{Rand: rand.New(rand.NewPCG(2, 2)), Odd: true}
	for range 100 {
		f.Add(marshal(f, random.Document(0)))
	}
	masks := newMasker([]change.Mask{{Path: "a", Kind: change.Hash}, {Path: "b.c", Kind: change.Drop}, {Path: "c", Kind: change.Text}}, config.NewSecret("key"))
	f.Fuzz(func(t *testing.T, document []byte) {
		text := AppendJSON(nil, Of(document))
		for _, other := range [][]byte{text, keyed.value(nil, Of(document)), AppendJSON(nil, masks.apply(new([]byte), Of(document)))} {
			if !json.Valid(other) || !utf8.Valid(other) {
				t.Fatalf("%q is not JSON", other)
			}
		}
		if bytes.Contains(text, []byte(`"$bson"`)) || len(document) < 5 || prefixed(document, 5, 0) != len(document) {
			return
		}
		// The driver does not escape the name in a DBPointer.
		if bytes.Contains(text, []byte(`"$dbPointer"`)) {
			return
		}
		if want, err := drivers(document); err == nil && string(text) != want {
			t.Fatalf("got  %s\nwant %s", text, want)
		}
	})
}
