package value_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/source/postgres/value"
)

// FuzzArray has pgx print an array of the lines, where "-" is NULL, and wants those lines back.
func FuzzArray(f *testing.F) {
	f.Add("a\n-\nNULL\n\n{\"b\\\",}\n \x01é")
	types := pgtype.NewMap()
	f.Fuzz(func(t *testing.T, lines string) {
		var want, got []*string
		for line := range strings.SplitSeq(lines, "\n") {
			if want = append(want, &line); line == "-" {
				want[len(want)-1] = nil
			}
		}
		text, err := types.Encode(pgtype.TextArrayOID, pgtype.TextFormatCode, want, nil)
		if err != nil || !utf8.ValidString(lines) {
			return
		}
		kind := value.Type{Base: pgtype.TextOID, Delimiter: ","}
		column := change.Column{Type: kind.Field("").Type}
		if err := kind.Decoder()(&column, text); err != nil || json.Unmarshal(column.Bytes, &got) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s became %s: %v", text, column.Bytes, err)
		}
	})
}
