package config

import (
	"errors"
	"math/big"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"time"
)

func newChecks() *Checks { return &Checks{Every: 24 * time.Hour} }

func (c *Checks) fields() []field {
	// The shapes come from the fields of a check that is never read.
	blank := new(Check)
	columns := listOf(either(listOf(shape{}), mapOf(shape{})))
	shortOrLong := func(long field) shape { return mapOf(either(long.shape, keys("", []field{long, blank.share()}))) }
	return []field{
		into("every", &c.Every, readDuration).means("The time between two scheduled evaluations"),
		custom(string(CheckSize), keys("", blank.bounds(readBound)), c.readSize).means("Bounds for the number of rows"),
		c.listed(CheckCompleteness).shaped(columns).means("Columns that must not be null"),
		c.listed(CheckUniqueness).shaped(columns).means("Columns whose values must not repeat"),
		c.byColumn(CheckRange, "{total: {min: 0, max: 500}}", (*Check).readRange).shaped(mapOf(keys("", append(blank.bounds(readBound), blank.share())))).
			means("Columns, each with bounds for its values"),
		c.byColumn(CheckAllowed, "{status: [new, paid]}", (*Check).readAllowed).shaped(shortOrLong(blank.values())).
			means("Columns, each with the values that it may have"),
		c.byColumn(CheckPattern, "{zip: '^[0-9]{5}$'}", (*Check).readPattern).shaped(shortOrLong(blank.regex())).
			means("Columns, each with a regular expression that it must match"),
		custom(string(CheckFreshness), either(shape{kind: durationShape}, mapOf(shape{kind: durationShape})), c.readFreshness).
			means("The greatest age of the latest change, or of columns' greatest values"),
	}
}

func readChecks(n node) (Checks, error) {
	c := newChecks()
	err := n.readFields(c.fields()...)
	if err == nil && len(c.List) == 0 {
		err = n.fault("there is no check", `add one, such as "size: {min: 1}", or remove the key`)
	}
	return *c, err
}

func (c *Checks) add(n node, check Check) error {
	switch {
	case slices.Contains(check.Columns, ""):
		return n.fault("a column's name is empty", "name the column")
	case slices.ContainsFunc(c.List, func(other Check) bool { return other.Kind == check.Kind && slices.Equal(other.Columns, check.Columns) }):
		return n.fault("a column is listed twice", "keep one")
	}
	c.List = append(c.List, check)
	return nil
}

func (c *Checks) readSize(n node) error {
	count := func(n node) (Bound, error) {
		rows, err := between[int64](0, 1<<62)(n)
		value := big.NewRat(rows, 1)
		return Bound{Text: value.RatString(), Value: value}, err
	}
	check := Check{Kind: CheckSize}
	if err := check.readBounds(n, count); err != nil {
		return err
	}
	return c.add(n, check)
}

// listed reads columns of which every row must pass, or a map of columns to shares.
func (c *Checks) listed(kind CheckKind) field {
	shares := c.byColumn(kind, "[id, email]", func(check *Check, n node) (err error) {
		if check.AtLeast, err = readShare(n); err == nil && kind == CheckUniqueness {
			check.Columns, err = readKey(node{kind: scalarNode, key: n.key, line: n.line, text: unexpandable(n.key)})
		}
		return err
	})
	return field{key: string(kind), read: func(n node) error {
		if n.kind == mapNode || n.kind != scalarNode && len(n.children) == 0 {
			return shares.read(n)
		}
		for _, item := range n.items() {
			if item.kind == mapNode {
				if err := shares.read(item); err != nil {
					return err
				}
				continue
			}
			columns, err := readKey(item)
			if err != nil {
				return err
			} else if len(columns) > 1 && (kind != CheckUniqueness || item.kind != listNode) {
				return item.fault("this names several columns at once", "write [a, b] for each by itself; uniqueness also takes [[a, b]] for the two together")
			}
			if err := c.add(item, Check{Kind: kind, Columns: columns, AtLeast: big.NewRat(1, 1)}); err != nil {
				return err
			}
		}
		return nil
	}}
}

func (c *Checks) byColumn(kind CheckKind, example string, read func(*Check, node) error) field {
	return field{key: string(kind), read: func(n node) error {
		if n.kind != mapNode || len(n.children) == 0 {
			return n.fault("expected columns to check", "write it like "+example)
		}
		for _, entry := range n.children {
			check := Check{Kind: kind, Columns: []string{entry.key}}
			if kind != CheckFreshness {
				check.AtLeast = big.NewRat(1, 1)
			}
			if err := read(&check, entry); err != nil {
				return err
			} else if err := c.add(entry, check); err != nil {
				return err
			}
		}
		return nil
	}}
}

func (c *Checks) readFreshness(n node) error {
	within := func(check *Check, n node) (err error) {
		check.Within, err = readDuration(n)
		return err
	}
	if n.kind != scalarNode {
		return c.byColumn(CheckFreshness, "2h, or {updated_at: 2h}", within).read(n)
	}
	check := Check{Kind: CheckFreshness}
	if err := within(&check, n); err != nil {
		return err
	}
	return c.add(n, check)
}

func (c *Check) share() field {
	return into("at_least", &c.AtLeast, readShare).means("The share of rows that must pass, such as `99%`")
}

func (c *Check) bounds(read func(node) (Bound, error)) []field {
	return []field{into("min", &c.Min, read).means("The least that passes"), into("max", &c.Max, read).means("The most that passes")}
}

func (c *Check) readRange(n node) error { return c.readBounds(n, readBound, c.share()) }

func (c *Check) readBounds(n node, read func(node) (Bound, error), more ...field) error {
	if n.kind == mapNode {
		if err := n.readFields(append(c.bounds(read), more...)...); err != nil {
			return err
		}
	}
	switch least, most := c.Min.Value, c.Max.Value; {
	case least == nil && most == nil:
		return n.fault("expected min, max or both", "write it like {min: 1, max: 500}")
	case least == nil || most == nil:
	case c.Min.Time != c.Max.Time:
		return n.fault("one bound is a time and the other a number", "make them alike")
	case least.Cmp(most) > 0:
		return n.fault("min is above max", "swap them")
	}
	return nil
}

// shortOr reads a value that stands alone, or under a key beside at_least.
func (c *Check) shortOr(n node, long field) error {
	if n.kind != mapNode {
		return long.read(n)
	} else if err := n.readFields(long, c.share()); err != nil || n.has(long.key) {
		return err
	}
	return n.fault("there is no "+long.key, "add that key")
}

func (c *Check) readAllowed(n node) error { return c.shortOr(n, c.values()) }

func (c *Check) values() field {
	return custom("values", listOf(shape{}), func(n node) error {
		for _, item := range n.items() {
			if item.kind == nullNode {
				return item.fault("a value is null", "list only the others, since nulls always pass; completeness forbids them")
			}
			// Spaces and the empty string are values too.
			value, err := item.expanded(false)
			if err != nil {
				return err
			}
			c.Values = append(c.Values, value)
		}
		if len(c.Values) == 0 {
			return n.fault("the list is empty", "list the values, or remove it")
		}
		return nil
	}).means("The values that pass")
}

func (c *Check) readPattern(n node) error { return c.shortOr(n, c.regex()) }

func (c *Check) regex() field {
	return custom("regex", shape{}, func(n node) (err error) {
		if c.Pattern, err = n.expanded(false); err != nil {
			return err
		} else if c.Pattern == "" {
			return n.fault("the pattern is empty", "give one or remove the key")
		}
		_, err = regexp.Compile(c.Pattern)
		if bad, ok := errors.AsType[*syntax.Error](err); ok {
			return n.invalid("a regular expression ("+string(bad.Code)+")", "use RE2 syntax, in 'single quotes'")
		}
		return err
	}).means("An RE2 expression")
}

// parseNumber takes only decimal notation, unlike big.Rat.
func parseNumber(text string) (*big.Rat, bool) {
	if plain, _ := regexp.MatchString(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`, text); !plain {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

func readShare(n node) (*big.Rat, error) {
	text, err := readString(n)
	if err != nil {
		return nil, err
	}
	text, percent := strings.CutSuffix(text, "%")
	share, ok := parseNumber(strings.TrimSpace(text))
	if ok && percent {
		share.Quo(share, big.NewRat(100, 1))
	}
	if !ok || share.Sign() < 0 || share.Cmp(big.NewRat(1, 1)) > 0 {
		return nil, n.invalid("a share from 0 to 1", "write it like 0.95 or 95%")
	}
	return share, nil
}

func readBound(n node) (Bound, error) {
	text, err := readString(n)
	if err != nil {
		return Bound{}, err
	}
	if value, ok := parseNumber(strings.ReplaceAll(text, "_", "")); ok {
		return Bound{Text: text, Value: value}, nil
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02T15:04:05", time.RFC3339} {
		if at, err := time.Parse(layout, text); err == nil {
			return Bound{Text: text, Value: big.NewRat(at.UnixMicro(), 1), Time: true}, nil
		}
	}
	return Bound{}, n.invalid("a number or a time", "write it like -12.5, 2024-01-31 or 2024-01-31 08:00:00")
}
