package lake

import (
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"
)

// unindexed is a column with no bounds, since its least and greatest values
// could be megabytes each. Told only to skip bounds, the library still writes
// a page index of empty ones, by which readers would skip matching rows.
type unindexed struct{ parquet.Node }

func (n unindexed) Type() parquet.Type { return unindexedType{n.Node.Type()} }

type unindexedType struct{ parquet.Type }

func (unindexedType) NewColumnIndexer(int) parquet.ColumnIndexer { return noIndex{} }

// NewDictionary is wrapped since the library takes a dictionary's own type for its column's.
func (t unindexedType) NewDictionary(column, count int, data encoding.Values) parquet.Dictionary {
	return unindexedDictionary{t.Type.NewDictionary(column, count, data)}
}

type unindexedDictionary struct{ parquet.Dictionary }

func (d unindexedDictionary) Type() parquet.Type { return unindexedType{d.Dictionary.Type()} }

type noIndex struct{}

func (noIndex) Reset()                                   {}
func (noIndex) IndexPage(_, _ int64, _, _ parquet.Value) {}
func (noIndex) ColumnIndex() format.ColumnIndex          { return format.ColumnIndex{} }

// abridged is a column of strings whose pages' bounds are cut short at once. The library keeps
// them whole until the row group ends, which for values that compress well is many times the budget.
type abridged struct{ parquet.Node }

func (n abridged) Type() parquet.Type { return abridgedType{n.Node.Type()} }

type abridgedType struct{ parquet.Type }

func (t abridgedType) NewColumnIndexer(length int) parquet.ColumnIndexer {
	return abridgedIndex{t.Type.NewColumnIndexer(0), length}
}

type abridgedIndex struct {
	parquet.ColumnIndexer
	length int
}

func (x abridgedIndex) IndexPage(values, nulls int64, least, greatest parquet.Value) {
	low, high := least.ByteArray(), greatest.ByteArray()
	// A prefix is an upper bound only once its last byte is raised, which 0xFF cannot be.
	for end := x.length; end < len(high); end++ {
		if last := high[end-1]; last < 0xFF {
			high = append(high[:end-1:end-1], last+1)
		}
	}
	x.ColumnIndexer.IndexPage(values, nulls, parquet.ByteArrayValue(low[:min(len(low), x.length)]), parquet.ByteArrayValue(high))
}
