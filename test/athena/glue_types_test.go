package athena

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// glueColumn has two values, and the expressions that print them alike in MySQL and Trino, where a plain column does not.
type glueColumn struct{ mysqlType, trinoType, low, high, inMySQL, inTrino string }

func glueTypes() []glueColumn {
	const hex, toHex, float, toFloat = "HEX(%s)", "to_hex(%s)", "CAST(%s * 1024 AS SIGNED)", "CAST(%s * 1024 AS bigint)"
	return []glueColumn{
		{"BIT(1)", "boolean", "0", "1", "%s + 0", "CAST(%s AS integer)"},
		{"TINYINT", "integer", "-128", "127", "", ""},
		{"SMALLINT UNSIGNED", "integer", "0", "65535", "", ""},
		{"MEDIUMINT", "integer", "-8388608", "8388607", "", ""},
		{"INT", "integer", "-2147483648", "2147483647", "", ""},
		{"YEAR", "integer", "1901", "2155", "", ""},
		{"INT UNSIGNED", "bigint", "0", "4294967295", "", ""},
		{"BIGINT", "bigint", "-9223372036854775808", "9223372036854775807", "", ""},
		{"BIT(9)", "bigint", "0", "511", "%s + 0", ""},
		{"BIGINT UNSIGNED", "decimal(20,0)", "0", "18446744073709551615", "", ""},
		{"BIT(64)", "decimal(20,0)", "0", "18446744073709551615", "CAST(%s AS UNSIGNED)", ""},
		{"DECIMAL(9,2)", "decimal(9,2)", "-9999999.99", "0.01", "", ""},
		{"DECIMAL(18,4)", "decimal(18,4)", "-99999999999999.9999", "1.5", "", ""},
		{"DECIMAL(38,10)", "decimal(38,10)", "-9999999999999999999999999999.9999999999", "1.0000000001", "", ""},
		{"DECIMAL(65,30)", "varchar", "-1.5", "12345678901234567890123456789012345.5", "", ""},
		{"FLOAT", "real", "-1.5", "0.0009765625", float, toFloat},
		{"DOUBLE", "double", "-123456789012.25", "0.0009765625", float, toFloat},
		{"DATE", "date", "'1000-01-01'", "'9999-12-31'", "", ""},
		{"DATETIME(3)", "timestamp(3)", "'1000-01-01 00:00:00.001'", "'9999-12-31 23:59:59.999'", "", ""},
		{"TIMESTAMP(3) NULL", "timestamp(3)", "'1970-01-02 00:00:01.001'", "'2038-01-18 03:14:07.999'", "CONVERT_TZ(%s, @@time_zone, '+00:00')", ""},
		{"TIME(6)", "varchar", "'-838:59:59'", "'12:00:00.000001'", "", ""},
		{"BINARY(3)", "varbinary", "X'00'", "X'FFFE'", hex, toHex},
		{"BLOB", "varbinary", "''", "X'80FF00'", hex, toHex},
		{"POINT", "varbinary", "POINT(0, 0)", "POINT(1, -2)", hex, toHex},
		{"VARCHAR(9) CHARSET latin1", "varchar", "''", "'é€'", "", ""},
		{"TEXT", "varchar", "'a''\"\\n'", "'🌊 流'", "", ""},
		{"ENUM('a', 'b')", "varchar", "'a'", "'b'", "", ""},
		{"SET('a', 'b')", "varchar", "''", "'a,b'", "", ""},
		{"JSON", "varchar", "'[]'", `'{"a": [1, 2.5, null]}'`, "", ""},
	}
}

func TestGlueEveryType(t *testing.T) {
	p := newGlueProject(t)
	var definitions, low, high, nulls, inMySQL, inTrino, trinoTypes []string
	for i, c := range glueTypes() {
		name := fmt.Sprintf("c%d", i)
		definitions, trinoTypes = append(definitions, name+" "+c.mysqlType), append(trinoTypes, c.trinoType)
		low, high, nulls = append(low, c.low), append(high, c.high), append(nulls, "NULL")
		inMySQL, inTrino = append(inMySQL, fmt.Sprintf(cmp.Or(c.inMySQL, "%s"), name)), append(inTrino, fmt.Sprintf(cmp.Or(c.inTrino, "%s"), name))
	}
	list := func(items []string) string { return strings.Join(items, ", ") }
	insert := func(id int) string {
		return fmt.Sprintf("INSERT INTO every VALUES (%d, %s), (%d, %s), (%d, %s)", id, list(low), id+1, list(high), id+2, list(nulls))
	}
	p.Exec("CREATE TABLE every (id INT PRIMARY KEY, "+list(definitions)+")", insert(1),
		"CREATE TABLE fine (id INT PRIMARY KEY, at DATETIME(6))", "INSERT INTO fine VALUES (1, '2024-01-02 03:04:05.123456')")
	p.configure(p.athena())
	p.Run(0, "sync")
	p.Exec(insert(4))
	p.Run(0, "sync")

	p.wantRows("the view", p.query("SELECT id, "+list(inTrino)+" FROM "+p.name("every_current")),
		p.Server.Query(t, "SELECT id, "+list(inMySQL)+" FROM "+p.Table("every")))
	var described []string
	for _, row := range p.query("DESCRIBE " + p.name("every_current")).Text() {
		described = append(described, row[1])
	}
	drive.Equal(t, "types", list(described), "integer, "+list(trinoTypes)+", varchar, bigint, timestamp(3), varchar, varchar")

	const micros = "awsdatacatalog.timestamp_precision=MICROSECONDS"
	drive.Equal(t, "the table, read finely", p.query("SELECT at FROM "+p.name("fine"), micros).String(), `"2024-01-02 03:04:05.123456"`)
	drive.Equal(t, "the view, read finely", p.query("SELECT at FROM "+p.name("fine_current"), micros).String(), `"2024-01-02 03:04:05.123"`)
}
