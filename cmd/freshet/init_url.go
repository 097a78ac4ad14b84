package main

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/pkg/admin"
)

// begun is what init URL found and wrote.
type begun struct {
	Config string `json:"config"`
	Source string `json:"source"`
	// PasswordVariable is what the config has in the place of the URL's password.
	PasswordVariable string              `json:"password_variable,omitempty"`
	Tables           []admin.SourceTable `json:"tables"`
}

func (a *app) initURL(cmd *cobra.Command, args []string, force bool) error {
	switch {
	case len(args) == 0:
		return misuse(cmd, "give a database's URL, as in freshet init mysql://user:password@host:3306/shop")
	case len(args) > 2:
		return misuse(cmd, "too many arguments")
	case len(args) == 1:
		args = append(args, "./lake")
	}
	cfg, err := config.FromURL(args[0], args[1])
	if err != nil {
		return err
	}
	if err := a.maySaveConfig(cmd, force); err != nil {
		return err
	}
	source := cfg.Sources[0]
	tables, err := admin.Tables(cmd.Context(), public.Of(cfg), admin.TablesOptions{Source: source.ID})
	if err != nil {
		return fmt.Errorf("no config was written: %w", err)
	}
	done := begun{Config: a.configPath, Source: source.ID, Tables: tables}
	if source.URL.Password.Reveal() != "" {
		done.PasswordVariable = strings.ToUpper(source.ID) + "_PASSWORD"
	}
	if err := a.saveConfig(cmd, draftConfig(cfg, done), force); err != nil {
		return err
	}
	lines := append(listTables(source.URL, tables), "", "Wrote "+a.configPath+", and "+schemaFile+" for your editor.")
	if variable := done.PasswordVariable; variable != "" {
		lines = append(lines, "The password is not in the file. Run this, and type it:", "  read -rs "+variable+" && export "+variable)
	}
	flag := ""
	if cmd.Flags().Changed("config") {
		flag = " -c " + shellQuote(a.configPath)
	}
	lines = append(lines, "Next, check the source and the lake, and then copy the tables:", "  freshet doctor"+flag, "  freshet sync"+flag)
	finish(cmd.Context(), a, outcome[begun]{results: []begun{done}, lines: lines})
	return nil
}

func listTables(url config.URL, tables []admin.SourceTable) []string {
	switch {
	case url.Scheme == config.Snowplow:
		return []string{"The archive's events will go to the table events, and lines that are no events to bad_events."}
	case len(tables) == 0:
		return []string{url.String() + " has no tables that the user can see. Those created later are copied."}
	}
	cells := [][]string{{"TABLE", "ROWS", "SIZE", "KEY"}}
	var rows, bytes int64
	for _, t := range tables {
		key := strings.Join(t.Key, ", ")
		if t.Refused {
			key = "(cannot be read; doctor says why)"
		} else if len(t.Key) == 0 {
			key = "(none)"
		}
		cells = append(cells, []string{t.Database + "." + t.Table, humanize.Comma(t.Rows), size(t.Bytes), key})
		rows, bytes = rows+t.Rows, bytes+t.Bytes
	}
	return append(aligned(cells), fmt.Sprintf("%s, with about %s and %s by the server's estimates", count(int64(len(tables)), "table"), count(rows, "row"), size(bytes)))
}
