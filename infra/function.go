package infra

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/deployed"
)

// functionSpec describes one function.
type functionSpec struct {
	program program
	// id is the source's or the target's, and empty for maintain.
	id          string
	settings    config.Function
	environment map[string]*string
	grants      []grant
}

// function is a Lambda function with its own role and log group.
type function struct {
	scope constructs.Construct
	// name, arn and logs, the log group's name, are tokens.
	name, arn, logs string
}

// addFunction takes the construct of what the function serves.
func (b *builder) addFunction(owner constructs.Construct, spec functionSpec) function {
	scope := constructs.NewConstruct(owner, new(string(spec.program)))
	logs := awslogs.NewCfnLogGroup(scope, new("Logs"), &awslogs.CfnLogGroupProps{RetentionInDays: jsii.Number(b.cfg.AWS.LogRetentionDays)})

	grants := append(slices.Clone(spec.grants), allow("logs:CreateLogStream logs:PutLogEvents", localARN("logs", "log-group:"+*logs.Ref()+":*")))
	place := b.network.places[*owner.Node().Id()]
	if place != nil {
		grants = append(grants, vpcGrant())
	}
	role := newRole(scope, "lambda", grants...)
	suppress(role, "IAM5", "Wildcards stand for names that exist only at run time (objects under its own prefixes, log streams, Glue tables, network interfaces) "+
		"or that cannot be known without a lookup (a secret's suffix and key, a database's resource id).")

	environment := map[string]*string{deployed.EnvConfig: new(deployed.ConfigFile), deployed.EnvStack: &b.stack}
	maps.Copy(environment, spec.environment)
	architecture := awslambda.Architecture_ARM_64()
	if b.cfg.AWS.Architecture == config.AMD64 {
		architecture = awslambda.Architecture_X86_64()
	}
	lambda := awslambda.NewFunction(scope, new("Function"), &awslambda.FunctionProps{
		Description:  new(deployed.Description(string(spec.program), spec.id)),
		Code:         b.packages[spec.program],
		Runtime:      awslambda.Runtime_PROVIDED_AL2023(),
		Handler:      new("bootstrap"),
		Architecture: architecture,
		MemorySize:   jsii.Number(spec.settings.MemoryMB),
		Timeout:      awscdk.Duration_Seconds(new(spec.settings.Timeout.Seconds())),
		Environment:  &environment,
		Role:         role,
		LogGroup:     awslogs.LogGroup_FromLogGroupName(scope, new("LogsByName"), logs.Ref()),
	})
	if place != nil {
		// The function's own Vpc would want the subnets' zones, which takes a lookup.
		lambda.Node().DefaultChild().(awslambda.CfnFunction).SetVpcConfig(place)
	}
	b.output(lambda.FunctionName(), string(spec.program), deployed.Label(spec.id))
	f := function{scope: scope, name: *lambda.FunctionName(), arn: *lambda.FunctionArn(), logs: *logs.Ref()}
	b.functions = append(b.functions, f)
	return f
}

// tick is a schedule's payload.
type tick struct {
	Source string       `json:"source,omitempty"`
	Target string       `json:"target,omitempty"`
	Verify verification `json:"verify,omitzero"`
}

type verification struct {
	Scheduled bool `json:"scheduled"`
}

// schedule invokes f for ever, once the network is there. The next tick is a
// failed one's retry, and one that is throttled for long is dropped.
func (b *builder) schedule(f function, every time.Duration, payload tick) awsevents.CfnRule {
	age := new(min(every, 5*time.Minute).Seconds())
	once := awslambda.NewCfnEventInvokeConfig(f.scope, new("Retries"), &awslambda.CfnEventInvokeConfigProps{
		FunctionName: &f.name, Qualifier: new("$LATEST"), MaximumRetryAttempts: jsii.Number(0), MaximumEventAgeInSeconds: age,
	})
	rate := fmt.Sprintf("rate(%.0f minutes)", every.Minutes())
	if every == time.Minute {
		rate = "rate(1 minute)"
	}
	rule := awsevents.NewCfnRule(f.scope, new("Schedule"), &awsevents.CfnRuleProps{
		ScheduleExpression: &rate,
		State:              b.ruleState(),
		Targets: &[]*awsevents.CfnRule_TargetProperty{{
			Id: new("function"), Arn: &f.arn, Input: encode(payload),
			RetryPolicy: &awsevents.CfnRule_RetryPolicyProperty{MaximumEventAgeInSeconds: age},
		}},
	})
	rule.Node().AddDependency(once, b.network.scope)
	awslambda.NewCfnPermission(f.scope, new("Permission"), &awslambda.CfnPermissionProps{
		Action: new("lambda:InvokeFunction"), FunctionName: &f.name, Principal: new("events.amazonaws.com"), SourceArn: rule.AttrArn(),
	})
	return rule
}

// encode takes only this package's own structs of strings and numbers, which cannot fail. Tokens pass through it.
func encode[T any](value T) *string {
	text, _ := json.Marshal(value)
	return new(string(text))
}
