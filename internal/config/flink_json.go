package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// isFlinkJob tells flink-cdc-multi's JSON from Freshet's, which has no dot in a key at its top.
func isFlinkJob(text string) bool {
	has := func(keys, value string) bool {
		return regexp.MustCompile(`[{,]\s*"(` + keys + `)"\s*:\s*` + value).MatchString(text)
	}
	// A job's name map may have a table that is called sources, with a string for its value.
	return strings.HasPrefix(strings.TrimSpace(text), "{") && has(`source\.type|source\.id|sink\.path`, "") && !has("sources", `\{`)
}

// jsonReader builds a tree from JSON as a Java program reads it, which YAML does not quite cover.
type jsonReader struct {
	text    string
	decoder *json.Decoder
	// line is that of the byte at counted.
	line, counted int
}

func readJSON(text string) (node, error) {
	text = withoutLeniencies(text)
	r := &jsonReader{text: text, decoder: json.NewDecoder(strings.NewReader(text)), line: 1}
	r.decoder.UseNumber()
	root, err := r.value(0)
	if err == nil {
		if _, end := r.decoder.Token(); errors.Is(end, io.EOF) {
			return root, nil
		}
	} else if _, ours := errors.AsType[*Error](err); ours {
		return node{}, err
	}
	// The library's message can quote a piece of a password.
	rest := text[r.decoder.InputOffset():]
	line := r.lineAt(len(text) - len(strings.TrimLeft(rest, " \t\n")))
	return node{}, &Error{Line: line, Cause: "this is not valid JSON", Remedy: "check the quotes, commas and braces here and on the line before"}
}

// withoutLeniencies blanks the comments and the last commas that flink-cdc-multi's parser lets through.
func withoutLeniencies(text string) string {
	const quoted = `"(?:[^"\\\n]|\\.)*"`
	blank := func(pattern string) {
		text = regexp.MustCompile(quoted+"|"+pattern).ReplaceAllStringFunc(text, func(found string) string {
			switch found[0] {
			case '"':
				return found
			case ',':
				return found[1:]
			}
			return strings.Repeat("\n", strings.Count(found, "\n"))
		})
	}
	blank(`//.*|(?s:/\*.*?\*/)`)
	blank(`,\s*[}\]]`)
	return text
}

func (r *jsonReader) lineAt(offset int) int {
	r.line, r.counted = r.line+strings.Count(r.text[r.counted:offset], "\n"), offset
	return r.line
}

func (r *jsonReader) value(depth int) (node, error) {
	const deepest = 16
	token, err := r.decoder.Token()
	if err != nil {
		return node{}, err
	}
	n := node{line: r.lineAt(int(r.decoder.InputOffset()))}
	switch token {
	case nil:
		return n, nil
	case json.Delim('['):
		n.kind = listNode
	case json.Delim('{'):
		n.kind = mapNode
	default:
		n.kind, n.text = scalarNode, fmt.Sprint(token)
		return n, nil
	}
	if depth == deepest {
		return n, &Error{Line: n.line, Cause: "the config is nested too deeply", Remedy: "check that this is the right file"}
	}
	for r.decoder.More() {
		child, err := r.value(depth + 1)
		if key := child; err == nil && n.kind == mapNode {
			child, err = r.value(depth + 1)
			child.key, child.line = key.text, key.line
		}
		if err != nil {
			return n, err
		}
		n.children = append(n.children, child)
	}
	_, err = r.decoder.Token()
	return n, err
}
