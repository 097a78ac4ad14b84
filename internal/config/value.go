package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// fault reports something wrong with a value, at its line and under its key.
func (n node) fault(cause, remedy string) error {
	if n.key != "" {
		cause = strings.Trim(quote(n.key), `"`) + ": " + cause
	}
	return &Error{Line: n.line, Cause: cause, Remedy: remedy}
}

// locate gives the value's place to an error from a parser of plain text.
func (n node) locate(err error) error {
	var e *Error
	if errors.As(err, &e) {
		return n.fault(e.Cause, e.Remedy)
	}
	return err
}

// invalid shows the value as it was written, never what a variable put there.
func (n node) invalid(want, remedy string) error {
	return n.fault(quote(n.text)+" is not "+want, remedy)
}

func (n node) expanded(secret bool) (string, error) {
	switch n.kind {
	case nullNode:
		return "", n.fault("there is no value", "give one or remove the key; a value that starts with # or &, or is the word null, needs 'single quotes'")
	case listNode, mapNode:
		return "", n.fault("expected a single value", "put it in 'single quotes' if it starts with [, { or -")
	default:
		text, err := expand(n.text, secret)
		return text, n.locate(err)
	}
}

func readString(n node) (string, error) {
	text, err := n.expanded(false)
	if text = strings.TrimSpace(text); err == nil && text == "" {
		err = n.fault("the value is empty", "give one or remove the key")
	}
	return text, err
}

func readSecret(n node) (Secret, error) {
	text, err := n.expanded(true)
	if err != nil {
		return Secret{}, err
	}
	secret, err := parseSecret(text)
	return secret, n.locate(err)
}

// parsed makes a reader from a parser of plain text, which may hold a password.
func parsed[T any](parse func(string) (T, error)) func(node) (T, error) {
	return func(n node) (value T, err error) {
		text, err := n.expanded(true)
		if err != nil {
			return value, err
		}
		value, err = parse(strings.TrimSpace(text))
		return value, n.locate(err)
	}
}

func choose[T ~string](text string, choices ...T) (T, bool) {
	for _, choice := range choices {
		if strings.EqualFold(text, string(choice)) {
			return choice, true
		}
	}
	return "", false
}

func oneOf[T ~string](choices ...T) func(node) (T, error) {
	return func(n node) (T, error) {
		text, err := readString(n)
		if err != nil {
			return "", err
		}
		if choice, ok := choose(strings.ReplaceAll(text, " ", ""), choices...); ok {
			return choice, nil
		}
		names := make([]string, len(choices))
		for i, choice := range choices {
			names[i] = string(choice)
		}
		return "", n.invalid("a known value", "use one of: "+strings.Join(names, ", "))
	}
}

func readBool(n node) (bool, error) {
	text, err := readString(n)
	if err != nil {
		return false, err
	}
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, n.invalid("true or false", "write one of the two")
}

func between[T int | int64](least, most T) func(node) (T, error) {
	return func(n node) (T, error) {
		text, err := readString(n)
		if err != nil {
			return 0, err
		}
		// Some JSON writers print 5 as 5.0. More zeros could be a thousands group.
		digits := strings.TrimSuffix(strings.ReplaceAll(text, "_", ""), ".0")
		value, err := strconv.ParseInt(digits, 10, 64)
		if err != nil || value < int64(least) || value > int64(most) {
			return 0, n.invalid(fmt.Sprintf("a whole number from %d to %d", least, most), "write one in plain digits")
		}
		return T(value), nil
	}
}

func readDuration(n node) (time.Duration, error) {
	text, err := readString(n)
	if err != nil {
		return 0, err
	}
	d, err := ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, n.invalid("a positive duration with a unit", "write it like 90s, 4m, 1h30m or 30d")
	}
	return d, nil
}

// readDurationOr reads a word that stands for none as zero.
func readDurationOr(none string) func(node) (time.Duration, error) {
	return func(n node) (time.Duration, error) {
		if text, err := readString(n); err != nil || strings.EqualFold(text, none) {
			return 0, err
		}
		d, err := readDuration(n)
		if err != nil {
			return 0, n.invalid("a positive duration with a unit", "write it like 12h or 30d, or write "+none)
		}
		return d, nil
	}
}

// ParseDuration is time.ParseDuration that also takes whole days, as in 30d.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if days, found := strings.CutSuffix(text, "d"); found {
		n, err := strconv.ParseUint(days, 10, 16)
		return time.Duration(n) * 24 * time.Hour, err
	}
	return time.ParseDuration(text)
}

// items returns a list's items, or a lone value as a list of one.
func (n node) items() []node {
	if n.kind != listNode {
		return []node{n}
	}
	items := make([]node, len(n.children))
	for i, item := range n.children {
		item.key = n.key
		items[i] = item
	}
	return items
}
