package infra

import (
	"fmt"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsstepfunctions"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/deployed"
	"github.com/freshet-cdc/freshet/internal/machine"
)

// deployedSource is a source with its functions.
type deployedSource struct {
	*config.Source
	scope             constructs.Construct
	capture, snapshot function
}

func sourceName(source *config.Source) string { return "Source-" + deployed.Label(source.ID) }

// askPrefix is a source's place in the signals bucket.
func askPrefix(source *config.Source) string { return "ask/" + deployed.Label(source.ID) }

func urls(source *config.Source) []config.URL {
	if source.Snapshot.URL == nil {
		return []config.URL{source.URL}
	}
	return []config.URL{source.URL, *source.Snapshot.URL}
}

// addSources returns the ARN of the state machine that they share.
func (b *builder) addSources(maintainer function) (string, error) {
	var sources []deployedSource
	for _, source := range b.cfg.Sources {
		sources = append(sources, b.addSourceFunctions(source))
	}
	stateMachine, err := b.addMachine(sources)
	if err != nil {
		return "", err
	}
	starter := newRole(constructs.NewConstruct(b.root, new("Asks")), "events", allow("states:StartExecution", stateMachine))
	for _, s := range sources {
		asks := b.addAskRule(s, stateMachine, starter.RoleArn())
		// The first tick asks for the first snapshot.
		b.schedule(s.capture, b.cfg.AWS.Schedule, tick{Source: s.ID}).Node().AddDependency(asks)
		b.addSourceAlarms(s, stateMachine)
		b.addMaintainAlarms(s, maintainer)
		if every := deployed.VerifySchedule(s.Source); every > 0 {
			b.schedule(s.snapshot, every, tick{Source: s.ID, Verify: verification{Scheduled: true}})
			b.addVerifyAlarms(s, every)
		}
	}
	b.addMachineAlarm(stateMachine)
	return stateMachine, nil
}

func (b *builder) addSourceFunctions(source *config.Source) deployedSource {
	s := deployedSource{Source: source, scope: constructs.NewConstruct(b.root, new(sourceName(source)))}
	grants := b.sourceGrants(source)
	spec := func(p program, asks bool) functionSpec {
		spec := functionSpec{program: p, id: source.ID, settings: source.AWS, grants: slices.Clone(grants),
			environment: map[string]*string{deployed.EnvSource: &source.ID}}
		if b.cfg.AWS.DynamoDBTable == "" {
			spec.environment[deployed.EnvTable] = &b.storage.table
		}
		if asks {
			spec.environment[deployed.EnvAsk] = new("s3://" + *b.storage.signals.BucketName() + "/" + askPrefix(source))
			spec.grants = append(spec.grants, allow("s3:PutObject s3:DeleteObject", *b.storage.signals.BucketArn()+"/"+askPrefix(source)+"/*"))
		}
		return spec
	}
	follower := spec(capture, source.Snapshot.Start != config.Manual)
	follower.grants = append(follower.grants, folderGrants(source.URL.Archive, "s3:GetObject", "run=*")...)
	s.capture = b.addFunction(s.scope, follower)
	// Even an execution that was started by hand asks, for its successor.
	reader := spec(snapshot, true)
	// Verify compares the source with these.
	reader.grants = append(reader.grants, allow("s3:GetObject", b.storage.tablesOf(source)))
	s.snapshot = b.addFunction(s.scope, reader)
	return s
}

// addMachine returns the state machine's ARN.
func (b *builder) addMachine(sources []deployedSource) (string, error) {
	var (
		described []machine.Source
		functions []string
	)
	for _, s := range sources {
		described = append(described, machine.Source{ID: s.ID, Function: s.snapshot.arn, Timeout: s.AWS.Timeout, Parallel: s.Snapshot.Parallel})
		functions = append(functions, s.snapshot.arn)
	}
	definition, err := machine.Definition(described)
	if err != nil {
		return "", fmt.Errorf("define the state machine: %w", err)
	}
	scope := constructs.NewConstruct(b.root, new("Snapshots"))
	stateMachine := awsstepfunctions.NewCfnStateMachine(scope, new("Machine"), &awsstepfunctions.CfnStateMachineProps{
		DefinitionString: &definition,
		RoleArn:          newRole(scope, "states", allow("lambda:InvokeFunction", functions...)).RoleArn(),
	})
	suppress(stateMachine, "SF1", "A standard execution keeps its own history for 90 days, and the functions log the rest.")
	suppress(stateMachine, "SF2", "It calls one kind of function, and its history has the timings.")
	b.output(stateMachine.Ref(), "state", "machine")
	return *stateMachine.Ref(), nil
}

func (b *builder) addAskRule(s deployedSource, stateMachine string, role *string) awsevents.CfnRule {
	// An event pattern is a free-form document to the CDK.
	type document = map[string]any
	return awsevents.NewCfnRule(s.scope, new("Ask"), &awsevents.CfnRuleProps{
		State: b.ruleState(),
		EventPattern: document{
			"source":      []string{"aws.s3"},
			"detail-type": []string{"Object Created"},
			"detail": document{
				"bucket": document{"name": []string{*b.storage.signals.BucketName()}},
				"object": document{"key": []document{{"prefix": askPrefix(s.Source) + "/"}}},
			},
		},
		Targets: &[]*awsevents.CfnRule_TargetProperty{{
			Id: new("machine"), Arn: &stateMachine, RoleArn: role, Input: encode(machine.Input{Source: s.ID, Automatic: true}),
		}},
	})
}
