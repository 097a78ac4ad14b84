package row_test

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"pgregory.net/rapid"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/sample"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/binlog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/catalog"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/charset"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/row"
	"github.com/freshet-cdc/freshet/pkg/internal/source/mysql/wire"
)

// Between them these two have every type.
var (
	newest  = rig.SharedMySQL(rig.MySQLOptions{Version: "9"})
	mariaDB = rig.SharedMySQL(rig.MySQLOptions{Version: rig.MariaDB})
)

func TestMain(m *testing.M) {
	defer newest.Close()
	defer mariaDB.Close()
	m.Run()
}

func must[V any](value V, err error) func(testing.TB) V {
	return func(tb testing.TB) V {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

// source is a database on a server, as the decoders' callers see it.
type source struct {
	*rig.Session
	rig       *rig.MySQL
	database  string
	conn, raw *wire.Conn
	server    *catalog.Server
	charsets  *charset.Set
}

func newSource(tb testing.TB, server *rig.MySQL) *source {
	tb.Helper()
	s := &source{Session: server.Connect(tb), rig: server, database: server.NewDatabase(tb)}
	s.Exec(tb, sample.Session, "USE "+s.database, "FLUSH BINARY LOGS")
	cfg := must(config.Parse(fmt.Appendf(nil, "{lake: unused, sources: {erp: {url: %q}}}", server.URL(s.database)), "test"))(tb)
	for _, source := range cfg.Sources {
		s.conn, s.raw = must(wire.Dial(tb.Context(), source.URL))(tb), must(wire.Dial(tb.Context(), source.URL))(tb)
	}
	tb.Cleanup(s.conn.Close)
	tb.Cleanup(s.raw.Close)
	must(s.raw.Query(tb.Context(), "SET character_set_results = NULL"))(tb)
	s.server = must(catalog.ReadServer(tb.Context(), s.conn))(tb)
	ctx := tb.Context() // A fuzz target may not ask for it later.
	s.charsets = charset.NewSet(func(sql string) ([][]string, error) { return s.conn.Query(ctx, sql) })
	return s
}

func (s *source) table(tb testing.TB, name string) *catalog.Table {
	tb.Helper()
	return must(catalog.Read(tb.Context(), s.conn, s.server, change.Name{Database: s.database, Table: name}))(tb)
}

// fill makes random tables, and changes them in every form that the log has. It returns their names.
func (s *source) fill(tb testing.TB, version string, count, rows int) (names []string) {
	tb.Helper()
	for i, table := range sample.Draw(tb, func(t *rapid.T) []sample.Table { return sample.Tables(t, version, count, rows) }) {
		name := fmt.Sprint("t", i)
		names = append(names, name)
		s.Exec(tb, "CREATE TABLE "+name+" "+table.Definition, table.Insert(name, 0), table.Update(name, 0, 1), "DELETE FROM "+name+" WHERE id = 0",
			"SET binlog_row_image = MINIMAL", table.Update(name, 1, 0), "UPDATE "+name+" SET id = 0 WHERE id = 1", "SET binlog_row_image = FULL")
	}
	if version != rig.MariaDB && version != "5.7" {
		s.Exec(tb, "CREATE TABLE patched (id INT PRIMARY KEY, a JSON, b JSON)", "SET binlog_row_value_options = PARTIAL_JSON",
			"INSERT INTO patched VALUES (1, '[]', JSON_OBJECT('a', 1, 'b', 2, 'pad', REPEAT('p', 90)))",
			"UPDATE patched SET b = JSON_REMOVE(JSON_SET(b, '$.a', 8), '$.b')")
	}
	return names
}

// event is a row event, as go-mysql decoded it and as Logged takes it.
type event struct {
	binlog.Rows
	theirs *replication.RowsEvent
	// header is what comes before Data.
	header []byte
	table  *catalog.Table
}

// events returns those since the source was made.
func (s *source) events(tb testing.TB) (events []event) {
	tb.Helper()
	files := s.Query(tb, "SHOW BINARY LOGS").Text()
	parser := replication.NewBinlogParser()
	if s.server.MariaDB {
		parser.SetFlavor(mysql.MariaDBFlavor)
	}
	parser.SetTimestampStringLocation(time.UTC)
	parser.SetRenderJSONAsMySQLText(true)
	tables := map[string]*catalog.Table{}
	err := parser.ParseFile(filepath.Join(s.rig.DataDir(), files[len(files)-1][0]), 0, func(logged *replication.BinlogEvent) error {
		theirs, isRows := logged.Event.(*replication.RowsEvent)
		if !isRows {
			return nil
		}
		name := string(theirs.Table.Table)
		if tables[name] == nil {
			tables[name] = s.table(tb, name)
		}
		// A table's id and flags, and in version 2 an empty list of extras.
		body, size := logged.RawData[replication.EventHeaderSize:len(logged.RawData)-replication.BinlogChecksumLength], 6+2*theirs.Version
		e := event{theirs: theirs, header: body[:size], table: tables[name]}
		e.Rows = binlog.Rows{Table: &binlog.TableMap{TableMapEvent: theirs.Table}, Data: body[size:], Action: binlog.PartialUpdate}
		switch theirs.Type() {
		case replication.EnumRowsEventTypeInsert:
			e.Action = binlog.Insert
		case replication.EnumRowsEventTypeUpdate:
			e.Action = binlog.Update
		case replication.EnumRowsEventTypeDelete:
			e.Action = binlog.Delete
		}
		events = append(events, e)
		return nil
	})
	if err != nil || len(events) == 0 {
		tb.Fatalf("%d events: %v", len(events), err)
	}
	return events
}

// decode returns a row for each image of an event, and the states of its cells.
func (s *source) decode(e event) (rows *change.Rows, states [][]row.State, err error) {
	d, err := row.NewLogged(s.server, e.table, e.Table, s.charsets)
	if err != nil {
		return nil, nil, err
	}
	rows = change.NewRows(row.Schema(e.table).Fields)
	err = d.Each(e.Rows, func(before, after []row.Cell) error {
		for _, cells := range [][]row.Cell{before, after} {
			if cells == nil {
				continue
			}
			if err := d.Add(rows.Columns, cells); err != nil {
				return err
			}
			rows.End(change.Insert, change.Stamp{})
			image := make([]row.State, len(cells))
			for i := range cells {
				image[i] = cells[i].State
			}
			states = append(states, image)
		}
		return nil
	})
	return rows, states, err
}

// selectAll returns a result's columns and its packets.
func (s *source) selectAll(tb testing.TB, name string, d *row.Selected) (fields []*mysql.Field, packets [][]byte) {
	tb.Helper()
	err := s.raw.Select(tb.Context(), "SELECT "+d.List()+" FROM "+s.database+"."+name,
		func(all []*mysql.Field) error { fields = all; return nil },
		func(packet []byte) error { packets = append(packets, slices.Clone(packet)); return nil })
	if err != nil {
		tb.Fatal(err)
	}
	return fields, packets
}

// checkWellFormed fails for rows that would make a Parquet file unreadable, or change on their way into it.
func checkWellFormed(t *testing.T, rows *change.Rows) {
	t.Helper()
	for i := range rows.Columns {
		c := &rows.Columns[i]
		if len(c.Nulls) != rows.Len() || len(c.Words) != rows.Len() {
			t.Fatalf("column %d has %d nulls and %d words for %d rows", i, len(c.Nulls), len(c.Words), rows.Len())
		}
		for n, word := range c.Words {
			text, _ := c.AppendText(nil, n)
			sound := utf8.Valid(text)
			switch kind := c.Type.Kind; {
			case c.Nulls[n]:
			case kind == change.Bool:
				sound = word <= 1
			case kind == change.Int32:
				sound = int64(word) >= math.MinInt32 && int64(word) <= math.MaxInt32
			case kind == change.Decimal:
				sound = len(strings.TrimLeft(strings.Replace(string(text), ".", "", 1), "-0")) <= c.Type.Precision
			case c.Type.Temporal():
				_, err := time.Parse(time.DateOnly, string(text[:len(time.DateOnly)]))
				sound = err == nil
			}
			if !sound {
				t.Fatalf("column %d, a %s, holds %q", i, c.Type, text)
			}
		}
	}
}
