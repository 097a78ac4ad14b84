package warehouses

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// A function has no home directory, and its process serves one run after another.
func TestTheFunctionLoadsSnowflakeWithAKeyFromSecretsManager(t *testing.T) {
	t.Parallel()
	p, key := toSnowflake(t, drive.New(t, mysql.Get(t))), snowflake.Get(t).PrivateKey
	_, err := secretsmanager.NewFromConfig(moto.Get(t).Config()).CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{Name: &p.bucket, SecretString: &key})
	drive.Must(t, err)
	target := strings.Replace(p.target("freshet"), "${SNOWFLAKE_KEY}", "secretsmanager:"+p.bucket, 1)
	config := p.Config("s3://"+p.bucket+"/ods", p.Server.Addr())
	p.Write("freshet.yaml", config)
	p.Write("deployed.yaml", config+"targets: {snow: "+target+"}\n")
	function := rig.StartLambda(t, rig.Build(t, "./functions/load", "-tags", "lambda.norpc"), 5*time.Minute,
		append(moto.Get(t).Env(), "HOME=", "ERP_PASSWORD=unused", "FRESHET_CONFIG="+filepath.Join(p.Dir, "deployed.yaml")))

	p.CreateOrders(3)
	for _, want := range []int{3, 2} {
		p.Run(0, "sync")
		_, err := function.Invoke([]byte(`{"target": "snow"}`))
		drive.Must(t, err)
		drive.Equal(t, "rows", len(p.query("id", p.Directory("orders"))), want)
		p.Exec("DELETE FROM orders LIMIT 1")
	}
	for _, unwanted := range []string{strings.Fields(key)[5], "level=ERROR", "level=error"} {
		drive.Equal(t, "the log has the key or the driver's errors", strings.Contains(function.Log(), unwanted), false)
	}
}
