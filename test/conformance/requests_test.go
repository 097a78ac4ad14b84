package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/access"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// byChance is the renewal of a lease on a slow machine, or the pruning of the history that one run in 256 does.
func byChance(call access.Call) bool {
	about := call.Needs[0].String()
	return call.Operation == "PutObject" && strings.Contains(about, "lease.json") && len(call.Needs) > 1 ||
		call.Operation == "ListObjectsV2" && strings.Contains(about, "ledger/runs/")
}

// The function has its password in a vault and its ledger in DynamoDB. The command has neither.
func TestRequestsFollowTheTablesThatChanged(t *testing.T) {
	// Beside an upload and a copy for each table, a busy run writes a manifest and the tables' totals.
	const idle, busy, eachTable, tables = 10, 17, 2, 6
	each(t, func(p *pipeline) {
		t, aws := p.t, states.Get(p.t)
		var recorder access.Recorder
		env := append(aws.Env(), "AWS_ENDPOINT_URL="+recorder.Listen(t, aws.AWS, func(access.Call) {}))
		p.Env = append(p.Env, env...)
		want := func(what string, most int, run func()) {
			t.Helper()
			before := len(recorder.Calls())
			run()
			if calls := slices.DeleteFunc(recorder.Calls()[before:], byChance); len(calls) > most {
				t.Errorf("%s made more than %d requests: %v", what, most, calls)
			}
		}
		change := func(count int) {
			for i := range count {
				p.do(fmt.Sprint("t", i), update, 1, 1)
			}
		}
		runs := func(who string, run func()) {
			for _, count := range []int{tables, 1} {
				change(count)
				want(fmt.Sprint(who, " with changes in ", count), busy+eachTable*count, run)
			}
			p.do("other", update, 1, 1)
			want(who+" after a write to another table", idle, run)
			want(who+" with nothing to do", idle, run)
		}

		for i := range tables {
			p.fill(fmt.Sprint("t", i), 1)
		}
		p.fill("other", 1)
		bucket := aws.NewBucket(t)
		config := p.config("s3://"+bucket+"/ods", "exclude: [other]")
		p.Write("freshet.yaml", config)
		p.Run(0, "sync")
		runs("sync", func() { p.Run(0, "sync") })

		_, err := secretsmanager.NewFromConfig(aws.Config()).CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{Name: &bucket, SecretString: new(rig.MySQLPassword)})
		drive.Must(t, err)
		p.Write("freshet.yaml", strings.Replace(config, "${ERP_PASSWORD}", "secretsmanager:"+bucket, 1))
		env = append(env, "FRESHET_CONFIG="+p.Dir+"/freshet.yaml", "FRESHET_DYNAMODB_TABLE="+drive.NewLedger(t, aws.AWS).Name)
		start := func() func() {
			function := rig.StartLambda(t, rig.Build(t, "./functions/capture", "-tags", "lambda.norpc"), time.Minute, env)
			return func() {
				_, err := function.Invoke([]byte("{}"))
				drive.Must(t, err)
			}
		}
		warm := start()
		warm()
		runs("the function", warm)
		change(1)
		warm()
		want("a cold function with nothing to do", idle, start())

		p.Lake.Dir = aws.Download(t, bucket, "ods")
		p.WantOps("t0", "r=1 u=5")
	})
}
