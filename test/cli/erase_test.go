package cli

import (
	"path/filepath"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

func TestAnEmptyNamePurgesNoTable(t *testing.T) {
	p := shop(t)
	p.Exec("CREATE TABLE kept (id INT PRIMARY KEY)")
	p.Run(0, "sync")
	p.Configure("exclude: [orders]")
	p.Run(0, "sync")
	p.Run(2, "teardown", "erp", "", "--purge", "--yes").Says("an argument is empty")
	p.WantOps("orders", "r=10")
	p.Run(0, "teardown", "erp", "--purge", "--yes").Prints("purged")
	drive.Equal(t, "files", len(p.Lake.Files(t, p.Directory("orders"))), 0)
}

func TestAnErasureFailsIfALogWhichMayComeBackWasNotRead(t *testing.T) {
	p, other := shop(t), rig.StartMySQL(t, rig.MySQLOptions{})
	const target = "targets: {raw: {type: envelope, path: raw}}\n"
	p.Write("freshet.yaml", p.Config("lake", p.Server.Addr())+target)
	p.Run(0, "sync")
	exported := "SELECT count(*) FROM '" + filepath.Join(p.Dir, "raw", p.Directory("orders"), "*", "*.parquet") + "' WHERE after->>'id' = '1'"
	drive.Answers(t, exported, "1")
	p.Exec("DELETE FROM orders WHERE id = 1")
	other.Exec(t, "CREATE DATABASE "+p.Database)
	p.Write("freshet.yaml", p.Config("lake", other.Addr())+target)
	erased := p.Run(1, "erase", "erp", "orders", "--key", "1").Prints("erased 1 row", "erase it again after the next capture")
	drive.Contains(t, erased.Stderr, "the row may be in the log", "the log cannot be followed")
	drive.Answers(t, exported, "0")
}
