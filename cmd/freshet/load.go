package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/pkg/load"
)

func (a *app) loadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "load [TARGET]",
		Short: "Bring the targets up to date with the lake, as the Lambda function does",
		Example: `  freshet load         # every target
  freshet load athena  # one, by its id in the config`,
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options := load.Options{Logger: a.logger, Wait: true}
		if len(args) > 1 || len(args) == 1 && isURL(args[0]) {
			return misuse(cmd, "give at most the id of one target in the config file")
		} else if len(args) == 1 {
			options.Target = args[0]
		}
		cfg, err := public.Load(cmd.Context(), a.configPath, config.Parse)
		if err != nil {
			return err
		}
		if a.noteUnused(cfg); len(cfg.Targets) == 0 {
			return &config.Error{Cause: "the config has no targets", Remedy: `add one, such as "targets: {athena: {type: glue}}"`}
		}
		o := outcome[load.Report]{}
		o.results, o.err = load.Run(cmd.Context(), public.Of(cfg), options)
		for _, r := range o.results {
			o.lines = append(o.lines, loaded(r)...)
		}
		finish(cmd.Context(), a, o)
		return nil
	}
	return cmd
}

// loaded says what a target got of a source. A failure of the whole target is left to its error.
func loaded(r load.Report) []string {
	if r.Error != "" && len(r.Failed) == 0 && r.Files == 0 {
		return nil
	}
	text := "nothing new"
	if r.Files > 0 {
		text = count(r.Files, "file")
	}
	switch {
	case r.CaughtUp:
		text += "; " + count(int64(r.Tables), "table") + " caught up"
	case r.LagSeconds != nil && *r.LagSeconds >= 1:
		text += fmt.Sprintf("; %s behind", time.Duration(*r.LagSeconds)*time.Second)
	default:
		text += "; not caught up"
	}
	lines := []string{fmt.Sprintf("%s to %s: %s", r.Source, r.Target, text)}
	if len(r.Pending) > 0 {
		lines = append(lines, "  left out until their first snapshot is complete: "+some(r.Pending))
	}
	for _, failure := range r.Failed {
		lines = append(lines, fmt.Sprintf("  %s failed: %s", failure.Table, failure.Cause))
	}
	return lines
}
