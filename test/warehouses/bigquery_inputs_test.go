package warehouses

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

func TestSnowplowAndTheLakesOwnTablesToBigQuery(t *testing.T) {
	t.Parallel()
	p, sdk := drive.Bare(t), rig.NewSnowplow(t)
	archive := t.TempDir()
	project := toBigQuery(t, p, "snowplow+file://"+archive)
	p.Write("freshet.yaml", strings.Replace(p.Read("freshet.yaml"), ", password: '${ERP_PASSWORD}'", "", 1))
	run := func(folder string, lines ...string) {
		t.Helper()
		drive.Must(t, os.Mkdir(filepath.Join(archive, folder), 0o700))
		drive.Must(t, os.WriteFile(filepath.Join(archive, folder, "part-0"), rig.SnowplowFile(t, "part-0", lines...), 0o600))
		drive.Must(t, os.WriteFile(filepath.Join(archive, folder, "_SUCCESS"), nil, 0o600))
		p.Run(0, "sync")
	}
	run("run=2024-04-01-05-00-00", sdk.Line("1"), "no event")
	run("run=2024-04-02-05-00-00", sdk.Line("1"), sdk.Line("2", "contexts", rig.SnowplowContexts(rig.SnowplowEntity("com.acme/user/jsonschema/1-0-0", `{"id":7}`))))
	got := project.Query("SELECT event_id, contexts_com_acme_user_1 FROM bronze_real_time_erp.atomic__events ORDER BY 1")
	drive.Equal(t, "the events", fmt.Sprint(got.Text()), `[[1 NULL] [2 [{"id":7}]]]`)
	got = project.Query("SELECT _source, COUNT(*) FROM bronze_stream_erp.atomic__bad_events GROUP BY 1")
	drive.Equal(t, "the bad events", fmt.Sprint(got.Text()), "[[SNOWPLOW 1]]")

	for _, want := range []string{"[[maintain 1] [sync 2]]", "[[maintain 2] [sync 2]]"} {
		p.Run(0, "maintain", "--min-age", "0")
		p.Run(0, "load")
		got = project.Query("SELECT table_name, COUNT(*) FROM bronze_real_time_freshet.freshet__job_history WHERE _source = 'FRESHET' AND is_success GROUP BY 1 ORDER BY 1")
		drive.Equal(t, "the history", fmt.Sprint(got.Text()), want)
	}
}
