package main

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/pkg/admin"
	"github.com/freshet-cdc/freshet/pkg/pipeline"
)

func (a *app) teardownCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "teardown (SOURCE | URL LAKE) [[TABLE] --purge]",
		Short: "Remove what Freshet created on a source's server, or the files of retired tables",
		Example: `  freshet teardown crm                         # drop PostgreSQL's slot and publication; the lake stays
  freshet teardown erp shop.old_carts --purge  # delete a retired table's files`,
	}
	purge := cmd.Flags().Bool("purge", false, "delete the files and catalog entries of retired tables, and leave the server alone")
	yes := cmd.Flags().Bool("yes", false, "purge without asking")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return misuse(cmd, "name the source, since this ends its capture")
		}
		// An unset shell variable is not to mean all tables.
		if slices.Contains(args, "") {
			return misuse(cmd, "an argument is empty; give the name, or leave it out")
		}
		t, err := a.oneSource(cmd, args)
		switch {
		case err != nil:
			return err
		case *purge:
			a.purge(cmd, t, *yes)
			return nil
		case t.table != "" || *yes:
			return misuse(cmd, "a TABLE and --yes go only with --purge")
		}
		done, err := admin.Teardown(cmd.Context(), public.Of(t.config), a.options(t))
		o := outcome[admin.TornDown]{results: []admin.TornDown{done}, err: err}
		for _, thing := range done.Removed {
			o.lines = append(o.lines, done.Source+": removed "+thing)
		}
		if len(o.lines) == 0 && err == nil {
			o.lines = []string{done.Source + ": the server has nothing that Freshet created"}
		}
		finish(cmd.Context(), a, o)
		return nil
	}
	return cmd
}

func (a *app) purge(cmd *cobra.Command, t target, yes bool) {
	options := pipeline.PurgeOptions{Options: a.options(t), Table: t.table}
	options.Confirm = func(tables []pipeline.Purged) error {
		if yes {
			return nil
		}
		for _, p := range tables {
			fmt.Fprintln(a.stderr, printable(fmt.Sprintf("%s has %s (%s)", p.Table, count(p.Files, "file"), size(p.Bytes))))
		}
		fmt.Fprintln(a.stderr, "Delete them for good? Type yes:")
		answer := make(chan string, 1)
		go func() {
			line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // No answer is no.
			answer <- line
		}()
		select {
		case line := <-answer:
			if strings.EqualFold(strings.TrimSpace(line), "yes") {
				return nil
			}
		case <-cmd.Context().Done():
		}
		return misuse(cmd, "nothing was deleted; answer yes, or give --yes")
	}
	o := outcome[pipeline.Purged]{}
	o.results, o.err = pipeline.Purge(cmd.Context(), public.Of(t.config), options)
	for _, p := range o.results {
		o.lines = append(o.lines, fmt.Sprintf("%s: purged %s: %s (%s)", p.Source, p.Table, count(p.Files, "file"), size(p.Bytes)))
	}
	if len(o.lines) == 0 && o.err == nil {
		o.lines = []string{t.source + ": no table is retired"}
	}
	finish(cmd.Context(), a, o)
}
