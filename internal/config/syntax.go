package config

import (
	"errors"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
)

const quoteRemedy = "put a value in 'single quotes' if it starts with a symbol, " +
	`holds ": " or " #", or is inside [...] or {...} and holds a comma, bracket or brace`

// parseYAML returns the file's one document. JSON is read as YAML.
func parseYAML(text string) (ast.Node, error) {
	switch {
	case strings.HasPrefix(text, "```"):
		return nil, &Error{Line: 1, Cause: "this line is a Markdown fence", Remedy: "remove it and the closing one"}
	case strings.HasPrefix(text, "//"):
		return nil, slashComment(1)
	}
	tokens, err := tokenize(text)
	if err != nil {
		return nil, err
	}
	// The library's report of a duplicate key would be lost in syntaxError.
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, syntaxError(err, text)
	}
	var body ast.Node
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if body != nil {
			return nil, &Error{Line: lineOf(doc.Body), Cause: "a second document starts here", Remedy: "remove the --- line above it"}
		}
		body = doc.Body
	}
	if body == nil {
		return nil, &Error{Cause: "the config is empty", Remedy: "give it a lake and a source with a url"}
	}
	return body, nil
}

// syntaxError keeps only the line of the library's error. Its text shows the
// lines around, and even its bare message can quote a piece of a password.
func syntaxError(err error, text string) error {
	e := &Error{Cause: "this is not valid YAML or JSON", Remedy: "check the indentation, colons and commas, and " + quoteRemedy}
	var located yaml.Error
	if !errors.As(err, &located) || located.GetToken() == nil {
		return e
	}
	e.Line = located.GetToken().Position.Line
	var line string
	if lines := strings.Split(text, "\n"); e.Line >= 1 && e.Line <= len(lines) {
		line = strings.TrimSpace(lines[e.Line-1])
	}
	switch message := located.GetMessage(); {
	case strings.HasPrefix(line, "//"):
		return slashComment(e.Line)
	case strings.Contains(line, "\u00a0"):
		e.Cause, e.Remedy = "this line holds a no-break space", "retype its spaces"
	case strings.Contains(message, "escape"):
		e.Cause = "a backslash in double quotes starts an escape, and this one is not valid"
		e.Remedy = `write \\ for a backslash, or use 'single quotes'`
	case strings.Contains(message, "could not find end character"):
		e.Cause, e.Remedy = "a quote is never closed", "close it, and "+quoteRemedy
	case strings.Contains(line, "${"):
		e.Remedy = "inside [...] or {...}, put quotes around a value that holds ${NAME}; else " + e.Remedy
	}
	return e
}

func slashComment(line int) error {
	return &Error{Line: line, Cause: "// does not start a comment", Remedy: "use #"}
}

func lineOf(n ast.Node) int {
	if t := n.GetToken(); t != nil && t.Position != nil {
		return t.Position.Line
	}
	return 0
}
