package warehouses

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

func TestMySQLToClickHouse(t *testing.T) {
	t.Parallel()
	p, ch := drive.New(t, mysql.Get(t)), clickHouse.Get(t)
	configure := func(password string) {
		login := fmt.Sprintf("type: clickhouse, host: %q, username: %s", ch.Addr, rig.ClickHouseUser)
		p.Write("freshet.yaml", p.Config("./lake", p.Server.Addr(), "on_ddl: evolve")+"targets:\n"+
			"  ours: {"+login+", database: ods, password: "+password+"}\n"+
			"  theirs: {"+login+", database: mart, password: "+rig.ClickHousePassword+", tables: [orders], table: 'all_${table_name}', schema_save_mode: IGNORE}\n")
	}
	same := func(inMySQL, inClickHouse string) {
		t.Helper()
		drive.Equal(t, inClickHouse, ch.Query(t, inClickHouse).String(), p.Server.Query(t, strings.ReplaceAll(inMySQL, "@", p.Database)).String())
	}
	ch.Query(t, "CREATE DATABASE mart")
	ch.Query(t, "CREATE TABLE mart.all_orders (ID UInt64, tags Array(String), place Point, wide Int256) ENGINE = MergeTree ORDER BY ID")
	theirs := func() {
		t.Helper()
		same("SELECT id, tags->>'$[0]', ST_X(place), wide FROM @.orders ORDER BY id", "SELECT toString(ID), tags[1], toString(place.1), toString(wide) FROM mart.all_orders ORDER BY ID")
	}
	const columns = "id, note, amount, at"
	ours := func(more string) {
		t.Helper()
		same("SELECT "+columns+more+" FROM @.orders ORDER BY id", "SELECT toString(id), note, toDecimalString(amount, 2), toString(at)"+more+" FROM ods.orders FINAL ORDER BY id")
		theirs()
	}
	p.Exec("CREATE TABLE orders (id BIGINT UNSIGNED PRIMARY KEY, note TEXT, amount DECIMAL(12,2), at DATETIME(6), tags JSON, place POINT, wide DECIMAL(65,0))",
		`INSERT INTO orders VALUES (1, 'it''s 流', 1.10, '2024-04-01 12:00:00.000001', '["a"]', POINT(0.1, 2), 1), (2, NULL, NULL, NULL, '["b"]', POINT(3, 4), 2),`+
			` (18446744073709551615, '', -0.01, '9999-12-31 23:59:59.999999', '["`+"`"+`"]', POINT(-5, 6), -`+strings.Repeat("9", 65)+")",
		// It is large enough for its first load to be streamed.
		"CREATE TABLE large (id INT PRIMARY KEY, noise TEXT)",
		"INSERT INTO large WITH RECURSIVE s(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < 299) SELECT a.n * 300 + b.n, SHA2(a.n * 300 + b.n, 256) FROM s a, s b")

	configure("not-it")
	p.Run(1, "sync").Says("ours", "refused the login")
	theirs()
	configure(rig.ClickHousePassword)
	if said := p.Run(0, "load"); strings.Contains(said.String(), rig.ClickHousePassword) {
		t.Error("the password was printed")
	}
	ours("")
	same("SELECT count(*), sum(CRC32(CONCAT(id, noise))) FROM @.large", "SELECT toString(count()), toString(sum(CRC32(concat(toString(id), noise)))) FROM ods.large FINAL")

	p.Exec("UPDATE orders SET id = 3, wide = 30 WHERE id = 1", "DELETE FROM orders WHERE id = 2", "ALTER TABLE orders ADD COLUMN more TEXT", "UPDATE orders SET more = 'new' WHERE id = 3", "TRUNCATE large")
	p.Run(0, "sync")
	ours(", more")
	same("SELECT count(*) FROM @.large", "SELECT toString(count()) FROM ods.large")
	drive.Contains(t, ch.Query(t, "SELECT * FROM ods."+p.Database+"_ddl").String(), "ADD COLUMN more")

	p.Exec("ALTER TABLE orders MODIFY amount DECIMAL(30,2)", "UPDATE orders SET amount = 1e20 WHERE id = 3")
	p.Run(0, "sync")
	ours(", more")
}
