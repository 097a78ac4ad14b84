package config

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const deployable = "lake: s3://acme/ods\nsources:\n  erp:\n    url: mysql://cdc@db/shop\n"

func TestAWSKeys(t *testing.T) {
	t.Setenv("SUBNETS", "subnet-0000000a, subnet-0000000b,subnet-0000000a")
	c, err := Parse([]byte(deployable+`    aws: {timeout: 90s, vpc: none}
aws:
  stack: Freshet-2
  schedule: 1h
  alarm_email: ops@example.com
  alarm_topic: arn:aws-us-gov:sns:us-gov-west-1:123456789012:ops
  existing_bucket: yes
  kms_key: arn:aws:kms:us-east-1:123456789012:key/mrk-1234
  tags: {Cost centre: 7}
  log_retention_days: 90
  architecture: X86_64
  maintain: {schedule: 2h, memory_mb: 2048, timeout: 10m}
  memory_mb: 512
  max_lag: 2h
  vpc:
    id: vpc-0000000a
    subnets: ${SUBNETS}
    route_tables: [rtb-0000000a]
    security_groups: [sg-0000000a]
    database_security_groups: [sg-0000000d]
    existing_endpoints: [s3, SSM]
`), "freshet.yaml")
	if err != nil {
		t.Fatal(err)
	}
	want := AWS{
		Stack: "Freshet-2", Schedule: time.Hour, AlarmEmail: "ops@example.com", AlarmTopic: "arn:aws-us-gov:sns:us-gov-west-1:123456789012:ops",
		ExistingBucket: true, KMSKey: "arn:aws:kms:us-east-1:123456789012:key/mrk-1234", Tags: map[string]string{"Cost centre": "7"},
		LogRetentionDays: 90, Architecture: AMD64, Maintain: Maintain{Schedule: 2 * time.Hour, MemoryMB: 2048, Timeout: 10 * time.Minute},
		Defaults: Function{MemoryMB: 512, MaxLag: 2 * time.Hour, VPC: &VPC{
			ID: "vpc-0000000a", Subnets: []string{"subnet-0000000a", "subnet-0000000b"}, RouteTables: []string{"rtb-0000000a"},
			SecurityGroups: []string{"sg-0000000a"}, DatabaseSecurityGroups: []string{"sg-0000000d"}, ExistingEndpoints: []Endpoint{S3Endpoint, SSMEndpoint},
		}},
	}
	if !reflect.DeepEqual(c.AWS, want) {
		t.Errorf("got %+v, want %+v", c.AWS, want)
	}
	if got, want := c.Sources[0].AWS, (Function{Timeout: 90 * time.Second, VPC: &VPC{}}); !reflect.DeepEqual(got, want) {
		t.Errorf("the source's: got %+v, want %+v", got, want)
	}
}

func TestWhatCannotBeDeployed(t *testing.T) {
	const secret = "hunter2"
	t.Setenv("SECRET", secret)
	t.Setenv("URL", "mysql://cdc:"+secret+"@db/shop")
	t.Setenv("LATIN1", "caf\xe9")
	url := func(text string) string { return strings.Replace(deployable, "mysql://cdc@db/shop", text, 1) }
	aws := func(keys string) string { return deployable + "aws: {" + keys + "}" }
	for _, c := range []struct {
		config string
		line   int
		want   string
	}{
		{deployable + "    password: " + secret, 5, "secretsmanager:NAME"},
		{deployable + "    password: ${SECRET}", 5, "secretsmanager:NAME"},
		{deployable + "    hash_key: ${SECRET}", 5, "hash_key: a deployment refuses"},
		{deployable + "    password: iam\n    snapshot:\n      url: mysql://r:" + secret + "@replica", 7, "the source's password"},
		{deployable + "  crm: {url: 'mysql://cdc@db/crm', password: " + secret + "}", 5, "a deployment refuses"},
		{url("mysql://cdc:" + secret + "@db/shop"), 4, "url: a deployment refuses"},
		{url("${URL}"), 4, "url: a deployment refuses"},
		{strings.Replace(deployable, "s3://acme/ods", "./lake", 1), 1, "cannot use a directory"},
		{strings.Replace(deployable, "acme", "My_Lake", 1), 1, "would not create a bucket"},
		{strings.Replace(deployable, "acme/", "acme//", 1), 1, "an empty, . or .. part"},
		{deployable + "    table_options: {orders: {where: '${LATIN1}'}}", 0, "UTF-8"},
		{deployable + "targets:\n  athena: {type: glue, database: ods, schedule: 24h}", 6, "1m to 8h"},
		{aws("schedule: 30s"), 5, "1m to 8h"},
		{aws("timeout: 16m"), 5, "15m"},
		{aws("memory_mb: 1GB"), 5, "128 to 10240"},
		{aws("maintain: {memory_mb: 256}"), 5, "512 to 10240"},
		{aws("maintain: {schedule: 1d}"), 5, "1m to 8h"},
		{aws("stack: my_stack"), 5, "a stack's name"},
		{aws("alarm_email: 'a@example.com, b@example.com'"), 5, "one email address"},
		{aws("alarm_topic: ops"), 5, "SNS topic"},
		{aws("dynamodb_table: 'arn:aws:s3:::acme'"), 5, "a DynamoDB table's name or ARN"},
		{aws("kms_key: alias/lake"), 5, "describe-key"},
		{aws("log_retention_days: 10"), 5, "7 14 30"},
		{aws("tags: {'aws:team': data}"), 5, "tag's name"},
		{aws("tags: {team: 'R&D'}"), 5, "tag's value"},
		{aws("vpc: vpc-0000000a"), 5, "the word none"},
		{aws("vpc: {id: vpc-0000000a}"), 5, "an id and subnets"},
		{aws("vpc: {id: vpc-0000000a, subnets: [sg-0000000a]}"), 5, "the id of a subnet"},
		{aws("vpc: {id: vpc-0000000a, subnets: subnet-0000000a, existing_endpoints: [sqs]}"), 5, "s3, dynamodb"},
		{aws("vpc: {id: vpc-0000000a, subnets: subnet-0000000a, security_groups: [sg-00000001, sg-00000002, sg-00000003, sg-00000004, sg-00000005]}"), 5, "at most four"},
	} {
		_, text, err := ParseForDeployment([]byte(c.config), "freshet.yaml")
		var fault *Error
		if !errors.As(err, &fault) || fault.File != "freshet.yaml" || fault.Line != c.line || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s\ngot %v, want %q on line %d", c.config, err, c.want, c.line)
		} else if text != nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%s\nthe secret got out: %v %s", c.config, err, text)
		}
	}
}

// A new kind of secret would reach the functions' code unless checkDeployable learnt of it.
func TestDeploymentKnowsEverySecret(t *testing.T) {
	var found []string
	var walk func(path string, of reflect.Type)
	walk = func(path string, of reflect.Type) {
		switch {
		case of == reflect.TypeFor[Secret]():
			found = append(found, path)
		case of.Kind() == reflect.Pointer, of.Kind() == reflect.Slice, of.Kind() == reflect.Map:
			walk(path, of.Elem())
		case of.Kind() == reflect.Struct:
			for field := range of.Fields() {
				walk(path+"."+field.Name, field.Type)
			}
		}
	}
	walk("", reflect.TypeFor[Config]())
	checked := []string{
		".Sources.URL.Password", ".Sources.HashKey", ".Sources.Snapshot.URL.Password",
		".Targets.ClickHouse.Password", ".Targets.Snowflake.PrivateKey", ".Targets.BigQuery.Credentials", ".Targets.Export.Credentials",
	}
	if !slices.Equal(found, checked) {
		t.Errorf("a Config has the secrets %q, and a deployment checks %q", found, checked)
	}
}

// frozenConfig returns what a function reads, in an environment without these variables.
func frozenConfig(config string, variables map[string]string) (text string, want, got *Config, err error) {
	for name, value := range variables {
		os.Setenv(name, value)
	}
	want, frozen, err := ParseForDeployment([]byte(config), "freshet.yaml")
	for name := range variables {
		os.Unsetenv(name)
	}
	if err == nil {
		got, err = Parse(frozen, "the package")
	}
	return string(frozen), want, got, err
}

func TestFrozenConfigNeedsNoEnvironmentAndHasNoComments(t *testing.T) {
	text, want, got, err := frozenConfig(`
lake: s3://${FROZEN_BUCKET}/ods # The old password was hunter2.
sources:
  erp: &erp
    url: mysql://cdc@db/shop?ca=rds.pem
    password: ${FROZEN_PASSWORD}
    exclude: []
    snapshot:
    table_options:
      orders:
        where: |
          note <> '$${HOME} $$${x}' # not a comment
          AND ${FROZEN_MORE}
        columns: {"null": drop, "a: b": text, "<<": text, 007: drop}
  crm:
    <<: [{password: iam}, {password: hunter2}, *erp]
    url: mysql://cdc@db/crm
`, map[string]string{"FROZEN_BUCKET": "acme", "FROZEN_PASSWORD": "ssm:/erp", "FROZEN_MORE": "x = '${y}'"})
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(got, want) || strings.Contains(text, "hunter2") {
		t.Errorf("got %+v, want %+v, from\n%s", got, want, text)
	}
	if got, want := got.Sources[0].Options("shop", "orders").Where, "note <> '${HOME} $${x}' # not a comment\nAND x = '${y}'"; got != want {
		t.Errorf("where: got %q, want %q", got, want)
	}
}

func TestFrozenConfigKeepsAnyText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		awkward := rapid.SampledFrom([]string{"$", "${", "$${", "}", `\`, `"`, "'", " #", ": ", "\n", "\t", "\r", "  ", "\u0085", "\u2028", "\ufeff", "null"})
		pieces := rapid.SliceOf(rapid.OneOf(awkward, rapid.String())).Draw(t, "pieces")
		where := "a" + strings.ReplaceAll(strings.Join(pieces, ""), "\x00", "") + "z"
		text, _, got, err := frozenConfig(deployable+"    table_options: {orders: {where: '${FROZEN_WHERE}'}}", map[string]string{"FROZEN_WHERE": where})
		if err != nil || got.Sources[0].Options("shop", "orders").Where != where {
			t.Fatalf("%q was not kept: %v\n%s", where, err, text)
		}
	})
}

func TestFrozenConfigHasRoomForAThousandTables(t *testing.T) {
	var tables, options strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&tables, "      - shop.customer_orders_%04d\n", i)
		fmt.Fprintf(&options, "      shop.customer_orders_%04d: {key: [id], partition_by: created_at, columns: {card: drop}}\n", i)
	}
	_, want, got, err := frozenConfig(deployable+"    tables:\n"+tables.String()+"    table_options:\n"+options.String(), nil)
	if err != nil {
		t.Fatal(err)
	}
	if len(got.Sources[0].TableOptions) != 1000 || !reflect.DeepEqual(got, want) {
		t.Error("the tables were not all kept")
	}
}
