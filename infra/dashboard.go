package infra

import (
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/deployed"
)

// dashboard is CloudWatch's dashboard body.
type dashboard struct {
	Start   string   `json:"start"`
	Widgets []widget `json:"widgets"`
}

type widget struct {
	Type       string `json:"type"`
	Width      int    `json:"width"`
	Height     int    `json:"height"`
	Properties graph  `json:"properties"`
}

type graph struct {
	Title  string `json:"title"`
	Region string `json:"region"`
	Stat   string `json:"stat"`
	Period int    `json:"period"`
	// Metrics are each a namespace, a name, and pairs of dimension and value.
	Metrics [][]string `json:"metrics"`
}

func (b *builder) addDashboard(stateMachine string) {
	line := func(metric deployed.Metric, dimension, id string) []string {
		return []string{deployed.Namespace, string(metric), deployed.DimensionStack, b.stack, dimension, deployed.Label(id)}
	}
	sources := func(metric deployed.Metric) (lines [][]string) {
		for _, source := range b.cfg.Sources {
			lines = append(lines, line(metric, deployed.DimensionSource, source.ID))
		}
		return lines
	}
	all := func(metric deployed.Metric) [][]string {
		lines := sources(metric)
		for _, target := range b.cfg.Targets {
			lines = append(lines, line(metric, deployed.DimensionTarget, target.ID))
		}
		return lines
	}
	// Lambda's count includes the runs that were killed before they could report.
	var failures, executions [][]string
	for _, f := range b.functions {
		failures = append(failures, []string{"AWS/Lambda", "Errors", "FunctionName", f.name})
	}
	for _, metric := range []string{"ExecutionsFailed", "ExecutionsTimedOut"} {
		executions = append(executions, []string{"AWS/States", metric, "StateMachineArn", stateMachine})
	}

	body := dashboard{Start: "-P1D"}
	add := func(title, statistic string, lines [][]string) {
		body.Widgets = append(body.Widgets, widget{Type: "metric", Width: 12, Height: 6, Properties: graph{
			Title: title, Region: *awscdk.Aws_REGION(), Stat: statistic, Period: int(b.cfg.AWS.Schedule.Seconds()), Metrics: lines,
		}})
	}
	add("Lag, in seconds", "Maximum", all(deployed.LagSeconds))
	add("Rows changed", "Sum", sources(deployed.Changes))
	add("Errors", "Sum", slices.Concat(failures, executions))
	add("Halted or stale tables", "Maximum", sources(deployed.HaltedTables))
	add("Tables that await a snapshot", "Maximum", sources(deployed.PendingSnapshots))
	add("Log retention left, in seconds", "Minimum", sources(deployed.LogSecondsLeft))
	add("Differences from the source, and lost files", "Maximum", slices.Concat(sources(deployed.Differences), sources(deployed.LostFiles)))
	if slices.ContainsFunc(b.cfg.Sources, func(s *config.Source) bool { return s.URL.Scheme == config.PostgreSQL }) {
		add("WAL that slots retain, in bytes", "Maximum", sources(deployed.RetainedLogBytes))
	}
	board := awscloudwatch.NewCfnDashboard(b.root, new("Overview"), &awscloudwatch.CfnDashboardProps{DashboardBody: encode(body)})
	b.output(board.Ref(), "dashboard")
}
