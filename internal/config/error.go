package config

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/freshet-cdc/freshet/pkg/job"
)

// Error is any fault in a configuration, a missing file included.
type Error = job.ConfigError

// quote is the way the user's text gets into a message.
func quote(text string) string {
	const longest = 80
	shown := []rune(withoutSecrets(text))
	if len(shown) > longest {
		return strconv.Quote(string(shown[:longest]) + "...")
	}
	return strconv.Quote(string(shown))
}

// withoutSecrets cuts text short where a secret could begin. A slip of
// indentation or argument order can put a URL, or a whole password line, where
// something harmless belongs.
func withoutSecrets(text string) string {
	end := len(text)
	if colon := strings.IndexByte(text, ':'); colon >= 0 && strings.Contains(text[colon:], "@") {
		end = colon + 1
	}
	if at := regexp.MustCompile(`(?i)(pass(word|wd)?|pwd|hash.?key)["']?[\s:=]`).FindStringIndex(text); at != nil {
		end = min(end, at[1])
	}
	if end == len(text) {
		return text
	}
	return text[:end] + "..."
}
