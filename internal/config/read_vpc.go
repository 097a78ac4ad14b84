package config

import (
	"slices"
	"strings"
)

func (v *VPC) fields() []field {
	group := resourceID("sg", "a security group")
	endpoints := []Endpoint{S3Endpoint, DynamoDBEndpoint, SecretsManagerEndpoint, SSMEndpoint, GlueEndpoint, AllEndpoints}
	return []field{
		into("id", &v.ID, resourceID("vpc", "a VPC")).required().means("The VPC's id"),
		into("subnets", &v.Subnets, setOf(resourceID("subnet", "a subnet"))).required().means("At most one in each availability zone"),
		into("route_tables", &v.RouteTables, setOf(resourceID("rtb", "a route table"))).
			means("Those of the subnets. Required unless `existing_endpoints` covers `s3` and `dynamodb`"),
		into("security_groups", &v.SecurityGroups, setOf(group)).
			means("Up to four groups to join, besides the stack's own, which allows out only HTTPS and the ports in the source's URLs or the target's `host` " +
				"(from 1024 up for `mongodb+srv://`). A VPC with DNS servers of its own needs one that allows port 53"),
		into("database_security_groups", &v.DatabaseSecurityGroups, setOf(group)).means("Groups that get a rule to admit the functions, on their database's port"),
		into("existing_endpoints", &v.ExistingEndpoints, setOf(oneOf(endpoints...))).shaped(listOf(words(endpoints...))).
			means("What the subnets reach already. From a VPC, Snowflake and Google need a NAT gateway or a private link"),
	}
}

func readVPC(n node) (*VPC, error) {
	const form = `write "vpc: {id: vpc-..., subnets: [subnet-...], route_tables: [rtb-...]}", or "vpc: none"`
	var vpc VPC
	if n.kind == scalarNode {
		text, err := readString(n)
		if err == nil && !strings.EqualFold(text, "none") {
			err = n.invalid("a VPC's keys or the word none", form)
		}
		return &vpc, err
	}
	err := n.readFields(vpc.fields()...)
	switch {
	case err != nil:
		return nil, err
	case vpc.ID == "" || len(vpc.Subnets) == 0:
		return nil, n.fault("it needs an id and subnets", form)
	case len(vpc.SecurityGroups) > 4:
		return nil, n.fault("a function joins at most five security groups, and the stack makes one", "list at most four")
	}
	return &vpc, nil
}

func resourceID(prefix, of string) func(node) (string, error) {
	return matching(prefix+`-[0-9a-f]{8,17}`, "the id of "+of, "write it like "+prefix+"-0123456789abcdef0")
}

// setOf reads a list, or one comma-separated value, and drops repeats.
func setOf[T comparable](read func(node) (T, error)) func(node) ([]T, error) {
	return func(n node) (set []T, err error) {
		for _, item := range n.items() {
			list, err := readString(item)
			if err != nil {
				return nil, err
			}
			for part := range strings.SplitSeq(list, ",") {
				item.text = unexpandable(part)
				value, err := read(item)
				if err != nil {
					return nil, err
				}
				if !slices.Contains(set, value) {
					set = append(set, value)
				}
			}
		}
		return set, nil
	}
}
