package lake

import (
	"cmp"
	"encoding/json"
	"io"
	"reflect"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/compress/snappy"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// FooterKey is the entry of a file's metadata that names its source table and key.
const FooterKey = "freshet"

type footer struct {
	Header
	Source string `json:"source"`
	change.Name
	Key []string `json:"key"`
}

// parquetFile has no row type, since it is written column by column.
type parquetFile = parquet.GenericWriter[any]

// dialect is the plainest, which the oldest engines read too: version 1 pages, with plain and dictionary encoding.
func dialect(codec compress.Codec, columns int) []parquet.WriterOption {
	return []parquet.WriterOption{
		parquet.Compression(codec), parquet.DataPageVersion(1), parquet.DataPageStatistics(false), parquet.WriteBufferSize(64 << 10),
		parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain),
		// Every column has a page in memory, and a table may have thousands. Snappy is quickest below 64 KB.
		parquet.PageBufferSize(min(56<<10, max(8<<10, 4<<20/(1+columns)))),
	}
}

func newParquet(out io.Writer, source string, target *Target, codec compress.Codec, encoding config.Encoding) (*parquetFile, error) {
	about, err := json.Marshal(footer{Header: header(), Source: source, Name: target.Name, Key: target.Layout.KeyNames()})
	if err = cmp.Or(err, checkCells()); err != nil {
		return nil, err
	}
	var root ordered
	options := append(dialect(codec, len(target.Layout.Columns)), parquet.KeyValueMetadata(FooterKey, string(about)))
	if encoding == config.Delta {
		options = append(options, parquet.DefaultEncodingFor(parquet.Int32, &parquet.DeltaBinaryPacked), parquet.DefaultEncodingFor(parquet.Int64, &parquet.DeltaBinaryPacked))
	}
	for _, c := range target.Layout.Columns {
		if c.Mask == config.Drop {
			continue
		}
		node := leaf(c.Stored())
		if c.Long && c.Mask != config.Hash {
			node, options = unindexed{node}, append(options, parquet.SkipPageBounds(c.As))
		}
		root.add(c.As, parquet.Optional(node))
	}
	root.add(table.OpColumn, parquet.Encoded(parquet.String(), &parquet.RLEDictionary))
	root.add(table.SeqColumn, parquet.Leaf(parquet.Int64Type))
	root.add(table.TimeColumn, leaf(change.Type{Kind: change.Instant}))
	root.add(table.PositionColumn, parquet.Optional(parquet.Encoded(unindexed{parquet.String()}, &parquet.RLEDictionary)))
	root.add(table.RescuedColumn, parquet.Optional(unindexed{parquet.String()}))
	if target.Before || target.Layout.Before {
		root.add(table.BeforeColumn, parquet.Optional(unindexed{parquet.String()}))
		options = append(options, parquet.SkipPageBounds(table.BeforeColumn))
	}
	options = append(options, parquet.SkipPageBounds(table.PositionColumn), parquet.SkipPageBounds(table.RescuedColumn), parquet.NewSchema("row", root))
	return parquet.NewGenericWriter[any](out, options...), nil
}

func physical(t change.Type) parquet.Type {
	const int32Digits, wideDecimalBytes = 9, 16
	switch kind := t.Kind; {
	case kind == change.String, kind == change.Binary:
		return parquet.ByteArrayType
	case t.Wide():
		return parquet.FixedLenByteArrayType(wideDecimalBytes)
	case kind == change.Bool:
		return parquet.BooleanType
	case kind == change.Float:
		return parquet.FloatType
	case kind == change.Double:
		return parquet.DoubleType
	case kind == change.Int32, kind == change.Date, kind == change.Decimal && t.Precision <= int32Digits:
		return parquet.Int32Type
	}
	return parquet.Int64Type
}

func leaf(t change.Type) parquet.Node {
	switch t.Kind {
	case change.String:
		return abridged{parquet.String()}
	case change.Binary:
		return abridged{parquet.Leaf(parquet.ByteArrayType)}
	case change.Date:
		return parquet.Date()
	case change.LocalTime, change.Instant:
		return parquet.TimestampAdjusted(parquet.Microsecond, t.Kind == change.Instant)
	case change.Decimal:
		return parquet.Decimal(t.Scale, t.Precision, physical(t))
	}
	return parquet.Leaf(physical(t))
}

// ordered is a group that keeps its fields' order. The library's sorts them by name.
type ordered struct {
	parquet.Group
	fields []parquet.Field
}

func (g *ordered) add(name string, node parquet.Node) {
	if g.Group == nil {
		g.Group = parquet.Group{}
	}
	g.Group[name], g.fields = node, append(g.fields, parquet.Group{name: node}.Fields()[0])
}

func (g ordered) Fields() []parquet.Field { return g.fields }

// GoType is never used, and the library's would fail for names that are no Go identifiers.
func (ordered) GoType() reflect.Type { return reflect.TypeFor[map[string]struct{}]() }

// quickSnappy writes the same format as the library's codec in about half the time.
type quickSnappy struct{ snappy.Codec }

func (*quickSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}

func newCodec(compression config.Compression) compress.Codec {
	if compression == config.Zstd {
		return &zstd.Codec{Level: zstd.SpeedFastest}
	}
	return &quickSnappy{}
}
