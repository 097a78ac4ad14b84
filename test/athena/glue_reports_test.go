package athena

import (
	"fmt"
	"testing"

	"github.com/freshet-cdc/freshet/test/internal/drive"
)

func TestGlueHasTheHistoryAndTheQualityTables(t *testing.T) {
	p := newGlueProject(t)
	p.CreateOrders(10)
	config := p.Config(p.lake(), p.Server.Addr(), "table_options: {orders: {checks: {size: {min: 11}}}}") + "targets: {" + p.athena() + "}\n"
	// As with a deployment, the table in DynamoDB is not in the config that maintain has.
	p.Write("deployed.yaml", config+drive.NewLedger(t, moto.Get(t)).Config())
	p.Write("freshet.yaml", config)
	p.Run(0, "sync", "-c", "deployed.yaml")
	p.Run(3, "maintain", "erp")
	p.Run(0, "capture", "-c", "deployed.yaml")
	p.Run(3, "maintain", "--min-age", "0", "-c", "deployed.yaml")
	p.Run(3, "maintain", "--min-age", "0")

	query := func(query string) string { return fmt.Sprint(p.query(query).Text()) }
	for table, columns := range map[string]string{
		"job_history":          "table_name group_name scheduled_timestamp start_timestamp end_timestamp duration_seconds is_success message",
		"data_quality_metrics": "validation_date source table_name entity instance name value timestamp",
		"data_quality_summary": "validation_date source table_name group_name is_valid message timestamp",
	} {
		drive.Equal(t, table, query("SELECT array_join(array_agg(column_name ORDER BY ordinal_position), ' ') FROM information_schema.columns"+
			" WHERE table_schema = '"+p.Database+"' AND table_name = '"+table+"'"), "[["+columns+" _op _seq _ts _position _rescued dt]]")
	}
	drive.Equal(t, "runs", query("SELECT table_name FROM "+p.Database+".job_history WHERE is_success ORDER BY start_timestamp"), "[[sync] [maintain] [capture] [maintain] [maintain]]")
	drive.Equal(t, "results", query(fmt.Sprintf(`SELECT name, CAST(sum(value) AS INTEGER), bool_or(is_valid) FROM %s.data_quality_metrics`+
		` JOIN %[1]s.data_quality_summary USING (source, table_name, "timestamp") GROUP BY name`, p.Database)), "[[Size 30 false]]")
}
