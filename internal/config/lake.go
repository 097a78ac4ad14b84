package config

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/freshet-cdc/freshet/internal/hadoop"
)

// parseLake refuses near misses of a URL, which would otherwise become
// oddly named local directories.
func parseLake(text string) (string, error) {
	const remedy = "give a directory, s3://bucket/prefix or hdfs://host:port/path"
	scheme, rest := cutScheme(text)
	switch {
	case text == "":
		return "", &Error{Cause: "the lake is empty", Remedy: remedy}
	case scheme == "s3":
		if !regexp.MustCompile(`^[\w.-]+(/|$)`).MatchString(rest) {
			return "", &Error{Cause: "the lake's URL does not name a valid bucket", Remedy: remedy}
		}
		return "s3://" + rest, nil
	case scheme == "hdfs":
		return parseHDFS(rest)
	case scheme != "":
		return "", &Error{Cause: fmt.Sprintf("a lake cannot be at a %s:// URL", scheme), Remedy: remedy}
	case strings.Contains(text, "://") || regexp.MustCompile(`(?i)^(arn:|(s3|hdfs)(:|//))`).MatchString(text):
		return "", &Error{Cause: "the lake looks like a mistyped URL", Remedy: remedy}
	case text == "~" || strings.HasPrefix(text, "~/"):
		return "", &Error{Cause: "only a shell expands ~", Remedy: "write ${HOME} in its place"}
	}
	return text, nil
}

// parseHDFS reads what follows hdfs://, and returns the URL with no slash at its end.
func parseHDFS(rest string) (string, error) {
	const remedy = "write hdfs://host:port/path, hdfs://nameservice/path or hdfs:///path"
	at, err := hadoop.ParseLocation(rest)
	if err != nil {
		return "", &Error{Cause: err.Error(), Remedy: remedy}
	}
	if at.Path == "/" {
		return "", &Error{Cause: "the HDFS URL names no directory", Remedy: remedy}
	}
	return at.String(), nil
}
