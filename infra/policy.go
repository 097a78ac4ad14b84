package infra

import (
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/deployed"
)

// manage is all that is done with objects that may be uploaded in parts.
const manage = "s3:GetObject s3:PutObject s3:DeleteObject s3:AbortMultipartUpload"

// grant is one statement of a role's policy.
type grant struct {
	// actions is separated by spaces.
	actions   string
	resources []string
	// conditions holds the values for each operator and key.
	conditions map[string]map[string][]string
}

func allow(actions string, resources ...string) grant {
	return grant{actions: actions, resources: resources}
}

func (g grant) when(operator string, values map[string][]string) grant {
	g.conditions = map[string]map[string][]string{operator: values}
	return g
}

func (g grant) statement() awsiam.PolicyStatement {
	statement := awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{Actions: list(strings.Fields(g.actions)), Resources: list(g.resources)})
	for operator, values := range g.conditions {
		statement.AddCondition(&operator, values)
	}
	return statement
}

// newRole keeps the policy inside the role, so nothing can use the role before it has its rights.
func newRole(scope constructs.Construct, service string, grants ...grant) awsiam.Role {
	return newRoleFor(scope, awsiam.NewServicePrincipal(new(service+".amazonaws.com"), nil), grants)
}

func newRoleFor(scope constructs.Construct, principal awsiam.IPrincipal, grants []grant) awsiam.Role {
	policy := awsiam.NewPolicyDocument(nil)
	for _, g := range merged(grants) {
		policy.AddStatements(g.statement())
	}
	return awsiam.NewRole(scope, new("Role"), &awsiam.RoleProps{
		AssumedBy:      principal,
		InlinePolicies: &map[string]awsiam.PolicyDocument{"freshet": policy},
	})
}

// merged joins the grants that differ only in their resources, since a role's policy may have only 10,240 characters.
func merged(grants []grant) (all []grant) {
	for _, g := range grants {
		i := slices.IndexFunc(all, func(other grant) bool { return other.actions == g.actions && other.conditions == nil })
		if i < 0 || g.conditions != nil {
			all = append(all, g)
		} else {
			all[i].resources = union(slices.Clip(all[i].resources), g.resources...)
		}
	}
	return all
}

// pattern matches a user's text in a policy. Policies cannot hold most of
// Unicode, so a wildcard stands for each run of what is not ASCII.
func pattern(text string) string {
	escaped := strings.NewReplacer("*", "${*}", "?", "${?}", "$", "${$}").Replace(text)
	return regexp.MustCompile(`[^ -~]+`).ReplaceAllString(escaped, "*")
}

// inLake returns the ARN of the lake's objects that match a pattern.
func (s storage) inLake(keys string) string {
	return *s.lake.BucketArn() + "/" + pattern(s.prefix) + keys
}

// tablesOf returns the ARN of the files of a source's tables.
func (s storage) tablesOf(source *config.Source) string {
	return s.inLake(pattern(source.ID) + "_*/dt=*.parquet")
}

// tables returns the ARNs of the files of every source's tables, and of the lake's own.
func (b *builder) tables() (all []string) {
	for _, source := range b.cfg.Sources {
		all = append(all, b.storage.tablesOf(source))
	}
	for _, directory := range []string{"job_history", "data_quality_metrics", "data_quality_summary"} {
		all = append(all, b.storage.inLake(directory+"/dt=*.parquet"))
	}
	return all
}

// lakeGrants are what every function needs of the lake's bucket and key.
func (b *builder) lakeGrants() []grant {
	// Without this S3 answers 403, not 404, for a key that is missing.
	grants := []grant{allow("s3:ListBucket", *b.storage.lake.BucketArn())}
	if key := b.cfg.AWS.KMSKey; key != "" {
		grants = append(grants, allow("kms:Decrypt kms:GenerateDataKey", key).
			when("StringLike", map[string][]string{"kms:ViaService": {via("s3"), via("dynamodb")}}))
	}
	return grants
}

// via is a value of kms:ViaService, which ends in amazonaws.com in every partition.
func via(service string) string { return service + ".*.amazonaws.com" }

// ledgerGrant covers the items of some sources.
func (b *builder) ledgerGrant(actions string, sources ...*config.Source) grant {
	var ids []string
	for _, source := range sources {
		ids = append(ids, pattern(source.ID))
	}
	return allow(actions, b.storage.tableARN).
		when("ForAllValues:StringLike", map[string][]string{"dynamodb:LeadingKeys": ids})
}

// sourceGrants let a source's functions delete its tables' files too, since whoever has the lease publishes a compaction.
func (b *builder) sourceGrants(source *config.Source) []grant {
	s, id := b.storage, pattern(source.ID)
	grants := append(b.lakeGrants(),
		allow(manage, s.inLake("_freshet/"+id+"/*")),
		allow("s3:GetObject s3:PutObject", s.inLake("_freshet/.directories/"+id+"_*.json")),
		allow("s3:PutObject s3:DeleteObject", s.tablesOf(source)),
		// A transaction of puts needs only PutItem.
		b.ledgerGrant("dynamodb:PutItem dynamodb:Query", source),
	)
	for _, secret := range deployed.Secrets(source) {
		grants = append(grants, secretGrants(secret)...)
	}
	for _, target := range b.cfg.Targets {
		if target.Flink != nil && target.Follows(source.ID) {
			grants = append(grants, takeOverGrants(source, target.Flink)...)
		}
	}
	var logins []string
	for _, url := range urls(source) {
		if vault, _ := url.Password.Reference(); vault == config.IAM {
			// The host's name does not tell the database's resource id.
			logins = union(logins, arn("rds-db", "*", *awscdk.Aws_ACCOUNT_ID(), "dbuser:*/"+pattern(url.User)))
		}
	}
	if logins != nil {
		grants = append(grants, allow("rds-db:connect", logins...))
	}
	return grants
}

// secretGrants allow whichever key the secret is under, but only to decrypt that secret.
func secretGrants(secret config.Secret) []grant {
	vault, name := secret.Reference()
	isARN := strings.HasPrefix(name, "arn:")
	var (
		read    grant
		context string
	)
	switch vault {
	case config.SecretsManager:
		// A secret's ARN ends in six random characters, which a reference by ARN may leave out.
		read, context = allow("secretsmanager:GetSecretValue", localARN("secretsmanager", "secret:"+name+"-??????")), "SecretARN"
		if isARN {
			read.resources = []string{pattern(name), pattern(name) + "-??????"}
		}
	case config.SSM:
		read, context = allow("ssm:GetParameter", localARN("ssm", "parameter"+name)), "PARAMETER_ARN"
		if isARN {
			read.resources = []string{pattern(name)}
		}
	default:
		return nil
	}
	return []grant{read, allow("kms:Decrypt", arn("kms", "*", "*", "key/*")).when("StringLike", map[string][]string{
		"kms:ViaService":                   {via(string(vault))},
		"kms:EncryptionContext:" + context: read.resources,
	})}
}

// targetGrants reach no table's rows for Glue, which is only told where they are.
func (b *builder) targetGrants(target *config.Target) []grant {
	state := func(keys string) string { return b.storage.inLake("_freshet/*/" + keys) }
	id := pattern(target.ID)
	grants := append(b.lakeGrants(),
		allow("s3:GetObject", state("offset.json"), state("schemas/*.json"), state("manifests/*.json"), state("inventory.json"), state("lists/*.json")),
		// These are its cursor and its lease.
		allow("s3:GetObject s3:PutObject s3:DeleteObject", state("targets/"+id+".*")),
	)
	if target.Type != config.Glue {
		grants = append(grants, allow("s3:GetObject", b.tables()...))
	}
	if target.Type == config.Iceberg {
		grants = append(grants, allow(manage, state("jobs/target-"+id+"/*")))
	}
	switch {
	case target.InGlue():
		grants = append(grants, b.glueGrants(target)...)
	case target.Export != nil:
		grants = append(grants, folderGrants(target.Export.Path, manage, "*")...)
	case target.Flink != nil:
		grants = append(grants, flinkGrants(target.Flink)...)
	}
	return append(grants, secretGrants(target.Secret())...)
}

// folderGrants allow actions on the keys under an s3:// URL that match a pattern, and nothing for any other URL.
func folderGrants(url, actions, keys string) []grant {
	path, inS3 := strings.CutPrefix(url, "s3://")
	if !inS3 {
		return nil
	}
	name, _, _ := strings.Cut(path, "/")
	inBucket := func(resource string) string { return arn("s3", "", "", pattern(resource)) }
	// With a condition on the prefix, S3 would answer 403 for a key that is missing.
	return []grant{allow("s3:ListBucket", inBucket(name)), allow(actions, inBucket(strings.TrimRight(path, "/"))+"/"+keys)}
}

// glueGrants cover where a glue or iceberg target keeps its tables.
func (b *builder) glueGrants(target *config.Target) []grant {
	const onTables = "glue:GetTable glue:CreateTable glue:UpdateTable glue:DeleteTable"
	name := pattern(strings.ToLower(target.Database))
	catalog, database, tables := localARN("glue", "catalog"), localARN("glue", "database/"+name), localARN("glue", "table/"+name+"/*")
	grants := []grant{allow("glue:GetDatabase glue:CreateDatabase", catalog, database)}
	if target.Type == config.Iceberg {
		return append(grants, allow(onTables, catalog, database, tables), allow(manage, b.storage.inLake("_iceberg/"+pattern(target.ID)+"/*")))
	}
	return append(grants, allow(onTables+" glue:GetPartitions glue:CreatePartition glue:UpdatePartition glue:DeletePartition "+
		"glue:BatchCreatePartition glue:BatchUpdatePartition glue:BatchDeletePartition", catalog, database, tables))
}

// maintainGrants include those of the targets in Glue, since it ends by loading and tidying them. Their cursors are in the sources' state.
func (b *builder) maintainGrants() []grant {
	s := b.storage
	grants := append(b.lakeGrants(),
		allow(manage, s.inLake("_freshet/.reports/*")),
		allow("s3:GetObject s3:PutObject", s.inLake("_freshet/.directories/*.json")),
		allow("s3:GetObject s3:PutObject s3:DeleteObject", b.tables()...),
		b.ledgerGrant("dynamodb:Query", b.cfg.Sources...),
	)
	for _, source := range b.cfg.Sources {
		grants = append(grants, allow(manage, s.inLake("_freshet/"+pattern(source.ID)+"/*")))
	}
	for _, target := range b.cfg.Targets {
		if target.InGlue() {
			grants = append(grants, b.glueGrants(target)...)
		}
	}
	return grants
}

// vpcGrant is what Lambda itself needs of a role to attach a function to a VPC. It accepts no narrower resource.
func vpcGrant() grant {
	return allow("ec2:CreateNetworkInterface ec2:DeleteNetworkInterface ec2:DescribeNetworkInterfaces ec2:DescribeSubnets "+
		"ec2:AssignPrivateIpAddresses ec2:UnassignPrivateIpAddresses", "*")
}
