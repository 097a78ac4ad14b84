package infra

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/deployed"
)

const (
	httpsPort = 443
	anywhere  = "0.0.0.0/0"
)

// placement is a source or a target that is in a VPC.
type placement struct {
	// owner is the id of its construct.
	owner string
	vpc   *config.VPC
	calls []config.Endpoint
	// ports are its database's.
	ports []int
	// srv means that DNS chooses the ports, which for a private link can be any.
	srv bool
}

func placements(cfg *config.Config) (all []placement) {
	for _, source := range cfg.Sources {
		p := placement{owner: sourceName(source), vpc: source.AWS.VPC, calls: []config.Endpoint{config.S3Endpoint, config.DynamoDBEndpoint}}
		p.reads(deployed.Secrets(source)...)
		for _, url := range urls(source) {
			if p.srv = p.srv || url.SRV; url.Port != 0 {
				p.ports = union(p.ports, url.Port)
			}
			p.dials(strings.Split(url.Seeds, ",")...)
		}
		all = append(all, p)
	}
	for _, target := range cfg.Targets {
		p := placement{owner: targetName(target), vpc: target.AWS.VPC, calls: []config.Endpoint{config.S3Endpoint}}
		if p.reads(target.Secret()); target.InGlue() {
			p.calls = append(p.calls, config.GlueEndpoint)
		} else if target.ClickHouse != nil {
			p.dials(target.ClickHouse.Hosts...)
		}
		all = append(all, p)
	}
	// The first in a VPC gives the endpoints their subnets, which the order of a config's entries must not move.
	own := func(p placement) bool { return p.vpc != cfg.AWS.Defaults.VPC }
	slices.SortFunc(all, func(a, b placement) int {
		switch {
		case own(a) == own(b):
			return strings.Compare(a.owner, b.owner)
		case own(a):
			return 1
		}
		return -1
	})
	return slices.DeleteFunc(all, func(p placement) bool { return p.vpc == nil })
}

// reads adds the vaults of some secrets to its calls.
func (p *placement) reads(secrets ...config.Secret) {
	for _, secret := range secrets {
		switch vault, _ := secret.Reference(); vault {
		case config.SecretsManager:
			p.calls = union(p.calls, config.SecretsManagerEndpoint)
		case config.SSM:
			p.calls = union(p.calls, config.SSMEndpoint)
		}
	}
}

// dials adds the ports of those addresses that end in one.
func (p *placement) dials(addresses ...string) {
	for _, address := range addresses {
		if port, err := strconv.Atoi(address[strings.LastIndexByte(address, ':')+1:]); err == nil {
			p.ports = union(p.ports, port)
		}
	}
}

// missing returns the endpoints that the stack must supply.
func (p placement) missing() []config.Endpoint {
	return slices.DeleteFunc(slices.Clone(p.calls), func(e config.Endpoint) bool {
		return slices.Contains(p.vpc.ExistingEndpoints, e) || slices.Contains(p.vpc.ExistingEndpoints, config.AllEndpoints)
	})
}

func isGateway(e config.Endpoint) bool { return e == config.S3Endpoint || e == config.DynamoDBEndpoint }

// network is all that the stack adds to VPCs.
type network struct {
	scope constructs.Construct
	// places is keyed by a placement's owner.
	places map[string]*awslambda.CfnFunction_VpcConfigProperty
}

func newNetwork(root constructs.Construct, cfg *config.Config) *network {
	n := &network{scope: constructs.NewConstruct(root, new("Network")), places: map[string]*awslambda.CfnFunction_VpcConfigProperty{}}
	var ids []string
	inVPC := map[string][]placement{}
	for _, p := range placements(cfg) {
		n.addGroup(p)
		ids, inVPC[p.vpc.ID] = union(ids, p.vpc.ID), append(inVPC[p.vpc.ID], p)
	}
	for i, id := range ids {
		n.addEndpoints(constructs.NewConstruct(n.scope, stableName("Vpc", id, i)), inVPC[id])
	}
	return n
}

// stableName names a construct after the id that it is about, so that
// reordering a config replaces nothing. A token's text changes from run to run.
func stableName(kind, id string, index int) *string {
	if *awscdk.Token_IsUnresolved(id) {
		return new(fmt.Sprint(kind, index))
	}
	return &id
}

func (n *network) addGroup(p placement) {
	scope := constructs.NewConstruct(n.scope, &p.owner)
	var egress []*awsec2.CfnSecurityGroup_EgressProperty
	for _, port := range union([]int{httpsPort}, p.ports...) {
		egress = append(egress, &awsec2.CfnSecurityGroup_EgressProperty{
			IpProtocol: new("tcp"), FromPort: jsii.Number(port), ToPort: jsii.Number(port), CidrIp: new(anywhere),
		})
	}
	if p.srv {
		egress = append(egress, &awsec2.CfnSecurityGroup_EgressProperty{
			IpProtocol: new("tcp"), FromPort: jsii.Number(1024), ToPort: jsii.Number(65535), CidrIp: new(anywhere),
		})
	}
	group := awsec2.NewCfnSecurityGroup(scope, new("Group"), &awsec2.CfnSecurityGroupProps{
		GroupDescription: new("Freshet " + p.owner), VpcId: &p.vpc.ID, SecurityGroupEgress: &egress,
	})
	for i, database := range p.vpc.DatabaseSecurityGroups {
		for _, port := range p.ports {
			awsec2.NewCfnSecurityGroupIngress(scope, new(fmt.Sprint(*stableName("Database", database, i), "-", port)), &awsec2.CfnSecurityGroupIngressProps{
				GroupId: &database, SourceSecurityGroupId: group.AttrGroupId(), Description: new("Freshet " + p.owner),
				IpProtocol: new("tcp"), FromPort: jsii.Number(port), ToPort: jsii.Number(port),
			})
		}
	}
	n.places[p.owner] = &awslambda.CfnFunction_VpcConfigProperty{
		SubnetIds:        list(p.vpc.Subnets),
		SecurityGroupIds: list(union([]string{*group.AttrGroupId()}, p.vpc.SecurityGroups...)),
	}
}

// addEndpoints serves all the placements in one VPC, which can have a service's private DNS name only once.
func (n *network) addEndpoints(scope constructs.Construct, all []placement) {
	var (
		services []config.Endpoint
		tables   = map[config.Endpoint][]string{}
		subnets  = map[config.Endpoint][]string{}
		group    awsec2.CfnSecurityGroup
	)
	for _, p := range all {
		for _, service := range p.missing() {
			services, tables[service] = union(services, service), union(tables[service], p.vpc.RouteTables...)
			// An endpoint takes one subnet in a zone, and two lists may share a zone.
			if subnets[service] == nil {
				subnets[service] = p.vpc.Subnets
			}
		}
	}
	vpc := &all[0].vpc.ID
	for _, service := range services {
		// China prefixes some services' names with cn., but none of these.
		props := &awsec2.CfnVPCEndpointProps{VpcId: vpc, ServiceName: new("com.amazonaws." + *awscdk.Aws_REGION() + "." + string(service))}
		if isGateway(service) {
			props.VpcEndpointType, props.RouteTableIds = new("Gateway"), references(tables[service])
		} else {
			if group == nil {
				group = newEndpointGroup(scope, vpc)
			}
			props.VpcEndpointType, props.PrivateDnsEnabled = new("Interface"), true
			props.SubnetIds, props.SecurityGroupIds = references(subnets[service]), references([]string{*group.AttrGroupId()})
		}
		awsec2.NewCfnVPCEndpoint(scope, new(strings.ToUpper(string(service))), props)
	}
}

func newEndpointGroup(scope constructs.Construct, vpc *string) awsec2.CfnSecurityGroup {
	group := awsec2.NewCfnSecurityGroup(scope, new("Group"), &awsec2.CfnSecurityGroupProps{
		GroupDescription: new("Freshet interface endpoints"),
		VpcId:            vpc,
		SecurityGroupIngress: &[]*awsec2.CfnSecurityGroup_IngressProperty{{
			IpProtocol: new("tcp"), FromPort: jsii.Number(httpsPort), ToPort: jsii.Number(httpsPort), CidrIp: new(anywhere),
		}},
	})
	suppress(group, "EC23", "An endpoint has private addresses only. Its DNS name applies to the whole VPC, so a narrower rule would cut other programs off from the service.")
	return group
}
