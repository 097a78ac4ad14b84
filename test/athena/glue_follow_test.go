package athena

import (
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/freshet-cdc/freshet/pkg/load"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

const byPlaced = "table_options: {orders: {partition_by: placed}}"

func (p *glueProject) createOrders() {
	p.Exec("CREATE TABLE orders (id INT PRIMARY KEY, total DECIMAL(10,2), note VARCHAR(200), placed DATETIME(3))", drive.InsertOrders(1, 10))
}

func TestGlueViewFollowsTheSource(t *testing.T) {
	p := newGlueProject(t)
	p.createOrders()
	p.configure(p.athena(), "on_ddl: evolve", byPlaced)
	step := func(statements ...string) {
		t.Helper()
		p.Exec(statements...)
		p.Run(0, "sync").Prints("erp to athena: ", " caught up")
		p.wantView("orders", "orders_current")
	}
	step()
	step("UPDATE orders SET note = 'gift', placed = '2020-02-02' WHERE id = 1", "DELETE FROM orders WHERE id = 2", "UPDATE orders SET id = 30 WHERE id = 3")
	drive.Equal(t, "the log", p.column("SELECT _op || format('=%d', count(*)) FROM "+p.name("orders")+" GROUP BY _op ORDER BY 1"), "c=1 d=2 r=10 u=1")

	// The new column's values go to partitions that were registered without it.
	step("ALTER TABLE orders ADD COLUMN rank_ BIGINT AFTER id", "UPDATE orders SET rank_ = id * 7 WHERE id > 5")
	step("ALTER TABLE orders DROP COLUMN note", "UPDATE orders SET total = 1 WHERE id = 4")
	drive.Equal(t, "the dropped column in the log", p.column("SELECT note FROM "+p.name("orders")+" WHERE _op = 'u' AND id = 1"), "gift")
	step("TRUNCATE orders", "INSERT INTO orders (id, total) VALUES (1, 2.5), (2, 3)", "CREATE TABLE items (sku VARCHAR(9) PRIMARY KEY)", "INSERT INTO items VALUES ('a'), ('b')")
	p.wantView("items", "items_current")
	drive.Contains(t, p.column("SELECT statement FROM "+p.name(p.Database+"_ddl")), "TRUNCATE orders")

	// A new version, which also takes up a change of partition.
	p.configure(p.athena(), "on_ddl: evolve", byPlaced, "partition: hour")
	step("ALTER TABLE orders MODIFY total VARCHAR(20)", "INSERT INTO orders VALUES (3, 1, 'much', '2024-05-06 07:08:09.123')")
	step("DELETE FROM orders WHERE id = 1")
	drive.Equal(t, "a partition of the new version", p.column("SELECT total FROM "+p.name("orders")+" WHERE dt = '2024-05-06' AND hour = '07' AND _op = 'r'"), "much")
	drive.Equal(t, "partitions of the old version", p.column("SELECT count(*) FROM "+p.name("orders$partitions")+" WHERE dt < '2024-05'"), "0")
	drive.Equal(t, "tables", p.tables(), p.Database+"_ddl items items_current orders orders_current")

	// A target that comes late.
	p.configure(p.athena()+", late: {type: glue, database: late_"+p.Database+", tables: [orders]}", "on_ddl: evolve", byPlaced, "partition: hour")
	reports := drive.Decode[drive.Document[load.Report]](t, p.Run(0, "load", "late", "--json").Stdout).Results
	if len(reports) != 1 || reports[0].Target != "late" || reports[0].Tables != 1 || !reports[0].CaughtUp {
		t.Errorf("got %+v", reports)
	}
	all := "SELECT * FROM " + p.name("orders_current")
	p.wantRows("the late target", p.query(strings.Replace(all, p.Database, "late_"+p.Database, 1)), p.query(all))
}

func TestGlueHeldRowsAppearOnResume(t *testing.T) {
	p := newGlueProject(t)
	p.createOrders()
	p.configure(p.athena(), byPlaced)
	p.Run(0, "sync")
	all := "SELECT * FROM " + p.name("orders_current")
	before := p.query(all)
	p.Exec("ALTER TABLE orders ADD COLUMN gift INT", "INSERT INTO orders (id, placed, gift) VALUES (11, '2019-01-01', 1)")
	p.Run(3, "sync")
	p.wantRows("the halted table", p.query(all), before)
	p.Run(0, "resume")
	p.Run(0, "sync")
	p.wantView("orders", "orders_current")
}

func TestGlueNames(t *testing.T) {
	p := newGlueProject(t)
	long := strings.Repeat("n", 64)
	tables := map[string]string{"`select`": "select_current", "`select_current`": "select_current__current", "`a\"b'; c`": "a_b___c_current", "`Заказы`": "заказы_current", long: long + "_current"}
	for table := range tables {
		p.Exec("CREATE TABLE "+table+" (`from` INT, `1st` INT, `row rank` INT, `_rank` INT, `_op` INT, `dt` INT, `名\"前` TEXT, PRIMARY KEY (`from`, `1st`))",
			"INSERT INTO "+table+" VALUES (1, 1, 2, 3, 4, 5, 'é'), (1, 2, 6, 7, 8, 9, UUID())")
	}
	p.configure(p.athena())
	p.Run(0, "sync")
	for table, view := range tables {
		p.wantView(table, view)
	}
}

func TestGlueTablesWithNoView(t *testing.T) {
	p := newGlueProject(t)
	p.Exec("CREATE TABLE keyless (n INT)", "INSERT INTO keyless VALUES (1), (1)",
		"CREATE TABLE ticks (at DATETIME(6) PRIMARY KEY)", "INSERT INTO ticks VALUES ('2024-01-01 00:00:00.000001'), ('2024-01-01 00:00:00.000002')")
	p.configure(p.athena())
	drive.Contains(t, p.Run(0, "sync").Stderr, "finer than the milliseconds")
	drive.Equal(t, "tables", p.tables(), "keyless ticks")
	drive.Equal(t, "rows", p.column("SELECT n FROM "+p.name("keyless")), "1 1")
	drive.Equal(t, "keys that Trino tells apart", p.column("SELECT count(DISTINCT at) FROM "+p.name("ticks")), "1")

	p.configure(p.athena(), "table_options: {ticks: {columns: {at: text}}}")
	p.Run(0, "sync")
	p.wantView("ticks", "ticks_current")
}

// occupy puts someone else's table where the target would put one of its own.
func (p *glueProject) occupy(database, table string) {
	p.t.Helper()
	client := sdk.NewFromConfig(moto.Get(p.t).Config())
	_, err := client.CreateDatabase(p.t.Context(), &sdk.CreateDatabaseInput{DatabaseInput: &types.DatabaseInput{Name: &database}})
	drive.Must(p.t, err)
	_, err = client.CreateTable(p.t.Context(), &sdk.CreateTableInput{DatabaseName: &database, TableInput: &types.TableInput{Name: new(p.Directory(table))}})
	drive.Must(p.t, err)
}

func TestGlueFailingTargetStopsNothingElse(t *testing.T) {
	p := newGlueProject(t)
	p.createOrders()
	p.occupy("taken_"+p.Database, "orders_current")
	p.configure("taken: {type: glue, database: taken_" + p.Database + "}, " + p.athena())
	result := p.Run(1, "sync").Prints("10 snapshot rows", "erp to athena: 1 file; 1 table caught up", p.Table("orders")+" failed")
	drive.Contains(t, result.Stderr, "freshet: target taken, source erp: ", "Freshet did not create it")
	p.wantView("orders", "orders_current")

	p.Run(0, "load", "athena").Prints("nothing new")
	p.Run(2, "load", "other").Says("there is no target", "taken, athena")
	p.configure("")
	p.Run(2, "load").Says("the config has no targets")
}

func TestGlueDryRunTouchesNoTarget(t *testing.T) {
	p := newGlueProject(t)
	p.createOrders()
	p.configure("")
	p.Run(0, "sync")
	p.configure(p.athena())
	p.Run(0, "sync", "--dry-run")
	_, err := sdk.NewFromConfig(moto.Get(t).Config()).GetDatabase(t.Context(), &sdk.GetDatabaseInput{Name: &p.Database})
	if err == nil || !strings.Contains(err.Error(), "EntityNotFound") {
		t.Errorf("asking for the database gave %v", err)
	}
}
