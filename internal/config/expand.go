package config

import (
	"os"
	"regexp"
	"strings"
)

// expand replaces each ${NAME} from the environment, and each $${ with ${.
// What it puts in is not expanded again. os.Expand would also take $NAME, which
// is common in passwords and JSON paths.
func expand(text string, secret bool) (string, error) {
	const escapeRemedy = "write $${ for a literal ${"
	var out strings.Builder
	var validName *regexp.Regexp
	for rest := text; ; {
		before, after, found := strings.Cut(rest, "${")
		if !found {
			return out.String() + rest, nil
		}
		out.WriteString(before)
		if strings.HasSuffix(before, "$") {
			out.WriteByte('{')
			rest = after
			continue
		}

		if validName == nil {
			validName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
		}
		var name string
		if name, rest, found = strings.Cut(after, "}"); !found || !validName.MatchString(name) {
			return "", &Error{Cause: "${ is not followed by a variable's name and }", Remedy: "write ${NAME}, or " + escapeRemedy}
		}
		value, set := os.LookupEnv(name)
		if !set {
			variable := "the environment variable " + name
			// A name that does not look like a variable's may be a piece of the secret.
			if secret && name != strings.ToUpper(name) && text != "${"+name+"}" {
				variable = "the environment variable in ${...}"
			}
			return "", &Error{Cause: variable + " is not set", Remedy: "set it, or " + escapeRemedy}
		}
		if out.WriteString(value); out.Len() > MaxBytes {
			return "", tooLarge()
		}
	}
}
