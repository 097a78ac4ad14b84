package lake_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/audit"
	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// fixture is a lake with the open batch of one source.
type fixture struct {
	audit.Lake
	lake *lake.Lake
	o    *lake.Offset
}

func open(t *testing.T, dir, source string) *fixture {
	t.Helper()
	f, err := tryOpen(t, dir, source)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func tryOpen(t *testing.T, dir, source string) (*fixture, error) {
	s, err := store.Open(t.Context(), dir)
	if err != nil {
		return nil, err
	}
	f := &fixture{Lake: audit.Lake{Dir: dir, Source: source}, lake: lake.New(s, source)}
	f.o, err = f.lake.Open(t.Context())
	return f, err
}

func field(name string, kind change.Kind) change.Field {
	return change.Field{Name: name, Type: change.Type{Kind: kind}}
}

// define adds a table whose first column is its key.
func (f *fixture) define(t *testing.T, name change.Name, source config.Source, fields ...change.Field) lake.Target {
	t.Helper()
	state := f.o.Notice(name)
	if err := state.Adopt(change.Schema{Fields: fields, Key: []string{fields[0].Name}}, table.RulesFor(&source, name), f.o.Committed); err != nil {
		t.Fatal(err)
	}
	return lake.Target{Name: name, Version: state.Last().ID, Layout: state.Last().Layout}
}

// write commits count rows, whose columns fill adds.
func (f *fixture) write(t *testing.T, target lake.Target, writing lake.Writing, count int, fill func(row int, columns []change.Column)) {
	t.Helper()
	writer := f.lake.NewWriter(t.Context(), f.o, writing)
	intake := writer.Intake(target)
	for row := range count {
		f.o.Seq++
		fill(row, intake.Rows().Columns)
		intake.Rows().End(change.Insert, change.Stamp{Seq: f.o.Seq, Time: 1e15, Position: []byte("log,4")})
		if err := intake.Filled(); err != nil {
			t.Fatal(err)
		}
	}
	files, err := writer.Finish()
	if err == nil {
		_, err = f.lake.Commit(t.Context(), f.o, files)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, query, want string) {
	t.Helper()
	if got := fmt.Sprint(rig.DuckDB(t, query).Text()); got != want {
		t.Errorf("%s\ngave %s\nwant %s", query, got, want)
	}
}

func orders() change.Name { return change.Name{Database: "Shop", Table: "orders"} }

func roomy() lake.Writing { return lake.Writing{Memory: 64 << 20} }

func TestColumnsKeepTheirOrderAndGetFreeNames(t *testing.T) {
	f := open(t, t.TempDir(), "erp")
	var fields []change.Field
	for _, name := range []string{"z", "a", "M", "a b", "A-B", "_op", "dt", "hour", "订单/号", "1\"x"} {
		fields = append(fields, field(name, change.Int32))
	}
	f.write(t, f.define(t, orders(), config.Source{}, fields...), roomy(), 1, func(_ int, columns []change.Column) {
		for i := range columns {
			columns[i].AddWord(uint64(i))
		}
	})
	log := f.Log("erp_shop__orders")
	expect(t, "SELECT string_agg(column_name, ' ') FROM (DESCRIBE SELECT * FROM "+log+")",
		"[[z a m a_b a_b_ _op_ dt_ hour 订单_号 1_x _op _seq _ts _position _rescued dt]]")
	expect(t, "SELECT * FROM "+log, "[[0 1 2 3 4 5 6 7 8 9 c 1 2001-09-09 01:46:40+00 log,4 NULL 2001-09-09]]")
	expect(t, "SELECT decode(value) FROM parquet_kv_metadata('"+f.Dir+"/erp_*/*/*.parquet')",
		`[[{"format":1,"source":"erp","database":"Shop","table":"orders","key":["z"]}]]`)
}

func TestFilesUseOnlyWhatOldReadersKnow(t *testing.T) {
	for codec, name := range map[config.Compression]string{config.Snappy: "SNAPPY", config.Zstd: "ZSTD"} {
		f := open(t, t.TempDir(), "erp")
		long := field("body", change.String)
		long.Long = true
		writing := roomy()
		writing.Compression = codec
		f.write(t, f.define(t, orders(), config.Source{}, field("id", change.String), long), writing, 3, func(row int, columns []change.Column) {
			columns[0].AddBytes(fmt.Append(nil, "key", row))
			columns[1].AddBytes([]byte(strings.Repeat("x", 1<<20)))
		})
		metadata := " FROM parquet_metadata('" + f.Dir + "/erp_*/*/*.parquet')"
		expect(t, "SELECT DISTINCT compression, unnest(string_split(encodings, ', ')) AS e"+metadata+" ORDER BY e",
			fmt.Sprintf("[[%s PLAIN] [%[1]s RLE] [%[1]s RLE_DICTIONARY]]", name))
		expect(t, "SELECT stats_min_value, stats_max_value"+metadata+" WHERE column_id < 2 ORDER BY column_id", "[[key0 key2] [NULL NULL]]")

		// A page index with empty bounds would make Trino and Spark skip matching rows.
		var indexed []string
		for _, chunk := range f.firstFile(t).Metadata().RowGroups[0].Columns {
			if chunk.ColumnIndexOffset == 0 {
				continue
			}
			if indexed = append(indexed, chunk.MetaData.PathInSchema...); chunk.MetaData.Statistics.MaxValue == nil {
				t.Errorf("%s has a page index, and no bounds", chunk.MetaData.PathInSchema)
			}
		}
		if got := fmt.Sprint(indexed); got != "[id _op _seq _ts]" {
			t.Errorf("the columns with a page index are %s", got)
		}
	}
}

// The rows jump between more partitions than there can be open files, and outgrow the budget several times.
func TestScatteredPartitionsSpillAndLoseNothing(t *testing.T) {
	f := open(t, t.TempDir(), "erp")
	source := config.Source{Partition: config.Hour, TableOptions: map[string]config.TableOptions{"Shop.orders": {PartitionBy: "AT"}}}
	target := f.define(t, orders(), source, field("id", change.Int64), field("at", change.LocalTime), field("note", change.String))
	const rows, hours = 30000, 12
	f.write(t, target, lake.Writing{Memory: 1 << 20}, rows, func(row int, columns []change.Column) {
		columns[0].AddWord(uint64(row))
		if hour := int64(row*7%hours - hours/2); row%100 == 0 {
			columns[1].AddRescued("0000-00-00 00:00:00")
		} else {
			columns[1].AddWord(uint64(hour*3600e6 + 1))
		}
		columns[2].AddBytes(fmt.Appendf(nil, "%0100d", row))
	})
	f.Sound(t)
	log := f.Log("erp_shop__orders")
	expect(t, "SELECT count(DISTINCT id), count(_rescued), count(DISTINCT (dt, hour)), bool_and(note::INT = id) FROM "+log, "[[30000 300 13 true]]")
	expect(t, `SELECT count(*) FROM `+log+` WHERE dt + INTERVAL (hour::INT) HOUR <> date_trunc('hour', coalesce("at", _ts::TIMESTAMP))`, "[[0]]")
	if files := f.Files(t, "erp_shop__orders"); len(files) <= hours+1 || !slices.ContainsFunc(files, func(path string) bool {
		return strings.Contains(path, "/dt=1969-12-31/hour=23/")
	}) {
		t.Errorf("want spilled files, some from before 1970, and got %q", files)
	}
}

func TestDistinctStringsSurviveSeveralRowGroups(t *testing.T) {
	f := open(t, t.TempDir(), "erp")
	target := f.define(t, orders(), config.Source{}, field("id", change.String))
	f.write(t, target, lake.Writing{Memory: 1 << 20}, 300000, func(row int, columns []change.Column) {
		columns[0].AddBytes(fmt.Appendf(nil, "%0100d", row))
	})
	expect(t, "SELECT count(DISTINCT id), sum(id::BIGINT) FROM "+f.Log("erp_shop__orders"), "[[300000 44999850000]]")
	expect(t, "SELECT max(row_group_id) > 0 FROM parquet_metadata('"+f.Dir+"/erp_*/*/*.parquet')", "[[true]]")
}
