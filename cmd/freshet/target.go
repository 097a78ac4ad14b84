package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/config/public"
)

// target is what a command line names: [SOURCE | URL LAKE] [TABLE].
type target struct {
	config        *config.Config
	source, table string
	// configPath is set if --config was given, and lake if a URL was.
	configPath, lake string
}

// isURL also takes a mistyped URL for one, so that it is explained as such and never shown.
func isURL(arg string) bool {
	return strings.ContainsAny(arg, ":@")
}

func (a *app) target(cmd *cobra.Command, args []string, takesTable bool) (target, error) {
	return a.targetBy(config.Parse, cmd, args, takesTable)
}

// outline is target for a command that only looks at the lake, and so works without the config's ${SECRETS}.
func (a *app) outline(cmd *cobra.Command, args []string, takesTable bool) (target, error) {
	return a.targetBy(config.ParseOutline, cmd, args, takesTable)
}

func (a *app) targetBy(parse func([]byte, string) (*config.Config, error), cmd *cobra.Command, args []string, takesTable bool) (t target, err error) {
	if cmd.Flags().Changed("config") {
		t.configPath = a.configPath
	}
	sourceURL := ""
	switch {
	case len(args) == 0:
	case !isURL(args[0]):
		t.source, args = args[0], args[1:]
	case len(args) == 1:
		return t, misuse(cmd, "a URL needs a LAKE after it: a directory, or s3://bucket/prefix")
	case t.configPath != "":
		return t, misuse(cmd, "give either URL LAKE or --config, not both")
	default:
		sourceURL, t.lake, args = args[0], args[1], args[2:]
	}
	switch {
	case len(args) == 0:
	case strings.Contains(args[0], "://") || strings.Contains(args[0], ":") && strings.Contains(args[0], "@"):
		return t, misuse(cmd, "the URL goes first, and then the LAKE")
	case takesTable && len(args) == 1:
		t.table = args[0]
	default:
		return t, misuse(cmd, "too many arguments")
	}
	if sourceURL != "" {
		t.config, err = config.FromURL(sourceURL, t.lake)
	} else {
		t.config, err = public.Load(cmd.Context(), a.configPath, parse)
	}
	if err == nil {
		a.noteUnused(t.config)
	}
	return t, err
}

// noteUnused warns of the keys of a flink-cdc-multi job that have no effect.
func (a *app) noteUnused(cfg *config.Config) {
	for _, unused := range cfg.Unused {
		a.logger.Warn("a key has no effect: "+unused.Why, "key", unused.Key, "line", unused.Line)
	}
}

// oneSource is target for a command whose arguments name a source.
func (a *app) oneSource(cmd *cobra.Command, args []string) (target, error) {
	t, err := a.target(cmd, args, true)
	if err == nil && t.lake != "" {
		t.source = t.config.Sources[0].ID
	}
	return t, err
}

// command returns a command line that reaches the source in the way that this one did. The table may be empty.
func (t target) command(name, source, table string) string {
	words, operands := strings.Fields("freshet "+name), []string{source}
	if t.configPath != "" {
		words = append(words, "-c", t.configPath)
	}
	if t.lake != "" {
		operands = []string{t.config.Sources[0].URL.Template(), t.lake}
	}
	if table != "" {
		operands = append(operands, table)
	}
	if strings.HasPrefix(t.lake, "-") || strings.HasPrefix(table, "-") {
		words = append(words, "--")
	}
	words = append(words, operands...)
	for i, word := range words {
		words[i] = shellQuote(word)
	}
	return strings.Join(words, " ")
}
