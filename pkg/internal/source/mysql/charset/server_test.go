package charset_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/sample"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/charset"
)

func TestEveryCharsetConvertsAsTheServerDoes(t *testing.T) {
	for _, version := range sample.MySQLVersions() {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			server := rig.StartMySQL(t, rig.MySQLOptions{Version: version})
			session := server.Connect(t)
			session.Exec(t, "USE "+server.NewDatabase(t), "SET sql_mode = ''", "SET sql_log_bin = 0", "SET max_error_count = 0")
			writeCandidates(t, session)

			// The decoders must not depend on their session's settings.
			other := server.Connect(t)
			other.Exec(t, "SET sql_mode = 'ANSI,TRADITIONAL'", "SET sql_select_limit = 1",
				"SET NAMES latin1", "SET character_set_connection = utf16")
			set := charset.NewSet(func(sql string) ([][]string, error) {
				rows, err := other.Rows(sql)
				return rows.Text(), err
			})

			charsets := session.Query(t, "SELECT character_set_name, maxlen FROM information_schema.CHARACTER_SETS").Text()
			if len(charsets) < 40 {
				t.Fatalf("the server lists only %d character sets", len(charsets))
			}
			for _, row := range charsets {
				t.Run(row[0], func(t *testing.T) { testCharset(t, session, set, row[0], row[1]) })
			}
		})
	}
}

// writeCandidates stores every string of one and two bytes, and a sample of the longer ones that
// are characters in some set.
func writeCandidates(t *testing.T, session *rig.Session) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	var bytesRows, long []string
	for b := range 256 {
		bytesRows = append(bytesRows, fmt.Sprintf("(X'%02x')", b))
		for range 8 {
			long = append(long, fmt.Sprintf("(X'8f%02x%02x')", b, 0x90+random.IntN(0x70)))
		}
	}
	for range 100 {
		r := rune(random.IntN(utf8.MaxRune + 1))
		lead := []int{0x81, 0x82, 0x83, 0x84, 0x90, 0xe3, 0x81 + random.IntN(126)}[random.IntN(7)]
		high, low := 0xd800+random.IntN(0x400), 0xdc00+random.IntN(0x400)
		long = append(long,
			fmt.Sprintf("(X'%x3%d%x3%d')", lead, random.IntN(10), 0x81+random.IntN(126), random.IntN(10)),
			fmt.Sprintf("(X'%x'), (X'%x'), (X'%08x'), (X'%08x')", string(r), string(r&0xffff), r, r&0xffff),
			fmt.Sprintf("(X'%x%x'), (X'%02x%02x%02x%02x')", high, low, high&0xff, high>>8, low&0xff, low>>8))
	}
	session.Exec(t,
		"CREATE TABLE bytes (b VARBINARY(4)) ENGINE=MEMORY",
		"INSERT INTO bytes VALUES "+strings.Join(bytesRows, ","),
		"CREATE TABLE candidates ENGINE=MEMORY AS SELECT b FROM bytes",
		"INSERT INTO candidates SELECT CONCAT(x.b, y.b) FROM bytes x, bytes y",
		"INSERT INTO candidates VALUES (X'eda080'), (X'0000d800'), (X'00110000'), "+strings.Join(long, ","))
}

func testCharset(t *testing.T, session *rig.Session, set *charset.Set, name, maxLength string) {
	t.Helper()
	decoder, err := set.Decoder(name)
	if err != nil {
		t.Fatal(err)
	}
	source := "candidates WHERE LENGTH(b) <> 2 OR ASCII(b) > 127"
	if maxLength == "1" {
		source = "bytes"
	} else if name == "ucs2" || strings.HasPrefix(name, "utf16") {
		source = "candidates"
	}
	// The server decides which candidates a column can hold as one character.
	session.Exec(t, "DROP TABLE IF EXISTS t",
		"CREATE TEMPORARY TABLE t (b VARBINARY(4), c VARCHAR(20) CHARACTER SET "+name+") ENGINE=MEMORY",
		"INSERT IGNORE INTO t SELECT b, b FROM "+source)
	const selectBoth = "SELECT HEX(c), HEX(CONVERT(c USING utf8mb4)), CHAR_LENGTH(c) FROM t"
	if name == "binary" {
		// The server has no one answer for bytes that are not UTF-8.
		session.Exec(t, "DELETE FROM t WHERE ASCII(b) > 127")
	}
	characters := session.Query(t, selectBoth+" WHERE HEX(c) = HEX(b) AND CHAR_LENGTH(c) = 1 ORDER BY LENGTH(b), b").Text()
	if len(characters) < 128 {
		t.Fatalf("the column took only %d characters", len(characters))
	}
	compare(t, decoder, characters)

	// In a string, a wrong length would garble the neighbours.
	random := rand.New(rand.NewPCG(3, 4))
	var short, values []string
	for _, c := range characters {
		if len(c[0]) == len(characters[0][0]) {
			short = append(short, c[0])
		}
		if len(c[1]) > 2 && strings.HasPrefix(c[1], "3F") {
			t.Errorf("the server reads %s as several characters, so its neighbours may matter", c[0])
		}
	}
	for range 200 {
		var value string
		for range 10 {
			value += characters[random.IntN(len(characters))][0] + short[random.IntN(len(short))]
		}
		values = append(values, "(X'"+value+"')")
	}
	session.Exec(t, "DELETE FROM t", "INSERT INTO t (c) VALUES "+strings.Join(values, ","))
	compare(t, decoder, session.Query(t, selectBoth).Text())
}

// compare checks rows of a stored value and its conversion, both in hex, and its length.
func compare(t *testing.T, decoder *charset.Decoder, rows [][]string) {
	t.Helper()
	failures := 0
	for _, row := range rows {
		src, srcErr := hex.DecodeString(row[0])
		want, wantErr := hex.DecodeString(row[1])
		length, lengthErr := strconv.Atoi(row[2])
		if err := errors.Join(srcErr, wantErr, lengthErr); err != nil {
			t.Fatalf("row %v: %v", row, err)
		}
		// At a surrogate, older servers give invalid UTF-8 and newer ones cut the text short.
		if !utf8.Valid(want) || utf8.RuneCount(want) < length {
			want, wantErr = nil, charset.ErrInvalid
		}
		if got, err := decoder.Append(nil, src); !errors.Is(err, wantErr) || !bytes.Equal(got, want) {
			t.Errorf("%X: got %X, %v; the server gives %s", src, got, err, row[1])
			if failures++; failures == 3 {
				t.FailNow()
			}
		}
	}
}
