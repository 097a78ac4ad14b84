package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/deployed"
)

func targetName(target *config.Target) string { return "Target-" + deployed.Label(target.ID) }

func (b *builder) addTarget(target *config.Target) {
	scope := constructs.NewConstruct(b.root, new(targetName(target)))
	loader := b.addFunction(scope, functionSpec{
		program: load, id: target.ID, settings: target.AWS, grants: b.targetGrants(target),
		environment: map[string]*string{deployed.EnvTarget: &target.ID},
	})
	b.schedule(loader, target.Schedule, tick{Target: target.ID})
	b.addTargetAlarms(scope, target, loader)
	if snowflake := target.Snowflake; snowflake != nil && snowflake.StorageUser != "" {
		b.output(b.addStorageRole(scope, snowflake).RoleArn(), "storage", "role", deployed.Label(target.ID))
	}
}

// addStorageRole adds the role that a storage integration assumes, to read the lake's tables.
func (b *builder) addStorageRole(owner constructs.Construct, snowflake *config.SnowflakeOptions) awsiam.Role {
	grants := []grant{
		allow("s3:ListBucket s3:GetBucketLocation", *b.storage.lake.BucketArn()),
		allow("s3:GetObject s3:GetObjectVersion", b.tables()...),
	}
	if key := b.cfg.AWS.KMSKey; key != "" {
		grants = append(grants, allow("kms:Decrypt", key).when("StringLike", map[string][]string{"kms:ViaService": {via("s3")}}))
	}
	// A policy's conditions are a free-form document to the CDK.
	trusted := awsiam.NewArnPrincipal(&snowflake.StorageUser).
		WithConditions(&map[string]any{"StringEquals": map[string]string{"sts:ExternalId": snowflake.StorageExternalID}})
	role := newRoleFor(constructs.NewConstruct(owner, new("Storage")), trusted, grants)
	suppress(role, "IAM5", "Wildcards stand for the tables' files, whose names exist only at run time.")
	return role
}
