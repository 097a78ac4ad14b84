package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

const (
	maxDepth    = 16
	maxKeyBytes = 512
	maxTokens   = 30_000
)

// tokenize never shows the lexer a tab: it drops those in a plain value, and
// loses its place after one in double quotes.
func tokenize(text string) (token.Tokens, error) {
	tokens := lexer.Tokenize(strings.ReplaceAll(text, "\t", " "))
	if strings.Contains(text, "\t") {
		if err := checkTabs(text, tokens); err != nil {
			return nil, err
		}
	}
	return tokens, checkShape(tokens)
}

// checkTabs refuses the tabs for which a space is no stand-in.
func checkTabs(text string, tokens token.Tokens) error {
	// Indentation means nothing in JSON.
	first := slices.IndexFunc(tokens, func(t *token.Token) bool {
		return t.Type != token.CommentType && t.Type != token.DocumentHeaderType
	})
	if first >= 0 && tokens[first].Type != token.MappingStartType {
		for i, line := range strings.Split(text, "\n") {
			content := strings.TrimLeft(line, " \t")
			if content != "" && content[0] != '#' && strings.Contains(line[:len(line)-len(content)], "\t") {
				return &Error{Line: i + 1, Cause: "YAML does not allow a tab here", Remedy: "indent with spaces"}
			}
		}
	}
	// A value holds a tab if it changes with the width of tabs.
	wider := lexer.Tokenize(strings.ReplaceAll(text, "\t", "  "))
	for i, t := range tokens {
		if t.Type != token.CommentType && (i >= len(wider) || wider[i].Value != t.Value) {
			return &Error{Line: t.Position.Line, Cause: "this value holds a tab", Remedy: `use a space, or write \t inside "double quotes"`}
		}
	}
	return nil
}

// checkShape runs before the parser, which keeps the whole path of keys for
// every value, and is quadratic in depth, key length and the number of keys.
func checkShape(tokens token.Tokens) error {
	var (
		count    int
		brackets int
		indents  []int // the columns of the open blocks
		previous = &token.Token{Position: &token.Position{}}
	)
	openBlock := func(column int) {
		if brackets > 0 {
			return
		}
		for len(indents) > 0 && indents[len(indents)-1] >= column {
			indents = indents[:len(indents)-1]
		}
		indents = append(indents, column)
	}
	for _, t := range tokens {
		switch t.Type {
		case token.CommentType:
			continue
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
		case token.SequenceEntryType, token.MappingKeyType:
			openBlock(t.Position.Column)
		case token.MappingValueType:
			if len(previous.Value) > maxKeyBytes {
				return &Error{Line: t.Position.Line, Cause: "this key is too long", Remedy: quoteRemedy}
			}
			openBlock(previous.Position.Column)
		default:
		}
		if brackets+len(indents) > maxDepth {
			return &Error{
				Line:   t.Position.Line,
				Cause:  fmt.Sprintf("the config is nested more than %d levels deep", maxDepth),
				Remedy: "check the brackets and the indentation",
			}
		}
		if count++; count > maxTokens {
			return &Error{Cause: "the config has too many keys and values", Remedy: sizeRemedy}
		}
		previous = t
	}
	return nil
}
