package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

const (
	bucket    = "acme-lake"
	hashKey   = "a-key-that-only-ssm-has"
	parallel  = 3
	chunkRows = 500
)

const settings = `lake: s3://%s/ods
sources:
  erp:
    url: mysql://%s@%s/shop
    password: secretsmanager:prod/erp
    hash_key: ssm:/prod/hash
    window: 20s
    snapshot: {chunk_rows: %d, parallel: %d}
    table_options:
      shop.customers: {columns: {email: hash}}
      shop.images: {checks: {every: 1s, size: {max: 350}}}
targets:
  athena: {type: glue, database: ods}
  current: {type: iceberg, database: now}
aws: {maintain: {memory_mb: 512}, architecture: %s, timeout: 1m, alarm_email: ops@example.com}
`

// stack is what cdk deploy has left in moto.
type stack struct {
	t   *testing.T
	aws *rig.States
	// dir has the config and the cloud assembly.
	dir string
	// printed is the CDK's output.
	printed  string
	outputs  map[string]string
	template template
}

// template has the properties that moto does not deploy.
type template struct {
	Resources map[string]struct {
		Type       string
		Properties struct {
			alarm
			NotificationConfiguration struct {
				EventBridgeConfiguration struct{ EventBridgeEnabled bool }
			}
		}
	}
}

func deploy(t *testing.T, aws *rig.States, server *rig.MySQL) *stack {
	t.Helper()
	s := &stack{t: t, aws: aws, dir: t.TempDir()}
	s.storeSecrets()
	// The host's architecture lets the deployed packages themselves run.
	architecture := map[string]string{"amd64": "x86_64", "arm64": "arm64"}[runtime.GOARCH]
	text := fmt.Appendf(nil, settings, bucket, rig.MySQLUser, server.Addr(), chunkRows, parallel, architecture)
	drive.Must(t, os.WriteFile(s.path("freshet.yaml"), text, 0o600))

	// Beside cdk.json it would build the app's functions first, for nothing.
	s.printed = aws.CDKIn(t, t.TempDir(), nil, "bootstrap", "aws://"+rig.AWSAccount+"/"+aws.Config().Region)
	// Through a change set, moto would give no outputs.
	s.cdk("deploy", "--method=direct", "--require-approval=never", "--outputs-file", s.path("outputs.json"))
	s.outputs = drive.Decode[map[string]map[string]string](t, s.read("outputs.json"))["freshet"]
	s.template = drive.Decode[template](t, s.read("cdk.out/freshet.template.json"))
	return s
}

func (s *stack) storeSecrets() {
	_, err := secretsmanager.NewFromConfig(s.aws.Config()).CreateSecret(s.t.Context(), &secretsmanager.CreateSecretInput{
		Name: new("prod/erp"), SecretString: new(fmt.Sprintf(`{"username": %q, "password": %q}`, rig.MySQLUser, rig.MySQLPassword)),
	})
	drive.Must(s.t, err)
	_, err = ssm.NewFromConfig(s.aws.Config()).PutParameter(s.t.Context(), &ssm.PutParameterInput{
		Name: new("/prod/hash"), Value: new(hashKey), Type: types.ParameterTypeSecureString,
	})
	drive.Must(s.t, err)
}

func (s *stack) cdk(args ...string) {
	s.t.Helper()
	s.printed += s.aws.CDK(s.t, append(args, "-c", "config="+s.path("freshet.yaml"), "--output", s.path("cdk.out"))...)
}

func (s *stack) path(name string) string { return filepath.Join(s.dir, name) }

func (s *stack) read(name string) string {
	s.t.Helper()
	text, err := os.ReadFile(s.path(name))
	drive.Must(s.t, err)
	return string(text)
}

func (s *stack) output(name string) string {
	s.t.Helper()
	if s.outputs[name] == "" {
		s.t.Fatalf("the stack has no output %s, only %v", name, s.outputs)
	}
	return s.outputs[name]
}
