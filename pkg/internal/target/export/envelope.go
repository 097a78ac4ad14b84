package export

import (
	"io"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
)

// The places of an envelope's columns.
const (
	capturedAt = iota
	opAt
	sourceAt
	beforeAt
	afterAt
	hourAt
)

const hourColumn = "_datetime_partition"

// envelopeBytes of JSON gather before they are encoded.
const envelopeBytes = 1 << 20

func envelopeFields() []change.Field {
	text := change.Type{Kind: change.String}
	return []change.Field{
		capturedAt: {Name: "ts_ms", Type: change.Type{Kind: change.Int64}},
		opAt:       {Name: "op", Type: text},
		sourceAt:   {Name: "source", Type: text, Long: true},
		beforeAt:   {Name: "before", Type: text, Long: true},
		afterAt:    {Name: "after", Type: text, Long: true},
		hourAt:     {Name: hourColumn, Type: change.Type{Kind: change.Instant}},
	}
}

// envelope is the format of that name, and the encoder of its open file.
type envelope struct {
	objects *objects
	origin  origin
	columns []change.Column
	*lake.NumberedWriter
}

func newEnvelope(rows *objects, source *config.Source, name change.Name) *envelope {
	return &envelope{objects: rows, origin: originOf(source, name), columns: change.NewRows(envelopeFields()).Columns}
}

func (*envelope) together(a, b time.Time) bool {
	return a.Truncate(time.Hour).Equal(b.Truncate(time.Hour))
}

// name spells the partition as Hive and Spark spell a timestamp.
func (*envelope) name(stem string, captured time.Time) string {
	return hourColumn + "=" + captured.UTC().Format("2006-01-02 15") + "%3A00%3A00/" + stem + ".parquet"
}

func (e *envelope) start(out io.Writer) (_ encoder, err error) {
	var columns []lake.Numbered
	for i, field := range envelopeFields() {
		columns = append(columns, lake.Numbered{Field: field, ID: i + 1})
	}
	e.NumberedWriter, err = lake.NewNumberedWriter(out, columns)
	return e, err
}

func (e *envelope) encode(rows *change.Rows, captured time.Time) error {
	c, millis, hour := e.columns, uint64(captured.UnixMilli()), uint64(captured.Truncate(time.Hour).UnixMicro())
	e.objects.use(rows)
	for row, op := range rows.Ops {
		c[capturedAt].AddWord(millis)
		c[hourAt].AddWord(hour)
		c[opAt].Extend(append(c[opAt].Bytes, byte(op)))
		c[sourceAt].Extend(e.origin.append(c[sourceAt].Bytes, op, rows.Stamp(row)))
		e.addImages(rows, row)
		if len(c[sourceAt].Bytes)+len(c[beforeAt].Bytes)+len(c[afterAt].Bytes) < envelopeBytes && row < rows.Len()-1 {
			continue
		}
		if err := e.Write(c); err != nil {
			return err
		}
		for i := range c {
			c[i].Truncate(0)
		}
	}
	return nil
}

func (e *envelope) addImages(rows *change.Rows, row int) {
	before, after := &e.columns[beforeAt], &e.columns[afterAt]
	switch kept := rows.Columns[e.objects.rescued+1:]; {
	case rows.Ops[row] == change.Delete:
		before.Extend(e.objects.append(before.Bytes, row))
	case len(kept) > 0:
		before.AddRange(&kept[0], row, row+1)
	default:
		before.AddNull()
	}
	if op := rows.Ops[row]; op == change.Delete || op == change.Reset {
		after.AddNull()
	} else {
		after.Extend(e.objects.append(after.Bytes, row))
	}
}
