// Package warehouses tests the clickhouse, snowflake and bigquery targets from outside: the freshet
// binary copies real databases into ClickHouse's engine, and into the rig's stand-ins for the others.
package warehouses

import (
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
)

var (
	mysql      = rig.SharedMySQL(rig.MySQLOptions{})
	moto       = rig.SharedAWS()
	clickHouse = rig.SharedChDB("")
	snowflake  = rig.SharedSnowflake(moto)
	bigQuery   = rig.SharedBigQuery()
)

func TestMain(m *testing.M) {
	defer mysql.Close()
	defer moto.Close()
	defer clickHouse.Close()
	defer snowflake.Close()
	defer bigQuery.Close()
	m.Run()
}
