package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/config/public"
)

// converted is what init --from reports.
type converted struct {
	Config           string          `json:"config"`
	Lake             string          `json:"lake"`
	PasswordVariable string          `json:"password_variable,omitempty"`
	Unused           []config.Unused `json:"unused"`
}

// initFrom converts the flink-cdc-multi job at location into the config that --config names.
func (a *app) initFrom(cmd *cobra.Command, location string, force bool) error {
	if err := a.maySaveConfig(cmd, force); err != nil {
		return err
	}
	job, err := public.Load(cmd.Context(), location, config.Convert)
	if err != nil {
		return err
	} else if err := a.saveConfig(cmd, job.YAML, force); err != nil {
		return err
	}
	result := converted{Config: a.configPath, Lake: job.Config.Lake, PasswordVariable: job.Variable, Unused: append([]config.Unused{}, job.Config.Unused...)}
	lines := []string{fmt.Sprintf("Wrote %s, which keeps its own lake in %s.", result.Config, result.Lake)}
	if len(result.Unused) > 0 {
		lines = append(lines, "", "These keys have no effect, and were left out:")
	}
	for _, unused := range result.Unused {
		lines = append(lines, fmt.Sprintf("  line %d, %s: %s", unused.Line, unused.Key, unused.Why))
	}
	lines = append(lines, "", "Stop the Flink job, and then run:")
	if job.Variable != "" {
		lines = append(lines, "  export "+job.Variable+"=...    # the job's source.password")
	}
	lines = append(lines, "  freshet sync -c "+shellQuote(a.configPath))
	finish(cmd.Context(), a, outcome[converted]{results: []converted{result}, lines: lines})
	return nil
}
