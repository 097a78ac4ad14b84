package config

import (
	"net"
	"net/url"
	"regexp"
	"strings"
)

// SnowflakeOptions are those of a snowflake target.
type SnowflakeOptions struct {
	// Account is its identifier, as in myorg-myaccount. User is a login name.
	Account, User string
	// PrivateKey is the user's RSA key, in PEM.
	PrivateKey Secret
	// These names are as Snowflake stores them. With no Role or Warehouse, the user's default holds.
	Database, Schema, StorageIntegration, Role, Warehouse string
	Table                                                 NamePattern
	// Endpoint is a scheme and a host. If it is empty, it follows from Account.
	Endpoint string
	// StorageUser and StorageExternalID are what the integration assumes its role as. With them a deployment makes that role.
	StorageUser, StorageExternalID string
}

func newSnowflakeOptions() *SnowflakeOptions {
	return &SnowflakeOptions{Schema: "PUBLIC", Table: "${source}_${database_name}__${table_name}"}
}

func (o *SnowflakeOptions) fields() []field {
	const described = "As `DESC INTEGRATION` prints it. With both of these, a [deployment](deployment.md) makes the integration's IAM role"
	return []field{
		into("account", &o.Account, readSnowflakeAccount).required().
			means("The account's identifier: `myorg-myaccount`, or a locator such as `xy12345.eu-west-1`"),
		into("user", &o.User, readString).required().means("The login name"),
		into("private_key", &o.PrivateKey, readTargetSecret).required().
			means("The user's RSA key, not encrypted: the text of its PEM file, or [a reference](configuration.md#secrets)"),
		into("database", &o.Database, readSnowflakeName).required().means("Where the tables go. It must exist"),
		into("schema", &o.Schema, readSnowflakeName).means("Their schema, which must exist too"),
		into("storage_integration", &o.StorageIntegration, readSnowflakeName).required().means("One that may read the lake"),
		into("role", &o.Role, readSnowflakeName).otherwise("the user's default").means("The role that loads"),
		into("warehouse", &o.Warehouse, readSnowflakeName).otherwise("the user's default").means("The warehouse that loads"),
		into("table", &o.Table, readNamePattern).means("The pattern for tables' names, without a `$` of its own"),
		into("endpoint", &o.Endpoint, readSnowflakeEndpoint).otherwise("follows from `account`").
			means("Another address, such as `https://acme-prod.privatelink.snowflakecomputing.com`"),
		into("storage_aws_iam_user_arn", &o.StorageUser, readDescribed(`^arn:aws[a-z-]*:iam::\d{12}:user/[\w+=,.@/-]+$`, "an IAM user's ARN")).means(described),
		into("storage_aws_external_id", &o.StorageExternalID, readDescribed(`^[\w+=,.@:/-]{2,}$`, "an external ID")).means(described),
	}
}

func (o *SnowflakeOptions) check(n node, lake string) error {
	if table, given := n.child("table"); given && strings.ContainsAny(o.Table.Fill(NameParts{}), `$"`) {
		return table.fault("a table's name cannot have quotes, nor a $, which marks the tables that Freshet keeps beside it", "use letters, digits and _")
	}
	if lake != "" && !strings.HasPrefix(lake, "s3://") {
		return n.fault("Snowflake reads the lake's files from S3, and the lake is not there", `write "lake: s3://bucket/prefix", or remove the target`)
	}
	if o.StorageUser != "" || o.StorageExternalID != "" {
		if err := n.require("storage_aws_iam_user_arn", "storage_aws_external_id"); err != nil {
			return err
		}
	}
	return n.require("account", "user", "private_key", "database", "storage_integration")
}

func (o *SnowflakeOptions) deployable(n node) error {
	if endpoint, given := n.child("endpoint"); given && strings.HasPrefix(o.Endpoint, "http://") {
		return endpoint.fault("a function cannot reach this machine", "remove the key, or give the account's https:// address")
	}
	return nil
}

func (o *SnowflakeOptions) place() string {
	return "Snowflake tables, " + strings.ToUpper(o.Database+"."+o.Schema+"."+string(o.Table)) + " in " + o.Account
}

func (o *SnowflakeOptions) secret() (string, Secret) { return "private_key", o.PrivateKey }

func readSnowflakeAccount(n node) (string, error) {
	account, err := readString(n)
	account = strings.ToLower(account)
	if err == nil && (!regexp.MustCompile(`^[\w-]+(\.[\w-]+)*$`).MatchString(account) || strings.Contains(account, ".snowflakecomputing.")) {
		return "", n.invalid("an account's identifier", "write it as in myorg-myaccount, without https:// and .snowflakecomputing.com")
	}
	return account, err
}

// readDescribed reads one of a storage integration's properties.
func readDescribed(pattern, what string) func(node) (string, error) {
	return func(n node) (string, error) {
		text, err := readString(n)
		if err == nil && !regexp.MustCompile(pattern).MatchString(text) {
			return "", n.invalid(what, "copy "+strings.ToUpper(n.key)+" from what DESC INTEGRATION prints")
		}
		return text, err
	}
}

// readSnowflakeName goes by Snowflake's rule: a name is in upper case unless it is in double quotes.
func readSnowflakeName(n node) (string, error) {
	name, err := readString(n)
	switch {
	case err != nil:
		return "", err
	case regexp.MustCompile(`^[A-Za-z_][\w$]{0,254}$`).MatchString(name):
		return strings.ToUpper(name), nil
	case regexp.MustCompile(`^"([^"]|""){1,255}"$`).MatchString(name):
		return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`), nil
	}
	return "", n.invalid("a name in Snowflake", `use up to 255 ASCII letters, digits, _ and $, or put it in both kinds of quotes, as in '"my name"'`)
}

// readSnowflakeEndpoint takes plain HTTP only for this machine, since every request carries a token.
func readSnowflakeEndpoint(n node) (string, error) {
	text, err := readString(n)
	if err != nil {
		return "", err
	}
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" ||
		u.Scheme != "https" && (u.Scheme != "http" || !net.ParseIP(u.Hostname()).IsLoopback()) {
		return "", n.fault("this is not the address of a Snowflake account", "write it as in https://myorg-myaccount.privatelink.snowflakecomputing.com")
	}
	return u.Scheme + "://" + u.Host, nil
}
