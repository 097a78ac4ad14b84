package config

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"time"
)

// field is one key of a map: how to read it, and what the JSON Schema and the reference page say of it.
type field struct {
	key  string
	read func(node) error
	// meaning is Markdown. Links are to pages under docs/.
	meaning string
	// initial is the default as a config would write it, and fallback says in words what holds without the key.
	initial, fallback string
	isRequired        bool
	shape             shape
}

// shape is the form of a value. The zero shape is a string.
type shape struct {
	kind    shapeKind
	choices []string
	// least and most bound an integer.
	least, most int64
	// fields are the keys of a section.
	fields []field
	// group names the keys of a section that has its own place in the reference.
	group string
	// of is the shape of a list's items or a map's values, or all the shapes that an either may have.
	of []shape
}

type shapeKind int

const (
	textShape shapeKind = iota
	boolShape
	integerShape
	durationShape
	listShape
	mapShape
	sectionShape
	eitherShape
)

// into makes a field that stores what read returns. Its shape follows from its type, and its default from what is there now.
func into[T any](key string, to *T, read func(node) (T, error)) field {
	f := field{key: key, shape: shapeOf(reflect.TypeFor[T]()), initial: written(reflect.ValueOf(*to))}
	f.read = func(n node) (err error) {
		*to, err = read(n)
		return err
	}
	return f
}

// custom makes a field whose reader stores the value itself.
func custom(key string, s shape, read func(node) error) field {
	return field{key: key, shape: s, read: read}
}

func choice[T ~string](key string, to *T, choices ...T) field {
	return into(key, to, oneOf(choices...)).shaped(words(choices...))
}

func number[T int | int64](key string, to *T, least, most T) field {
	return into(key, to, between(least, most)).shaped(shape{kind: integerShape, least: int64(least), most: int64(most)})
}

// durationOr takes a word for none, and stores it as zero.
func durationOr(key string, to *time.Duration, none string) field {
	f := into(key, to, readDurationOr(none))
	f.initial = cmp.Or(f.initial, none)
	return f.shaped(either(f.shape, words(none)))
}

// section makes a field that has keys of its own.
func section(key string, fields ...field) field {
	return custom(key, keys("", fields), func(n node) error { return n.readFields(fields...) })
}

func (f field) means(meaning string) field {
	f.meaning = meaning
	return f
}

// otherwise says what holds without the key, where the value that was there does not.
func (f field) otherwise(fallback string) field {
	f.initial, f.fallback = "", fallback
	return f
}

// required only documents. The map's reader refuses the lack, with a remedy of its own.
func (f field) required() field {
	f.isRequired = true
	return f
}

// named gives a section a place of its own in the reference.
func (f field) named(group string) field {
	f.shape.group = group
	return f
}

func (f field) shaped(s shape) field {
	f.shape = s
	return f
}

func words[T ~string](choices ...T) (s shape) {
	for _, choice := range choices {
		s.choices = append(s.choices, string(choice))
	}
	return s
}

func listOf(item shape) shape { return shape{kind: listShape, of: []shape{item}} }

func mapOf(value shape) shape { return shape{kind: mapShape, of: []shape{value}} }

func either(shapes ...shape) shape { return shape{kind: eitherShape, of: shapes} }

func keys(group string, fields []field) shape {
	return shape{kind: sectionShape, group: group, fields: fields}
}

func shapeOf(t reflect.Type) shape {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Duration]():
		return shape{kind: durationShape}
	case kind == reflect.Bool:
		return shape{kind: boolShape}
	case kind == reflect.Int, kind == reflect.Int64:
		return shape{kind: integerShape}
	case kind == reflect.Slice:
		return listOf(shapeOf(t.Elem()))
	case kind == reflect.Map:
		return mapOf(shapeOf(t.Elem()))
	}
	return shape{}
}

// written spells a value as a config would. It is empty for one that is not set.
func written(v reflect.Value) string {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		return fmt.Sprint(v.Bool())
	case v.IsZero():
		return ""
	case v.Type() == reflect.TypeFor[time.Duration]():
		return writtenDuration(time.Duration(v.Int()))
	case kind == reflect.Int, kind == reflect.Int64:
		return fmt.Sprint(v.Int())
	case kind == reflect.String:
		return v.String()
	}
	return ""
}

func writtenDuration(d time.Duration) string {
	const day = 24 * time.Hour
	if d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
