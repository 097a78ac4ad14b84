package infra

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/deployed"
)

const fullKey = "arn:aws-cn:kms:cn-north-1:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab"

func local(service, resource string) string {
	return strings.Join([]string{"arn:aws-cn", service, region, account, resource}, ":")
}

// patterns is a policy's string, or list of strings.
type patterns []string

func (p *patterns) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		text = []byte("[" + string(text) + "]")
	}
	return json.Unmarshal(text, (*[]string)(p))
}

func (p patterns) match(text string) bool {
	wild := strings.NewReplacer(`\$\{\*\}`, `\*`, `\$\{\?\}`, `\?`, `\$\{\$\}`, `\$`, `\*`, `.*`, `\?`, `.`)
	return slices.ContainsFunc(p, func(one string) bool {
		return regexp.MustCompile("^" + wild.Replace(regexp.QuoteMeta(one)) + "$").MatchString(text)
	})
}

type statement struct {
	Action, Resource patterns
	Condition        map[string]map[string]patterns
}

// role has only statements that allow.
type role []statement

func (tp template) role(t *testing.T, prefix string) role {
	t.Helper()
	p := properties[struct {
		ManagedPolicyArns []string
		Policies          []struct{ PolicyDocument struct{ Statement role } }
	}](t, tp.one(t, "IAM::Role", prefix))
	if len(p.ManagedPolicyArns) > 0 || len(p.Policies) != 1 || len(tp.all("IAM::Policy")) > 0 {
		t.Fatalf("%s has rights outside its one policy", prefix)
	}
	return p.Policies[0].PolicyDocument.Statement
}

// permits takes the request's context as keys and values in turn.
func (r role) permits(action, resource string, context []string) bool {
	return slices.ContainsFunc(r, func(s statement) bool {
		for operator, keys := range s.Condition {
			for key, wanted := range keys {
				i := slices.Index(context, key)
				if i < 0 && !strings.HasPrefix(operator, "ForAllValues:") || i >= 0 && !wanted.match(context[i+1]) {
					return false
				}
			}
		}
		return s.Action.match(action) && s.Resource.match(resource)
	})
}

func (r role) allows(t *testing.T, action, resource string, context ...string) {
	t.Helper()
	if !r.permits(action, resource, context) {
		t.Errorf("%s on %s %q is refused", action, resource, context)
	}
}

func (r role) refuses(t *testing.T, action, resource string, context ...string) {
	t.Helper()
	if r.permits(action, resource, context) {
		t.Errorf("%s on %s %q is allowed", action, resource, context)
	}
}

func (r role) services() (names []string) {
	for _, s := range r {
		for _, action := range s.Action {
			service, _, _ := strings.Cut(action, ":")
			names = union(names, service)
		}
	}
	return names
}

func TestASourceWritesOnlyItsOwnPartOfTheLake(t *testing.T) {
	tp := synth(t, simple)
	bucket, table := tp.one(t, "S3::Bucket", "Lake").arn(), tp.one(t, "DynamoDB::Table", "").arn()
	for _, prefix := range []string{"Sourceerpcapture", "Sourceerpsnapshot"} {
		r, published := tp.role(t, prefix), bucket+"/ods/erp_shop__orders/dt=2024-04-01/hour=05/1.parquet"
		sameSet(t, "services", r.services(), "s3", "dynamodb", "secretsmanager", "kms", "logs")
		r.allows(t, "s3:ListBucket", bucket)
		for _, action := range []string{"s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"} {
			r.allows(t, action, bucket+"/ods/_freshet/erp/work/1")
			for _, other := range []string{"/ods/_freshet/erp2/offset.json", "/ods/crm_shop__orders/dt=2024-04-01/1.parquet", "/ods/_freshet/.directories/crm_a__b.json", "/ods2/_freshet/erp/x"} {
				r.refuses(t, action, bucket+other)
			}
		}
		r.allows(t, "s3:PutObject", published)
		r.allows(t, "s3:DeleteObject", published)
		equal(t, prefix+" reads rows", r.permits("s3:GetObject", published, nil), prefix == "Sourceerpsnapshot")
		r.allows(t, "s3:PutObject", bucket+"/ods/_freshet/.directories/erp_shop__orders.json")
		r.allows(t, "dynamodb:PutItem", table, "dynamodb:LeadingKeys", "erp")
		r.refuses(t, "dynamodb:PutItem", table, "dynamodb:LeadingKeys", "crm")
		r.allows(t, "logs:PutLogEvents", local("logs", "log-group:"+tp.one(t, "Logs::LogGroup", prefix).ref()+":log-stream:x"))
		r.refuses(t, "logs:PutLogEvents", local("logs", "log-group:"+tp.one(t, "Logs::LogGroup", "Target").ref()+":log-stream:x"))
	}
}

func TestATargetWritesOnlyItsCursorsAndItsDatabase(t *testing.T) {
	tp := synth(t, simple)
	r, lake := tp.role(t, "Targetathena"), tp.one(t, "S3::Bucket", "Lake").arn()+"/ods/"
	sameSet(t, "services", r.services(), "s3", "glue", "logs")
	for _, key := range []string{"offset.json", "schemas/ab.json", "manifests/1.json", "inventory.json", "lists/a.json", "targets/athena.json", "targets/athena.lease.json"} {
		r.allows(t, "s3:GetObject", lake+"_freshet/.reports/"+key)
		r.allows(t, "s3:GetObject", lake+"_freshet/erp/"+key)
	}
	for _, rows := range []string{"erp_shop__orders/dt=2024-04-01/1.parquet", "_freshet/erp/held/ab-1/1", "_freshet/erp/work/1"} {
		r.refuses(t, "s3:GetObject", lake+rows)
	}
	for _, action := range []string{"s3:PutObject", "s3:DeleteObject"} {
		r.allows(t, action, lake+"_freshet/erp/targets/athena.json")
		r.refuses(t, action, lake+"_freshet/erp/targets/athena2.json")
		r.refuses(t, action, lake+"_freshet/erp/offset.json")
		r.refuses(t, action, lake+"erp_shop__orders/dt=2024-04-01/1.parquet")
	}
	for _, resource := range []string{"catalog", "database/ods", "table/ods/orders"} {
		r.allows(t, "glue:CreateTable", local("glue", resource))
	}
	r.refuses(t, "glue:DeleteTable", local("glue", "table/ods2/orders"))
	r.refuses(t, "glue:DeleteDatabase", local("glue", "database/ods"))
}

const orders = "erp_shop__orders/dt=2024-04-01/1.parquet"

func reportFiles() []string {
	return []string{"job_history/dt=2024-04-01/1.parquet", "data_quality_metrics/dt=2024-04-01/1.parquet", "data_quality_summary/dt=2024-04-01/1.parquet"}
}

func TestIcebergReadsTheLakeAndWritesOnlyItsOwnTables(t *testing.T) {
	tp := full(t)
	r, lake := tp.role(t, "Targetcurrent"), tp.one(t, "S3::Bucket", "Lake").arn()+"/ods/"
	for _, key := range append(reportFiles(), orders, "_freshet/erp/offset.json") {
		r.allows(t, "s3:GetObject", lake+key)
		r.refuses(t, "s3:PutObject", lake+key)
		r.refuses(t, "s3:DeleteObject", lake+key)
	}
	for action := range strings.FieldsSeq(manage) {
		for _, own := range []string{"_iceberg/current/a/data/1.parquet", "_freshet/erp/jobs/target-current/1", "_freshet/.reports/jobs/target-current/1"} {
			r.allows(t, action, lake+own)
		}
		for _, other := range []string{"_iceberg/current2/a/data/1.parquet", "_freshet/erp/jobs/verify/1", "_freshet/erp/held/ab-1/1"} {
			r.refuses(t, action, lake+other)
		}
	}
	r.allows(t, "glue:UpdateTable", local("glue", "table/now/orders"))
	r.refuses(t, "glue:UpdateTable", local("glue", "table/ods/orders"))
	r.refuses(t, "glue:BatchCreatePartition", local("glue", "table/now/orders"))
}

func TestMaintainReachesEverySourceAndTargetButNoDatabase(t *testing.T) {
	tp := synth(t, simple+"  current: {type: iceberg, database: now}")
	r, lake, table := tp.role(t, "Upkeepmaintain"), tp.one(t, "S3::Bucket", "Lake").arn()+"/ods/", tp.one(t, "DynamoDB::Table", "").arn()
	sameSet(t, "services", r.services(), "s3", "dynamodb", "glue", "logs")
	for _, action := range []string{"s3:GetObject", "s3:PutObject", "s3:DeleteObject"} {
		for _, key := range append(reportFiles(), orders, "_freshet/erp/targets/athena.json", "_freshet/.reports/offset.json", "_iceberg/current/a/1") {
			r.allows(t, action, lake+key)
		}
		for _, key := range []string{"crm_shop__orders/dt=2024-04-01/1.parquet", "_freshet/crm/offset.json", "_iceberg/athena/a/1"} {
			r.refuses(t, action, lake+key)
		}
	}
	r.allows(t, "s3:PutObject", lake+"_freshet/.directories/job_history.json")
	r.refuses(t, "s3:DeleteObject", lake+"_freshet/.directories/job_history.json")
	r.allows(t, "dynamodb:Query", table, "dynamodb:LeadingKeys", "erp")
	r.refuses(t, "dynamodb:Query", table, "dynamodb:LeadingKeys", "crm")
	r.allows(t, "glue:BatchCreatePartition", local("glue", "table/ods/orders"))
	r.allows(t, "glue:UpdateTable", local("glue", "table/now/orders"))
}

// The role of maintain is the one that grows with the config.
func TestTheMostPartsFitOneRole(t *testing.T) {
	bucket := strings.Repeat("b", 63)
	for _, sources := range []int{1, mostParts - 1} {
		text := "lake: s3://" + bucket + "/" + strings.Repeat("p", 60) + "\naws: {existing_bucket: true, kms_key: '" + fullKey + "'}\nsources:\n"
		for i := range sources {
			text += fmt.Sprintf("  a_source_with_a_long_name_%d: {url: 'mysql://cdc@db/shop'}\n", i)
		}
		text += "targets:\n"
		for i := range mostParts - sources {
			text += fmt.Sprintf("  a_target_with_a_long_name_%d: {type: iceberg, database: a_database_with_a_long_name_%[1]d}\n", i)
		}
		size := len(synth(t, text).one(t, "IAM::Role", "Upkeepmaintain").Properties)
		if t.Logf("%d characters with %d sources", size, sources); size > 10_240 {
			t.Error("that is more than IAM takes")
		}
	}
}

func TestASourceReadsOnlyItsOwnSecrets(t *testing.T) {
	tp := full(t)
	erp, crm := tp.role(t, "Sourceerpsnapshot"), tp.role(t, "Sourcecrmeucapture")
	password, hashKey, anyKey := local("secretsmanager", "secret:prod/erp-Ab12Cd"), local("ssm", "parameter/prod/hash"), local("kms", "key/other")
	erp.allows(t, "secretsmanager:GetSecretValue", password)
	erp.refuses(t, "secretsmanager:GetSecretValue", local("secretsmanager", "secret:prod/erp-admin-Ab12Cd"))
	crm.refuses(t, "secretsmanager:GetSecretValue", password)
	crm.allows(t, "secretsmanager:GetSecretValue", "arn:aws-cn:secretsmanager:cn-north-1:210987654321:secret:crm-AbCdEf")
	erp.allows(t, "ssm:GetParameter", hashKey)
	erp.allows(t, "rds-db:connect", local("rds-db", "dbuser:cluster-ABC/reader"))
	erp.refuses(t, "rds-db:connect", local("rds-db", "dbuser:cluster-ABC/cdc"))

	through := func(service string, context ...string) []string {
		return append(context, "kms:ViaService", service+"."+region+".amazonaws.com")
	}
	erp.allows(t, "kms:Decrypt", anyKey, through("secretsmanager", "kms:EncryptionContext:SecretARN", password)...)
	erp.allows(t, "kms:Decrypt", anyKey, through("ssm", "kms:EncryptionContext:PARAMETER_ARN", hashKey)...)
	crm.refuses(t, "kms:Decrypt", anyKey, through("secretsmanager", "kms:EncryptionContext:SecretARN", password)...)
	erp.refuses(t, "kms:Decrypt", anyKey, through("s3")...)
	erp.allows(t, "kms:Decrypt", fullKey, through("dynamodb")...)
	tp.role(t, "Targetathena").allows(t, "kms:GenerateDataKey", fullKey, through("s3")...)
	erp.refuses(t, "kms:Decrypt", fullKey)
}

func TestNamesStayTextInPolicies(t *testing.T) {
	tp := synth(t, "lake: s3://acme-lake/a*$b/湖\nsources: {订单: {url: 'mysql://cdc@db/shop'}}")
	prefix, bucket := "Source"+deployed.Label("订单")+"capture", tp.one(t, "S3::Bucket", "Lake").arn()
	tp.role(t, prefix).allows(t, "s3:PutObject", bucket+"/a*$b/湖/_freshet/订单/offset.json")
	tp.role(t, prefix).refuses(t, "s3:PutObject", bucket+"/another$b/湖/_freshet/订单/offset.json")
	if found := regexp.MustCompile(`[^ -~]`).Find(tp.one(t, "IAM::Role", prefix).Properties); found != nil {
		t.Errorf("IAM does not take %s in a policy", found)
	}
}
