package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/maintain"
)

func (a *app) maintainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "maintain [SOURCE | URL LAKE]",
		Short: "Compact small files, apply retention and check data quality, as the Lambda function does",
		Example: `  freshet maintain
  freshet maintain erp --min-age 10m  # also compact files of the last hour`,
	}
	minAge := cmd.Flags().String("min-age", "1h", "touch no file younger than this `duration`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		age, err := config.ParseDuration(*minAge)
		if err != nil || age < 0 {
			return misuse(cmd, "--min-age needs a duration, such as 0, 30m or 2d")
		}
		t, err := a.target(cmd, args, false)
		if err != nil {
			return err
		}
		o := outcome[maintain.Report]{}
		o.results, o.err = maintain.Run(cmd.Context(), public.Of(t.config), maintain.Options{Source: t.source, Logger: a.logger, MinAge: &age})
		for _, r := range o.results {
			o.lines = append(o.lines, t.maintained(r)...)
			o.stopped = o.stopped || len(r.Lost) > 0 || slices.ContainsFunc(r.Quality, func(q job.Quality) bool { return !q.Valid })
		}
		finish(cmd.Context(), a, o)
		return nil
	}
	return cmd
}

func (t target) maintained(r maintain.Report) (lines []string) {
	var did []string
	if r.FilesRemoved > 0 {
		did = append(did, fmt.Sprintf("%s (%s) became %s (%s)",
			count(r.FilesRemoved, "file"), size(r.BytesRemoved), count(r.FilesWritten, "file"), size(r.BytesWritten)))
	}
	if r.RowsDropped > 0 {
		did = append(did, count(r.RowsDropped, "superseded row")+" dropped")
	}
	if r.ManifestsPruned > 0 {
		did = append(did, count(r.ManifestsPruned, "old manifest")+" deleted")
	}
	if len(did) > 0 {
		lines = append(lines, r.Source+": "+strings.Join(did, "; "))
	} else if r.Error == "" {
		lines = append(lines, r.Source+": nothing to compact")
	}
	if r.Young > 0 {
		lines = append(lines, "  younger than --min-age: "+count(r.Young, "file"))
	}
	if r.Unloaded > 0 {
		lines = append(lines, "  not yet loaded by a target: "+count(r.Unloaded, "file"))
	}
	if len(r.Lost) > 0 {
		lines = append(lines, "  missing or damaged: "+some(r.Lost),
			"  Restore them. In the current version of a table with a key, this mends the lake too:", "  run:   "+t.command("verify --repair", r.Source, ""))
	}
	lines = append(lines, checked(r)...)
	for _, l := range r.Targets {
		lines = append(lines, loaded(l)...)
	}
	return lines
}

func checked(r maintain.Report) (lines []string) {
	var passed int64
	for _, q := range r.Quality {
		if q.Valid {
			passed++
			continue
		}
		lines = append(lines, "  checks failed: "+q.Table)
		for failure := range strings.SplitSeq(q.Message, "\n") {
			lines = append(lines, "    "+failure)
		}
	}
	if passed > 0 {
		lines = append(lines, "  checks passed: "+count(passed, "table"))
	}
	if len(r.Unchecked) > 0 {
		lines = append(lines, "  not checked yet: "+some(r.Unchecked))
	}
	return lines
}
