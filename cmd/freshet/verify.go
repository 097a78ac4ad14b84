package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/verify"
)

func (a *app) verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [SOURCE [TABLE] | URL LAKE [TABLE]]",
		Short: "Compare the lake's tables with the source",
		Example: `  freshet verify                           # every table
  freshet verify erp shop.orders --repair  # one table, and mend what differs`,
	}
	repair := cmd.Flags().Bool("repair", false, "read the rows that differ again, and mend the lake")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := a.target(cmd, args, true)
		if err != nil {
			return err
		}
		o := outcome[verify.Report]{}
		o.results, o.err = verify.Run(cmd.Context(), public.Of(t.config), verify.Options{Options: a.options(t), Table: t.table, Repair: *repair})
		for _, r := range o.results {
			for _, check := range r.Tables {
				o.lines = append(o.lines, t.checked(r.Source, check)...)
			}
			if len(r.Tables) == 0 && r.Error == "" {
				o.lines = append(o.lines, r.Source+": no table to compare")
			}
			t.adapt(r.Source, r.Stopped)
			o.lines = append(o.lines, t.explain(r.Source, r.Stopped)...)
			o.stopped = o.stopped || r.Differences() > 0 || len(r.Stopped) > 0
		}
		finish(cmd.Context(), a, o)
		return nil
	}
	return cmd
}

func (t target) checked(source string, c job.Check) []string {
	head := source + ": " + c.Table
	switch {
	case c.Error != "":
		head += " could not be compared"
	case c.Skipped != "":
		head += " was not compared, since " + c.Skipped
	case c.Found() == 0:
		head += " equals the source, in " + count(c.Rows, "row")
	case c.Repaired:
		head += " differed from the source, and is repaired"
	default:
		head += " differs from the source"
	}
	if c.Changing > 0 {
		head += fmt.Sprintf(" (%s written to meanwhile, and not compared)", count(c.Changing, "key"))
	}
	lines := slices.Concat([]string{head}, differing("missing", c.Missing), differing("extra", c.Extra), differing("different", c.Different))
	for _, path := range c.LostFiles {
		lines = append(lines, "  lost file: "+path)
	}
	for _, reason := range c.NotBackfilled {
		lines = append(lines, "  not backfilled: "+reason)
	}
	for _, note := range c.Notes {
		lines = append(lines, "  note: "+note)
	}
	switch {
	case c.Resnapshot:
		lines = append(lines, "  Its rows cannot be read by key, so the next sync completes this with a snapshot.")
	case c.Found() > 0 && !c.Repaired:
		lines = append(lines, "  run:   "+t.command("verify --repair", source, c.Table))
	}
	return lines
}

func differing(kind string, d job.Difference) []string {
	if d.Count == 0 {
		return nil
	}
	line, keys := fmt.Sprintf("  %s: %s", kind, count(d.Count, "row")), make([]string, len(d.Samples))
	for i, sample := range d.Samples {
		var parts []string
		for _, column := range slices.Sorted(maps.Keys(sample)) {
			if value := sample[column]; value == nil {
				parts = append(parts, column+" is null")
			} else {
				parts = append(parts, column+"="+shellQuote(*value))
			}
		}
		keys[i] = strings.Join(parts, " ")
	}
	slices.Sort(keys)
	switch {
	case len(keys) == 0:
	case int64(len(keys)) < d.Count:
		line += ", such as " + strings.Join(keys, ", ")
	default:
		line += ": " + strings.Join(keys, ", ")
	}
	return []string{line}
}
