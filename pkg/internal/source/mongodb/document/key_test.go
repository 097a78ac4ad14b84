package document

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

func TestKeysAreEqualWhereTheServersAre(t *testing.T) {
	decimal := func(text string) string { return `{"$numberDecimal": "` + text + `"}` }
	for want, ids := range map[string][]string{
		"number 1":   {"1", "1.0", `{"$numberLong": "1"}`, decimal("1.00"), decimal("10E-1")},
		"string 1":   {`"1"`},
		"number 0":   {"0", "-0.0", decimal("-0E+9")},
		"number 100": {"100", "1e2", decimal("1E+2"), decimal("100.0")},
		"number 0.1": {decimal("0.10")},
		"number 0.1000000000000000055511151231257827021181583404541015625": {"0.1"},
		"number -0.03125":                          {"-0.03125", decimal("-3125E-5")},
		"number 9007199254740995":                  {"9007199254740995"},
		"number 9223372036854775808":               {"9223372036854775808.0", decimal("9223372036854775808")},
		"number -9223372036854775808":              {"-9223372036854775808.0", "-9223372036854775808"},
		"number NaN":                               {`{"$numberDouble": "NaN"}`, decimal("NaN")},
		"number -Infinity":                         {`{"$numberDouble": "-Infinity"}`, decimal("-Infinity")},
		`object {"k":[1,2.5]}`:                     {`{"k": [1, 2.5]}`, `{"k": [1.0, ` + decimal("2.50") + `]}`},
		"objectId 0123456789abcdef01234567":        {`{"$oid": "0123456789abcdef01234567"}`},
		"null null":                                {"null"},
		`date {"$date":"1970-01-01T00:00:00.12Z"}`: {`{"$date": {"$numberLong": "120"}}`},
	} {
		for _, id := range ids {
			if got := string(AppendID(nil, parse(t, `{"_id": `+id+`}`).Get(ID))); got != want {
				t.Errorf("the key of %s is %s, want %s", id, got, want)
			}
		}
	}
}

func TestMasks(t *testing.T) {
	hash := func(text string) string {
		mac := hmac.New(sha256.New, []byte("key"))
		mac.Write([]byte(text))
		return `"` + hex.EncodeToString(mac.Sum(nil)) + `"`
	}
	for _, c := range []struct{ masks, document, want string }{
		{"a.b=drop", `{"a":[{"B":1,"c":2},[{"b":3}],4],"A":{"b":5,"b":6},"b":7}`, `{"a":[{"c":2},[{}],4],"A":{},"b":7}`},
		{"a.b=drop", `{"a.b":1,"a.b.c":2,"a.c":3,"ab":4}`, `{"a.c":3,"ab":4}`},
		{"a.1=drop", `{"a":["x","y","z"]}`, `{"a":["x","z"]}`},
		{"a=hash", `{"a":["x",null,[1.0]]}`, `{"a":[` + hash("x") + `,null,[` + hash("1") + `]]}`},
		{"a=hash", `{"a":{"$binary":{"base64":"eA==","subType":"04"}},"a":{"k":1.0}}`, `{"a":` + hash("x") + `,"a":` + hash(`{"k":1}`) + `}`},
		{"a=text a.s=drop", `{"a":[{"s":"secret","n":1.0}]}`, `{"a":"[{\"n\":1.0}]"}`},
		{"a=text a.s=hash", `{"a.s":"x"}`, `{"a.s":` + hash("x") + `}`},
		{"a=text b=text", `{"a":{"$numberDecimal":"0.10"},"b":"x"}`, `{"a":"0.10","b":"x"}`},
	} {
		var masks []change.Mask
		for mask := range strings.FieldsSeq(c.masks) {
			path, kind, _ := strings.Cut(mask, "=")
			masks = append(masks, change.Mask{Path: path, Kind: change.MaskKind(kind)})
		}
		if got := string(AppendJSON(nil, newMasker(masks, config.NewSecret("key")).apply(new([]byte), parse(t, c.document)))); got != c.want {
			t.Errorf("%s makes %s\ninto %s\nwant %s", c.masks, c.document, got, c.want)
		}
	}
}
