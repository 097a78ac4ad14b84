package infra

import (
	"encoding/csv"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"

	"github.com/freshet-cdc/freshet/internal/rig"
)

func checked(t *testing.T) map[string]string {
	return map[string]string{"example": read(t, "../examples/freshet.yaml"), "full": read(t, "testdata/full.yaml"), "existing": existing, "warehouses": warehouses}
}

func TestCdkNagFindsNothingUnexplained(t *testing.T) {
	for name, text := range checked(t) {
		t.Run(name, func(t *testing.T) {
			app, stack := newStack(t)
			_, err := newPipeline(stack, "Default", Props{Config: write(t, "freshet.yaml", text)}, skipBuild)
			must(t, err)
			// This shows that the rules ran.
			awss3.NewBucket(stack, new("Careless"), nil)
			awscdk.Aspects_Of(app).Add(cdknag.NewAwsSolutionsChecks(nil), nil)
			reports, err := filepath.Glob(filepath.Join(*app.Synth(nil).Directory(), "*NagReport.csv"))
			if len(reports) != 1 {
				t.Fatalf("cdk-nag's reports: %q, %v", reports, err)
			}
			rows, err := csv.NewReader(strings.NewReader(read(t, reports[0]))).ReadAll()
			must(t, err)
			careless := 0
			for _, row := range rows[1:] {
				switch resource, verdict := row[1], row[2]; {
				case verdict == "Compliant", verdict == "Suppressed":
				case strings.Contains(resource, "Careless"):
					careless++
				default:
					t.Error(row)
				}
			}
			if careless == 0 {
				t.Error("cdk-nag passed a bucket with no policy and no logs")
			}
		})
	}
}

func TestCfnLintFindsNothing(t *testing.T) {
	bin, err := rig.ToolCfnLint.Install()
	must(t, err)
	// W3005 is the DependsOn that the CDK adds beside a reference. The package's own cfn-lint script does not start.
	args := []string{"-c", "from cfnlint.runner import main; main()", "--ignore-checks", "W3005",
		"--regions", "us-east-1", "cn-north-1", "us-gov-west-1", "--template"}
	for _, text := range checked(t) {
		args = append(args, filepath.Join(synth(t, text).dir, "freshet.template.json"))
	}
	if out, err := exec.Command(filepath.Join(bin, "python"), args...).CombinedOutput(); err != nil {
		t.Errorf("cfn-lint: %v\n%s", err, out)
	}
}

const existing = `
lake: s3://Old_Bucket
sources:
  erp: {url: "mysql://cdc@db.internal/shop", password: "secretsmanager:prod/erp"}
aws:
  existing_bucket: true
  dynamodb_table: runs
  alarm_topic: arn:aws-cn:sns:cn-north-1:123456789012:ops
  vpc: {id: vpc-0000000a, subnets: [subnet-0000000a], existing_endpoints: all}
`
