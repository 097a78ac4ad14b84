package export

import (
	"net"
	"testing"

	"github.com/freshet-cdc/freshet/test/internal/drive"
)

func TestFlinkPostgreSQLTakeOver(t *testing.T) {
	t.Parallel()
	server, bare := postgres.Get(t), drive.Bare(t)
	bare.Database = server.NewDatabase(t)
	host, port, _ := net.SplitHostPort(server.Addr())
	p := newFlinkJob(t, bare, keys{
		"source.type": "postgres", "source.hostname": host, "source.port": port, "source.database.name": bare.Database, "source.schema.name": "public",
		"table.name.map": keys{"deals": "deals_v2"},
	})
	root, err := server.Root(p.Database)
	drive.Must(t, err)
	defer root.Close()
	head := func() string { return root.Query(t, "SELECT pg_current_wal_lsn() - '0/0'").Text()[0][0] }
	server.Exec(t, p.Database, `CREATE TABLE deals (id int PRIMARY KEY, "Won" bool, n int8, price numeric(5,2), day date, at time, seen timestamptz, note text)`,
		"INSERT INTO deals (id) VALUES (1)")

	early := head()
	p.leaveOffset(early)
	drive.Contains(t, p.run(2, "sync").Stderr, "where the earlier job left off", "there is no slot flink")
	root.Exec(t, "CREATE PUBLICATION dbz_publication FOR ALL TABLES", "SELECT pg_create_logical_replication_slot('flink', 'pgoutput')")
	drive.Contains(t, p.run(2, "sync").Stderr, "where the earlier job left off", "slot flink has changes only from")

	server.Exec(t, p.Database, "INSERT INTO deals (id) VALUES (2)")
	p.leaveOffset(head())
	server.Exec(t, p.Database, "INSERT INTO deals VALUES (3, true, 5, 1.5, '1970-01-03', '00:00:01.5', '2025-03-01 10:30:00+02', 'x')",
		"UPDATE deals SET n = 1 WHERE id = 1", "DELETE FROM deals WHERE id = 2")
	p.run(0, "sync")
	directory := p.Directory("deals_v2")
	p.wantColumns(directory, "id INT32, Won BOOLEAN, n INT64, price string, day INT32, at INT64, seen string, note string, _op string!, _ts INT64!")
	p.want("SELECT * EXCLUDE (_ts, dt) FROM "+p.files(directory)+" ORDER BY _op", "3 true 5 1.50 2 1500000 2025-03-01T08:30:00Z x CREATE",
		"2 NULL NULL NULL NULL NULL NULL NULL DELETE", "1 NULL 1 NULL NULL NULL NULL NULL UPDATE")
	drive.Equal(t, "the offset", p.offset(), root.Query(t, "SELECT confirmed_flush_lsn - '0/0' FROM pg_replication_slots WHERE slot_name = 'flink'").Text()[0][0])
}
