package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/pkg/ddl"
)

func (a *app) sqlCommand() *cobra.Command {
	var options ddl.Options
	dialects := strings.Join(ddl.Dialects(), ", ")
	cmd := &cobra.Command{
		Use:   "sql --dialect DIALECT [SOURCE [TABLE] | URL LAKE [TABLE]]",
		Short: "Print the SQL that makes tables and current-state views over the lake's files",
		Long: `Print the SQL that makes tables and current-state views over the lake's files.

Each table gets its change log as <source>_<db>__<table>, and the rows that the source has as
<source>_<db>__<table>_current. They show later syncs by themselves. Run the script again after
a schema change, and for new tables. It needs no database and no password.`,
		Example: `  freshet sql --dialect duckdb | duckdb lake.db
  freshet sql --dialect duckdb mysql://user@host:3306/shop ./lake | duckdb lake.db
  freshet sql --dialect athena --schema ods erp shop.orders
  freshet sql --dialect spark --location s3a://acme-lake/ods`,
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Dialect, "dialect", "", "the `engine`: "+dialects)
	flags.StringVar(&options.Schema, "schema", "", "the `name` of the schema, database or dataset to fill (default freshet_lake, and DuckDB's own)")
	flags.StringVar(&options.Location, "location", "", "the lake's `path` or URL as the engine sees it, if that differs")
	flags.StringVar(&options.Connection, "connection", "", "the `name` of Snowflake's storage integration, BigQuery's connection or ClickHouse's named collection")
	// It fails only for a flag that is missing.
	_ = cmd.RegisterFlagCompletionFunc("dialect", cobra.FixedCompletions(ddl.Dialects(), cobra.ShellCompDirectiveNoFileComp))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !slices.Contains(ddl.Dialects(), strings.ToLower(options.Dialect)) {
			return misuse(cmd, "give --dialect one of: "+dialects)
		}
		t, err := a.outline(cmd, args, true)
		if err != nil {
			return err
		}
		options.Source, options.Table, options.Logger = t.source, t.table, a.logger
		o := outcome[ddl.Section]{}
		o.results, o.err = ddl.Script(cmd.Context(), public.Of(t.config), options)
		for i, s := range o.results {
			if i > 0 {
				o.lines = append(o.lines, "", heading(strings.TrimPrefix(s.Source+": "+s.Table, ": ")))
			}
			for _, note := range s.Notes {
				o.lines = append(o.lines, "-- "+note)
			}
			for _, statement := range s.Statements {
				o.lines = append(o.lines, strings.Split(statement+";", "\n")...)
			}
		}
		finish(cmd.Context(), a, o)
		return nil
	}
	return cmd
}

// heading leaves out of a table's name the characters by which simple clients cut a script into statements, or fill in variables.
func heading(text string) string {
	return "-- " + strings.NewReplacer(";", ",", "'", "’", `"`, "”", "`", "’", `\`, "/", "${", "$ {").Replace(printable(text))
}
