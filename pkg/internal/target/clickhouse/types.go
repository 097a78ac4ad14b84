package clickhouse

import (
	"context"
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// class is a group of ClickHouse's types that take their values alike.
type class int

const (
	// opaque types, such as UUID, Enum and JSON, are left to the server to parse.
	opaque class = iota
	text
	integer
	decimal
	float
	date
	dateTime
	interval
	array
	mapping
	tuple
)

// dataType is one of ClickHouse's.
type dataType struct {
	class class
	// text is how it is written, without Nullable or LowCardinality around it, and name is its first word.
	text, name string
	nullable   bool
	// least and most bound an integer, or a decimal's digits. scale counts those after the point, of a second too.
	least, most *big.Int
	scale       int
	// size is a FixedString's.
	size int
	// span bounds a date or time, and utc means that its zone is known to be UTC.
	span span
	utc  bool
	// elements are those of an array, map or tuple, and labels a tuple's names for them.
	elements []dataType
	labels   []string
	geometry bool
}

// span is the first and last second of a type, since 1970.
type span struct{ first, last int64 }

// calendar has the spans that differ between versions.
type calendar struct{ date32, dateTime64 span }

// readCalendar finds them by what the server clamps the furthest dates to.
func readCalendar(ctx context.Context, on server) (c calendar, _ error) {
	rows, err := query[struct{ Day string }](ctx, on, "SELECT arrayJoin([toString(toDate32('0001-01-01')), toString(toDate32('9999-12-31')),"+
		" toString(toDateTime64('0001-01-01 00:00:00', 6, 'UTC')), toString(toDateTime64('9999-12-31 23:59:59', 6, 'UTC'))]) AS day")
	if err != nil {
		return c, err
	} else if len(rows) != 4 {
		return c, errors.New("ClickHouse did not say which dates it holds")
	}
	for i, bound := range []*int64{&c.date32.first, &c.date32.last, &c.dateTime64.first, &c.dateTime64.last} {
		day, _, _ := strings.Cut(rows[i].Day, " ")
		at, err := time.Parse(time.DateOnly, day)
		if err != nil {
			return c, err
		}
		*bound = at.Unix() + int64(i%2)*(24*60*60-1)
	}
	return c, nil
}

// parse reads a type as system.columns spells it.
func (c calendar) parse(spelled string) dataType {
	name, arguments, _ := cutList(spelled)
	t := dataType{text: spelled, name: name}
	number := func(i int) int {
		n, _ := strconv.Atoi(arguments[i])
		return n
	}
	shapes := map[string]string{
		"Point": "Tuple(Float64, Float64)", "Ring": "Array(Point)", "LineString": "Array(Point)",
		"Polygon": "Array(Ring)", "MultiLineString": "Array(LineString)", "MultiPolygon": "Array(Polygon)",
	}
	const mostDigits, mostFraction = 76, 9
	least := map[string]int{"Nullable": 1, "LowCardinality": 1, "SimpleAggregateFunction": 1, "FixedString": 1, "Decimal": 2, "DateTime64": 1, "Array": 1, "Map": 2}
	// A known name with other arguments than today's is opaque.
	if len(arguments) < least[name] || name == "Decimal" && number(0) > mostDigits || name == "DateTime64" && number(0) > mostFraction {
		return t
	}
	switch name {
	case "Nullable", "LowCardinality", "SimpleAggregateFunction":
		t = c.parse(arguments[len(arguments)-1])
		t.nullable = t.nullable || name == "Nullable"
	case "String":
		t.class = text
	case "FixedString":
		t.class, t.size = text, number(0)
	case "Bool":
		t.class, t.least, t.most = integer, big.NewInt(0), big.NewInt(1)
	case "Decimal":
		t.class, t.scale, t.most = decimal, number(1), new(big.Int).Sub(power(10, number(0)), big.NewInt(1))
		t.least = new(big.Int).Neg(t.most)
	case "Float32", "Float64":
		t.class = float
	case "Date":
		t.class, t.span = date, span{0, 1<<16*24*60*60 - 1}
	case "Date32":
		t.class, t.span = date, c.date32
	case "DateTime":
		t.class, t.span = dateTime, span{0, 1<<32 - 1}
	case "DateTime64":
		if t.class, t.scale, t.span = dateTime, number(0), c.dateTime64; t.scale > 6 {
			ticks := (1<<63-1)/power(10, t.scale).Int64() - 1
			t.span = span{max(t.span.first, -ticks), min(t.span.last, ticks)}
		}
	case "Array", "Map", "Tuple":
		t.class = map[string]class{"Array": array, "Map": mapping, "Tuple": tuple}[name]
		for _, argument := range arguments {
			if label, rest := cutWord(argument); rest != "" && (isQuote(argument[0]) || !strings.Contains(label, "(")) {
				t.labels, argument = append(t.labels, label), rest
			}
			t.elements = append(t.elements, c.parse(argument))
		}
	default:
		if found := regexp.MustCompile(`^(U?)Int(\d{1,3})$`).FindStringSubmatch(name); found != nil {
			bits, _ := strconv.Atoi(found[2])
			if t.class, t.least = integer, big.NewInt(0); found[1] == "" {
				t.least.Neg(power(2, bits-1))
			}
			t.most = new(big.Int).Add(t.least, power(2, bits))
			t.most.Sub(t.most, big.NewInt(1))
		} else if strings.HasPrefix(name, "Interval") {
			t.class, t.least, t.most = interval, big.NewInt(-1<<63), big.NewInt(1<<63-1)
		} else if shapes[name] != "" {
			t = c.parse(shapes[name])
			t.text, t.name, t.geometry = name, name, true
		}
	}
	t.utc = strings.HasSuffix(t.text, "'UTC')")
	return t
}

func power(base, exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(int64(base)), big.NewInt(int64(exponent)), nil)
}

func (t dataType) composite() bool { return t.class >= array }

// parsedAs is the type that a composite's literal is read as, before it is cast to its own.
// The server parses no Map from text, and floats exactly only when they stand alone.
func (t dataType) parsedAs() string {
	var inner []string
	for _, e := range t.elements {
		inner = append(inner, e.parsedAs())
	}
	spelled := t.text
	switch t.class {
	case array:
		return "Array(" + inner[0] + ")"
	case mapping:
		return "Array(Tuple(" + strings.Join(inner, ", ") + "))"
	case tuple:
		return "Tuple(" + strings.Join(inner, ", ") + ")"
	case float:
		spelled = "String"
	case integer:
		spelled = strings.Replace(spelled, "Bool", "UInt8", 1)
	}
	if t.nullable {
		return "Nullable(" + spelled + ")"
	}
	return spelled
}
