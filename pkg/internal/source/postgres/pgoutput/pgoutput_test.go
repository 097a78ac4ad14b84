package pgoutput_test

import (
	"encoding/hex"
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pglogrepl"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/internal/source/postgres/pgoutput"
)

// messages returns a real server's messages of every kind.
func messages(tb testing.TB) (all [][]byte) {
	server := rig.StartPostgres(tb, rig.PostgresOptions{})
	database := server.NewDatabase(tb)
	server.Exec(tb, database, "RESET ROLE", "CREATE TYPE mood AS ENUM ('ok')", "CREATE TABLE t (id int PRIMARY KEY, m mood, b varchar(9999))",
		"ALTER TABLE t ALTER b SET STORAGE EXTERNAL", "CREATE PUBLICATION p FOR TABLE t", "SELECT pg_create_logical_replication_slot('s', 'pgoutput')",
		"INSERT INTO t VALUES (1, NULL, repeat('x', 2100)), (2, 'ok', '')", "UPDATE t SET m = 'ok'", "UPDATE t SET id = -id", "DELETE FROM t WHERE id = -1",
		"SELECT pg_replication_origin_create('o')", "SELECT pg_replication_origin_session_setup('o')",
		"ALTER TABLE t REPLICA IDENTITY FULL", "UPDATE t SET b = NULL", "DELETE FROM t", "TRUNCATE t")
	const peek = "SELECT encode(data, 'hex') FROM pg_logical_slot_peek_binary_changes('s', NULL, NULL, 'proto_version', '1', 'publication_names', 'p')"
	for _, row := range server.Query(tb, database, peek).Text() {
		data, err := hex.DecodeString(row[0])
		if err != nil {
			tb.Fatal(err)
		}
		all = append(all, data)
	}
	return all
}

func describe(m *pgoutput.Message) string {
	switch m.Kind {
	case pgoutput.Begin:
		return fmt.Sprint(m.LSN, m.Time, m.XID)
	case pgoutput.Commit:
		return m.LSN.String()
	case pgoutput.Describe:
		return fmt.Sprint(*m.Relation)
	case pgoutput.Truncate:
		return fmt.Sprint(m.Truncated)
	case pgoutput.Insert, pgoutput.Update, pgoutput.Delete:
		return fmt.Sprint(m.OID, m.Old, m.New)
	}
	return ""
}

// oracle reads a message with the library's parser.
func oracle(t *testing.T, data []byte) *pgoutput.Message {
	cells := func(tuple *pglogrepl.TupleData) (cells []pgoutput.Cell) {
		if tuple != nil {
			for _, c := range tuple.Columns {
				cells = append(cells, pgoutput.Cell{State: pgoutput.State(c.DataType), Data: c.Data})
			}
		}
		return cells
	}
	parsed, err := pglogrepl.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	m := &pgoutput.Message{Kind: pgoutput.Kind(data[0])}
	switch p := parsed.(type) {
	case *pglogrepl.BeginMessage:
		m.LSN, m.Time, m.XID = p.FinalLSN, p.CommitTime.UnixMicro(), p.Xid
	case *pglogrepl.CommitMessage:
		m.LSN = p.TransactionEndLSN
	case *pglogrepl.RelationMessage:
		m.Relation = &pgoutput.Relation{OID: p.RelationID, Schema: p.Namespace, Table: p.RelationName, Full: p.ReplicaIdentity == 'f'}
		for _, c := range p.Columns {
			m.Relation.Columns = append(m.Relation.Columns, pgoutput.Column{Name: c.Name, Type: c.DataType, Mod: c.TypeModifier, Identity: c.Flags&1 != 0})
		}
	case *pglogrepl.InsertMessage:
		m.OID, m.New = p.RelationID, cells(p.Tuple)
	case *pglogrepl.UpdateMessage:
		m.OID, m.Old, m.New = p.RelationID, cells(p.OldTuple), cells(p.NewTuple)
	case *pglogrepl.DeleteMessage:
		m.OID, m.Old = p.RelationID, cells(p.OldTuple)
	case *pglogrepl.TruncateMessage:
		m.Truncated = p.RelationIDs
	}
	return m
}

func TestParseAgreesWithTheLibraryAndRefusesEveryPrefix(t *testing.T) {
	var m pgoutput.Message
	kinds := map[pgoutput.Kind]bool{}
	for _, data := range messages(t) {
		if err := m.Parse(data); err != nil {
			t.Fatal(err)
		}
		if got, want := describe(&m), describe(oracle(t, data)); got != want {
			t.Errorf("got %.300s, want %.300s", got, want)
		}
		if kinds[m.Kind] = true; m.Kind == pgoutput.Origin || m.Kind == pgoutput.Type {
			continue
		}
		for n := range data {
			if err := m.Parse(data[:n]); !errors.Is(err, pgoutput.ErrMalformed) {
				t.Fatalf("%q, cut short, gave %v", data[:n], err)
			}
		}
	}
	if len(kinds) != 9 {
		t.Errorf("the server sent only the kinds %v", kinds)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"B\x00\x00\x00\x00\x01\x00\x00\x00\x00\x02\xb0\x00\x00\x00\x00\x00\x00\x00\x03\x00",
		"R\x00\x00\x40\x00public\x00t\x00d\x00\x01\x01id\x00\x00\x00\x00\x17\xff\xff\xff\xff",
		"U\x00\x00\x40\x00K\x00\x02t\x00\x00\x00\x011nN\x00\x02t\x00\x00\x00\x012u",
		"D\x00\x00\x40\x00O\x00\x01t\x00\x00\x00\x00",
		"T\x00\x00\x00\x01\x00\x00\x00\x40\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var m pgoutput.Message
		// Oversized is Freshet's own kind, which the library lacks.
		if err := m.Parse(data); err != nil || m.Kind == pgoutput.Origin || m.Kind == pgoutput.Type || m.Kind == pgoutput.Oversized {
			return
		}
		// The library's time overflows where no server's would.
		if got, want := describe(&m), describe(oracle(t, data)); got != want && m.Kind != pgoutput.Begin {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
