package bigquery

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
)

// The columns beside the source's, other than the lake's _op and _seq.
const (
	deletedColumn = "_is_deleted"
	tableColumn   = "_source_table"
	sourceColumn  = "_source"
	commitColumn  = "_ts_partition"
	writtenColumn = "_audit_write_time"
	fileColumn    = "_file"
	posColumn     = "_pos"
	lsnColumn     = "_lsn"
	ordColumn     = "_ord"
)

// shape is a table's columns in each layer.
type shape struct {
	// source are the source's, in the order of the lake's stored layout, and key some of them.
	source, key []column
	// extra are those that each layer has after them.
	extra [layers][]column
}

type column struct {
	change.Field
	// from is the lake's name for it.
	from string
}

func shapeOf(t target.Table, scheme string) (s shape) {
	stored := t.Layout.AsStored()
	for _, c := range stored.Columns {
		if c.As != table.RescuedColumn {
			s.source = append(s.source, column{change.Field{Name: columnName(c.As), Type: c.Type, Long: c.Long}, c.As})
		}
	}
	for _, i := range stored.Key {
		s.key = append(s.key, s.source[i])
	}
	of := func(name string, kind change.Kind) column {
		return column{Field: change.Field{Name: name, Type: change.Type{Kind: kind}}}
	}
	deleted, seq, written := of(deletedColumn, change.Bool), of(table.SeqColumn, change.Int64), of(writtenColumn, change.Instant)
	all := []column{deleted, of(tableColumn, change.String), of(sourceColumn, change.String), of(table.OpColumn, change.String), seq, of(commitColumn, change.Instant), written}
	switch scheme {
	case config.MySQL:
		all = append(all, of(fileColumn, change.String), of(posColumn, change.Int64))
	case config.PostgreSQL:
		all = append(all, of(lsnColumn, change.Int64))
	case config.MongoDB:
		all = append(all, of(ordColumn, change.Int64))
	}
	// With no key, every layer is the log.
	if s.extra = [layers][]column{all, all, all}; len(s.key) > 0 {
		s.extra[daily], s.extra[realTime] = []column{deleted, seq, written}, []column{deleted}
	}
	return s
}

func (s shape) columns(layer int) []column { return slices.Concat(s.source, s.extra[layer]) }

// clustering returns the columns that a layer is clustered by.
func (s shape) clustering(layer int) (names []string) {
	const most = 4
	if layer == stream || len(s.key) == 0 {
		return []string{writtenColumn}
	}
	for _, c := range s.key {
		if kind := c.typeIn(daily); len(names) < most && kind != "FLOAT64" && kind != "BYTES" && regexp.MustCompile(`^[a-z_]\w*$`).MatchString(c.Name) {
			names = append(names, c.Name)
		}
	}
	return names
}

// typeIn returns its type in a layer. In the stream, that is the one which BigQuery gives to its Parquet type.
func (c column) typeIn(layer int) string {
	const numericDigits, numericScale = 29, 9
	switch t := c.Type; t.Kind {
	case change.Bool:
		return "BOOL"
	case change.Int32, change.Int64:
		return "INT64"
	case change.Float, change.Double:
		return "FLOAT64"
	case change.Decimal:
		if t.Precision-t.Scale > numericDigits || t.Scale > numericScale {
			return "BIGNUMERIC"
		}
		return "NUMERIC"
	case change.Date:
		return "DATE"
	case change.LocalTime, change.Instant:
		if t.Kind == change.LocalTime && layer != stream {
			return "DATETIME"
		}
		return "TIMESTAMP"
	case change.Binary:
		return "BYTES"
	}
	return "STRING"
}

// columnName puts freshet before a name that is BigQuery's or the layers' own, and before one that looks
// as if that had been done. So no two columns get one name, and none depends on which others there are.
func columnName(name string) string {
	const escape, mostLetters = "freshet", 300
	bare := name
	for strings.HasPrefix(bare, escape) {
		bare = bare[len(escape):]
	}
	own := []string{deletedColumn, tableColumn, sourceColumn, commitColumn, writtenColumn, fileColumn, posColumn, lsnColumn, ordColumn, rowAlias, oldAlias}
	prefixes := []string{
		"_table_", "_file_", "_partition", "_row_timestamp", "__root__", "_colidentifier", "_change_sequence_number", "_change_type", "_change_timestamp",
	}
	if slices.Contains(own, bare) || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(bare, prefix) }) {
		name = escape + name
	}
	if utf8.RuneCountInString(name) > mostLetters {
		digest := "_" + table.Digest(name)
		return string([]rune(name)[:mostLetters-len(digest)]) + digest
	}
	return name
}

// asciiName spells out the letters that a dataset's name cannot have.
func asciiName(name string) string {
	var ascii []byte
	for _, r := range name {
		if r < utf8.RuneSelf {
			ascii = append(ascii, byte(r))
		} else {
			ascii = fmt.Appendf(ascii, "U%04X", r)
		}
	}
	return string(ascii)
}
