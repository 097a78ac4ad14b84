package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/pkg/admin"
)

func (a *app) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume [SOURCE [TABLE] | URL LAKE [TABLE]]",
		Short: "Release halted tables, and have stale ones read again",
		Example: `  freshet resume                                # all that is halted or stale; the next sync completes it
  freshet resume erp shop.orders --new-version  # go on in a new directory`,
	}
	var options admin.ResumeOptions
	cmd.Flags().BoolVar(&options.NewVersion, "new-version", false, "begin a new directory even where the old one could go on")
	cmd.Flags().BoolVar(&options.NoSnapshot, "no-snapshot", false, "skip the snapshot that would make the lake equal to the source")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := a.target(cmd, args, true)
		if err != nil {
			return err
		}
		options.Options, options.Table = a.options(t), t.table
		resumed, err := admin.Resume(cmd.Context(), public.Of(t.config), options)
		o := outcome[admin.Resumed]{results: resumed, lines: describeResumed(resumed), err: err}
		if len(resumed) == 0 && err == nil {
			o.lines = []string{"No table to resume."}
		}
		finish(cmd.Context(), a, o)
		return nil
	}
	return cmd
}

func describeResumed(resumed []admin.Resumed) (lines []string) {
	if len(resumed) == 0 {
		return nil
	}
	var rows int64
	for _, r := range resumed {
		next := "no rows will be read again"
		switch {
		case r.Retired:
			next = "it is gone from the source, so it retires and its files stay"
		case r.Snapshot:
			next = "about " + count(r.Rows, "row") + " will be read again"
			rows += r.Rows
		}
		if r.NewVersion {
			next = "it goes on in a new directory, and " + next
		}
		lines = append(lines, fmt.Sprintf("%s: %s was %s; %s", r.Source, r.Table, r.Was, next))
		for _, reason := range r.NotBackfilled {
			lines = append(lines, "  not backfilled: "+reason)
		}
	}
	if len(resumed) > 1 && rows > 0 {
		lines = append(lines, "In all, about "+count(rows, "row")+" will be read again.")
	}
	return append(lines, "The next sync completes this. If you query through the views of freshet sql, run that again afterwards.")
}
