package athena

import (
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/test/internal/drive"
)

func (p *icebergProject) createPeople() {
	p.t.Helper()
	p.Exec("CREATE TABLE people (id INT PRIMARY KEY, name VARCHAR(40), age INT)",
		"INSERT INTO people VALUES (1, 'Ada', 36), (2, 'Grace', 85), (3, 'Edsger', 72), (4, NULL, NULL)")
}

func TestIcebergChanges(t *testing.T) {
	p := newIcebergProject(t)
	p.createPeople()
	p.configure()
	p.step("people")
	p.wantInPyIceberg("people")
	p.step("people", "INSERT INTO people VALUES (5, 'Barbara', 1)", "UPDATE people SET age = age + 1 WHERE id IN (1, 5)")
	p.step("people", "DELETE FROM people WHERE id = 2")
	p.step("people", "UPDATE people SET id = 2 WHERE id = 3")

	p.Run(0, "maintain", "--min-age", "0")
	p.wantInTrino("people")
	p.wantInPyIceberg("people")
	drive.Equal(t, "snapshots", p.column("SELECT count(*) FROM "+p.name("people$snapshots")), "1")
	_, parquet := p.decoded("people")
	drive.Equal(t, "Parquet files", parquet, 1)
	files := len(p.files("people"))
	p.Run(0, "maintain", "--min-age", "0")
	drive.Equal(t, "files after idle maintenance", len(p.files("people")), files)

	p.step("people", "UPDATE people SET name = 'Lovelace' WHERE id = 1")
	p.step("people", "TRUNCATE people", "INSERT INTO people VALUES (7, 'Tony', 90)")
	p.step("people", "TRUNCATE people")
	p.step("people", "INSERT INTO people VALUES (1, 'Ada', 36)")
}

func TestIcebergSchemaChanges(t *testing.T) {
	p := newIcebergProject(t)
	p.createPeople()
	p.configure("on_ddl: evolve")
	p.step("people")
	p.step("people", "DELETE FROM people WHERE id = 4")
	p.step("people", "ALTER TABLE people ADD `città nuova` VARCHAR(9) AFTER id")
	p.step("people", "UPDATE people SET `città nuova` = 'Roma' WHERE id = 1", "ALTER TABLE people DROP age")
	// This one takes a new snapshot, into the same directory.
	p.step("people", "ALTER TABLE people ADD score INT NOT NULL DEFAULT 7", "DELETE FROM people WHERE id = 2")
	// These take a new version: a name comes back, a type changes, and the key.
	p.step("people", "ALTER TABLE people ADD age VARCHAR(9), MODIFY score BIGINT, DROP PRIMARY KEY, ADD PRIMARY KEY (score, id)")
	p.step("people", "UPDATE people SET age = 'old' WHERE id = 3", "UPDATE people SET score = 8 WHERE id = 1")
	drive.Equal(t, "tables", strings.ReplaceAll(p.column("SHOW TABLES FROM iceberg."+p.Database), p.Directory(""), ""), p.Database+"_ddl people")
	p.Run(0, "maintain", "--min-age", "0")
	p.wantInPyIceberg("people")
}

func TestIcebergRefillAndRepair(t *testing.T) {
	p := newIcebergProject(t)
	p.createPeople()
	p.configure()
	p.step("people")
	p.Exec("SET sql_log_bin = 0", "UPDATE people SET age = 0", "SET sql_log_bin = 1", "DELETE FROM people WHERE id = 1")
	p.Run(0, "snapshot", "erp", "people", "--where", "id > 0")
	p.step("people", "DELETE FROM people WHERE id = 2")
	p.Exec("SET sql_log_bin = 0", "DELETE FROM people WHERE id = 3", "INSERT INTO people VALUES (9, 'Ken', 1)", "SET sql_log_bin = 1")
	p.Run(0, "verify", "--repair")
	p.step("people")
}

func TestIcebergRepairOfLostFiles(t *testing.T) {
	p := newIcebergProject(t)
	p.createPeople()
	p.configure()
	p.step("people")
	// Without the t row, the lake's older rows count again. All but one are right.
	p.lose("people", func() {
		p.step("people", "TRUNCATE people", "INSERT INTO people VALUES (1, 'Ada', 36), (2, 'Grace', 85), (3, 'Edsger', 73), (4, NULL, NULL)")
	})
	p.Run(0, "verify", "--repair")
	p.Run(0, "maintain", "--min-age", "0")
	p.wantInTrino("people")
	// The target has the row and lacks its delete, and the lake has neither.
	p.lose("people", func() {
		p.step("people", "INSERT INTO people VALUES (5, 'Barbara', 1)")
		p.Exec("DELETE FROM people WHERE id = 5")
		p.Run(0, "capture")
	})
	p.Run(0, "verify", "--repair")
	p.step("people")
}

func TestIcebergAddedAfterCompaction(t *testing.T) {
	p := newIcebergProject(t)
	p.createPeople()
	p.Exec("CREATE TABLE notes (body VARCHAR(9))", "INSERT INTO notes VALUES ('a'), ('a')")
	p.Write("freshet.yaml", p.untargeted())
	for _, statement := range []string{"DO 1", "DELETE FROM people WHERE id = 1", "INSERT INTO notes VALUES ('b')", "UPDATE people SET age = 1"} {
		p.Exec(statement)
		p.Run(0, "sync")
	}
	p.Run(0, "maintain", "--min-age", "0").Prints("manifest")
	p.configure()
	p.step("people")
	p.step("people", "DELETE FROM people WHERE id = 2", "DELETE FROM notes WHERE body = 'b'")
	drive.Equal(t, "the log of a table with no key", p.column("SELECT _op || body FROM "+p.name("notes")+" ORDER BY _seq"), "ra ra cb db")
}

func TestIcebergEraseAndPurge(t *testing.T) {
	p := newIcebergProject(t)
	p.createPeople()
	p.configure()
	p.step("people")
	p.step("people", "UPDATE people SET name = 'Grace Hopper' WHERE id = 2")
	p.step("people", "DELETE FROM people WHERE id = 2")
	text, _ := p.decoded("people")
	drive.Contains(t, text, "Grace Hopper")
	p.Run(0, "erase", "erp", "people", "--key", "2")
	if text, _ = p.decoded("people"); strings.Contains(text, "Grace") || !strings.Contains(text, "Edsger") {
		t.Errorf("the files have\n%q", text)
	}
	p.wantInTrino("people")
	p.Write("freshet.yaml", p.untargeted())
	p.Run(0, "erase", "erp", "people", "--key", "2").Prints("no longer has the target ice", "_iceberg/ice/"+p.Directory("people")+"/")

	p.Exec("CREATE TABLE other (id INT PRIMARY KEY)")
	p.configure("exclude: [people]")
	p.step("other")
	p.Run(0, "teardown", "erp", "people", "--purge", "--yes")
	drive.Equal(t, "files", len(p.files("people")), 0)
	drive.Equal(t, "tables", p.column("SHOW TABLES FROM iceberg."+p.Database+" LIKE '%people'"), "")
}

func TestIcebergAnotherEngineWrites(t *testing.T) {
	p := newIcebergProject(t)
	p.createPeople()
	p.configure()
	p.step("people")
	p.step("people", "UPDATE people SET age = 1 WHERE id = 1")
	p.query("ALTER TABLE " + p.name("people") + " EXECUTE optimize")
	p.step("people", "UPDATE people SET age = 2 WHERE id = 2")
	drive.Equal(t, "delete files after a compaction",
		p.column("SELECT summary['total-delete-files'] <> '0' FROM "+p.name("people$snapshots")+" ORDER BY committed_at DESC LIMIT 1"), "true")
	p.query("INSERT INTO " + p.name("people") + " (id) VALUES (99)")
	p.step("people", "UPDATE people SET age = 3 WHERE id = 1")
	p.query("ALTER TABLE " + p.name("people") + " DROP COLUMN name")
	p.Run(0, "maintain", "--min-age", "0")
	p.wantInTrino("people")
}
