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
		o.members = o.appendPosition(o.members[:0], string(stamp.Position))
	}
	return append(append(dst, o.members...), '}')
}

// appendPosition appends the text of a place in the log, and its parts.
func (o *origin) appendPosition(dst []byte, text string) []byte {
	if dst = append(dst, `,"position":`...); text == "" {
		return append(dst, "null"...)
	}
	text = strings.ToValidUTF8(text, "\uFFFD")
	dst = change.AppendJSONString(dst, text)
	cut := strings.LastIndexAny(text, ",/")
	if cut < 0 {
		return dst
	}
	first, last := text[:cut], text[cut+1:]
	if o.scheme == config.PostgreSQL {
		high, badHigh := strconv.ParseUint(first, 16, 32)
		if low, badLow := strconv.ParseUint(last, 16, 32); badHigh == nil && badLow == nil {
			dst = strconv.AppendUint(append(dst, `,"lsn":`...), high<<32|low, 10)
		}
		return dst
	}
	switch number, bad := strconv.ParseUint(last, 10, 64); {
	case bad != nil:
	case o.scheme == config.MySQL:
		dst = strconv.AppendUint(append(change.AppendJSONString(append(dst, `,"file":`...), first), `,"pos":`...), number, 10)
	case o.scheme == config.MongoDB:
		dst = strconv.AppendUint(append(dst, `,"ord":`...), number, 10)
	}
	return dst
}
