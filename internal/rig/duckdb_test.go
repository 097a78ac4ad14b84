package rig_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
)

func TestDuckDBReadsParquetAsExactText(t *testing.T) {
	file := filepath.Join(t.TempDir(), "t.parquet")
	write := `COPY (SELECT 'a' || chr(0) || chr(10) || '"🌊' AS a, 'NULL' AS b, '' AS c, NULL::INT AS d,
		1.10::DECIMAL(38, 2) AS e, 'nan'::DOUBLE AS f, '2024-01-01 02:00:00+02'::TIMESTAMPTZ AS g) TO '` + file + "'"
	expect(t, rig.DuckDB(t, "SELECT *, e FROM '"+file+"';", write),
		`"a\x00\n\"🌊" "NULL" "" NULL "1.10" "nan" "2024-01-01 00:00:00+00" "1.10"`)
}

func TestDuckDBKeepsTheQuerysOrder(t *testing.T) {
	const count = 200_000
	rows := rig.DuckDB(t, fmt.Sprintf("FROM range(%d) ORDER BY 1 DESC", count))
	if len(rows) != count {
		t.Fatalf("got %d rows", len(rows))
	}
	for i, row := range rows {
		if *row[0] != fmt.Sprint(count-1-i) {
			t.Fatalf("row %d is %s", i, *row[0])
		}
	}
}

func TestDuckDBTellsNoRowsFromFailure(t *testing.T) {
	expect(t, rig.DuckDB(t, "SELECT 1 WHERE false -- nothing"), "")
	if _, err := rig.QueryDuckDB("FROM missing"); !strings.Contains(fmt.Sprint(err), "does not exist") {
		t.Errorf("got %v", err)
	}
}

func TestDuckDBQueriesKnowNothingOfEarlierOnes(t *testing.T) {
	file := filepath.Join(t.TempDir(), "t.parquet")
	for _, value := range []string{"1", "2"} {
		rig.DuckDB(t, "FROM made", "CREATE TABLE made AS SELECT "+value, "COPY made TO '"+file+"'")
		expect(t, rig.DuckDB(t, "FROM '"+file+"'"), `"`+value+`"`)
	}
	for _, query := range []string{"FROM made", "SELECT 'unfinished"} {
		if rows, err := rig.QueryDuckDB(query); err == nil {
			t.Errorf("%s gave %s", query, rows)
		}
	}
	if _, err := rig.QueryDuckDB("SELECT 1", "FROM missing", "SELECT 2"); err == nil {
		t.Error("a setup statement failed unnoticed")
	}
}
