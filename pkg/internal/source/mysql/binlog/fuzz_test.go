package binlog

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"

	"github.com/freshet-cdc/freshet/internal/sample"
)

// brief is how a fuzzed log has an event: its kind, the length of its body, and that.
func brief(kind replication.EventType, body ...string) []byte {
	event := []byte{byte(kind), 0}
	for _, part := range body {
		event = append(event, part...)
	}
	event[1] = byte(len(event) - 2)
	return event
}

func framed(kind replication.EventType, body []byte) []byte {
	header := make([]byte, headerSize)
	header[0], header[4] = 1, byte(kind)
	binary.LittleEndian.PutUint32(header[9:], uint32(headerSize+len(body)))
	return append(header, body...)
}

// transactions reads a log without checksums, and describes all of each transaction but its place.
func transactions(t *testing.T, events [][]byte) (all []string) {
	format := slices.Concat([]byte("\x04\x008.4.0"), make([]byte, 45+4), []byte{headerSize}, bytes.Repeat([]byte{8}, 41), make([]byte, 1+sumSize))
	events = append([][]byte{framed(replication.FORMAT_DESCRIPTION_EVENT, format)}, events...)
	s := &stream{at: Place{File: "log.1"}, parser: replication.NewBinlogParser(), packet: func() ([]byte, error) {
		if len(events) == 0 {
			return nil, io.EOF
		}
		packet := append([]byte{0}, events[0]...)
		events = events[1:]
		return packet, nil
	}}
	defer s.payload.close()
	r := &Reader{stream: s, wants: func(string, string) bool { return true }, described: map[string]*TableMap{}, tables: map[uint64]*TableMap{}}
	for {
		one, err := r.Next()
		switch broken, is := errors.AsType[*BrokenError](err); {
		case is:
			return append(all, broken.Cause)
		case errors.Is(err, io.EOF):
			return all
		case err != nil:
			return append(all, "too large")
		case one.End.Offset <= one.Tail.Start:
			t.Fatalf("a transaction's last event is from %d to %s", one.Tail.Start, one.End)
		}
		text := fmt.Sprint(one.Ending, one.GTID, one.Time, one.XID, one.Previous, one.Gap)
		for _, step := range one.Steps {
			if step.Statement != nil {
				text += fmt.Sprint(*step.Statement)
			} else {
				text += fmt.Sprintf("%q %v %v %x %v", step.Rows.Table.Table, step.Rows.Table.Extras(), step.Rows.Action, step.Rows.Data, one.Undone(step))
			}
		}
		all = append(all, text)
	}
}

// FuzzEvents takes any events. They give transactions or an error in bounded memory, and the same ones when they are compressed.
func FuzzEvents(f *testing.F) {
	f.Setenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "128")
	const id, queryHead = "\x07\x00\x00\x00\x00\x00\x01\x00", "\x01\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x00d\x00"
	query := func(sql string) []byte { return brief(replication.QUERY_EVENT, queryHead, sql) }
	var deflated bytes.Buffer
	deflater := zlib.NewWriter(&deflated)
	_, _ = deflater.Write([]byte("\x00\x01"))
	_ = deflater.Close()
	uuid, seven := string(bytes.Repeat([]byte{3}, 16)), "\x07\x00\x00\x00\x00\x00\x00\x00"
	table := brief(replication.TABLE_MAP_EVENT, id, "\x01d\x00\x01t\x00\x01\xfe\x02\xf7\x01\x01", "\x06\x03\x01\x01a")
	insert, commit := brief(replication.WRITE_ROWS_EVENTv2, id, "\x02\x00\x01\x01\x00\x01"), brief(replication.XID_EVENT, seven)
	whole := slices.Concat(brief(replication.GTID_EVENT, "\x01", uuid, seven), query("BEGIN"), table, insert, query("SAVEPOINT a"), insert, query("ROLLBACK TO a"), commit)
	f.Add(whole)
	f.Add(slices.Concat(brief(replication.MARIADB_GTID_EVENT, seven, "\x00\x00\x00\x00\x00"), table,
		brief(replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1, id, "\x01\x01\x81\x02", deflated.String()), commit))
	f.Add(slices.Concat(query("XA START X'61'"), table, insert, query("XA END X'61'"), brief(replication.XA_PREPARE_LOG_EVENT, "\x00"), query("XA COMMIT X'61'")))
	f.Add(slices.Concat(brief(replication.PREVIOUS_GTIDS_EVENT, "\x01"+seven[1:], uuid, "\x01"+seven[1:], "\x01"+seven[1:], seven), query("DROP TABLE t")))
	f.Add(brief(replication.TRANSACTION_PAYLOAD_EVENT, "\x02\x03\xfc\xff\x00\x00", string(framed(replication.XID_EVENT, nil))))
	// go-mysql would make room for as many GTIDs and labels as these claim.
	f.Add(brief(replication.MARIADB_GTID_LIST_EVENT, "\xff\xff\xff\x0f"))
	f.Add(brief(replication.TABLE_MAP_EVENT, id, "\x01d\x00\x01t\x00\x01\xfe\x02\xf7\x01\x01", "\x06\x09\xfe\x00\x00\x00\x00\x01\x00\x00\x00"))
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		f.Fatal(err)
	}
	// These are about the stream, and never inside a compressed transaction.
	outer := []replication.EventType{
		replication.FORMAT_DESCRIPTION_EVENT, replication.ROTATE_EVENT, replication.HEARTBEAT_EVENT, replication.HEARTBEAT_LOG_EVENT_V2,
		replication.MARIADB_START_ENCRYPTION_EVENT, replication.TRANSACTION_PAYLOAD_EVENT,
	}
	f.Fuzz(func(t *testing.T, log []byte) {
		var events [][]byte
		compressible, isSeed := true, bytes.Equal(log, whole)
		for len(log) >= 2 {
			kind, end := replication.EventType(log[0]), min(len(log), 2+int(log[1]))
			events, compressible, log = append(events, framed(kind, log[2:end])), compressible && !slices.Contains(outer, kind), log[end:]
		}
		var got []string
		sample.Within(t, 128<<20, func() { got = transactions(t, events) })
		if isSeed && (len(got) != 1 || got[0][0] != '0'+byte(Commit)) {
			t.Fatalf("a whole transaction gave %q", got)
		} else if !compressible {
			return
		}
		wrapped := framed(replication.TRANSACTION_PAYLOAD_EVENT, encoder.EncodeAll(slices.Concat(events...), []byte("\x02\x01\x00\x00")))
		if again := transactions(t, [][]byte{wrapped}); !slices.Equal(again, got) {
			t.Fatalf("got %q, and compressed %q", got, again)
		}
	})
}

// FuzzGTIDs holds a set to its own text, and a merger to its parts.
func FuzzGTIDs(f *testing.F) {
	const uuid = "3e11fa47-71ca-11e1-9e33-c80aa9429562"
	f.Add(uuid+":1-5:9,\n"+uuid+":tag:3", uuid+":6")
	f.Add("0-1-100,2-2-7", "0-2-101")
	f.Fuzz(func(t *testing.T, first, second string) {
		a, err := ParseGTIDs(first)
		b, failure := ParseGTIDs(second)
		if err != nil || failure != nil {
			return
		}
		if again, err := ParseGTIDs(a.String()); err != nil || again.String() != a.String() || !again.Contains(a) || !a.Contains(again) {
			t.Fatalf("%q was read back as %q: %v", a, again, err)
		}
		var both GTIDs
		both.Merge(a)
		// MariaDB's may be of two histories, of which the first stays.
		if both.Merge(b); !both.Contains(a) || len(b.domains) == 0 && !both.Contains(b) {
			t.Fatalf("%q and %q make %q", a, b, both)
		}
	})
}

// FuzzPlace holds a place to its own text, and two to one order.
func FuzzPlace(f *testing.F) {
	f.Add("binlog.000009,4", "binlog.000010,5000000000")
	f.Fuzz(func(t *testing.T, first, second string) {
		a, ok := ParsePlace(first)
		b, _ := ParsePlace(second)
		if again, _ := ParsePlace(a.String()); ok && again != a || a != b && a.Reached(b) && b.Reached(a) {
			t.Fatalf("%v was read back as %v, or is both before and after %v", a, again, b)
		}
	})
}
