package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/pkg/pipeline"
)

func (a *app) eraseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "erase (SOURCE | URL LAKE) TABLE --key K",
		Short:   "Remove every trace of one row from the lake, but for its key",
		Example: "  freshet erase erp shop.customers --key 1042\n  freshet erase erp shop.order_lines --key 77 --key 2",
	}
	key := cmd.Flags().StringArray("key", nil, "the `value` of a key column; repeat it for each, in the key's order")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) < 2 || len(*key) == 0 {
			return misuse(cmd, "name the source, the table and the row's --key")
		}
		t, err := a.oneSource(cmd, args)
		if err != nil {
			return err
		}
		erased, err := pipeline.Erase(cmd.Context(), public.Of(t.config), pipeline.EraseOptions{Options: a.options(t), Table: t.table, Key: *key})
		o := outcome[pipeline.Erased]{results: []pipeline.Erased{erased}, err: err}
		if erased.Rows > 0 {
			o.lines = append(o.lines, fmt.Sprintf("%s: erased %s of %s, in %s", erased.Source, count(erased.Rows, "row"), erased.Table, count(erased.Files, "file")))
		}
		for _, left := range erased.Left {
			o.lines = append(o.lines, "  left to do: "+left)
		}
		finish(cmd.Context(), a, o)
		return nil
	}
	return cmd
}
