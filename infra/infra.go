// Package infra is the AWS CDK construct that deploys a Freshet config.
// docs/deployment.md is its manual, and infra/app the app around it.
package infra

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/deployed"
)

// Props says what to deploy.
type Props struct {
	// Config is the path of a config file.
	Config string
	// VPC, if not nil, takes the place of the config's aws.vpc. Its ids may be tokens.
	VPC *VPC
}

// VPC places functions in a network that exists. It holds ids, as the config's aws.vpc does.
type VPC struct {
	ID      string
	Subnets []string
	// RouteTables are those of the subnets, which get the gateway endpoints.
	RouteTables []string
	// SecurityGroups are joined, besides the group that the stack makes.
	SecurityGroups []string
	// DatabaseSecurityGroups are opened to a source's functions, on its port.
	DatabaseSecurityGroups []string
	// ExistingEndpoints are the services that the subnets reach already, such as "s3", or "all".
	ExistingEndpoints []string
}

func (v *VPC) settings() *config.VPC {
	vpc := &config.VPC{ID: v.ID, Subnets: v.Subnets, RouteTables: v.RouteTables, SecurityGroups: v.SecurityGroups, DatabaseSecurityGroups: v.DatabaseSecurityGroups}
	for _, service := range v.ExistingEndpoints {
		vpc.ExistingEndpoints = append(vpc.ExistingEndpoints, config.Endpoint(strings.ToLower(service)))
	}
	return vpc
}

// Pipeline is what the rest of an app may want of a deployed config.
type Pipeline struct {
	// Construct is the parent of every resource.
	Construct constructs.Construct
	// Bucket holds the lake.
	Bucket awss3.IBucket
	// Topic receives the alarms.
	Topic awssns.ITopic
}

// NewPipeline adds a config's pipeline to a stack. It runs `go build` for the
// functions, at the version of Freshet that the working directory's module uses.
func NewPipeline(scope constructs.Construct, id string, props Props) (*Pipeline, error) {
	return newPipeline(scope, id, props, goBuild)
}

// builder holds what one pipeline's resources share.
type builder struct {
	cfg  *config.Config
	root constructs.Construct
	// stack is the stack's name.
	stack     string
	packages  packages
	network   *network
	storage   storage
	topic     awssns.ITopic
	functions []function
	// outputs has the names that are taken.
	outputs map[string]bool
}

func newPipeline(scope constructs.Construct, id string, props Props, compile compiler) (*Pipeline, error) {
	data, err := os.ReadFile(props.Config)
	if err != nil {
		return nil, fmt.Errorf("read the config: %w", err)
	}
	cfg, frozen, err := config.ParseForDeployment(data, props.Config)
	if err != nil {
		return nil, err
	}
	if props.VPC != nil {
		cfg.AWS.Defaults.VPC = props.VPC.settings()
	}
	deployed.FillDefaults(cfg)
	if fault := check(cfg); fault != nil {
		fault.File = props.Config
		return nil, fault
	}

	root := constructs.NewConstruct(scope, &id)
	b := &builder{cfg: cfg, root: root, stack: *awscdk.Stack_Of(root).StackName(), outputs: map[string]bool{}}
	if b.packages, err = newPackages(root, cfg, frozen, compile); err != nil {
		return nil, err
	}
	b.network = newNetwork(root, cfg)
	b.addStorage()
	b.addTopic()
	stateMachine, err := b.addSources(b.addMaintain())
	if err != nil {
		return nil, err
	}
	for _, target := range cfg.Targets {
		b.addTarget(target)
	}
	b.addDashboard(stateMachine)
	b.warnOfPause()
	for _, name := range slices.Sorted(maps.Keys(cfg.AWS.Tags)) {
		// cfn-lint's schemas have no tags on a dashboard.
		awscdk.Tags_Of(root).Add(&name, new(cfg.AWS.Tags[name]), &awscdk.TagProps{ExcludeResourceTypes: list([]string{"AWS::CloudWatch::Dashboard"})})
	}
	return &Pipeline{Construct: root, Bucket: b.storage.lake, Topic: b.topic}, nil
}
