package reports

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/ledger"
	"github.com/freshet-cdc/freshet/pkg/internal/quality"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// database is the first part of the tables' names, for targets' patterns.
const database = "freshet"

// cell is one value of a row, which also defines its column.
type cell struct {
	change.Field
	word uint64
	// text is null if it is empty.
	text string
}

func text(name, value string) cell {
	return cell{Field: change.Field{Name: name, Type: change.Type{Kind: change.String}}, text: strings.ToValidUTF8(value, "\uFFFD")}
}

func word(name string, kind change.Kind, value uint64) cell {
	return cell{Field: change.Field{Name: name, Type: change.Type{Kind: kind}}, word: value}
}

func double(name string, value float64) cell {
	return word(name, change.Double, math.Float64bits(value))
}

func instant(name string, value time.Time) cell {
	c := word(name, change.Instant, uint64(value.UnixMicro()))
	c.Type.Scale = 6
	return c
}

func boolean(name string, value bool) cell {
	if value {
		return word(name, change.Bool, 1)
	}
	return word(name, change.Bool, 0)
}

// row belongs to a table that is partitioned by one of its cells.
type row struct {
	table, partitionBy string
	cells              []cell
}

func historyRow(run ledger.Run) row {
	message := run.Error
	if message == "" && run.Rows+run.Files > 0 {
		message = fmt.Sprintf("rows=%d files=%d bytes=%d", run.Rows, run.Files, run.Bytes)
	}
	return row{"job_history", "scheduled_timestamp", []cell{
		text("table_name", run.Job),
		text("group_name", cmp.Or(run.For, run.Source)),
		instant("scheduled_timestamp", run.Started.Truncate(time.Minute)),
		instant("start_timestamp", run.Started),
		instant("end_timestamp", run.Ended),
		double("duration_seconds", run.Ended.Sub(run.Started).Seconds()),
		boolean("is_success", run.Error == ""),
		text("message", message),
	}}
}

func metricRow(source string, result quality.Result, metric quality.Metric) row {
	return row{"data_quality_metrics", "timestamp", []cell{
		word("validation_date", change.Int64, uint64(result.Began.UnixMilli())),
		text("source", source),
		text("table_name", result.Table),
		text("entity", metric.Entity),
		text("instance", metric.Instance),
		text("name", metric.Name),
		double("value", metric.Value),
		instant("timestamp", result.Began),
	}}
}

func summaryRow(source string, result quality.Result) row {
	return row{"data_quality_summary", "timestamp", []cell{
		word("validation_date", change.Int64, uint64(result.Began.UnixMilli())),
		text("source", source),
		text("table_name", result.Table),
		text("group_name", source),
		boolean("is_valid", result.Valid),
		text("message", result.Message),
		instant("timestamp", result.Began),
	}}
}

// define gives o all three tables, so that targets have them before they have rows.
func define(o *lake.Offset) error {
	for _, r := range []row{historyRow(ledger.Run{}), metricRow("", quality.Result{}, quality.Metric{}), summaryRow("", quality.Result{})} {
		t := o.Notice(r.name())
		if t.Last() != nil {
			continue
		}
		var schema change.Schema
		for _, c := range r.cells {
			schema.Fields = append(schema.Fields, c.Field)
		}
		layout, err := table.NewLayout(schema, table.Rules{TableOptions: config.TableOptions{Name: r.table, PartitionBy: r.partitionBy}})
		if err != nil {
			return err
		}
		t.State, t.Versions = table.Live, []*table.Version{{ID: 1, Since: time.Now().UTC(), Complete: true, Layout: layout}}
	}
	return nil
}

func (r row) name() change.Name { return change.Name{Database: database, Table: r.table} }

// write adds the row as an insert, with the next _seq of o.
func (r row) write(w *lake.Writer, o *lake.Offset, now time.Time) error {
	t := o.Table(r.name())
	intake := w.Intake(o.Target(t, t.Last(), t.Last().Layout))
	rows := intake.Rows()
	for i, c := range r.cells {
		switch column := &rows.Columns[i]; {
		case !c.Type.Wide():
			column.AddWord(c.word)
		case c.text == "":
			column.AddNull()
		default:
			column.AddBytes([]byte(c.text))
		}
	}
	o.Seq++
	rows.End(change.Insert, change.Stamp{Seq: o.Seq, Time: now.UnixMicro()})
	return intake.Filled()
}
