package snowplow

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config"
)

// FuzzLine fills some fields of an event. It gives a flaw, or columns of JSON from which the masked members are gone.
func FuzzLine(f *testing.F) {
	const user = `{"schema":"iglu:a/user/jsonschema/1-0-0","data":{ "mail" : "m", "Card":[1], "card.n":2, "more":[{"card":null}]}}`
	f.Add("2024-04-01 05:00:00.000", "-7", `{"data":[`+user+","+user+"]}", `{"data":`+user+"}")
	masks := map[string]config.Mask{"contexts_a_user_1.mail": config.Hash, "contexts_a_user_1.card": config.Drop, "unstruct_event_a_user_1": config.Hash}
	f.Fuzz(func(t *testing.T, stamp, number, list, event string) {
		d := newDecoder(newMasker(masks, config.NewSecret("key")))
		var values []string
		for _, field := range d.fields {
			values = append(values, map[kind]string{text: "x", timestamp: stamp, integer: number, double: number, contexts: list, selfDescribing: event}[field.kind])
		}
		if err := d.parse([]byte(strings.Join(values, "\t"))); err != nil {
			if _, isFlaw := errors.AsType[flaw](err); !isFlaw {
				t.Fatal(err)
			}
			return
		}
		for _, e := range d.entities {
			if !json.Valid(e.json) {
				t.Fatalf("%s has %s", e.column, e.json)
			}
			var users []map[string]json.RawMessage
			if family(e.column) != "contexts_a_user_" || json.Unmarshal(e.json, &users) != nil {
				continue
			}
			for _, members := range users {
				for name, value := range members {
					plain := bytes.HasPrefix(value, []byte(`"`)) && len(value) != len(`""`)+64
					if strings.ToLower(name) == "card" || strings.ToLower(name) == "mail" && plain {
						t.Fatalf("%s has %s", e.column, e.json)
					}
				}
			}
		}
	})
}

// FuzzLines holds a file's lines to those of bufio's scanner, and their sizes to the file's.
func FuzzLines(f *testing.F) {
	f.Add([]byte("a\r\n\n" + strings.Repeat("long", 9) + "\nlast\r"))
	f.Fuzz(func(t *testing.T, file []byte) {
		var got, want []string
		oracle := bufio.NewScanner(bytes.NewReader(file))
		for oracle.Buffer(nil, len(file)+1); oracle.Scan(); {
			want = append(want, oracle.Text())
		}
		var lines batch
		var err error
		from, size := bufio.NewReaderSize(bytes.NewReader(file), 16), 0
		for ; err == nil; size += int(lines.size) {
			err = lines.fill(from)
			for _, l := range lines.lines {
				got = append(got, string(lines.text[l.from:l.to]))
			}
		}
		if !errors.Is(err, io.EOF) || size != len(file) || !slices.Equal(got, want) {
			t.Fatalf("got %q in %d bytes and %v, want %q", got, size, err, want)
		}
	})
}
