package main

import (
	"fmt"
	"io"
	"text/tabwriter"
)

// figure is a measurement that is no race against a baseline.
type figure struct {
	work, measured string
	// goal is empty if there is none.
	goal string
	met  bool
}

func (f figure) against(goal string, met bool) figure {
	f.goal, f.met = goal, met
	return f
}

type figures []figure

func (all figures) print(out io.Writer) error {
	if len(all) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nWork\tMeasured\tGoal")
	for _, f := range all {
		if f.goal != "" {
			f.goal += ": " + verdict(f.met)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", f.work, f.measured, f.goal)
	}
	return table.Flush()
}
