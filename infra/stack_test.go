package infra

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"

	"github.com/freshet-cdc/freshet/internal/deployed"
)

func full(t *testing.T) template { return synth(t, read(t, "testdata/full.yaml")) }

func TestDataIsPrivateAndOutlastsTheStack(t *testing.T) {
	tp := synth(t, simple)
	lake, signals, table := tp.one(t, "S3::Bucket", "Lake"), tp.one(t, "S3::Bucket", "Signals"), tp.one(t, "DynamoDB::Table", "")
	for _, r := range []resource{lake, tp.one(t, "S3::BucketPolicy", "Lake"), table} {
		equal(t, r.id+" on destroy and on replacement", r.DeletionPolicy+" "+r.UpdateReplacePolicy, "RetainExceptOnCreate Retain")
	}
	equal(t, "signals on destroy", signals.DeletionPolicy, "Delete")
	for name, bucket := range map[string]resource{"Lake": lake, "Signals": signals} {
		bucket.has(t, `"SSEAlgorithm":"AES256"`, `{"BlockPublicAcls":true,"BlockPublicPolicy":true,"IgnorePublicAcls":true,"RestrictPublicBuckets":true}`)
		tp.one(t, "S3::BucketPolicy", name).has(t, `{"Bool":{"aws:SecureTransport":"false"}},"Effect":"Deny"`, bucket.arn()+"/*")
	}
	lake.has(t, `"BucketName":"acme-lake"`, `"Rules":[{"AbortIncompleteMultipartUpload":{"DaysAfterInitiation":3},"Status":"Enabled"}]`)
	equal(t, "the lake keeps what compaction and erasure delete", strings.Contains(string(lake.Properties), "Versioning"), false)
	signals.has(t, `"EventBridgeEnabled":true`, `"ExpirationInDays":1`)
	table.has(t, `[{"AttributeName":"pk","KeyType":"HASH"},{"AttributeName":"sk","KeyType":"RANGE"}]`, `"AttributeName":"ttl"`, "PAY_PER_REQUEST")
}

func TestExistingResourcesAreLeftAlone(t *testing.T) {
	tp := synth(t, existing)
	for _, kind := range []string{"DynamoDB::Table", "SNS::Topic", "SNS::TopicPolicy", "EC2::VPCEndpoint", "EC2::SecurityGroupIngress"} {
		equal(t, kind, len(tp.all(kind)), 0)
	}
	equal(t, "the only bucket", tp.one(t, "S3::Bucket", "").id, tp.one(t, "S3::Bucket", "Signals").id)
	equal(t, "bucket policies", len(tp.all("S3::BucketPolicy")), 1)
	role := tp.role(t, "Sourceerpcapture")
	role.allows(t, "s3:PutObject", "arn:aws-cn:s3:::Old_Bucket/_freshet/erp/offset.json")
	role.allows(t, "dynamodb:PutItem", local("dynamodb", "table/runs"))
	tp.one(t, "CloudWatch::Alarm", "SourceerpHalted").has(t, `"AlarmActions":["arn:aws-cn:sns:cn-north-1:123456789012:ops"]`)
	equal(t, "outputs", tp.Outputs["Bucket"].Value+" "+tp.Outputs["Table"].Value, "Old_Bucket runs")
}

func TestFunctionsHaveTheirEnvironmentAndDefaults(t *testing.T) {
	tp := synth(t, simple)
	source := map[string]string{
		deployed.EnvConfig: deployed.ConfigFile, deployed.EnvStack: "freshet", deployed.EnvSource: "erp",
		deployed.EnvTable: tp.one(t, "DynamoDB::Table", "").ref(), deployed.EnvAsk: "s3://" + tp.one(t, "S3::Bucket", "Signals").ref() + "/ask/erp",
	}
	target := map[string]string{deployed.EnvConfig: deployed.ConfigFile, deployed.EnvStack: "freshet", deployed.EnvTarget: "athena"}
	upkeep := map[string]string{deployed.EnvConfig: deployed.ConfigFile, deployed.EnvStack: "freshet", deployed.EnvTable: source[deployed.EnvTable]}
	for _, c := range []struct {
		prefix, output string
		program        program
		environment    map[string]string
	}{
		{"Sourceerpcapture", "CaptureErp", capture, source}, {"Sourceerpsnapshot", "SnapshotErp", snapshot, source}, {"Targetathenaload", "LoadAthena", load, target},
		{"Upkeepmaintain", "Maintain", maintain, upkeep},
	} {
		r, logs := tp.one(t, "Lambda::Function", c.prefix), tp.one(t, "Logs::LogGroup", c.prefix)
		r.has(t, `"Architectures":["arm64"]`, `"Runtime":"provided.al2023"`, `"MemorySize":1024`, `"Timeout":900`,
			`"LogGroup":"`+logs.ref(), `"Role":"`+tp.one(t, "IAM::Role", c.prefix).arn())
		logs.has(t, `"RetentionInDays":30`)
		if got := tp.function(t, c.prefix).Environment.Variables; !maps.Equal(got, c.environment) {
			t.Errorf("%s: got %v, want %v", c.prefix, got, c.environment)
		}
		equal(t, c.output, tp.Outputs[c.output].Value, r.ref())
		equal(t, "the program", read(t, tp.asset(t, c.prefix), "bootstrap"), string(c.program)+" for arm64")
	}
	sameSet(t, "outputs", slices.Collect(maps.Keys(tp.Outputs)), "Bucket", "Table", "StateMachine", "Topic", "Dashboard", "CaptureErp", "SnapshotErp", "LoadAthena", "Maintain")
}

func TestSettingsReachTheirResources(t *testing.T) {
	tp := full(t)
	tp.one(t, "Lambda::Function", "Sourceerpsnapshot").has(t, `"MemorySize":2048`, `"Timeout":300`)
	tp.one(t, "Lambda::Function", "Sourcecrmeucapture").has(t, `"MemorySize":512`, `"Timeout":900`)
	tp.one(t, "Logs::LogGroup", "Targetathena").has(t, `"RetentionInDays":7`)
	tp.one(t, "S3::Bucket", "Lake").has(t, `"KMSMasterKeyID":"`+fullKey, `"BucketKeyEnabled":true`)
	tp.one(t, "DynamoDB::Table", "").has(t, `"KMSMasterKeyId":"`+fullKey)
	tp.one(t, "SNS::Subscription", "").has(t, `"Endpoint":"ops@example.com","Protocol":"email"`)
	for _, r := range slices.Concat(tp.all("S3::Bucket"), tp.all("Lambda::Function"), tp.all("Logs::LogGroup"), tp.all("EC2::VPCEndpoint"), tp.all("DynamoDB::Table")) {
		r.has(t, `{"Key":"team","Value":"data"}`)
	}

	tp.one(t, "Lambda::Function", "Upkeepmaintain").has(t, `"MemorySize":768`, `"Timeout":600`)

	tp = synth(t, strings.Replace(simple, "type: glue", "type: iceberg", 1)+"aws: {architecture: x86_64, memory_mb: 256}")
	equal(t, "the least memory of an Iceberg load", tp.function(t, "Targetathena").MemorySize, 512)
	equal(t, "the least memory of maintain", tp.function(t, "Upkeepmaintain").MemorySize, 512)
	sameSet(t, "architectures", tp.function(t, "Targetathena").Architectures, "x86_64")
	equal(t, "the program", read(t, tp.asset(t, "Targetathena"), "bootstrap"), "load for x86_64")
}

func TestSchedulesTickOnceAndSayForWhom(t *testing.T) {
	for _, c := range []struct {
		tp                    template
		prefix, rate, payload string
		age                   int
	}{
		{synth(t, simple), "Sourceerpcapture", "rate(5 minutes)", `{"source":"erp"}`, 300},
		{synth(t, simple+"aws: {schedule: 2m}"), "Targetathenaload", "rate(2 minutes)", `{"target":"athena"}`, 120},
		{full(t), "Sourcecrmeucapture", "rate(1 minute)", `{"source":"crm_eu"}`, 60},
		{full(t), "Targetathenaload", "rate(60 minutes)", `{"target":"athena"}`, 300},
		{synth(t, simple), "Upkeepmaintain", "rate(60 minutes)", `{}`, 300},
		{synth(t, simple), "Sourceerpsnapshot", "rate(60 minutes)", `{"source":"erp","verify":{"scheduled":true}}`, 300},
		{full(t), "Upkeepmaintain", "rate(120 minutes)", `{}`, 300},
		{full(t), "Sourceerpsnapshot", "rate(2 minutes)", `{"source":"erp","verify":{"scheduled":true}}`, 120},
	} {
		f, rule := c.tp.one(t, "Lambda::Function", c.prefix), c.tp.one(t, "Events::Rule", c.prefix)
		rule.has(t, `"ScheduleExpression":"`+c.rate, `"State":"ENABLED"`, `"Arn":"`+f.arn(), fmt.Sprintf(`"Input":%q`, c.payload))
		c.tp.one(t, "Lambda::Permission", c.prefix).has(t, f.ref(), `"Principal":"events.amazonaws.com"`, `"SourceArn":"`+rule.arn())
		c.tp.one(t, "Lambda::EventInvokeConfig", c.prefix).has(t, f.ref(), fmt.Sprintf(`"MaximumEventAgeInSeconds":%d,"MaximumRetryAttempts":0`, c.age))
	}
}

func TestOnlyASourceThatIsVerifiedHasThatScheduleAndItsAlarms(t *testing.T) {
	for _, key := range []string{"verify: {every: never}", "mode: snapshot"} {
		tp := synth(t, strings.Replace(simple, "erp: {", "erp: {"+key+", ", 1))
		for id := range tp.Resources {
			if found := regexp.MustCompile(`snapshot(Schedule|Permission)|Differences|Verify`).FindString(id); found != "" {
				t.Errorf("with %s the stack has %s", key, id)
			}
		}
		// It can still be verified by hand.
		tp.role(t, "Sourceerpsnapshot").allows(t, "s3:GetObject", tp.one(t, "S3::Bucket", "Lake").arn()+"/ods/erp_shop__orders/dt=2024-04-01/1.parquet")
	}
}

func TestAsksStartTheMachine(t *testing.T) {
	tp := full(t)
	stateMachine, signals := tp.one(t, "StepFunctions::StateMachine", ""), tp.one(t, "S3::Bucket", "Signals")
	for id, prefix := range map[string]string{"erp": "Sourceerp", "crm_eu": "Sourcecrmeu", "订单": "Source" + deployed.Label("订单")} {
		rule, f := tp.one(t, "Events::Rule", prefix+"Ask"), tp.one(t, "Lambda::Function", prefix+"snapshot")
		keys := strings.TrimPrefix(tp.function(t, prefix+"snapshot").Environment.Variables[deployed.EnvAsk], "s3://"+signals.ref()+"/") + "/"
		rule.has(t, `"detail":{"bucket":{"name":["`+signals.ref()+`"]},"object":{"key":[{"prefix":"`+keys+`"}]}},"detail-type":["Object Created"],"source":["aws.s3"]`,
			`"Arn":"`+stateMachine.ref(), fmt.Sprintf(`"Input":%q`, `{"source":"`+id+`","automatic":true}`), tp.one(t, "IAM::Role", "Asks").arn())
		tp.role(t, prefix+"snapshot").allows(t, "s3:PutObject", signals.arn()+"/"+keys+"x")
		tp.role(t, "Snapshots").allows(t, "lambda:InvokeFunction", f.arn())
		stateMachine.has(t, f.arn())
		if !slices.Contains(tp.one(t, "Events::Rule", prefix+"capture").DependsOn, rule.id) {
			t.Errorf("the first tick of %s could ask before anything listens", id)
		}
	}
	tp.role(t, "Asks").allows(t, "states:StartExecution", stateMachine.ref())
	tp.role(t, "Snapshots").refuses(t, "lambda:InvokeFunction", tp.one(t, "Lambda::Function", "Sourceerpcapture").arn())
	tp.role(t, "Sourceerpcapture").allows(t, "s3:DeleteObject", signals.arn()+"/ask/erp/x")
	tp.role(t, "Sourceerpcapture").refuses(t, "s3:PutObject", signals.arn()+"/ask/crm_eu/x")
	// Its snapshots start by hand.
	tp.role(t, "Sourcecrmeucapture").refuses(t, "s3:PutObject", signals.arn()+"/ask/crm_eu/x")
	equal(t, "where a manual source's capture asks", tp.function(t, "Sourcecrmeucapture").Environment.Variables[deployed.EnvAsk], "")
}

func TestTemplateFitsAnyPartitionAndANewAccount(t *testing.T) {
	tp := synth(t, read(t, "../examples/freshet.yaml"))
	for _, unwanted := range []string{`arn:aws`, `(us|eu|cn|ap)-[a-z-]+-\d`, `"\d{12}"`, `ReservedConcurren|ProvisionedConcurren`, `Custom::|CustomResource`, `NatGateway`} {
		if found := regexp.MustCompile(unwanted).FindString(tp.text); found != "" {
			t.Errorf("the template has %s", found)
		}
	}
	if manifest := read(t, tp.dir, "manifest.json"); strings.Contains(manifest, `"missing"`) {
		t.Errorf("the app wants a lookup: %s", manifest)
	}
}

func TestAThousandTablesDoNotGrowTheTemplate(t *testing.T) {
	const head = "lake: s3://acme-lake\nsources:\n  erp:\n    url: mysql://cdc@db/shop\n    table_options:\n"
	var options strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&options, "      customer_orders_%04d: {key: [id], partition_by: created_at}\n", i)
	}
	tp := synth(t, head+options.String())
	equal(t, "the template's size", len(tp.text), len(synth(t, head).text))
	equal(t, "tables in the package", len(tp.packagedConfig(t, "Sourceerpcapture").Sources[0].TableOptions), 1000)
}

func TestTheMostSourcesFitCloudFormation(t *testing.T) {
	sources := func(n int) string {
		text := "lake: s3://acme-lake/ods\nsources:\n"
		for i := range n {
			text += fmt.Sprintf("  a_source_with_a_long_name_%d: {url: 'mysql://cdc@db/shop', password: 'secretsmanager:erp', hash_key: 'ssm:/key', snapshot: {url: 'mysql://r:iam@r:3307'},"+
				" table_options: {orders: {checks: {size: {min: 1}}}}}\n", i)
		}
		_, aws, _ := strings.Cut(read(t, "testdata/full.yaml"), "\naws:")
		return text + "aws:" + aws
	}
	tp := synth(t, sources(mostParts))
	t.Logf("%d resources, %d outputs, %d bytes", len(tp.Resources), len(tp.Outputs), len(tp.text))
	if len(tp.Resources) > 500 || len(tp.Outputs) > 200 || len(tp.text) > 1_000_000 {
		t.Error("that is more than CloudFormation takes")
	}
	if got := refusal(t, sources(mostParts+1)); !strings.Contains(got, fmt.Sprint(mostParts+1, " sources and targets")) || !strings.Contains(got, "aws.stack") {
		t.Errorf("one more: %s", got)
	}
}

func TestIdsThatLookAlikeStayApart(t *testing.T) {
	tp := synth(t, "lake: s3://acme-lake\nsources: {a1: &s {url: 'mysql://cdc@db/shop'}, a_1: *s, _: *s}")
	equal(t, "functions", len(tp.all("Lambda::Function")), 7)
	equal(t, "outputs", len(tp.Outputs), 5+7)
}

func TestConstructJoinsAnotherApp(t *testing.T) {
	app, stack := newStack(t)
	vpc := awsec2.NewVpc(stack, new("Vpc"), nil)
	place := &VPC{ID: *vpc.VpcId(), DatabaseSecurityGroups: []string{*vpc.VpcDefaultSecurityGroup()}}
	for _, subnet := range *vpc.PrivateSubnets() {
		place.Subnets, place.RouteTables = append(place.Subnets, *subnet.SubnetId()), append(place.RouteTables, *subnet.RouteTable().RouteTableId())
	}
	pipeline, err := newPipeline(stack, "Pipeline", Props{Config: write(t, "freshet.yaml", simple), VPC: place}, skipBuild)
	must(t, err)
	_, err = newPipeline(stack, "Other", Props{Config: write(t, "freshet.yaml", existing)}, skipBuild)
	must(t, err)
	pipeline.Bucket.GrantRead(awsiam.NewUser(stack, new("Analyst"), nil), nil)
	awscdk.NewCfnOutput(stack, new("Pager"), &awscdk.CfnOutputProps{Value: pipeline.Topic.TopicArn()})

	tp := readTemplate(t, *app.Synth(nil).Directory())
	sameSet(t, "subnets", tp.function(t, "PipelineSourceerpcapture").VpcConfig.SubnetIds,
		tp.one(t, "EC2::Subnet", "VpcPrivateSubnet1").ref(), tp.one(t, "EC2::Subnet", "VpcPrivateSubnet2").ref())
	tp.one(t, "EC2::VPCEndpoint", "PipelineNetworkVpc0S3").has(t, tp.one(t, "EC2::VPC", "").ref(), tp.one(t, "EC2::RouteTable", "VpcPrivateSubnet2").ref())
	tp.one(t, "IAM::Policy", "Analyst").has(t, tp.one(t, "S3::Bucket", "PipelineLake").arn())
	equal(t, "the topic", tp.Outputs["Pager"].Value, tp.one(t, "SNS::Topic", "").ref())
}
