package export

import (
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	server := postgres.Get(t)
	p, database := &project{drive.Bare(t), t}, server.NewDatabase(t)
	p.Database = "public"
	server.Exec(t, database,
		"CREATE TABLE whole (id int PRIMARY KEY, email text, n numeric(5,2), f float8)",
		"ALTER TABLE whole REPLICA IDENTITY FULL", "INSERT INTO whole VALUES (1, 'a"+secret+"', NULL, 'Infinity')",
		"CREATE TABLE keyed (id int PRIMARY KEY, v int)", "INSERT INTO keyed VALUES (1, 1)",
		// A key that is stored out of line is logged as an old row, with nulls for the rest.
		"CREATE TABLE long (id text PRIMARY KEY, v int)", "ALTER TABLE long ALTER id SET STORAGE EXTERNAL", "INSERT INTO long VALUES (repeat('k', 2500), 1)",
		"CREATE TABLE toasted (id int PRIMARY KEY, body text, v int)", "ALTER TABLE toasted ALTER body SET STORAGE EXTERNAL",
		"ALTER TABLE toasted REPLICA IDENTITY FULL", "INSERT INTO toasted VALUES (1, repeat('b', 9000), 1)")
	p.configure(server.URL(database), envelopes, "table_options: {whole: {columns: {email: hash}}}")
	p.Run(0, "sync")
	server.Exec(t, database, "UPDATE whole SET email = NULL, n = 'NaN'", "UPDATE whole SET id = 2, n = 1",
		"UPDATE keyed SET v = 2", "UPDATE keyed SET id = 2", "UPDATE long SET v = 2", "UPDATE toasted SET v = 2")
	p.Run(0, "sync")
	second := `{"id":1,"email":null,"n":null,"f":"Infinity","_rescued":{"n":"NaN"}}`
	p.wantChanges("whole", `u {"id":1,"email":"`+hashed("a"+secret)+`","n":null,"f":"Infinity"} `+second,
		"d "+second+" NULL", `c NULL {"id":2,"email":null,"n":"1.00","f":"Infinity"}`)
	p.wantNowhere("whole", secret)
	p.wantChanges("keyed", `u NULL {"id":1,"v":2}`, `d {"id":1,"v":null} NULL`, `c NULL {"id":2,"v":2}`)
	p.want("SELECT before, after->>'v' FROM "+p.files("raw", "long")+" WHERE op = 'u'", "NULL 2")
	p.want("SELECT length(before->>'body'), before->>'v', length(after->>'body') FROM "+p.files("raw", "toasted")+" WHERE op = 'u'", "9000 1 9000")
	source := rig.DuckDB(t, "SELECT source->>'connector', source->>'db', source->>'schema', source->>'position', source->>'lsn' FROM "+
		p.files("raw", "keyed")+" WHERE op = 'u'").Text()[0]
	drive.Equal(t, "names", source[0]+" "+source[1]+" "+source[2], "postgresql "+database+" public")
	drive.Equal(t, "lsn", source[4], server.Query(t, database, "SELECT '"+source[3]+"'::pg_lsn - '0/0'").Text()[0][0])
}
