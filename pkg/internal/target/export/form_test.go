package export_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/target/targettest"
)

func TestTheFormOfValues(t *testing.T) {
	t.Parallel()
	w := suiteOf(config.Envelope).NewWorld(t)
	field := func(name string, kind change.Kind) change.Field {
		return change.Field{Name: name, Type: change.Type{Kind: kind}}
	}
	price, nested := field("price", change.Decimal), field("nested", change.String)
	price.Type.Precision, price.Type.Scale, nested.Origin = 38, 2, change.JSONOrigin
	schema := change.Schema{Key: []string{"id"}, Fields: []change.Field{
		field("id", change.Int64), price, field("f", change.Float), field("d", change.Double), field("bytes", change.Binary),
		field("local", change.LocalTime), field("utc", change.Instant), field("text", change.String), nested,
	}}
	w.Table("orders", schema,
		w.Row(change.Insert, "9007199254740993", "123456789012345678901234567890.10", "0.1", "-0", "00ff", "2024-04-01 12:00:00.5", "2024-04-01 12:00:00",
			"a\"\\\n\x01é", "{\"n\":\n 1.10}"),
		w.Row(change.Insert, "2", targettest.Null, "NaN", "-Inf", "", targettest.Null, targettest.Null, "caf\xe9", "no JSON"))
	w.CatchUp()
	w.Subject.(*folder).want("SELECT image FROM log ORDER BY seq", `[[{"id":9007199254740993,"price":"123456789012345678901234567890.10","f":0.1,"d":-0.0,`+
		`"bytes":"AP8=","local":"2024-04-01T12:00:00.5","utc":"2024-04-01T12:00:00Z","text":"a\"\\\n\u0001é","nested":{"n":1.10}}] `+
		`[{"id":2,"price":null,"f":"NaN","d":"-Infinity","bytes":"","local":null,"utc":null,"text":null,"nested":"no JSON","_rescued":{"text":"0x636166e9"}}]]`)
}

func TestTheEnvelopesColumns(t *testing.T) {
	t.Parallel()
	w := suiteOf(config.Envelope).NewWorld(t)
	w.Table("orders", targettest.Plain("id"), w.Row(change.Read, "1", "a"), w.Row(change.Delete, "1", "a"), w.Row(change.Reset))
	w.Load()
	f := w.Subject.(*folder)
	files := "read_parquet('" + filepath.Join(f.dir, orders, "*", "*.parquet") + "', filename = true, hive_partitioning = %t)"
	stored, hive := fmt.Sprintf(files, false), fmt.Sprintf(files, true)
	f.want("SELECT column_name, column_type FROM (DESCRIBE SELECT * EXCLUDE filename FROM "+stored+")",
		"[[ts_ms BIGINT] [op VARCHAR] [source VARCHAR] [before VARCHAR] [after VARCHAR] [_datetime_partition TIMESTAMP WITH TIME ZONE]]")
	for _, from := range []string{stored, hive} {
		f.want("SELECT DISTINCT _datetime_partition::TIMESTAMP = date_trunc('hour', epoch_ms(ts_ms)), abs(epoch_ms(now()) - ts_ms) < 3600000 FROM "+from, "[[true true]]")
	}
	f.want("SELECT op, before, after, json_merge_patch(source, '{\"ts_ms\":null,\"ts_us\":null}') FROM "+stored+" ORDER BY source->>'_seq'", "["+
		`[r NULL {"id":1,"value":"a"} {"connector":"mysql","name":"erp","db":"shop","table":"orders","snapshot":"true","_seq":1,"position":null}] `+
		`[d {"id":1,"value":"a"} NULL {"connector":"mysql","name":"erp","db":"shop","table":"orders","snapshot":"false","_seq":2,"position":"binlog.000001,200","file":"binlog.000001","pos":200}] `+
		`[t NULL NULL {"connector":"mysql","name":"erp","db":"shop","table":"orders","snapshot":"false","_seq":3,"position":"binlog.000001,300","file":"binlog.000001","pos":300}]]`)
}
