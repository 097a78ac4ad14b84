package config

import (
	"strings"
	"testing"
)

func TestPlaceholdersAreNoVariables(t *testing.T) {
	t.Setenv("table_name", "wrong")
	t.Setenv("STAGE", "prod")
	deploy := func(pattern string) (*Config, error) {
		// This also reads the frozen text back.
		c, _, err := ParseForDeployment([]byte("lake: s3://acme\nsources: {erp: {url: 'mysql://cdc@db/shop'}}\n"+
			"targets: {ch: {type: clickhouse, host: 'ch:8123', database: d, username: u, password: 'ssm:/ch', table: '"+pattern+"'}}"), "freshet.yaml")
		return c, err
	}
	c, err := deploy("${STAGE}_${source}_${schema_name}_${table_name}")
	if err != nil {
		t.Fatal(err)
	}
	if got := c.Targets[0].ClickHouse.Table.Fill(NameParts{Source: "erp", Database: "shop", Table: "orders"}); got != "prod_erp_shop_orders" {
		t.Errorf("the name is %q", got)
	}
	if _, err := deploy("${table}"); err == nil || !strings.Contains(err.Error(), "${table_name}") || strings.Contains(err.Error(), "$$") {
		t.Errorf("got error %v", err)
	}
}
