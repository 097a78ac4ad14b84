package lake

import (
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// Numbered is a column that readers find by its ID, as Iceberg's do.
type Numbered struct {
	change.Field
	ID int
}

// NumberedWriter writes a Parquet file for a target, in the lake's dialect. It has only the columns that it is given.
type NumberedWriter struct {
	file    *parquetFile
	encoder encoder
	flushed int64
	// The last so many columns are required.
	required int
}

// NewNumberedWriter starts a file.
func NewNumberedWriter(out io.Writer, columns []Numbered) (*NumberedWriter, error) {
	var root ordered
	options := dialect(newCodec(config.Zstd), len(columns))
	for _, c := range columns {
		node := leaf(c.Type)
		if c.Long {
			node, options = unindexed{node}, append(options, parquet.SkipPageBounds(c.Name))
		}
		root.add(c.Name, parquet.FieldID(parquet.Optional(node), c.ID))
	}
	return &NumberedWriter{file: parquet.NewGenericWriter[any](out, append(options, parquet.NewSchema("row", root))...)}, checkCells()
}

// NewPlainWriter starts a file for older engines: with Snappy, and with no IDs. The required columns come last, and must have no null.
func NewPlainWriter(out io.Writer, optional, required []change.Field) (*NumberedWriter, error) {
	var root ordered
	options := dialect(newCodec(config.Snappy), len(optional)+len(required))
	for i, c := range slices.Concat(optional, required) {
		node := leaf(c.Type)
		if c.Long {
			node, options = unindexed{node}, append(options, parquet.SkipPageBounds(c.Name))
		}
		if i < len(optional) {
			node = parquet.Optional(node)
		}
		root.add(c.Name, node)
	}
	file := parquet.NewGenericWriter[any](out, append(options, parquet.NewSchema("row", root))...)
	return &NumberedWriter{file: file, required: len(required)}, checkCells()
}

// Write adds a batch.
func (w *NumberedWriter) Write(columns []change.Column) error {
	for i, to := range w.file.ColumnWriters() {
		if err := w.encoder.write(to, &columns[i], i < len(columns)-w.required); err != nil {
			return err
		}
	}
	if w.file.Size()-w.flushed < rowGroupSize {
		return nil
	}
	err := w.file.Flush()
	w.flushed = w.file.Size()
	return err
}

// Close ends the file.
func (w *NumberedWriter) Close() error { return w.file.Close() }
