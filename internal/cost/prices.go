package cost

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/freshet-cdc/freshet/internal/config"
)

// PriceTable is the text of the built-in prices, in the form of a file that overrides them.
//
//go:embed prices.yaml
var PriceTable string

const (
	// A table takes 2 KB and no list. The parser's work grows with the square of the nesting.
	maxPriceBytes, maxBrackets = 16 << 10, 200
	// largest keeps every product of a price and a quantity finite.
	largest    = 1e15
	priceShape = "see `freshet cost --print-prices` for the form"
)

// Price is so many dollars for Per units. An account gets Free units a month.
type Price struct{ Dollars, Per, Free float64 }

// Origin says where and when some prices held.
type Origin struct {
	Region string `json:"region"`
	Date   string `json:"date"`
	Source string `json:"source"`
}

// Prices are keyed as in PriceTable.
type Prices struct {
	Origin
	items map[string]Price
	// kept counts the prices that a file left as they were.
	kept int
}

type priceFile struct {
	Origin `yaml:",inline"`
	Prices map[string]struct{ Dollars, Per, Free *numeral }
}

// numeral is a number as it was written. The decoder would take 010 for 8.
type numeral string

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (n *numeral) UnmarshalYAML(node ast.Node) error {
	if _, is := node.(ast.ScalarNode); is {
		*n = numeral(node.GetToken().Value)
	}
	return nil
}

// LoadPrices returns the built-in prices, overridden by those in a file unless its name is empty. Any error is a *config.Error.
func LoadPrices(name string) (Prices, error) {
	p := Prices{items: map[string]Price{}}
	fault := p.override([]byte(PriceTable))
	if fault == nil && name != "" {
		fault = p.overrideFrom(name)
	}
	if fault != nil {
		fault.File = name
		return Prices{}, fault
	}
	return p, nil
}

func (p *Prices) overrideFrom(name string) *config.Error {
	file, err := os.Open(name)
	var text []byte
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(file, maxPriceBytes+1))
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return &config.Error{Cause: "the prices cannot be read: " + failure.Err.Error(), Remedy: "name a readable file with --prices"}
	} else if len(text) > maxPriceBytes || bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxBrackets {
		return &config.Error{Cause: "the file is too large for a table of prices", Remedy: priceShape}
	}
	p.Source = name
	return p.override(bytes.TrimPrefix(text, []byte("\ufeff")))
}

func (p *Prices) override(text []byte) *config.Error {
	file, fault := decodePrices(text)
	if fault != nil {
		return fault
	}
	known := slices.Sorted(maps.Keys(p.items))
	for _, key := range slices.Sorted(maps.Keys(file.Prices)) {
		given, price := file.Prices[key], p.items[key]
		if known != nil && !slices.Contains(known, key) {
			return &config.Error{Cause: fmt.Sprintf("there is no price %q", key), Remedy: "use one of: " + strings.Join(known, ", ")}
		}
		if given.Dollars == nil && (given.Free == nil || given.Per != nil) {
			return &config.Error{Cause: key + " has no dollars", Remedy: priceShape}
		}
		if !amount(given.Dollars, &price.Dollars, 0) || !amount(given.Free, &price.Free, 0) || !amount(given.Per, &price.Per, 1) {
			return &config.Error{Cause: key + " has a value that is no amount", Remedy: "write plain numbers, such as 0.25: at least 0, and for per at least 1"}
		}
		p.items[key] = price
	}
	p.kept = len(p.items) - len(file.Prices)
	p.Origin = Origin{Region: cmp.Or(file.Region, p.Region), Date: cmp.Or(file.Date, p.Date), Source: cmp.Or(file.Source, p.Source)}
	return nil
}

func decodePrices(text []byte) (file priceFile, _ *config.Error) {
	tokens := lexer.Tokenize(string(text))
	// The decoder's work doubles with each alias of an alias.
	if i := slices.IndexFunc(tokens, func(t *token.Token) bool { return t.Type == token.AliasType }); i >= 0 {
		return file, &config.Error{Line: tokens[i].Position.Line, Cause: "a table of prices takes no YAML alias", Remedy: "write the value out"}
	}
	tree, err := parser.Parse(tokens, 0)
	if err == nil && len(tree.Docs) > 1 {
		return file, &config.Error{Cause: "the file has several documents", Remedy: "keep one"}
	} else if err == nil {
		err = yaml.UnmarshalWithOptions(text, &file, yaml.Strict())
	}
	if err != nil {
		fault := &config.Error{Cause: "this is no table of prices", Remedy: priceShape}
		if located, ok := errors.AsType[yaml.Error](err); ok && located.GetToken() != nil {
			fault.Line = located.GetToken().Position.Line
			// Other messages name Go's types.
			if message := located.GetMessage(); !strings.Contains(message, "unmarshal") {
				fault.Cause += ": " + message
			}
		}
		return file, fault
	}
	if _, err := time.Parse(time.DateOnly, file.Date); err != nil && file.Date != "" {
		return file, &config.Error{Cause: fmt.Sprintf("%q is no date", file.Date), Remedy: "write it like 2026-04-01"}
	} else if len(file.Prices) == 0 {
		return file, &config.Error{Cause: "the file has no prices", Remedy: priceShape}
	}
	return file, nil
}

// amount reports whether a text is absent, or a number that it has stored.
func amount(text *numeral, into *float64, least float64) bool {
	if text == nil {
		return true
	}
	var err error
	*into, err = strconv.ParseFloat(string(*text), 64)
	return err == nil && *into >= least && *into <= largest
}
