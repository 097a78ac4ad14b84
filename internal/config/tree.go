package config

import (
	"fmt"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

type nodeKind int

const (
	nullNode nodeKind = iota
	scalarNode
	listNode
	mapNode
)

// node is a value with its aliases and merges resolved. A scalar stays the
// text that was written, so a password such as 007 or 1e3 is never a number.
type node struct {
	kind nodeKind
	// key is the key that the value, or the list it is in, is under.
	key  string
	line int
	text string
	// children are a list's items or a map's values, in file order.
	children []node
}

// maxWeight bounds a document as if its aliases were written out.
const maxWeight = 8 * MaxBytes

type anchor struct {
	node   node
	weight int
}

type treeBuilder struct {
	anchors map[string]anchor
	// weight counts the nodes so far, and the bytes of their text.
	weight int
}

func parseTree(text string) (node, error) {
	document, err := parseYAML(text)
	if err != nil {
		return node{}, err
	}
	b := treeBuilder{anchors: map[string]anchor{}}
	return b.build(document)
}

func (b *treeBuilder) build(from ast.Node) (node, error) {
	if from == nil {
		return node{}, nil
	}
	b.weight++
	line := lineOf(from)
	switch from := from.(type) {
	case *ast.NullNode:
		return node{line: line}, nil
	case *ast.MappingNode:
		return b.mapping(from)
	case *ast.MappingValueNode:
		return b.mapping(ast.Mapping(from.GetToken(), true, from))
	case *ast.SequenceNode:
		return b.list(from)
	case *ast.MappingKeyNode:
		return b.build(from.Value)
	case *ast.AnchorNode:
		before := b.weight
		n, err := b.build(from.Value)
		b.anchors[from.Name.GetToken().Value] = anchor{n, b.weight - before}
		return n, err
	case *ast.AliasNode:
		return b.alias(from)
	case *ast.TagNode:
		if from.Start.Value != "!!str" {
			return node{}, &Error{Line: line, Cause: "a value that starts with ! is a YAML tag, which has no meaning here", Remedy: "put it in 'single quotes'"}
		}
		return b.build(from.Value)
	case *ast.LiteralNode:
		return b.scalar(from.Value.Value, line), nil
	case ast.ScalarNode:
		return b.scalar(from.GetToken().Value, line), nil
	}
	return node{}, &Error{Line: line, Cause: "this is not a value", Remedy: quoteRemedy}
}

func (b *treeBuilder) scalar(text string, line int) node {
	b.weight += len(text)
	return node{kind: scalarNode, line: line, text: text}
}

func (b *treeBuilder) alias(from *ast.AliasNode) (node, error) {
	line := lineOf(from)
	a, ok := b.anchors[from.Value.GetToken().Value]
	if !ok {
		return node{}, &Error{Line: line, Cause: "a value that starts with * is a YAML alias, and this one has no anchor", Remedy: "put it in 'single quotes'"}
	}
	if b.weight += a.weight; b.weight > maxWeight {
		return node{}, &Error{Line: line, Cause: "aliases make the config too large", Remedy: "use fewer aliases inside anchors"}
	}
	a.node.line = line
	return a.node, nil
}

func (b *treeBuilder) list(from *ast.SequenceNode) (node, error) {
	list := node{kind: listNode, line: lineOf(from)}
	for _, value := range from.Values {
		item, err := b.build(value)
		if err != nil {
			return node{}, err
		}
		list.children = append(list.children, item)
	}
	return list, nil
}

func (b *treeBuilder) mapping(from *ast.MappingNode) (node, error) {
	m := node{kind: mapNode, line: lineOf(from)}
	lines := map[string]int{}
	var merged []node
	for _, entry := range from.Values {
		value, err := b.entry(entry)
		if err != nil {
			return node{}, err
		}
		// The key goes unnamed: in {password: a,b} it is the rest of the password.
		if from.IsFlowStyle && entry.Value.GetToken().Type == token.ImplicitNullType {
			return node{}, &Error{Line: value.line, Cause: "a key inside {...} has no value", Remedy: "give it one or remove it, and " + quoteRemedy}
		}
		if first, ok := lines[value.key]; ok {
			return node{}, &Error{
				Line:   value.line,
				Cause:  fmt.Sprintf("duplicate key %s, first given on line %d", quote(value.key), first),
				Remedy: "keep one",
			}
		}
		lines[value.key] = value.line
		switch {
		case !entry.Key.IsMergeKey():
			m.children = append(m.children, value)
		case value.kind == listNode:
			merged = value.children
		default:
			merged = []node{value}
		}
	}

	// A map's own keys win over merged ones, and earlier merges over later.
	for _, other := range merged {
		if other.kind != mapNode {
			return node{}, &Error{Line: other.line, Cause: "<< can only merge maps", Remedy: "give it the alias of a map"}
		}
		for _, value := range other.children {
			if _, ok := lines[value.key]; !ok {
				lines[value.key] = value.line
				m.children = append(m.children, value)
			}
		}
	}
	return m, nil
}

func (b *treeBuilder) entry(from *ast.MappingValueNode) (node, error) {
	key, err := b.build(from.Key)
	if err != nil {
		return node{}, err
	}
	if key.kind != scalarNode {
		return node{}, &Error{Line: key.line, Cause: "this key is not text", Remedy: "put it in 'single quotes'"}
	}
	value, err := b.build(from.Value)
	value.key, value.line = key.text, key.line
	return value, err
}
