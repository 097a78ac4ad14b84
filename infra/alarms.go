package infra

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/deployed"
	"github.com/freshet-cdc/freshet/internal/machine"
)

const (
	above = "GreaterThanThreshold"
	below = "LessThanThreshold"

	// What an alarm makes of periods with no data.
	keepState = "ignore"
	isBad     = "breaching"
	isGood    = "notBreaching"
)

// subject is a source or a target, as CloudWatch knows it.
type subject struct {
	scope         constructs.Construct
	dimension, id string
	// schedule is each alarm's period, so that a period has a value.
	schedule time.Duration
}

type alarm struct {
	// name is also a heading of docs/runbook.md.
	name                  string
	metric                deployed.Metric
	statistic, comparison string
	threshold             float64
	periods               int
	missing               string
	// advice is the notification's lines. CloudWatch takes 1,024 characters.
	advice []string
}

func (b *builder) addSourceAlarms(s deployedSource, stateMachine string) {
	schedule, logs := b.cfg.AWS.Schedule, tail(s.capture)
	meanwhile := "Nothing is lost while the database keeps its log."
	if s.URL.Scheme == config.PostgreSQL {
		meanwhile = "Meanwhile its slot keeps all WAL, which can fill the database's disk."
	}
	b.addAlarms(subject{s.scope, deployed.DimensionSource, s.ID, schedule},
		alarm{"Halted", deployed.HaltedTables, "Maximum", above, 0, 1, keepState, []string{
			"A table is halted by DDL or stale, and is not updated until you resume it. See the table and the cause:",
			logs + ` --filter-pattern '"needs a person"'`,
			"Then resume:",
			invoke(s.capture, fmt.Sprintf(`{"source":"%s","resume":{}}`, s.ID)),
		}},
		noSuccess("NoSuccess", deployed.Succeeded, schedule, s.AWS.Timeout,
			"Capture is failing or not running. "+meanwhile+" The last error names the cause and the remedy:", logs),
		lagging("Lag", s.AWS.MaxLag,
			"The lake is further behind the database than max_lag. If the lag is not falling, raise the source's window or memory_mb and run cdk deploy. See the runs:", logs),
		logAlarm(s, schedule),
		alarm{"SnapshotStalled", deployed.SnapshotStalled, "Maximum", above, 0, 1, keepState, []string{
			"Tables await a snapshot that is making no progress. See why:", tail(s.snapshot),
			"Mend that, and start it:", start(stateMachine, machine.Input{Source: s.ID}),
		}},
	)
}

// logAlarm warns of a log that is kept too briefly or, by PostgreSQL, for too long.
func logAlarm(s deployedSource, schedule time.Duration) alarm {
	remedy := "On RDS and Aurora:\nCALL mysql.rds_set_configuration('binlog retention hours', 168);\nOn other servers, raise binlog_expire_logs_seconds."
	switch s.URL.Scheme {
	case config.PostgreSQL:
		return alarm{"RetainedLog", deployed.RetainedLogBytes, "Minimum", above, float64(s.AWS.MaxRetainedGB) * 1e9, 2, keepState, []string{
			"The database keeps more WAL for Freshet's slot than max_retained_gb, and its disk can fill. " +
				"Look for a long open transaction in pg_stat_activity, and see whether capture is behind:", tail(s.capture),
		}}
	case config.MongoDB:
		remedy = "Enlarge the oplog with replSetResizeOplog, or set Atlas's minimum oplog window. On DocumentDB raise change_stream_log_retention_duration."
	}
	// The warning has to outlast two ticks, and someone's night.
	margin := max(12*time.Hour, 2*schedule)
	return alarm{"LogRetention", deployed.LogSecondsLeft, "Minimum", below, margin.Seconds(), 1, keepState, []string{
		fmt.Sprintf("In under %.0f hours the database may delete log that is still unread, and every table would need a new snapshot.", margin.Hours()),
		"Keep the log longer now. " + remedy + " Then see whether capture is behind:", tail(s.capture),
	}}
}

// repair is the command that mends a source's tables.
func repair(s deployedSource) string { return invoke(s.snapshot, `{"verify":{"repair":true}}`) }

func (b *builder) addMaintainAlarms(s deployedSource, maintainer function) {
	settings, logs := b.cfg.AWS.Maintain, tail(maintainer)
	alarms := []alarm{
		noSuccess("MaintainNoSuccess", deployed.MaintainSucceeded, settings.Schedule, settings.Timeout,
			"Maintain is failing or not running. Capture goes on, but small files pile up, and retention and checks wait. The last error names the cause and the remedy:", logs),
		found("LostFiles", deployed.LostFiles,
			"A table's file is missing or damaged. See which:", logs+` --filter-pattern '"a file is lost"'`, "Restore it, or repair:", repair(s)),
	}
	if deployed.HasChecks(s.Source) {
		alarms = append(alarms, found("Quality", deployed.InvalidTables,
			"A table has failed a data-quality check. Capture goes on. See the table and the checks:", logs+` --filter-pattern '"a check failed"'`))
	}
	b.addAlarms(subject{s.scope, deployed.DimensionSource, s.ID, settings.Schedule}, alarms...)
}

func (b *builder) addVerifyAlarms(s deployedSource, schedule time.Duration) {
	logs := tail(s.snapshot)
	b.addAlarms(subject{s.scope, deployed.DimensionSource, s.ID, schedule},
		found("Differences", deployed.Differences,
			"The lake differs from the database. See the tables:", logs+` --filter-pattern '"a table differs"'`, "Repair them:", repair(s)),
		noSuccess("VerifyNoSuccess", deployed.VerifySucceeded, schedule, s.AWS.Timeout,
			"Verify is failing for at least one table, or not running, so a difference would go unnoticed. The last error names the cause and the remedy:", logs),
	)
}

func (b *builder) addTargetAlarms(scope constructs.Construct, target *config.Target, loader function) {
	b.addAlarms(subject{scope, deployed.DimensionTarget, target.ID, target.Schedule},
		noSuccess("TargetNoSuccess", deployed.Succeeded, target.Schedule, target.AWS.Timeout,
			"Loading is failing or not running. The lake is not affected, and the target will catch up. The last error names the cause and the remedy:", tail(loader)),
		lagging("TargetLag", target.AWS.MaxLag,
			"The target is further behind the lake than max_lag. If the lag is not falling, shorten its schedule or raise its timeout and run cdk deploy. See the runs:", tail(loader)),
	)
}

// noSuccess waits out a run of the longest length, during which ticks find the work taken, and two more ticks.
func noSuccess(name string, metric deployed.Metric, schedule, timeout time.Duration, advice ...string) alarm {
	periods := int(math.Ceil(float64(timeout)/float64(schedule))) + 2
	return alarm{name, metric, "Sum", below, 1, periods, isBad, advice}
}

// found stays until a run counts none.
func found(name string, metric deployed.Metric, advice ...string) alarm {
	return alarm{name, metric, "Maximum", above, 0, 1, keepState, advice}
}

func lagging(name string, most time.Duration, advice ...string) alarm {
	return alarm{name, deployed.LagSeconds, "Minimum", above, most.Seconds(), 2, keepState, advice}
}

// command returns a line for the AWS CLI, about one resource in the stack's region.
func command(format, resource string) string {
	return "aws " + fmt.Sprintf(format, resource) + " --region " + *awscdk.Aws_REGION()
}

func tail(f function) string { return command("logs tail %s --since 1d", f.logs) }

func invoke(f function, payload string) string {
	return command("lambda invoke --function-name %s --cli-binary-format raw-in-base64-out --cli-read-timeout 900", f.name) + " --payload '" + payload + "' /dev/stdout"
}

func start(stateMachine string, input machine.Input) string {
	return command("stepfunctions start-execution --state-machine-arn %s", stateMachine) + " --input '" + *encode(input) + "'"
}

func (b *builder) addAlarms(s subject, alarms ...alarm) {
	label := deployed.Label(s.id)
	for _, a := range alarms {
		awscloudwatch.NewCfnAlarm(s.scope, &a.name, &awscloudwatch.CfnAlarmProps{
			AlarmDescription: describe(s.dimension+" "+label, a.name, a.advice...),
			AlarmActions:     references([]string{*b.topic.TopicArn()}),
			Namespace:        new(deployed.Namespace),
			MetricName:       new(string(a.metric)),
			Dimensions: &[]*awscloudwatch.CfnAlarm_DimensionProperty{
				{Name: new(deployed.DimensionStack), Value: &b.stack}, {Name: &s.dimension, Value: &label},
			},
			Statistic:          &a.statistic,
			ComparisonOperator: &a.comparison,
			Threshold:          &a.threshold,
			Period:             new(s.schedule.Seconds()),
			EvaluationPeriods:  jsii.Number(a.periods),
			TreatMissingData:   b.missingData(a),
		})
	}
}

func describe(about, name string, advice ...string) *string {
	return new(fmt.Sprintf("%s: see %s in Freshet's docs/runbook.md.\n%s", about, name, strings.Join(advice, "\n")))
}

// addMachineAlarm clears by itself, since an execution fails only once.
func (b *builder) addMachineAlarm(stateMachine string) {
	const name = "SnapshotFailed"
	count := func(id, metric string) *awscloudwatch.CfnAlarm_MetricDataQueryProperty {
		return &awscloudwatch.CfnAlarm_MetricDataQueryProperty{Id: &id, ReturnData: false, MetricStat: &awscloudwatch.CfnAlarm_MetricStatProperty{
			Period: jsii.Number(300), Stat: new("Sum"),
			Metric: &awscloudwatch.CfnAlarm_MetricProperty{
				Namespace: new("AWS/States"), MetricName: &metric,
				Dimensions: &[]*awscloudwatch.CfnAlarm_DimensionProperty{{Name: new("StateMachineArn"), Value: &stateMachine}},
			},
		}}
	}
	awscloudwatch.NewCfnAlarm(b.root, new(name), &awscloudwatch.CfnAlarmProps{
		AlarmDescription: describe("Snapshots", name,
			"An execution failed or timed out. Finished chunks are kept. Find it:",
			command("stepfunctions list-executions --state-machine-arn %s --max-items 5", stateMachine),
			"Read its cause with describe-execution, mend that, and go on:", start(stateMachine, machine.Input{})),
		AlarmActions: references([]string{*b.topic.TopicArn()}),
		Metrics: &[]*awscloudwatch.CfnAlarm_MetricDataQueryProperty{
			{Id: new("ended"), Expression: new("failed + timedOut"), Label: new("Failed or timed out"), ReturnData: true},
			count("failed", "ExecutionsFailed"), count("timedOut", "ExecutionsTimedOut"),
		},
		ComparisonOperator: new(above),
		Threshold:          jsii.Number(0),
		EvaluationPeriods:  jsii.Number(1),
		TreatMissingData:   new(isGood),
	})
}
