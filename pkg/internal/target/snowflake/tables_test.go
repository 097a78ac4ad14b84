package snowflake

import (
	"slices"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/rig/snowflakeaccount"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/target/targettest"
)

func TestColumns(t *testing.T) {
	w, s := newWorld(t)
	schema := change.Schema{Key: []string{"int32"}}
	for _, kind := range []change.Kind{change.Int32, change.Int64, change.Bool, change.Float, change.Double, change.Date, change.LocalTime, change.Instant, change.Binary, change.String} {
		schema.Fields = append(schema.Fields, change.Field{Name: string(kind), Type: change.Type{Kind: kind}})
	}
	schema.Fields = append(schema.Fields, change.Field{Name: "Prix_é", Type: change.Type{Kind: change.Decimal, Precision: 38, Scale: 4}})
	w.Table("typed", schema, w.Row(change.Insert, "1"))
	w.Load()
	var got []string
	for _, row := range s.Query("DESCRIBE TABLE " + s.Table("TYPED")).Text() {
		got = append(got, row[0]+" "+strings.TrimSuffix(row[1], " COLLATE ''"))
	}
	const text = " VARCHAR(134217728)"
	if want := []string{
		"INT32 NUMBER(10,0)", "INT64 NUMBER(19,0)", "BOOLEAN BOOLEAN", "FLOAT FLOAT", "DOUBLE FLOAT", "DATE DATE", "TIMESTAMP TIMESTAMP_NTZ(6)",
		"TIMESTAMP_UTC TIMESTAMP_LTZ(6)", "BINARY BINARY(67108864)", "STRING" + text, "prix_é NUMBER(38,4)",
		"_OP" + text, "_SEQ NUMBER(19,0)", "_TS TIMESTAMP_LTZ(6)", "_POSITION" + text, "_RESCUED" + text,
	}; !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestLongNames(t *testing.T) {
	w, s := newWorld(t)
	long := strings.Repeat("n", longestName)
	s.options.Table = config.NamePattern(long + "${table_name}")
	schema := targettest.Plain(long + "a")
	schema.Fields[0].Name, schema.Fields[1].Name = long+"a", long+"b"
	for _, name := range []string{"x", "y"} {
		w.Table(name, schema, w.Row(change.Insert, "1", name))
	}
	w.CatchUp()
	var got []string
	for _, name := range s.Tables() {
		if !strings.Contains(name, "$") {
			got = append(got, strings.Join(s.Query("SELECT * FROM " + s.Table(name)).Text()[0][:2], " "))
		}
	}
	if slices.Sort(got); !slices.Equal(got, []string{"1 x", "1 y"}) {
		t.Errorf("got %q", got)
	}
}

func TestASchemaWithAnOddName(t *testing.T) {
	w, s := newWorld(t)
	s.options.Schema += ` it's my "größe"; --`
	schema := snowflakeaccount.Quote(s.options.Database) + "." + snowflakeaccount.Quote(s.options.Schema)
	s.Query("CREATE TRANSIENT SCHEMA " + schema)
	defer s.Query("DROP SCHEMA " + schema)
	orders(w, "id")
	w.CatchUp()
	if got := s.Query("SELECT COUNT(*) FROM " + schema + ".ORDERS").String(); got != `"2"` {
		t.Errorf("the table has %s rows", got)
	}
}

func TestASwapKeepsGrantsAndLeavesNothing(t *testing.T) {
	w, s := newWorld(t)
	table := orders(w, "id")
	w.Load()
	s.Query("GRANT SELECT ON TABLE " + s.Table("ORDERS") + " TO ROLE PUBLIC")
	table.Version(targettest.Plain("value"), w.Row(change.Read, "3", "three"))
	w.Load()
	if grants := s.Query("SHOW GRANTS ON TABLE " + s.Table("ORDERS")); !slices.ContainsFunc(grants.Text(), func(row []string) bool {
		return slices.Contains(row, "SELECT") && slices.Contains(row, "PUBLIC")
	}) {
		t.Errorf("the grants are %s", grants)
	}
	wantTables(t, s, "ORDERS ORDERS$CURSOR ORDERS$ID_DELETED")
	w.Config.Exclude = []string{"shop.orders"}
	w.CatchUp()
	wantTables(t, s, "")
}

func TestAnothersTableIsLeftAlone(t *testing.T) {
	w, s := newWorld(t)
	s.Query("CREATE TABLE " + s.Table("ORDERS") + " (ID NUMBER)")
	s.Query("INSERT INTO " + s.Table("ORDERS") + " VALUES (42)")
	orders(w, "id")
	// Its name starts as the other's does.
	other := w.Table("orders_2", targettest.Plain(), w.Row(change.Insert, "1"))
	wantFailure(t, w, `"ORDERS" is not Freshet's`)
	other.Want()
	w.Config.Exclude = []string{"shop.orders"}
	w.CatchUp()
	if got := s.Query("SELECT * FROM " + s.Table("ORDERS")).String(); got != `"42"` {
		t.Errorf("the table has %s", got)
	}
}

func TestATableThatAPersonBreaksIsLoadedAgain(t *testing.T) {
	t.Parallel()
	for name, statement := range map[string]string{
		"set back":        "CREATE OR REPLACE TRANSIENT TABLE {ORDERS} CLONE {BACKUP}",
		"column dropped":  "ALTER TABLE {ORDERS} DROP COLUMN VALUE",
		"cursor dropped":  "DROP TABLE {ORDERS$CURSOR}",
		"cursor emptied":  "DELETE FROM {ORDERS$CURSOR}",
		"deletes dropped": "DROP TABLE {DELETED}",
	} {
		t.Run(name, func(t *testing.T) {
			w, s := newWorld(t)
			table := orders(w, "id")
			w.Load()
			s.Query("CREATE TRANSIENT TABLE " + s.Table("BACKUP") + " CLONE " + s.Table("ORDERS"))
			late := w.Row(change.Read, "2", "outranked")
			table.Commit(w.Row(change.Delete, "2"), w.Row(change.Insert, "3", "three"))
			w.Load()
			var names []string
			for _, name := range s.Tables() {
				names = append(names, "{"+name+"}", s.Table(name))
				if strings.HasSuffix(name, "_DELETED") {
					names = append(names, "{DELETED}", s.Table(name))
				}
			}
			s.Query(strings.NewReplacer(names...).Replace(statement))
			table.Commit(late)
			w.Load()
			wantTables(t, s, "BACKUP ORDERS ORDERS$CURSOR ORDERS$ID_DELETED")
		})
	}
}

func TestATableOfANewerFormatIsRefusedAndSpared(t *testing.T) {
	w, s := newWorld(t)
	table := orders(w, "id")
	w.Load()
	if listed := s.Query("SHOW TABLES IN SCHEMA " + strings.TrimSuffix(s.Table("ORDERS"), `."ORDERS"`)).String(); !strings.Contains(strings.ReplaceAll(listed, `\`, ""), `{"format":1,`) {
		t.Errorf("no comment has the format: %s", listed)
	}
	s.Query("CREATE OR REPLACE TABLE " + s.Table("ORDERS") + ` (ID NUMBER) COMMENT = 'Loaded by Freshet, which needs this comment as it is. {"id":7,"format":2}'`)
	table.Commit(w.Row(change.Insert, "3", "three"))
	wantFailure(t, w, "format 2", "upgrade Freshet")
	w.Config.Exclude = []string{"shop.orders"}
	wantFailure(t, w, "format 2")
	wantTables(t, s, "ORDERS ORDERS$CURSOR ORDERS$ID_DELETED")
}
