package main

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/pkg/admin"
)

// addCompletion has a shell offer the ids and tables that each command's Use line names.
func (a *app) addCompletion(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		// The part after | is for a URL, which cannot be guessed.
		byID, _, _ := strings.Cut(cmd.Use, "| URL")
		operands := regexp.MustCompile(`SOURCE|TABLE|TARGET`).FindAllString(byID, -1)
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			switch {
			case len(args) == 1 && isURL(args[0]):
				return nil, cobra.ShellCompDirectiveFilterDirs
			case len(args) >= len(operands):
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.complete(cmd.Context(), operands[len(args)], args), cobra.ShellCompDirectiveNoFileComp
		}
	}
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Short = "Print a shell's completion script"
	completion.Example = "  source <(freshet completion bash)\n  freshet completion fish > ~/.config/fish/completions/freshet.fish"
}

// complete keeps quiet about failures, since the user is still typing.
func (a *app) complete(ctx context.Context, operand string, args []string) (words []string) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	cfg, err := public.Load(ctx, a.configPath, config.ParseOutline)
	if err != nil {
		return nil
	}
	switch operand {
	case "SOURCE":
		for _, source := range cfg.Sources {
			words = append(words, source.ID)
		}
	case "TARGET":
		for _, target := range cfg.Targets {
			words = append(words, target.ID)
		}
	default:
		cfg.Targets = nil // How far they are is not needed.
		statuses, _ := admin.Status(ctx, public.Of(cfg), admin.StatusOptions{Source: args[0]})
		for _, status := range statuses {
			for _, t := range status.Tables {
				// Bash expands what it is offered, so a name with more than letters is left to be typed.
				if regexp.MustCompile(`^[\pL\pN_.-]+$`).MatchString(t.Table) {
					words = append(words, t.Table)
				}
			}
		}
	}
	return words
}
