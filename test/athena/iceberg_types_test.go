package athena

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// icebergColumn has two values, how Python prints the second, and the expressions that print them alike in MySQL and Trino.
type icebergColumn struct{ mysqlType, trinoType, low, high, inPython, inMySQL, inTrino string }

// icebergTypes has a column for each of the lake's types, and for each way that a decimal is stored.
func icebergTypes() []icebergColumn {
	const float, toFloat = "CAST(%s * 1024 AS SIGNED)", "CAST(%s * 1024 AS bigint)"
	return []icebergColumn{
		{"BIT(1)", "boolean", "0", "1", "True", "%s + 0", "CAST(%s AS integer)"},
		{"INT", "integer", "-2147483648", "2147483647", "2147483647", "", ""},
		{"BIGINT", "bigint", "-9223372036854775808", "9223372036854775807", "9223372036854775807", "", ""},
		{"BIGINT UNSIGNED", "decimal(20,0)", "0", "18446744073709551615", "18446744073709551615", "", ""},
		{"DECIMAL(9,2)", "decimal(9,2)", "0.01", "-9999999.99", "-9999999.99", "", ""},
		{"DECIMAL(18,4)", "decimal(18,4)", "1.5", "-99999999999999.9999", "-99999999999999.9999", "", ""},
		{"DECIMAL(38,10)", "decimal(38,10)", "-9999999999999999999999999999.9999999999", "-1.0000000001", "-1.0000000001", "", ""},
		{"DATE", "date", "'1000-01-01'", "'9999-12-31'", "9999-12-31", "", ""},
		{"DATETIME(6)", "timestamp(6)", "'1000-01-01 00:00:00.000001'", "'9999-12-31 23:59:59.999999'", "9999-12-31 23:59:59.999999", "", ""},
		{
			"TIMESTAMP(6) NULL", "timestamp(6) with time zone", "FROM_UNIXTIME(86401.000001)", "FROM_UNIXTIME(2000000000.999999)",
			"2033-05-18 03:33:20.999999+00:00", "CONVERT_TZ(%s, @@time_zone, '+00:00')", "CAST(%s AS timestamp(6))",
		},
		{"VARBINARY(9)", "varbinary", "''", "X'80FF00'", "80ff00", "HEX(%s)", "to_hex(%s)"},
		{"VARCHAR(9)", "varchar", "''", "'🌊 流'", "🌊 流", "", ""},
		{"TEXT", "varchar", "'a''\"\\n'", "'long'", "long", "", ""},
		{"FLOAT", "real", "-1.5", "0.0009765625", "0.0009765625", float, toFloat},
		{"DOUBLE", "double", "-123456789012.25", "0.0009765625", "0.0009765625", float, toFloat},
	}
}

func TestIcebergEveryType(t *testing.T) {
	p := newIcebergProject(t)
	var names, definitions, low, high, nulls, inMySQL, inTrino, inPython, trinoTypes []string
	for i, c := range icebergTypes() {
		name := fmt.Sprintf("c%d", i)
		names, definitions, trinoTypes = append(names, name), append(definitions, name+" "+c.mysqlType), append(trinoTypes, c.trinoType)
		low, high, nulls, inPython = append(low, c.low), append(high, c.high), append(nulls, "NULL"), append(inPython, c.inPython)
		inMySQL, inTrino = append(inMySQL, fmt.Sprintf(cmp.Or(c.inMySQL, "%s"), name)), append(inTrino, fmt.Sprintf(cmp.Or(c.inTrino, "%s"), name))
	}
	list := func(items []string) string { return strings.Join(items, ", ") }
	p.Exec("CREATE TABLE every (n INT PRIMARY KEY, "+list(definitions)+")",
		fmt.Sprintf("INSERT INTO every VALUES (1, %s), (2, %s), (3, %s)", list(low), list(high), list(nulls)))
	p.configure()
	for _, statement := range []string{"DO 1", "UPDATE every SET n = n + 10", "DELETE FROM every WHERE n <> 12"} {
		p.Exec(statement)
		p.Run(0, "sync")
		p.wantRows("every", p.query("SELECT n, "+list(inTrino)+" FROM "+p.name("every")), p.Server.Query(t, "SELECT n, "+list(inMySQL)+" FROM "+p.Table("every")))
	}
	var described []string
	for _, row := range p.query("DESCRIBE " + p.name("every")).Text() {
		described = append(described, row[1])
	}
	drive.Equal(t, "types", list(described), "integer, "+list(trinoTypes)+", bigint, timestamp(6) with time zone, varchar")

	p.Run(0, "maintain", "--min-age", "0")
	rows := rig.PyIceberg(t, moto.Get(t), p.Database, p.Directory("every")).Text()
	if drive.Equal(t, "rows in pyiceberg", len(rows), 1); len(rows) > 0 {
		drive.Equal(t, "the row in pyiceberg", list(rows[0][1:1+len(names)]), list(inPython))
	}
}

func TestIcebergEveryTypeOfKey(t *testing.T) {
	p := newIcebergProject(t)
	var options, updates, counts, want []string
	for i, c := range icebergTypes() {
		table := fmt.Sprintf("k%d", i)
		p.Exec("CREATE TABLE "+table+" (k "+c.mysqlType+", n INT)", fmt.Sprintf("INSERT INTO %s VALUES (%s, 1), (%s, 2), (NULL, 4)", table, c.low, c.high))
		options, updates = append(options, table+": {key: [k]}"), append(updates, "UPDATE "+table+" SET n = n * 8")
		counts, want = append(counts, fmt.Sprintf("SELECT '%s=' || CAST(sum(n) AS varchar) FROM %s", table, p.name(table))), append(want, table+"=56")
	}
	p.configure("table_options: {" + strings.Join(options, ", ") + "}")
	p.Run(0, "sync")
	p.Exec(updates...)
	p.Run(0, "sync")
	slices.Sort(want)
	drive.Equal(t, "sums", p.column(strings.Join(counts, " UNION ALL ")+" ORDER BY 1"), strings.Join(want, " "))
}
