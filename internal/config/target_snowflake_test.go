package config_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/config"
)

const storageUser = "storage_aws_iam_user_arn: 'arn:aws:iam::123456789012:user/ab1-s'"

func snowflakeTarget(id, keys string) string {
	return id + ": {type: snowflake, user: loader, private_key: 'secretsmanager:prod/key', storage_integration: lake, " + keys + "}"
}

func TestSnowflakeTargets(t *testing.T) {
	c, err := parseTargets("s3://lake", snowflakeTarget("a", "account: Acme-Prod, database: ods, "+storageUser+", storage_aws_external_id: AB1_SFCRole=2_a/b+c="), snowflakeTarget("b",
		`account: xy1.eu-west-1, database: '"my ""db"""', schema: raw$1, role: r, warehouse: '"w"', table: 'x_${table_name}', endpoint: 'a.example:8443/'`))
	if err != nil {
		t.Fatal(err)
	}
	key := c.Targets[0].Secret()
	if vault, name := key.Reference(); vault != config.SecretsManager || name != "prod/key" {
		t.Errorf("the key is in %s:%s", vault, name)
	}
	for i, want := range []config.SnowflakeOptions{
		{
			Account: "acme-prod", Database: "ODS", Schema: "PUBLIC", Table: "${source}_${database_name}__${table_name}",
			StorageUser: "arn:aws:iam::123456789012:user/ab1-s", StorageExternalID: "AB1_SFCRole=2_a/b+c=",
		},
		{Account: "xy1.eu-west-1", Database: `my "db"`, Schema: "RAW$1", Role: "R", Warehouse: "w", Table: "x_${table_name}", Endpoint: "https://a.example:8443"},
	} {
		want.User, want.PrivateKey, want.StorageIntegration = "loader", key, "LAKE"
		if got := *c.Targets[i].Snowflake; got != want {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	}
}

func TestSnowflakeFaults(t *testing.T) {
	const right = "account: acme, database: ods"
	for _, c := range []struct {
		lake  string
		lines []string
		want  string
	}{
		{"./lake", []string{snowflakeTarget("a", right)}, "the lake is not there"},
		{"s3://lake", []string{"a: {type: snowflake, account: acme}"}, "no user and no private_key and no database and no storage_integration"},
		{"s3://lake", []string{snowflakeTarget("a", "account: acme.snowflakecomputing.com, database: ods")}, "an account's identifier"},
		{"s3://lake", []string{snowflakeTarget("a", "account: 'https://acme', database: ods")}, "an account's identifier"},
		{"s3://lake", []string{snowflakeTarget("a", "account: acme, database: ods.raw")}, "a name in Snowflake"},
		{"s3://lake", []string{snowflakeTarget("a", right+`, role: '"a"; "b"'`)}, "a name in Snowflake"},
		{"s3://lake", []string{snowflakeTarget("a", right+", table: '${table_name}$CURSOR'")}, "nor a $"},
		{"s3://lake", []string{snowflakeTarget("a", right+", "+storageUser)}, "no storage_aws_external_id"},
		{"s3://lake", []string{snowflakeTarget("a", right+", storage_aws_iam_user_arn: '*', storage_aws_external_id: ab")}, "copy STORAGE_AWS_IAM_USER_ARN"},
		{"s3://lake", []string{snowflakeTarget("a", right+", endpoint: 'http://a.example'")}, "not the address"},
		{"s3://lake", []string{snowflakeTarget("a", right+", endpoint: 'https://a.example/console'")}, "not the address"},
		{"s3://lake", []string{snowflakeTarget("a", right+", endpoint: 'https://u:hunter2@a.example'")}, "not the address"},
		{"s3://lake", []string{snowflakeTarget("a", right), snowflakeTarget("b", "account: ACME, database: ODS, schema: public")}, "the same Snowflake tables"},
	} {
		_, err := parseTargets(c.lake, c.lines...)
		fault, is := errors.AsType[*config.Error](err)
		if !is || fault.Line != 3+len(c.lines) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", c.lines, err, c.want)
		}
	}
}

func TestSnowflakeDeployment(t *testing.T) {
	const right = "account: acme, database: ods, table: 'x_${table_name}'"
	for target, want := range map[string]string{
		snowflakeTarget("a", right):                                                          "",
		snowflakeTarget("a", right+", endpoint: 'http://127.0.0.1:8080'"):                    "cannot reach this machine",
		strings.Replace(snowflakeTarget("a", right), "secretsmanager:prod/key", "MIIEvQ", 1): "private_key",
	} {
		text := "lake: s3://lake\nsources: {erp: {url: 'mysql://cdc@db/shop', password: iam}}\ntargets:\n  " + target
		_, _, err := config.ParseForDeployment([]byte(text), "freshet.yaml")
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", target, err, want)
		}
	}
}
