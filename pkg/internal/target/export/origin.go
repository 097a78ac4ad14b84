package export

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
)

// origin writes an envelope's source, under Debezium's names.
type origin struct {
	scheme string
	// fixed begins the object, with what all of a table's events share.
	fixed []byte
	// members are those of position, which the rows of a transaction share.
	position, members []byte
}

func originOf(source *config.Source, name change.Name) origin {
	o := origin{scheme: source.URL.Scheme}
	add := func(key, value string) {
		o.fixed = change.AppendJSONString(append(o.fixed, `,"`+key+`":`...), strings.ToValidUTF8(value, "\uFFFD"))
	}
	connector, id, database := o.scheme, source.ID, name.Database
	switch {
	case id == lake.Reports:
		connector, id = "freshet", "freshet"
	case o.scheme == config.PostgreSQL:
		connector, database = "postgresql", source.URL.Database
	}
	add("connector", connector)
	add("name", id)
	add("db", database)
	switch o.scheme {
	case config.PostgreSQL:
		add("schema", name.Database)
	case config.MongoDB:
		add("collection", name.Table)
	}
	add("table", name.Table)
	o.fixed[0] = '{'
	return o
}

func (o *origin) append(dst []byte, op change.Op, stamp change.Stamp) []byte {
	dst = strconv.AppendInt(append(append(dst, o.fixed...), `,"ts_ms":`...), stamp.Time/1000, 10)
	dst = strconv.AppendInt(append(dst, `,"ts_us":`...), stamp.Time, 10)
	dst = strconv.AppendBool(append(dst, `,"snapshot":"`...), op == change.Read)
	dst = strconv.AppendInt(append(dst, `","_seq":`...), stamp.Seq, 10)
	if o.members == nil || !bytes.Equal(stamp.Position, o.position) {
		o.position = append(o.position[:0], stamp.Position...)
		o.members = o.appendPosition(o.members[:0], stamp.Position)
	}
	return append(append(dst, o.members...), '}')
}

// appendPosition appends the text of a place in the log, and its parts.
func (o *origin) appendPosition(dst, text []byte) []byte {
	if dst = append(dst, `,"position":`...); len(text) == 0 {
		return append(dst, "null"...)
	}
	text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	dst = change.AppendJSONString(dst, text)
	if o.scheme == config.PostgreSQL {
		if lsn, ok := change.ParseLSN(text); ok {
			dst = strconv.AppendUint(append(dst, `,"lsn":`...), lsn, 10)
		}
		return dst
	}
	switch file, number, ok := change.CutPosition(text); {
	case !ok:
	case o.scheme == config.MySQL:
		dst = strconv.AppendInt(append(change.AppendJSONString(append(dst, `,"file":`...), file), `,"pos":`...), number, 10)
	case o.scheme == config.MongoDB:
		dst = strconv.AppendInt(append(dst, `,"ord":`...), number, 10)
	}
	return dst
}
