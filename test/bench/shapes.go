package main

import (
	"crypto/md5"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// shape is an awkward table. Beside its columns it has the key id, and a counter that updates raise.
type shape struct {
	table, about string
	rows         int
	// together is how many rows a transaction changes.
	together int
	columns  []column
}

// column is one kind of value, as each database stores it and derives it from a number.
type column struct {
	mysql, postgres sqlColumn
	mongodb         func(n int) bson.RawValue
}

// sqlColumn has a value in which @ stands for the number.
type sqlColumn struct{ kind, value string }

func allShapes() []shape {
	plain := plainColumns()
	var wide []column
	for i := range 198 {
		wide = append(wide, plain[i%len(plain)])
	}
	return []shape{
		{table: "single", about: "200,000 one-row transactions", rows: 200_000, together: 1, columns: plain},
		{table: "wide", about: "100,000 rows of 200 columns", rows: 100_000, together: 100, columns: wide},
		{table: "bulky", about: "40,000 rows of JSON and BLOB", rows: 40_000, together: 100, columns: bulkyColumns()},
	}
}

func raw[T any](value T) bson.RawValue {
	kind, data, _ := bson.MarshalValue(value) // Each is of a type that BSON has.
	return bson.RawValue{Type: kind, Value: data}
}

func plainColumns() []column {
	return []column{
		{sqlColumn{"INT", "@ % 1000"}, sqlColumn{"int", "@ % 1000"}, func(n int) bson.RawValue { return raw(int32(n % 1000)) }},
		{sqlColumn{"BIGINT", "@ * 2654435761"}, sqlColumn{"bigint", "@ * 2654435761"}, func(n int) bson.RawValue { return raw(int64(n) * 2654435761) }},
		{sqlColumn{"DOUBLE", "@ / 7e0"}, sqlColumn{"float8", "@ / 7::float8"}, func(n int) bson.RawValue { return raw(float64(n) / 7) }},
		{sqlColumn{"DECIMAL(12,2)", "@ / 100"}, sqlColumn{"numeric(12,2)", "@ / 100.0"}, func(n int) bson.RawValue {
			amount, _ := bson.ParseDecimal128(fmt.Sprintf("%d.%02d", n/100, n%100)) // It is a number.
			return raw(amount)
		}},
		{sqlColumn{"VARCHAR(32)", "LEFT(MD5(@), 12)"}, sqlColumn{"varchar(32)", "left(md5(@::text), 12)"}, func(n int) bson.RawValue {
			return raw(fmt.Sprintf("%x", md5.Sum([]byte(strconv.Itoa(n))))[:12])
		}},
		{
			sqlColumn{"DATETIME", "TIMESTAMP '2024-01-01 00:00:00' + INTERVAL @ SECOND"}, sqlColumn{"timestamp", "timestamp '2024-01-01' + @ * interval '1 second'"},
			func(n int) bson.RawValue { return raw(time.Unix(int64(ordersBegin+n), 0)) },
		},
	}
}

// bulkyColumns are 2 KB of JSON in 40 objects, and 8 KB that do not compress.
func bulkyColumns() []column {
	const items, blobBytes = 40, 8192
	list := func(count int, each string) string {
		parts := make([]string, count)
		for i := range parts {
			parts[i] = strings.ReplaceAll(each, "#", strconv.Itoa(i))
		}
		return strings.Join(parts, ", ")
	}
	const item = "('sku', concat('sku-', @ + #), 'count', (@ + #) % 9, 'price', (@ + #) * 0.25)"
	return []column{
		{
			sqlColumn{"JSON", "JSON_ARRAY(" + list(items, "JSON_OBJECT"+item) + ")"},
			sqlColumn{"jsonb", "jsonb_build_array(" + list(items, "jsonb_build_object"+item) + ")"},
			func(n int) bson.RawValue {
				all := make([]bson.D, items)
				for i := range all {
					all[i] = bson.D{{Key: "sku", Value: fmt.Sprint("sku-", n+i)}, {Key: "count", Value: int32((n + i) % 9)}, {Key: "price", Value: float64(n+i) / 4}}
				}
				return raw(all)
			},
		},
		{
			sqlColumn{"BLOB", "CONCAT(" + list(blobBytes/1024, "RANDOM_BYTES(1024)") + ")"},
			sqlColumn{"bytea", fmt.Sprintf("(SELECT string_agg(sha512(int8send(@ * 1000 + i)), '') FROM generate_series(1, %d) i)", blobBytes/64)},
			func(n int) bson.RawValue {
				blob := make([]byte, blobBytes)
				_, _ = rand.NewChaCha8([32]byte{byte(n), byte(n >> 8), byte(n >> 16)}).Read(blob) // It never fails.
				return raw(blob)
			},
		},
	}
}

// edits is where a shape's backlog goes. Each call is one transaction, on a count of rows from an id.
type edits struct {
	insert, update, remove func(first, count int) error
}

// fill inserts the table's rows, a thousand at a time.
func (s shape) fill(e edits) error {
	for first := 1; first <= s.rows; first += 1000 {
		if err := e.insert(first, 1000); err != nil {
			return err
		}
	}
	return nil
}

// backlog has six inserts, three updates and one delete in each ten transactions.
func (s shape) backlog(e edits) (err error) {
	for i := 0; i < s.rows/s.together && err == nil; i++ {
		switch first := i*s.together + 1; {
		case i%10 < 6:
			err = e.insert(s.rows+first, s.together)
		case i%10 < 9:
			err = e.update(first, s.together)
		default:
			err = e.remove(first, s.together)
		}
	}
	return err
}

// script is SQL for a shape, in one database's dialect.
type script struct {
	strings.Builder
	shape
	column func(column) sqlColumn
	// series selects a count of ids from the first.
	series func(first, count int) string
}

func (s *script) create() {
	fmt.Fprintf(s, "CREATE TABLE %s (id BIGINT PRIMARY KEY, counter INT", s.table)
	for i, c := range s.columns {
		fmt.Fprintf(s, ", c%d %s", i, s.column(c).kind)
	}
	s.WriteString(");\n")
}

func (s *script) edits() edits {
	var values strings.Builder
	for i, c := range s.columns {
		values.WriteString(", " + strings.ReplaceAll(s.column(c).value, "@", fmt.Sprintf("(id + %d)", i*1009)))
	}
	ranged := func(statement string) func(int, int) error {
		return func(first, count int) error {
			_, err := fmt.Fprintf(s, "%s WHERE id BETWEEN %d AND %d;\n", statement, first, first+count-1)
			return err
		}
	}
	return edits{
		insert: func(first, count int) error {
			_, err := fmt.Fprintf(s, "INSERT INTO %s SELECT id, 0%s FROM (%s) ids;\n", s.table, &values, s.series(first, count))
			return err
		},
		update: ranged("UPDATE " + s.table + " SET counter = counter + 1"),
		remove: ranged("DELETE FROM " + s.table),
	}
}
