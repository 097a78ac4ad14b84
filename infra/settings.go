package infra

import (
	"fmt"
	"slices"

	"github.com/freshet-cdc/freshet/internal/config"
)

// mostParts keeps a stack under CloudFormation's 500 resources and 1 MB of template.
const mostParts = 16

// check finds what would fail only once CloudFormation, or a function, came to it.
func check(cfg *config.Config) *config.Error {
	if parts := len(cfg.Sources) + len(cfg.Targets); parts > mostParts {
		return &config.Error{
			Cause:  fmt.Sprintf("the config has %d sources and targets, and CloudFormation's limits leave room for %d in a stack", parts, mostParts),
			Remedy: "split it into configs that each have an aws.stack and a lake prefix of their own, and set aws.existing_bucket in all but one",
		}
	}
	for _, p := range placements(cfg) {
		missing := p.missing()
		if i := slices.IndexFunc(missing, isGateway); i >= 0 && len(p.vpc.RouteTables) == 0 {
			return &config.Error{
				Cause: fmt.Sprintf("%s is in a VPC, with no way to reach %s", p.owner, missing[i]),
				Remedy: "under vpc, list the subnets' route_tables to get the free gateway endpoints, " +
					"or name under existing_endpoints what the subnets reach already (all, with a NAT gateway)",
			}
		}
	}
	return nil
}
