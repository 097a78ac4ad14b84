package main

import (
	"cmp"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/pkg/admin"
)

func (a *app) historyCommand() *cobra.Command {
	var options admin.HistoryOptions
	cmd := &cobra.Command{
		Use:   "history [SOURCE | URL LAKE]",
		Short: "List runs and their errors, newest first",
		Long: `List runs and their errors, newest first.

Runs are kept for 30 days, in the lake or in a deployment's DynamoDB table. It needs no database and no password.`,
		Example: `  freshet history
  freshet history erp --failed
  freshet history --limit 0 --json`,
	}
	cmd.Flags().IntVarP(&options.Limit, "limit", "n", 20, "the most runs to list; 0 for all")
	cmd.Flags().BoolVar(&options.Failed, "failed", false, "list only the runs that failed")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Limit < 0 {
			return misuse(cmd, "--limit cannot be negative; 0 lists all runs")
		}
		t, err := a.outline(cmd, args, false)
		if err != nil {
			return err
		}
		options.Source, options.Logger = t.source, a.logger
		o := outcome[admin.Run]{}
		switch o.results, o.err = admin.History(cmd.Context(), public.Of(t.config), options); {
		case len(o.results) > 0:
			o.lines = describeRuns(o.results)
		case o.err == nil && options.Failed:
			o.lines = []string{"no failed runs"}
		case o.err == nil:
			o.lines = []string{"no runs on this lake"}
		}
		finish(cmd.Context(), a, o)
		return nil
	}
	return cmd
}

func describeRuns(runs []admin.Run) []string {
	rows := [][]string{{"ENDED (UTC)", "SOURCE", "JOB", "TOOK", "ROWS", "FILES", "SIZE", "RESULT"}}
	for _, run := range runs {
		took, result := run.Ended.Sub(run.Started), ""
		if run.Error != "" {
			result = "failed: " + run.Error
		}
		rows = append(rows, []string{
			run.Ended.UTC().Format(time.DateTime), run.Source, run.Job, took.Round(time.Second / 10).String(),
			humanize.Comma(run.Rows), humanize.Comma(run.Files), size(run.Bytes), cmp.Or(result, "ok"),
		})
	}
	return aligned(rows)
}
