package warehouses

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/internal/rig/snowflakeaccount"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

type snowflakeProject struct {
	*drive.Project
	t      *testing.T
	schema *snowflakeaccount.Schema
	bucket string
}

func toSnowflake(t *testing.T, bare *drive.Project) *snowflakeProject {
	t.Helper()
	login := snowflake.Get(t).SnowflakeLogin
	p := &snowflakeProject{Project: bare, t: t, schema: snowflakeaccount.NewSchema(t, login), bucket: moto.Get(t).NewBucket(t)}
	p.Env = append(append(p.Env, moto.Get(t).Env()...), "SNOWFLAKE_KEY="+login.PrivateKey)
	return p
}

// target returns a target's YAML, with names in lower case as a person may write them.
func (p *snowflakeProject) target(user string) string {
	s := snowflake.Get(p.t)
	return strings.ToLower(fmt.Sprintf("{type: snowflake, endpoint: '%s', account: %s, user: %s, role: %s, warehouse: %s, database: %s, schema: %s, storage_integration: %s",
		s.Endpoint, s.Account, user, s.Role, s.Warehouse, s.Database, p.schema.Name, s.StorageIntegration)) + ", private_key: '${SNOWFLAKE_KEY}'}"
}

// query reads a table by its name in the lake, with no quotes.
func (p *snowflakeProject) query(columns, table string) rig.Rows {
	p.t.Helper()
	return p.schema.Query("SELECT " + columns + " FROM " + p.schema.Name + "." + table)
}

// step runs statements and a sync, after which some columns of orders must be as at the source.
func (p *snowflakeProject) step(columns string, statements ...string) {
	p.t.Helper()
	p.Exec(statements...)
	p.Run(0, "sync")
	drive.Equal(p.t, columns, p.query(columns, p.Directory("orders")).Sorted(), p.Server.Query(p.t, "SELECT "+columns+" FROM "+p.Table("orders")).Sorted())
}

func TestMySQLToSnowflake(t *testing.T) {
	t.Parallel()
	p := toSnowflake(t, drive.New(t, mysql.Get(t)))
	p.Write("freshet.yaml", p.Config("s3://"+p.bucket+"/ods", p.Server.Addr(), "on_ddl: evolve")+"targets: {snow: "+p.target("freshet")+"}\n")
	p.CreateOrders(500)
	p.Exec("CREATE TABLE visits (page TEXT)", "INSERT INTO visits VALUES ('a'), ('a')")
	const columns = "id, total, note, placed"
	p.step(columns)
	p.step(columns, `UPDATE orders SET note = 'it''s "é"; \\N' WHERE id < 10`, "DELETE FROM orders WHERE id > 490", "UPDATE orders SET id = 1000 WHERE id = 20",
		"INSERT INTO orders VALUES (600, NULL, '', '9999-12-31 23:59:59')", "DELETE FROM visits LIMIT 1")
	drive.Equal(t, "the log of visits", p.query("_op, page", p.Directory("visits")).Sorted(), "\"d\" \"a\"\n\"r\" \"a\"\n\"r\" \"a\"")
	p.step(columns+", big", "ALTER TABLE orders ADD big BIGINT UNSIGNED", "UPDATE orders SET big = 18446744073709551615 WHERE id = 1")
	p.step(columns, "ALTER TABLE orders MODIFY total VARCHAR(20)", "UPDATE orders SET total = 'free' WHERE id = 2")
	p.step(columns, "TRUNCATE orders", drive.InsertOrders(7, 9))
}

func TestAWrongSnowflakeLoginHoldsUpNoOtherTarget(t *testing.T) {
	t.Parallel()
	p := toSnowflake(t, drive.New(t, mysql.Get(t)))
	other := toSnowflake(t, p.Project)
	p.CreateOrders(3)
	configure := func(user string) {
		p.Write("freshet.yaml", p.Config("s3://"+p.bucket+"/ods", p.Server.Addr())+"targets: {one: "+p.target(user)+", other: "+other.target("freshet")+"}\n")
	}
	// Neither of these may wake the driver's native library or its log.
	p.Env = append(p.Env, "SF_DISABLE_MINICORE=false")
	p.Write("sf_client_config.json", `{"common": {"log_level": "DEBUG", "log_path": "STDOUT"}}`)
	configure("nobody")
	result := p.Run(1, "sync").Says("target one", "as nobody", "JWT token is invalid")
	for _, unwanted := range []string{strings.Fields(snowflake.Get(t).PrivateKey)[5], "auth.go", "driver.go"} {
		if strings.Contains(result.String(), unwanted) {
			t.Errorf("the output has %q:\n%s", unwanted, result)
		}
	}
	drive.Equal(t, "the other target's rows", len(other.query("id", p.Directory("orders"))), 3)
	configure("freshet")
	p.step("id, note")

	for line := range strings.Lines(snowflake.Get(t).Log()) {
		if strings.HasPrefix(line, "telemetry") || strings.HasPrefix(line, "login") && !strings.Contains(line, "Minicore is disabled") {
			t.Errorf("the driver sent %s", line)
		}
	}
	drive.Contains(t, snowflake.Get(t).Log(), `"APPLICATION": "Freshet"`)
}
