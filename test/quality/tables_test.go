package quality

import (
	"fmt"
	"testing"

	"github.com/freshet-cdc/freshet/test/internal/drive"
)

func TestHistoryHasEachRunOnce(t *testing.T) {
	p := drive.New(t, mysql.Get(t))
	p.CreateOrders(10)
	p.Configure()
	p.Run(0, "sync")
	p.Run(0, "maintain")
	p.Shell(1, "ERP_PASSWORD=wrong freshet capture")
	p.Run(0, "maintain")
	p.Run(0, "status").Prints("the last run (capture")
	p.Run(0, "maintain", "--min-age", "0")
	drive.Equal(t, "the history", ask(t, p.Lake, "SELECT table_name, group_name, is_success, coalesce(regexp_extract(message, 'rows=10|refused the login'), '-')"+
		" FROM job_history ORDER BY start_timestamp"),
		"sync erp true rows=10\nmaintain erp true -\ncapture erp false refused the login\nmaintain erp true -\nmaintain erp true -")
	drive.Equal(t, "times, and a file for each day", ask(t, p.Lake, "SELECT bool_and(abs(epoch(end_timestamp) - epoch(start_timestamp) - duration_seconds) < 0.001"+
		" AND epoch_us(scheduled_timestamp) = epoch_us(start_timestamp) // 60000000 * 60000000"+
		" AND dt = make_timestamp(epoch_us(scheduled_timestamp))::DATE), count(DISTINCT dt) FROM job_history"),
		fmt.Sprint("true ", len(p.Lake.Files(t, "job_history"))))
}
