package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/pkg/capture"
	"github.com/freshet-cdc/freshet/pkg/pipeline"
	"github.com/freshet-cdc/freshet/pkg/snapshot"
)

const dryRunUsage = "print rows as JSON lines, and write nothing anywhere"

func (a *app) syncCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sync [SOURCE | URL LAKE]",
		Short: "Snapshot what needs it, capture the log to its head, and load the targets",
		Example: `  freshet sync               # every source of freshet.yaml
  freshet sync erp --follow  # one source, until interrupted
  freshet sync --dry-run     # print the rows, and write nothing
  freshet sync mysql://user:password@host:3306/shop ./lake`,
	}
	follow := cmd.Flags().Bool("follow", false, "repeat until interrupted")
	interval := cmd.Flags().Duration("interval", 5*time.Second, "the pause between rounds of --follow")
	cmd.Flags().BoolVar(&a.dryRun, "dry-run", false, dryRunUsage)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case *interval <= 0:
			return misuse(cmd, "--interval must be more than zero")
		case cmd.Flags().Changed("interval") && !*follow:
			return misuse(cmd, "--interval needs --follow")
		case *follow && a.dryRun:
			return misuse(cmd, "--dry-run keeps no position, so --follow would print the same rows again and again")
		}
		t, err := a.target(cmd, args, false)
		if err != nil {
			return err
		}
		if *follow {
			a.follow(cmd.Context(), t, *interval)
			return nil
		}
		reports, err := pipeline.Sync(cmd.Context(), public.Of(t.config), a.options(t))
		finish(cmd.Context(), a, a.reported(t, reports, err))
		return nil
	}
	return cmd
}

func (a *app) captureCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "capture [SOURCE | URL LAKE]",
		Short: "Read the log for one window, as the Lambda function does",
		Example: `  freshet capture erp
  freshet capture --dry-run  # print the changes since the last commit`,
	}
	cmd.Flags().BoolVar(&a.dryRun, "dry-run", false, dryRunUsage)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := a.target(cmd, args, false)
		if err != nil {
			return err
		}
		reports, err := capture.Run(cmd.Context(), public.Of(t.config), capture.Options{Options: a.options(t), Wait: true})
		finish(cmd.Context(), a, a.reported(t, reports, err))
		return nil
	}
	return cmd
}

func (a *app) snapshotCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "snapshot [SOURCE [TABLE] | URL LAKE [TABLE]]",
		Short:   "Finish outstanding snapshots, or read a table again",
		Example: `  freshet snapshot erp shop.orders --where "created_at >= '2024-04-01'"`,
	}
	where := cmd.Flags().String("where", "", "refill only the rows that meet this SQL `condition`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// An unset shell variable must not turn a refill into a whole snapshot.
		if cmd.Flags().Changed("where") && strings.TrimSpace(*where) == "" {
			return misuse(cmd, "--where needs a condition")
		}
		t, err := a.target(cmd, args, true)
		if err != nil {
			return err
		}
		reports, err := snapshot.Run(cmd.Context(), public.Of(t.config), snapshot.Options{Options: a.options(t), Table: t.table, Where: *where})
		finish(cmd.Context(), a, a.reported(t, reports, err))
		return nil
	}
	return cmd
}
