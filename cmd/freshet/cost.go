package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/internal/cost"
	"github.com/freshet-cdc/freshet/pkg/admin"
)

// workloadFlag sets one field of a workload.
type workloadFlag struct {
	flag           string
	of             func(*cost.Workload) *float64
	initial, least float64
	// inLake means that --from-lake can tell it.
	inLake bool
	usage  string
}

func workloadFlags() []workloadFlag {
	return []workloadFlag{
		{"changes-per-day", func(w *cost.Workload) *float64 { return &w.ChangesPerDay }, 1e6, 0, false, "the `rows` that a source inserts, updates or deletes in a day"},
		{"tables", func(w *cost.Workload) *float64 { return &w.Tables }, 20, 1, true, "the `number` of a source's tables"},
		{"busy-tables", func(w *cost.Workload) *float64 { return &w.BusyTables }, 0, 1, true, "the `number` of them that share the changes (default all)"},
		{"stored-gb", func(w *cost.Workload) *float64 { return &w.StoredGB }, 10, 0, true, "a source's `size` in the lake"},
		{"row-bytes", func(w *cost.Workload) *float64 { return &w.RowBytes }, 100, 1, true, "a row's `size` in Parquet"},
		{"snapshots", func(w *cost.Workload) *float64 { return &w.Snapshots }, 1, 0, false, "the `number` of a source's tables that are read again in a month"},
	}
}

type costOptions struct {
	workload              cost.Workload
	prices                string
	fromLake, printPrices bool
}

func (a *app) costCommand() *cobra.Command {
	var options costOptions
	cmd := &cobra.Command{
		Use:   "cost",
		Short: "Estimate the monthly AWS bill of deploying the config",
		Long: `Estimate the monthly AWS bill of deploying the config, line by line.

The flags describe each source's workload. It calls neither a database nor AWS, except that
--from-lake reads the lake. docs/cost.md says what is measured, what is assumed and what is left out.`,
		Example: `  freshet cost
  freshet cost --changes-per-day 5e6 --tables 80 --busy-tables 10 --stored-gb 200
  freshet cost --from-lake --changes-per-day 200000
  freshet cost --print-prices > prices.yaml    # edit it, and then
  freshet cost --prices prices.yaml`,
	}
	flags := cmd.Flags()
	for _, f := range workloadFlags() {
		flags.Float64Var(f.of(&options.workload), f.flag, f.initial, f.usage)
	}
	flags.Lookup("changes-per-day").DefValue = "1000000"
	flags.BoolVar(&options.fromLake, "from-lake", false, "take the tables and sizes that no flag gives from the lake")
	flags.StringVar(&options.prices, "prices", "", "a `file` whose prices override the built-in ones")
	flags.BoolVar(&options.printPrices, "print-prices", false, "print the built-in prices, in the form of such a file")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := options.check(cmd, args); err != nil {
			return err
		}
		if options.printPrices {
			finish(cmd.Context(), a, outcome[string]{results: []string{cost.PriceTable}, lines: strings.Split(strings.TrimSpace(cost.PriceTable), "\n")})
			return nil
		}
		estimate, err := a.estimate(cmd, options)
		if err != nil {
			return err
		}
		finish(cmd.Context(), a, outcome[cost.Estimate]{results: []cost.Estimate{estimate}, lines: billLines(estimate)})
		return nil
	}
	return cmd
}

func (o *costOptions) check(cmd *cobra.Command, args []string) error {
	const most = 1e12
	for _, f := range workloadFlags() {
		if n := *f.of(&o.workload); cmd.Flags().Changed(f.flag) && (math.IsNaN(n) || n < f.least || n > most) {
			return misuse(cmd, fmt.Sprintf("give --%s a number from %g to %g", f.flag, f.least, most))
		}
	}
	switch w := &o.workload; {
	case len(args) > 0:
		return misuse(cmd, "it takes no arguments; name the config with --config")
	case cmd.Flags().Changed("prices") && (o.prices == "" || o.printPrices):
		return misuse(cmd, "give --prices a file, and not together with --print-prices")
	case w.BusyTables > w.Tables && (!o.fromLake || cmd.Flags().Changed("tables")):
		return misuse(cmd, fmt.Sprintf("--busy-tables is more than the %g of --tables", w.Tables))
	case w.BusyTables == 0:
		w.BusyTables = w.Tables
	}
	return nil
}

func (a *app) estimate(cmd *cobra.Command, options costOptions) (cost.Estimate, error) {
	prices, err := cost.LoadPrices(options.prices)
	if err != nil {
		return cost.Estimate{}, err
	}
	t, err := a.target(cmd, nil, false)
	if err != nil {
		return cost.Estimate{}, err
	}
	workloads := make([]cost.Workload, len(t.config.Sources))
	for i, source := range t.config.Sources {
		if workloads[i] = options.workload; options.fromLake {
			if err := readWorkload(cmd, t.config, source.ID, &workloads[i]); err != nil {
				return cost.Estimate{}, err
			}
		}
	}
	return cost.Monthly(t.config, workloads, prices)
}

// readWorkload fills in what the lake can tell and no flag has.
func readWorkload(cmd *cobra.Command, cfg *config.Config, source string, w *cost.Workload) error {
	untargeted := *cfg
	untargeted.Targets = nil
	// A status that comes with an error has its tables all the same.
	statuses, err := admin.Status(cmd.Context(), public.Of(&untargeted), admin.StatusOptions{Source: source})
	if len(statuses) == 0 {
		return err
	}
	found := cost.InLake(statuses[0])
	if found.Tables == 0 {
		return fmt.Errorf("the lake has no rows of source %s; run freshet sync first, or leave out --from-lake", source)
	}
	for _, f := range workloadFlags() {
		if f.inLake && !cmd.Flags().Changed(f.flag) {
			*f.of(w) = *f.of(&found)
		}
	}
	return nil
}
