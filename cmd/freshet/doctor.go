package main

import (
	"github.com/spf13/cobra"

	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/pipeline"
)

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [SOURCE | URL LAKE]",
		Short: "Check the sources, the lake and the targets, and say how to mend what is wrong",
		Long: `Doctor checks what would go wrong in a run, or later: privileges, the log and how long it is kept, keys,
the names in the config, secrets, the lake and each target. It prints the statement or setting that mends each
finding, and changes nothing itself. The exit code is 3 if there is a problem, and 0 if there are only warnings.`,
		Example: `  freshet doctor
  freshet doctor mysql://cdc:password@db.internal:3306/shop ./lake
  freshet doctor --deployed    # from inside the VPC, with the functions' own roles`,
	}
	deployed := cmd.Flags().Bool("deployed", false, "have the deployed Lambda functions make the checks")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := a.target(cmd, args, false)
		if err != nil {
			return err
		} else if *deployed && t.lake != "" {
			return misuse(cmd, "--deployed needs the config that was deployed, not a URL")
		}
		o := outcome[job.Finding]{}
		o.results, o.err = pipeline.Doctor(cmd.Context(), public.Of(t.config), pipeline.DoctorOptions{Options: a.options(t), Deployed: *deployed})
		if o.err == nil {
			o.lines, o.stopped = diagnosis(o.results)
		}
		finish(cmd.Context(), a, o)
		return nil
	}
	return cmd
}
