package infra

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/cost"
)

// varied has each thing that changes what is billed by the month.
const varied = `
lake: s3://acme-lake/ods
aws:
  vpc: {id: vpc-0000000a, subnets: [subnet-0000000a, subnet-0000000b, subnet-0000000c], route_tables: [rtb-0000000a]}
sources:
  a_own:
    url: mongodb://cdc@docs.internal/app
    password: secretsmanager:prod/app
    verify: {every: never}
    aws: {vpc: {id: vpc-0000000a, subnets: [subnet-0000000d], route_tables: [rtb-0000000a]}}
  erp:
    url: mysql://cdc@db.internal/shop
    password: secretsmanager:prod/erp
    hash_key: ssm:/prod/pepper
    verify: {every: 30m}
    table_options: {orders: {checks: {size: {min: 1}}}}
  reached:
    url: mysql://cdc@old.internal/shop
    password: ssm:/prod/old
    aws: {vpc: {id: vpc-0000000b, subnets: [subnet-0000001a], existing_endpoints: [all]}}
  signed: {url: "postgres://cdc@pg.internal/crm", password: iam}
targets:
  athena: {type: glue, database: ods, schedule: 20m}
  ice:
    type: iceberg
    database: ice
    aws: {vpc: {id: vpc-0000000c, subnets: [subnet-0000002a, subnet-0000002b], route_tables: [rtb-0000002a]}}
`

// Memory and schedules come from the same code in both.
func TestCostCountsWhatTheTemplateHas(t *testing.T) {
	for _, text := range []string{simple, varied} {
		tp, want := synth(t, text), map[string]float64{}
		for _, r := range tp.all("CloudWatch::Alarm") {
			want["cloudwatch_alarm_metrics"] += float64(max(1, strings.Count(string(r.Properties), `"MetricStat"`)))
			if strings.Contains(string(r.Properties), `"Namespace":"Freshet"`) {
				want["cloudwatch_metrics"]++
			}
		}
		// Changes and PendingSnapshots have no alarm.
		want["cloudwatch_metrics"] += 2 * float64(strings.Count(text, "url:"))
		want["cloudwatch_dashboards"] = float64(len(tp.all("CloudWatch::Dashboard")))
		want["endpoint_zone_hours"] = 0
		for _, r := range tp.all("EC2::VPCEndpoint") {
			want["endpoint_zone_hours"] += 730 * float64(len(properties[struct{ SubnetIDs []string }](t, r).SubnetIDs))
		}
		for _, r := range tp.all("Events::Rule") {
			if rate := regexp.MustCompile(`rate\((\d+) minute`).FindSubmatch(r.Properties); rate != nil {
				minutes, err := strconv.ParseFloat(string(rate[1]), 64)
				must(t, err)
				want["eventbridge_scheduled_events"] += 730 * 60 / minutes
			}
		}

		cfg, err := config.Parse([]byte(text), "freshet.yaml")
		must(t, err)
		prices, err := cost.LoadPrices("")
		must(t, err)
		var workloads []cost.Workload
		for range cfg.Sources {
			workloads = append(workloads, cost.Workload{Tables: 1, RowBytes: 1})
		}
		estimate, err := cost.Monthly(cfg, workloads, prices)
		must(t, err)
		got := map[string]float64{}
		for _, line := range estimate.Lines {
			got[line.Item] += line.Quantity
		}
		for item, n := range want {
			equal(t, item, fmt.Sprintf("%.3f", got[item]), fmt.Sprintf("%.3f", n))
		}

		free := regexp.MustCompile(`^AWS::(IAM::.*|EC2::SecurityGroup.*|SNS::.*|S3::BucketPolicy|Lambda::(Permission|EventInvokeConfig))$`)
		counted := regexp.MustCompile(`^AWS::(CloudWatch::(Alarm|Dashboard)|EC2::VPCEndpoint|Events::Rule|Lambda::Function|Logs::LogGroup|S3::Bucket|DynamoDB::Table|StepFunctions::StateMachine)$`)
		for _, r := range tp.Resources {
			if !free.MatchString(r.Type) && !counted.MatchString(r.Type) {
				t.Errorf("the estimate knows nothing of %s", r.Type)
			}
		}
	}
}
