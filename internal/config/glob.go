package config

import (
	"path"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A glob is a row of elements: *, ?, a [class], an escaped character or a plain
// one. path.Match judges classes, but not whole globs, because its * and ? stop
// at a slash, which is an ordinary character in a table's name.

// cutElement takes the first element off a glob. An unclosed class runs to the end.
func cutElement(glob string) (element, rest string) {
	inClass := strings.HasPrefix(glob, "[")
	for i, r := range glob {
		switch {
		case !inClass && r == '\\' && i == 0:
		case !inClass, r == ']' && !endsInEscape(glob[:i]):
			_, size := utf8.DecodeRuneInString(glob[i:])
			return glob[:i+size], glob[i+size:]
		}
	}
	return glob, ""
}

func endsInEscape(text string) bool {
	return (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1
}

func matchGlob(glob, name string) bool {
	if re, is := asRegexp(glob); is {
		return re != nil && re.MatchString(name)
	}
	// On a mismatch only the latest * need take one more character, so the work
	// is bounded by the product of the two lengths.
	var starGlob, starName string
	starred := false
	for name != "" {
		element, rest := cutElement(glob)
		_, size := utf8.DecodeRuneInString(name)
		switch {
		case element == "*":
			glob, starGlob, starName, starred = rest, rest, name, true
		case matchElement(element, name[:size]):
			glob, name = rest, name[size:]
		case starred:
			_, size = utf8.DecodeRuneInString(starName)
			starName = starName[size:]
			glob, name = starGlob, starName
		default:
			return false
		}
	}
	return strings.Trim(glob, "*") == ""
}

func matchElement(element, char string) bool {
	if strings.HasPrefix(element, "[") {
		matched, _ := matchClass(element, char)
		return matched
	}
	return element == "?" || strings.TrimPrefix(element, `\`) == char
}

func matchClass(class, char string) (matched, valid bool) {
	if negated, ok := strings.CutPrefix(class, "[!"); ok {
		class = "[^" + negated
	}
	matched, err := path.Match(class, char)
	return matched, err == nil
}

func validGlob(glob string) bool {
	if re, is := asRegexp(glob); is {
		return re != nil
	} else if glob == "" || endsInEscape(glob) {
		return false
	}
	for glob != "" {
		var element string
		if element, glob = cutElement(glob); element[0] == '[' {
			if _, valid := matchClass(element, "a"); !valid {
				return false
			}
		}
	}
	return true
}

// literal returns the one name that a glob matches, if it has no wildcard.
func literal(glob string) (string, bool) {
	if _, is := asRegexp(glob); is {
		return "", false
	}
	var name strings.Builder
	for glob != "" {
		var element string
		if element, glob = cutElement(glob); strings.ContainsAny(element[:1], "*?[") {
			return "", false
		}
		name.WriteString(strings.TrimPrefix(element, `\`))
	}
	return name.String(), true
}

// escapeGlob returns the glob that matches name alone.
func escapeGlob(name string) string {
	if _, is := asRegexp(name); is {
		return `\/` + escapeGlob(name[1:len(name)-1]) + "/"
	}
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `.`, `\.`).Replace(name)
}

// trimGlob takes off the spaces around a glob, but for an escaped one at its end.
func trimGlob(glob string) string {
	glob = strings.TrimLeftFunc(glob, unicode.IsSpace)
	end := len(strings.TrimRightFunc(glob, unicode.IsSpace))
	if endsInEscape(glob[:end]) {
		_, size := utf8.DecodeRuneInString(glob[end:])
		end += size
	}
	return glob[:end]
}

// splitGlobs cuts a list at the commas that are neither escaped nor in a class.
func splitGlobs(list string) []string {
	var globs []string
	start := 0
	for rest := list; rest != ""; {
		var element string
		if element, rest = cutElement(rest); element == "," {
			end := len(list) - len(rest)
			globs, start = append(globs, list[start:end-1]), end
		}
	}
	return append(globs, list[start:])
}
