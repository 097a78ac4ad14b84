package audit

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/admin"
)

// EqualPostgres is Equal for a database of PostgreSQL's. Names are "schema.table".
func (l Lake) EqualPostgres(tb testing.TB, server *rig.Postgres, database string, names ...string) {
	tb.Helper()
	l.equal(tb, names, func(t admin.TableStatus) string { return l.DifferencePostgres(tb, server, database, t, Expect{}) })
}

// postgresColumns follows domains down to their base, and arrays to their elements.
const postgresColumns = `WITH RECURSIVE walk (num, name, type, mod, listed) AS (
  SELECT attnum, attname, atttypid, atttypmod, false FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped
  UNION ALL
  SELECT num, name, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, greatest(mod, typtypmod), listed OR typtype <> 'd'
  FROM walk JOIN pg_type t ON t.oid = type WHERE typtype = 'd' OR typinput = 'array_in'::regproc
)
SELECT name, CASE typtype WHEN 'c' THEN 'composite' ELSE typname END, format_type(type, mod), listed
FROM walk JOIN pg_type t ON t.oid = type WHERE typtype <> 'd' AND typinput <> 'array_in'::regproc ORDER BY num`

// DifferencePostgres is Difference for a database of PostgreSQL's.
func (l Lake) DifferencePostgres(tb testing.TB, server *rig.Postgres, database string, t admin.TableStatus, expect Expect) string {
	tb.Helper()
	session, err := server.Root(database)
	if err != nil {
		tb.Fatal(err)
	}
	defer func() { _ = session.Close() }()
	session.Exec(tb, "SET extra_float_digits = 1; SET IntervalStyle = postgres; SET bytea_output = hex; SET standard_conforming_strings = on")
	schema, table, _ := strings.Cut(t.Table, ".")
	table = doubleQuote(schema) + "." + doubleQuote(table)
	var columns []column
	var list []string
	for _, row := range session.Query(tb, fmt.Sprintf(postgresColumns, literal(table))).Text() {
		c := column{name: row[0], mask: expect.Masks[row[0]]}
		if c.mask != "drop" {
			held := c.choosePostgres(row[1], row[2], row[3] == "t")
			columns, list = append(columns, c), append(list, c.source, held, doubleQuote(c.name))
		}
	}
	if len(columns) != len(t.Columns) {
		return fmt.Sprintf("the lake has the columns %q, and the source %d", t.Columns, len(columns))
	}
	for i := range columns {
		columns[i].grouped = len(t.Key) == 0 || slices.Contains(t.Key, t.Columns[i])
	}
	// A table that others inherit from has only its own rows.
	if session.Query(tb, "SELECT relkind FROM pg_class WHERE oid = "+literal(table)+"::regclass").Text()[0][0] != "p" {
		table = "ONLY " + table
	}
	query := "SELECT " + strings.Join(list, ", ") + " FROM " + table
	if expect.Where != "" {
		query += " WHERE " + expect.Where
	}
	var want []string
	for _, row := range session.Query(tb, query) {
		want = append(want, postgresLine(columns, row, expect.HashKey))
	}
	got, wrongType := l.current(tb, t, columns)
	return wrongType + compare(got, want)
}

func doubleQuote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// choosePostgres follows the table of types in docs/lake-format.md. It returns
// the condition under which the lake's column can hold a value.
func (c *column) choosePostgres(base, declared string, listed bool) (held string) {
	name := doubleQuote(c.name)
	c.kind, c.lakeType, c.source, c.lake, held = "text", "VARCHAR", name, "%s", "true"
	var precision, scale int
	_, unbounded := fmt.Sscanf(declared, "numeric(%d,%d)", &precision, &scale)
	precision, scale = max(precision-min(scale, 0), scale), max(scale, 0)
	switch {
	case listed:
		c.source, held = "to_json("+name+")", "left("+name+"::text, 1) <> '['"
		switch base {
		case "date", "timestamp", "timestamptz", "composite":
			c.source = "to_json(" + name + "::text::text[])"
		case "json", "jsonb":
			held += " AND NOT EXISTS (SELECT FROM unnest(" + name + ") element WHERE json_typeof(element::json) = 'null')"
		}
	case base == "bool":
		c.lakeType, c.source = "BOOLEAN", name+"::text"
	case base == "int2", base == "int4":
		c.lakeType = "INTEGER"
	case base == "int8", base == "oid":
		c.lakeType = "BIGINT"
	case base == "numeric" && unbounded == nil && precision <= 38:
		c.kind, c.lakeType, held = "number", fmt.Sprintf("DECIMAL(%d,%d)", precision, scale), name+" <> 'NaN'"
	case base == "float4":
		c.kind, c.lakeType, c.source, c.lake = "float", "FLOAT", name+"::float8", "CAST(%s AS DOUBLE)"
	case base == "float8":
		c.kind, c.lakeType = "float", "DOUBLE"
	case base == "date":
		c.kind, c.lakeType = "time", "DATE"
	case base == "timestamp":
		c.kind, c.lakeType = "time", "TIMESTAMP"
	case base == "timestamptz":
		c.kind, c.lakeType, c.source, c.lake = "time", "TIMESTAMP WITH TIME ZONE", name+"::timestamp", "make_timestamp(epoch_us(%s))"
	case base == "bytea":
		c.lakeType, c.source, c.lake = "BLOB", "encode("+name+", 'hex')", "lower(hex(%s))"
	}
	if c.kind == "time" {
		held = name + " >= '0001-01-01' AND " + name + " < '10000-01-01'"
	}
	if c.mask != "" {
		// A masked timestamp is printed with as many digits as its type has.
		if c.lakeType, c.lake = "VARCHAR", "%s"; c.kind == "time" && base != "date" {
			digits := 6
			if _, rest, bounded := strings.Cut(declared, "("); bounded {
				digits, _ = strconv.Atoi(rest[:1])
			}
			c.source = fmt.Sprintf("rtrim(left(to_char(%s, 'YYYY-MM-DD HH24:MI:SS.US'), %d), '.')", c.source, 20+digits)
		}
	}
	return held
}

// postgresLine prints a row as the lake should have it. Each column comes as
// its value in the lake, whether the lake can hold it, and the server's text.
func postgresLine(columns []column, row []*string, hashKey string) string {
	values := make([]*string, len(columns))
	for i, c := range columns {
		value, held, text := row[3*i], row[3*i+1], row[3*i+2]
		if text == nil {
			continue
		} else if *held != "t" {
			value = text
		}
		switch {
		case c.mask == "hash":
			mac := hmac.New(sha256.New, []byte(hashKey))
			mac.Write([]byte(*value))
			values[i] = new(hex.EncodeToString(mac.Sum(nil)))
		case *held != "t" && c.mask == "":
			values[i] = new(rescuedMark + *value)
		default:
			values[i] = new(c.normal(*value))
		}
	}
	return rig.Rows{values}.String()
}
