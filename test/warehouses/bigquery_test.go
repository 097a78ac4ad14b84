package warehouses

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// toBigQuery writes freshet.yaml, with a target in a new project whose key is in the environment.
func toBigQuery(t *testing.T, p *drive.Project, url string, keys ...string) *rig.BigQueryProject {
	t.Helper()
	server := bigQuery.Get(t)
	project := server.Project(t)
	keys = append(keys, "type: bigquery", "project: "+project.ID, "endpoint: '"+server.Endpoint+"'")
	p.Env = append(p.Env, "GOOGLE_APPLICATION_CREDENTIALS="+server.KeyFile)
	url = strings.Replace(url, ":"+rig.MySQLPassword, "", 1)
	p.Write("freshet.yaml", fmt.Sprintf("lake: lake\nsources:\n  erp: {url: '%s', password: '${ERP_PASSWORD}'}\ntargets:\n  bq: {%s}\n", url, strings.Join(keys, ", ")))
	return project
}

func TestMySQLToBigQuery(t *testing.T) {
	t.Parallel()
	p := drive.New(t, mysql.Get(t))
	p.CreateOrders(50)
	p.Env = append(p.Env, "BQ_KEY="+bigQuery.Get(t).Key)
	project := toBigQuery(t, p, p.URL(), "prefix: raw", "location: EU", "credentials: '${BQ_KEY}'")
	step := func(columns string, statements ...string) {
		t.Helper()
		p.Exec(statements...)
		if said := p.Run(0, "sync", "--debug").Prints("erp to bq", "caught up").String(); strings.Contains(said, "PRIVATE KEY") {
			t.Error("the key was printed")
		}
		query := "SELECT id, CAST(total * 100 AS %s), note, CAST(placed AS %s)" + columns + " FROM %s ORDER BY id"
		got := project.Query(fmt.Sprintf(query, "INT64", "STRING", "raw_real_time_erp."+p.Database+"__orders WHERE NOT _is_deleted"))
		want := p.Server.Query(t, fmt.Sprintf(query, "SIGNED", "CHAR", p.Table("orders")))
		drive.Equal(t, "the view", got.String(), want.String())
	}
	step("")
	step("", "UPDATE orders SET note = 'it''s `new`; 订单' WHERE id < 5", "DELETE FROM orders WHERE id > 45", "UPDATE orders SET id = 99 WHERE id = 7")
	last := "SELECT _source, _source_table, _op, _file, _pos > 4 FROM raw_stream_erp." + p.Database + "__orders ORDER BY _seq DESC LIMIT 1"
	drive.Equal(t, "the last change", fmt.Sprint(project.Query(last).Text()),
		fmt.Sprint([][]string{{"MYSQL", p.Table("orders"), "c", *p.Server.Query(t, "SHOW BINARY LOG STATUS")[0][0], "true"}}))
	step("", "TRUNCATE orders", drive.InsertOrders(3, 6))

	p.Exec("ALTER TABLE orders ADD rush INT")
	p.Run(3, "sync")
	p.Run(0, "resume")
	step(", rush", "UPDATE orders SET rush = 1 WHERE id = 4")

	before := project.Usage()
	p.Run(0, "sync")
	drive.Equal(t, "the jobs after an idle run", project.Usage(), before)
}

func TestPostgreSQLToBigQuery(t *testing.T) {
	t.Parallel()
	server, p := rig.StartPostgres(t, rig.PostgresOptions{}), drive.Bare(t)
	database := server.NewDatabase(t)
	project := toBigQuery(t, p, server.URL(database))
	server.Exec(t, database, "CREATE TABLE orders (id int PRIMARY KEY, due date)", "INSERT INTO orders VALUES (1, '2024-04-01')")
	p.Run(0, "sync")
	lsn := func() string { return *server.Query(t, database, "SELECT pg_current_wal_insert_lsn() - '0/0'")[0][0] }
	from := lsn()
	server.Exec(t, database, "INSERT INTO orders VALUES (2, 'infinity')")
	to := lsn()
	drive.Contains(t, p.Run(0, "sync").String(), "kept only in the lake's _rescued")
	got := project.Query("SELECT id, due, _source, _lsn BETWEEN " + from + " AND " + to + " FROM bronze_stream_erp.public__orders ORDER BY id")
	drive.Equal(t, "the stream", fmt.Sprint(got.Text()), "[[1 2024-04-01 POSTGRESQL NULL] [2 NULL POSTGRESQL true]]")
}

func TestMongoDBToBigQuery(t *testing.T) {
	t.Parallel()
	server, p := rig.StartMongoDB(t, rig.MongoDBOptions{}), drive.Bare(t)
	database := server.NewDatabase(t)
	project := toBigQuery(t, p, server.URL(database))
	server.Command(t, database, `{"insert": "orders", "documents": [{"_id": 1, "n": 1}, {"_id": "1", "n": 2}]}`)
	p.Run(0, "sync")
	_, ordinal := server.Command(t, database, `{"delete": "orders", "deletes": [{"q": {"_id": 1}, "limit": 1}]}`).Lookup("operationTime").Timestamp()
	p.Run(0, "sync")
	got := project.Query("SELECT _id, _id_type, _is_deleted FROM bronze_real_time_erp." + database + "__orders ORDER BY _id_type")
	drive.Equal(t, "the view", fmt.Sprint(got.Text()), "[[1 number true] [1 string false]]")
	got = project.Query("SELECT _source, _ord FROM bronze_stream_erp." + database + "__orders WHERE _op = 'd'")
	drive.Equal(t, "the stream", fmt.Sprint(got.Text()), fmt.Sprint([][]string{{"MONGODB", fmt.Sprint(ordinal)}}))
}
