package athena

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// function starts the load function, whose config names a database and a secret that do not exist.
func (p *glueProject) function(targets string, env ...string) *rig.Lambda {
	p.t.Helper()
	p.Write("deployed.yaml", "lake: "+p.lake()+"\nsources: {erp: {url: 'mysql://cdc@127.0.0.1:1/shop', password: 'secretsmanager:none'}}\ntargets: {"+targets+"}")
	env = append(env, "FRESHET_CONFIG="+filepath.Join(p.Dir, "deployed.yaml"))
	return rig.StartLambda(p.t, rig.Build(p.t, "./functions/load", "-tags", "lambda.norpc"), time.Minute, append(env, moto.Get(p.t).Env()...))
}

// invoke fails the test unless the metrics are as wanted, and returns the function's error.
func invoke(t *testing.T, function *rig.Lambda, payload, want string) error {
	t.Helper()
	before := len(function.Log())
	_, err := function.Invoke([]byte(payload))
	var got []string
	for line := range strings.Lines(function.Log()[before:]) {
		if !strings.Contains(line, `"_aws"`) {
			continue
		}
		m := drive.Decode[struct {
			Target                string
			Succeeded, LagSeconds *float64
		}](t, line)
		lag := "unknown"
		if m.LagSeconds != nil {
			lag = fmt.Sprint(*m.LagSeconds > 0)
		}
		got = append(got, fmt.Sprintf("%s succeeded=%v lags=%s", m.Target, *m.Succeeded, lag))
	}
	drive.Equal(t, "metrics for "+payload, strings.Join(got, ", "), want)
	return err
}

func event(t *testing.T, name string) string {
	t.Helper()
	payload, err := os.ReadFile("../../events/" + name)
	drive.Must(t, err)
	return string(payload)
}

func TestGlueFunction(t *testing.T) {
	p := newGlueProject(t)
	p.createOrders()
	p.configure("")
	p.Run(0, "sync")
	p.occupy("taken_"+p.Database, "orders")
	targets := p.athena() + ", taken: {type: glue, database: taken_" + p.Database + "}"
	const good, bad = "athena succeeded=1 lags=false", "taken succeeded=0 lags=true"

	function := p.function(targets)
	drive.Must(t, invoke(t, function, event(t, "load.json"), good))
	p.wantView("orders", "orders_current")
	drive.Contains(t, fmt.Sprint(invoke(t, function, "{}", good+", "+bad)), "Freshet did not create it")
	drive.Contains(t, fmt.Sprint(invoke(t, function, `{"target": "other"}`, "other succeeded=0 lags=unknown")), "there is no target")

	own := p.function(targets, "FRESHET_TARGET=athena")
	drive.Must(t, invoke(t, own, event(t, "scheduled.json"), good))
	drive.Contains(t, fmt.Sprint(invoke(t, own, `{"target": "taken"}`, "athena succeeded=0 lags=unknown")), "only the target athena")
}
