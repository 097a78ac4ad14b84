package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

func TestVerifyFindsWhatMySQLDoesNotLog(t *testing.T) {
	p := drive.New(t, mysql.Get(t))
	p.CreateOrders(2000)
	p.Exec("CREATE TABLE parts (id INT PRIMARY KEY, order_id INT, FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE)",
		"INSERT INTO parts VALUES (1, 1), (2, 1), (3, 2)", "CREATE TABLE keyless (v INT)")
	p.Configure()
	p.Run(2, "verify").Says("never run", "freshet sync")
	p.Run(0, "sync")
	p.Exec("DELETE FROM orders WHERE id = 1", "SET sql_log_bin = 0", "UPDATE orders SET total = total + 0.01 WHERE id = 1500",
		drive.InsertOrders(2001, 2020), "SET sql_log_bin = 1")
	p.Run(3, "verify").Prints("parts differs", "extra: 2 rows: id=1, id=2", "orders differs", "different: 1 row: id=1500",
		"missing: 20 rows, such as id=20", "keyless was not compared, since it has no key")
	p.Run(0, "verify", "erp", "parts", "--repair")
	p.Run(3, "verify").Prints("parts equals")
	p.Run(0, "verify", "--repair")
	p.WantOps("orders", "d=1 r=2021")
	p.WantEqual()
	p.Run(0, "verify")
}

func TestVerifyLooksAgainAfterACheckByAClockThatIsAhead(t *testing.T) {
	p := drive.New(t, mysql.Get(t))
	p.CreateOrders(10)
	p.Configure()
	p.Run(0, "sync")
	p.Run(0, "verify")
	path := filepath.Join(p.Lake.Dir, "_freshet/erp/verified.json")
	stored, err := os.ReadFile(path)
	drive.Must(t, err)
	ahead := strings.Replace(string(stored), `"ended":"20`, `"ended":"21`, 1)
	drive.Contains(t, ahead, `"ended":"21`)
	drive.Must(t, os.WriteFile(path, []byte(ahead), 0o644))

	p.Exec("SET sql_log_bin = 0", "DELETE FROM orders WHERE id = 3", "SET sql_log_bin = 1")
	p.Run(3, "verify").Prints("extra: 1 row: id=3")
}

func TestADamagedFileIsFoundAndReplaced(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"cut short":        func(body []byte) []byte { return body[:len(body)/2] },
		"a flipped bit":    func(body []byte) []byte { body[len(body)*2/3] ^= 1; return body },
		"other file's end": func(body []byte) []byte { return append(body[:len(body)-20], make([]byte, 20)...) },
	} {
		t.Run(name, func(t *testing.T) {
			p := drive.New(t, mysql.Get(t))
			p.CreateOrders(20_000)
			p.Configure()
			p.Run(0, "sync")
			file := p.Lake.Files(t, p.Directory("orders"))[0]
			for id := range 2 {
				p.Exec(drive.InsertOrders(30_000+id, 30_000+id))
				p.Run(0, "sync")
			}
			p.Write(filepath.Join("lake", file), string(damage([]byte(p.Read(filepath.Join("lake", file))))))
			p.Run(3, "maintain", "--min-age", "0").Prints("missing or damaged: " + file)
			p.Run(3, "verify").Prints("lost file: " + file)
			p.Run(0, "verify", "--repair").Prints("lost file: "+file, "missing: 20,000 rows")
			p.WantEqual()
		})
	}
}

func TestAHashedKeyIsRepairedByASnapshot(t *testing.T) {
	p := drive.New(t, mysql.Get(t))
	p.CreateOrders(10)
	p.Configure("hash_key: pepper", "table_options: {orders: {columns: {id: hash}}}")
	p.Run(0, "sync")
	p.Exec("SET sql_log_bin = 0", "DELETE FROM orders WHERE id = 1", "SET sql_log_bin = 1")
	p.Run(0, "verify", "--repair").Prints("extra: 1 row")
	p.WantOps("orders", "d=1 r=10")
	p.Exec("SET sql_log_bin = 0", "UPDATE orders SET total = 0 WHERE id = 2", "SET sql_log_bin = 1")
	p.Run(0, "verify", "--repair").Prints("the next sync completes this")
	p.Run(0, "sync")
	p.Run(0, "verify").Prints("equals the source, in 9 rows")
	p.Run(0, "erase", "erp", "orders", "--key", "3").Prints("erased 2 rows")
}

// decoded returns every row of every Parquet file in the lake, whatever its name.
func decoded(t *testing.T, p *drive.Project) string {
	t.Helper()
	var text strings.Builder
	for _, path := range p.Lake.Files(t, ".") {
		path = filepath.Join(p.Lake.Dir, path)
		body, err := os.ReadFile(path)
		drive.Must(t, err)
		if text.Write(body); strings.HasPrefix(string(body), "PAR1") {
			for _, row := range rig.DuckDB(t, "FROM read_parquet('"+path+"')").Text() {
				text.WriteString(strings.Join(row, " ") + "\n")
			}
		}
	}
	return text.String()
}

func TestErasureReachesOldVersionsAndHeldFiles(t *testing.T) {
	p := drive.New(t, mysql.Get(t))
	p.Exec("CREATE TABLE people (land CHAR(2), id INT, name TEXT, PRIMARY KEY (land, id))",
		"INSERT INTO people VALUES ('no', 1, 'secret one'), ('se', 1, 'public one')")
	p.Configure("on_ddl: version")
	p.Run(0, "sync")
	p.Exec("ALTER TABLE people ADD a INT")
	p.Run(0, "sync")
	p.Configure()
	p.Exec("ALTER TABLE people ADD b INT", "UPDATE people SET name = REPLACE(name, 'one', 'two')", "DELETE FROM people WHERE land = 'no'")
	p.Run(3, "sync")
	drive.Contains(t, decoded(t, p), "secret one", "secret two")
	p.Run(2, "erase", "erp", "people", "--key", "no").Says("land, id", "one --key for each")
	p.Run(0, "erase", "erp", "people", "--key", "no", "--key", "1").Prints("erased 4 rows", "3 files")
	after := decoded(t, p)
	drive.Contains(t, after, "public one", "public two")
	drive.Equal(t, "traces", strings.Count(after, "secret"), 0)
	p.WantOps("people", "d=1 r=1")
	p.Run(0, "resume")
	p.Run(0, "sync")
	p.WantEqual()

	p.Configure("retention: {versions: 1h}")
	p.Run(0, "maintain", "--min-age", "0")
	p.WantOps("people", "d=1 r=1")
	p.Configure("retention: {versions: 1ms}")
	p.Run(0, "maintain", "--min-age", "0")
	drive.Equal(t, "files of the old version", len(p.Lake.Files(t, p.Directory("people"))), 0)
	p.WantEqual()
}

func TestErasureDoesNotBlameTheKeyForWhatItCouldNotSearch(t *testing.T) {
	p := drive.New(t, mysql.Get(t))
	p.CreateOrders(1)
	p.Configure()
	p.Run(0, "sync")
	p.Exec(drive.InsertOrders(2, 2), "DELETE FROM orders WHERE id = 2")
	broken := drive.Tap(t, func() (string, drive.Gate) {
		return p.Server.Addr(), func(context.Context, int) bool { return false }
	})
	p.Write("freshet.yaml", p.Config("lake", broken))
	p.Run(1, "erase", "erp", "orders", "--key", "2").Says("the row may be in the log").Prints("erase it again")
	p.Configure()
	p.Run(0, "erase", "erp", "orders", "--key", "2").Prints("erased 2 rows")

	for _, file := range p.Lake.Files(t, p.Directory("orders")) {
		drive.Must(t, os.Remove(filepath.Join(p.Lake.Dir, file)))
	}
	p.Run(2, "erase", "erp", "orders", "--key", "1").Says("not all of").Prints("was not searched")
}

func TestCompactionKeepsDroppedColumnsAndRescuedValues(t *testing.T) {
	p := drive.New(t, mysql.Get(t))
	p.Exec("SET sql_mode = ''", "CREATE TABLE t (id INT PRIMARY KEY, born DATE, died DATE, email TEXT)", "INSERT INTO t VALUES (1, 0, 0, 'a'), (2, NOW(), 0, 'b')")
	p.Configure("on_ddl: evolve", "hash_key: pepper", "table_options: {t: {columns: {email: hash}}}")
	p.Run(0, "sync")
	p.Exec("SET sql_mode = ''", "ALTER TABLE t DROP born, ADD n DECIMAL(30,2)", "INSERT INTO t VALUES (3, 0, 'c', -1.5)")
	p.Run(0, "sync")
	log := func() string {
		rows := rig.DuckDB(t, "SELECT concat_ws(' ', id, born, died, email, n, _op, _seq, _ts, _position, _rescued, dt) FROM "+p.Lake.Log(p.Directory("t"))+" ORDER BY id")
		return strings.Join(slices.Concat(rows.Text()...), "\n")
	}
	before := log()
	p.Run(0, "verify")
	p.Run(0, "maintain", "--min-age", "0").Prints("2 files")
	drive.Equal(t, "the log", log(), before)
	p.Run(0, "verify")
}
