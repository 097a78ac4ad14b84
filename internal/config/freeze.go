package config

import (
	"bytes"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

// freeze writes a tree as YAML with its variables and aliases filled in. It
// reads the result back, because a function must not run on any config but want.
func freeze(root node, want *Config) ([]byte, error) {
	f := freezer{plain: regexp.MustCompile(`^[a-z][a-z0-9_.]*$`)}
	if err := f.write(root, 0); err != nil {
		return nil, err
	}
	text := append(bytes.TrimSpace(f.out.Bytes()), '\n')
	got, err := parse(text)
	if err != nil || !reflect.DeepEqual(got, want) {
		return nil, &Error{
			Cause:  "with its variables and aliases written out, the config is too large or no longer reads the same",
			Remedy: "check that each variable holds UTF-8 text, and split a very large config in two",
		}
	}
	return text, nil
}

// freezer writes block style, which takes the fewest of the parser's tokens.
type freezer struct {
	out bytes.Buffer
	// plain matches text that needs no quotes.
	plain *regexp.Regexp
}

func (f *freezer) write(n node, depth int) error {
	switch {
	case n.kind == nullNode:
		f.out.WriteString(" null")
	case n.kind == scalarNode:
		text, err := n.expanded(true)
		if err != nil {
			return err
		}
		f.out.WriteString(" " + f.quoted(unexpandable(text)))
	case len(n.children) == 0 && n.kind == listNode:
		f.out.WriteString(" []")
	case len(n.children) == 0:
		f.out.WriteString(" {}")
	}
	for _, child := range n.children {
		lead := "-"
		if n.kind == mapNode {
			lead = f.quoted(child.key) + ":"
		}
		f.out.WriteString("\n" + strings.Repeat(" ", depth) + lead)
		if err := f.write(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// quoted relies on each of Go's escapes being one of YAML's too.
func (f *freezer) quoted(text string) string {
	if f.plain.MatchString(text) && text != "null" {
		return text
	}
	return strconv.Quote(text)
}

// unexpandable returns what expand turns into text.
func unexpandable(text string) string { return strings.ReplaceAll(text, "${", "$${") }
