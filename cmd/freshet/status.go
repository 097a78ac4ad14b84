package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/pkg/admin"
	"github.com/freshet-cdc/freshet/pkg/job"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status [SOURCE | URL LAKE]",
		Short: "Show how far each source, table and target is, and what to run next",
		Long: `Show how far each source, table and target is, and what to run next.

It reads only the lake and the run history: no database, no target and no password.
The exit code is 3 if a table is halted or stale.`,
		Example: `  freshet status
  freshet status erp --json
  freshet status mysql://user@host:3306/shop ./lake`,
		RunE: func(cmd *cobra.Command, args []string) error {
			t, err := a.outline(cmd, args, false)
			if err != nil {
				return err
			}
			statuses, err := admin.Status(cmd.Context(), public.Of(t.config), admin.StatusOptions{Source: t.source})
			o := outcome[admin.SourceStatus]{results: statuses, err: err}
			for i, s := range statuses {
				if i > 0 {
					o.lines = append(o.lines, "")
				}
				t.adapt(s.Source, s.Stopped)
				o.lines = slices.Concat(o.lines, describeSource(s), describeTargets(s), t.explain(s.Source, s.Stopped), t.nextStep(s))
				o.stopped = o.stopped || len(s.Stopped) > 0
			}
			finish(cmd.Context(), a, o)
			return nil
		},
	}
}

func describeSource(s admin.SourceStatus) []string {
	if s.Batch == 0 {
		return []string{s.Source + ": has never run on this lake"}
	}
	lines := []string{s.Source + ": " + headline(s)}
	switch run := s.LastRun; {
	case run == nil:
	case run.Error != "":
		lines = append(lines, fmt.Sprintf("  the last run (%s, %s) failed: %s", run.Job, ago(run.Ended), run.Error))
	default:
		lines = append(lines, fmt.Sprintf("  the last run (%s, %s) committed %s", run.Job, ago(run.Ended), count(run.Rows, "row")))
	}
	if s.HistoryError != "" {
		lines = append(lines, "  the deployment's runs cannot be read, so the lag may be less: "+s.HistoryError)
	}
	if len(s.Tables) == 0 {
		return append(lines, "  no tables")
	}
	rows := [][]string{{"  TABLE", "STATE", "SNAPSHOT", "INSERTS", "UPDATES", "DELETES", "LAG", "SIZE", "DIRECTORY"}}
	var remarks []string
	for _, t := range s.Tables {
		state, lag := t.State, "-"
		if p := t.Snapshot; p != nil && p.Estimate > 0 {
			// The estimate may be low, and the snapshot is not over.
			state += fmt.Sprintf(" %d%%", min(99, p.Rows*100/p.Estimate))
		}
		if t.LagSeconds != nil {
			lag = span(*t.LagSeconds)
		}
		rows = append(rows, []string{
			"  " + t.Table, state, humanize.Comma(t.SnapshotRows), humanize.Comma(t.Inserts), humanize.Comma(t.Updates), humanize.Comma(t.Deletes),
			lag, size(t.Bytes), cmp.Or(t.Directory, "-"),
		})
		for _, note := range notes(t) {
			remarks = append(remarks, "  "+t.Table+": "+note)
		}
	}
	return slices.Concat(lines, aligned(rows), remarks)
}

func headline(s admin.SourceStatus) string {
	lag := "an unknown time"
	if s.LagSeconds != nil {
		lag = span(*s.LagSeconds)
	}
	switch {
	case s.Position == "":
		return "last commit " + ago(s.Committed)
	case failing(s):
		return fmt.Sprintf("failing; %s behind, at %s", lag, s.Position)
	case s.Overdue:
		return fmt.Sprintf("not running; %s behind, at %s", lag, s.Position)
	case s.LagSeconds == nil:
		return fmt.Sprintf("at %s; last commit %s", s.Position, ago(s.Committed))
	case s.CaughtUp && !slices.ContainsFunc(s.Stopped, func(stop job.Stop) bool { return stop.State == "stale" }):
		return fmt.Sprintf("caught up at %s, as of %s ago", s.Position, lag)
	}
	return fmt.Sprintf("%s behind, at %s", lag, s.Position)
}

// failing passes over the jobs that bring in no changes.
func failing(s admin.SourceStatus) bool {
	return s.LastRun != nil && s.LastRun.Error != "" && s.LastRun.Job != "verify" && s.LastRun.Job != "erase"
}

func describeTargets(s admin.SourceStatus) (lines []string) {
	for _, t := range s.Targets {
		var text string
		switch {
		case t.BatchesBehind > 0:
			text = fmt.Sprintf("%s and %s behind", count(t.BatchesBehind, "batch"), span(t.LagSeconds))
		case t.CaughtUp:
			text = "caught up, with " + count(int64(t.Tables), "table")
		default:
			text = "has every batch, and some work left for the next load"
		}
		if !t.Started {
			text = "never loaded; " + text
		}
		lines = append(lines, fmt.Sprintf("  target %s: %s", t.Target, text))
		if len(t.Pending) > 0 {
			lines = append(lines, "    left out until their first snapshot is complete: "+some(t.Pending))
		}
		for _, failure := range t.Failed {
			lines = append(lines, fmt.Sprintf("    %s failed: %s", failure.Table, failure.Cause))
		}
		if t.Error != "" && !slices.ContainsFunc(t.Failed, func(f job.Failure) bool { return strings.HasSuffix(t.Error, f.Cause) }) {
			lines = append(lines, fmt.Sprintf("    the last load (%s) failed: %s", ago(t.ErrorTime), t.Error))
		}
	}
	return lines
}

// nextStep names the one command that moves the source on, unless a stopped table has named its own.
func (t target) nextStep(s admin.SourceStatus) []string {
	unread := slices.ContainsFunc(s.Tables, func(t admin.TableStatus) bool { return t.State == "waiting" || t.Snapshot != nil })
	switch {
	case len(s.Stopped) > 0:
	case t.config.AWS.Paused:
		return []string{"  the deployment is paused: remove aws.paused from the config, and deploy again"}
	case s.Batch == 0 || s.Overdue || failing(s) || unread || s.Position != "" && !s.CaughtUp:
		return []string{"  run:   " + t.command("sync", s.Source, "")}
	case slices.ContainsFunc(s.Tables, func(t admin.TableStatus) bool { return t.Differences > 0 }):
		return []string{"  run:   " + t.command("verify --repair", s.Source, "")}
	default:
		if i := slices.IndexFunc(s.Targets, func(t admin.TargetStatus) bool { return !t.CaughtUp }); i >= 0 {
			return []string{"  run:   " + t.command("load", s.Targets[i].Target, "")}
		}
	}
	return nil
}

func notes(t admin.TableStatus) (notes []string) {
	if s := t.Snapshot; s != nil && s.Estimate > 0 {
		notes = append(notes, fmt.Sprintf("its snapshot has %s of about %s", humanize.Comma(s.Rows), count(max(s.Rows, s.Estimate), "row")))
	}
	if t.NextDirectory != "" {
		notes = append(notes, "moves to "+t.NextDirectory+" when its snapshot is complete")
	}
	if len(t.NotBackfilled) > 0 {
		notes = append(notes, "not backfilled: "+strings.Join(t.NotBackfilled, "; "))
	}
	if t.Differences > 0 {
		notes = append(notes, "its last verify found "+count(t.Differences, "difference")+" from the source")
	}
	if (t.State == "retired" || t.State == "waiting") && t.Cause != "" {
		notes = append(notes, t.State+": "+t.Cause)
	}
	return notes
}
