package quality

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/internal/change"
	"github.com/freshet-cdc/freshet/pkg/internal/table"
)

// fit finds the check's columns and readies its test, or says why it does not suit the table.
func (r *rule) fit(layout *table.Layout) error {
	for _, name := range r.Columns {
		c, err := column(layout, name)
		if err != nil {
			return err
		} else if layout.Hashes(c) && r.Kind != config.CheckCompleteness && r.Kind != config.CheckUniqueness {
			return errors.New("the lake has only hashes of it; check its completeness or uniqueness instead")
		}
		r.stored, r.typ = append(r.stored, c.As), c.Stored()
	}
	switch r.Kind {
	case config.CheckRange:
		return r.fitRange()
	case config.CheckAllowed:
		return r.fitAllowed()
	case config.CheckPattern:
		return r.fitPattern()
	case config.CheckFreshness:
		if len(r.Columns) > 0 && !r.typ.Temporal() {
			return r.wrongType("dates or timestamps")
		}
	}
	return nil
}

// column goes by the source's name, whose case matters only if it has to, and else by the lake's.
func column(layout *table.Layout, name string) (table.Column, error) {
	for _, is := range []func(table.Column) bool{
		func(c table.Column) bool { return c.Name == name },
		func(c table.Column) bool { return strings.EqualFold(c.Name, name) },
		func(c table.Column) bool { return c.As == name },
	} {
		if i := slices.IndexFunc(layout.Columns, is); i >= 0 && layout.Columns[i].Mask == config.Drop {
			return table.Column{}, fmt.Errorf("column %q is dropped from the lake; remove the check or the mask", name)
		} else if i >= 0 {
			return layout.Columns[i], nil
		}
	}
	remedy := "correct or remove the check"
	if d := layout.Documents; d != nil && d.Form == string(config.DocString) {
		remedy = "set documents: " + string(config.TopLevelType) + " to check a top-level field"
	} else if i := slices.IndexFunc(layout.Columns, func(c table.Column) bool { return table.Resembles(name, c.Name) }); i >= 0 {
		remedy = fmt.Sprintf("the nearest is %q", layout.Columns[i].Name)
	}
	return table.Column{}, fmt.Errorf("the table has no column %q; %s", name, remedy)
}

func (r *rule) wrongType(needs string) error {
	return fmt.Errorf("it is of type %s in the lake; use this check on %s", r.typ, needs)
}

func (r *rule) fitRange() error {
	switch timed := r.Min.Time || r.Max.Time; {
	case !exact(r.typ) && !floating(r.typ) && !r.typ.Temporal():
		return r.wrongType("numbers, dates or timestamps")
	case timed && !r.typ.Temporal():
		return fmt.Errorf("it is of type %s; give numbers as its bounds", r.typ)
	case !timed && r.typ.Temporal():
		return fmt.Errorf("it is of type %s; give times as its bounds, such as 2024-01-31", r.typ)
	case floating(r.typ):
		r.complies = floatRange(r.typ, r.Min.Value, r.Max.Value)
	default:
		r.complies = exactRange(r.typ, r.Min.Value, r.Max.Value)
	}
	return nil
}

func (r *rule) fitAllowed() error {
	if kind := r.typ.Kind; !exact(r.typ) && kind != change.String && kind != change.Bool && kind != change.Date {
		return r.wrongType("text, exact numbers, booleans or dates")
	}
	allowed := map[string]bool{}
	for _, value := range r.Values {
		text, ok := spell(r.typ, value)
		if !ok {
			return fmt.Errorf("%q is no value of type %s; correct or remove it", value, r.typ)
		}
		allowed[text] = true
	}
	var text []byte
	r.complies = func(c *change.Column, row int) bool {
		text, _ = c.AppendText(text[:0], row)
		return allowed[string(text)]
	}
	return nil
}

// spell returns a value from the config as a column of the type prints it.
func spell(typ change.Type, value string) (string, bool) {
	switch {
	case typ.Kind == change.Bool:
		truth, err := strconv.ParseBool(value)
		return strconv.FormatBool(truth), err == nil
	case typ.Kind == change.Date:
		_, err := time.Parse(time.DateOnly, value)
		return value, err == nil
	case !exact(typ):
		return value, true
	}
	number, ok := new(big.Rat).SetString(value)
	if !ok || !new(big.Rat).Mul(number, unit(typ)).IsInt() {
		return "", false
	}
	return number.FloatString(typ.Scale), true
}

func (r *rule) fitPattern() error {
	if r.typ.Kind != change.String {
		return r.wrongType("text")
	}
	pattern, err := regexp.Compile(r.Pattern)
	r.complies = func(c *change.Column, row int) bool { return pattern.Match(c.Value(row)) }
	return err
}
