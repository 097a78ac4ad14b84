package infra

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/deployed"
	"github.com/freshet-cdc/freshet/internal/rig"
)

// TestMain starts the tests afresh, because the CDK's bindings choose their Node.js while packages initialise.
func TestMain(m *testing.M) {
	if os.Getenv("JSII_NODE") != "" {
		m.Run()
		jsii.Close()
		return
	}
	bin, err := rig.ToolCDK.Install()
	if err == nil {
		err = syscall.Exec(os.Args[0], os.Args, append(os.Environ(),
			// The CDK's own check of each template takes a third of the time, and only warns. cfn-lint fails a test.
			"CDK_VALIDATION=false", "JSII_NODE="+filepath.Join(bin, "node"), "AWS_EC2_METADATA_DISABLED=true", "SNOWFLAKE_DISABLE_PLATFORM_DETECTION=true"))
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func sameSet(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// skipBuild stands in for the compiler. packages_test.go runs the real one.
func skipBuild(p program, architecture config.Architecture, path string) error {
	return os.WriteFile(path, fmt.Append(nil, p, " for ", architecture), 0o755)
}

func newStack(t *testing.T) (awscdk.App, awscdk.Stack) {
	app := awscdk.NewApp(&awscdk.AppProps{Outdir: new(t.TempDir())})
	return app, awscdk.NewStack(app, new("freshet"), nil)
}

// synth returns the template that the app makes of a config's text.
func synth(t *testing.T, text string) template {
	t.Helper()
	app, stack := newStack(t)
	_, err := newPipeline(stack, "Default", Props{Config: write(t, "freshet.yaml", text)}, skipBuild)
	must(t, err)
	return readTemplate(t, *app.Synth(nil).Directory())
}

// refusal returns why a config's text cannot be deployed.
func refusal(t *testing.T, text string) string {
	t.Helper()
	_, stack := newStack(t)
	_, err := newPipeline(stack, "Default", Props{Config: write(t, "freshet.yaml", text)}, skipBuild)
	if err == nil {
		t.Fatal("the config was accepted")
	}
	return err.Error()
}

// template is as CloudFormation would see it in China. A Ref is <Name>, and an attribute <Name.Attribute>.
type template struct {
	// dir is the cloud assembly, and text the template as it is there.
	dir, text string
	Resources map[string]resource
	Outputs   map[string]struct{ Value string }
}

type resource struct {
	id                                        string
	Type, DeletionPolicy, UpdateReplacePolicy string
	DependsOn                                 []string
	Properties                                json.RawMessage
	Metadata                                  struct {
		Asset string `json:"aws:asset:path"`
	}
}

const (
	region  = "cn-north-1"
	account = "123456789012"
)

func readTemplate(t *testing.T, dir string) template {
	t.Helper()
	tp := template{dir: dir, text: read(t, dir, "freshet.template.json")}
	var document any
	must(t, json.Unmarshal([]byte(tp.text), &document))
	resolved, err := json.Marshal(resolve(document))
	must(t, err)
	must(t, json.Unmarshal(resolved, &tp))
	return tp
}

func resolve(value any) any {
	switch value := value.(type) {
	case []any:
		for i := range value {
			value[i] = resolve(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = resolve(value[key])
		}
		if name, ok := value["Ref"].(string); ok {
			return strings.NewReplacer("<AWS::Partition>", "aws-cn", "<AWS::Region>", region, "<AWS::AccountId>", account).Replace("<" + name + ">")
		}
		if parts, ok := value["Fn::GetAtt"].([]any); ok {
			return fmt.Sprintf("<%s.%s>", parts...)
		}
		if join, ok := value["Fn::Join"].([]any); ok {
			var parts []string
			for _, part := range join[1].([]any) {
				parts = append(parts, fmt.Sprint(part))
			}
			return strings.Join(parts, join[0].(string))
		}
	}
	return value
}

// all returns the resources of a type such as "S3::Bucket".
func (tp template) all(kind string) (found []resource) {
	for _, id := range slices.Sorted(maps.Keys(tp.Resources)) {
		if r := tp.Resources[id]; r.Type == "AWS::"+kind {
			r.id = id
			found = append(found, r)
		}
	}
	return found
}

// one returns the resource of a type whose logical id begins with a prefix.
func (tp template) one(t *testing.T, kind, prefix string) resource {
	t.Helper()
	found := slices.DeleteFunc(tp.all(kind), func(r resource) bool { return !strings.HasPrefix(r.id, prefix) })
	if len(found) != 1 {
		t.Fatalf("%d resources are a %s named %s..., want 1", len(found), kind, prefix)
	}
	return found[0]
}

func (r resource) ref() string { return "<" + r.id + ">" }
func (r resource) arn() string { return "<" + r.id + ".Arn>" }

func properties[T any](t *testing.T, r resource) (p T) {
	t.Helper()
	must(t, json.Unmarshal(r.Properties, &p))
	return p
}

// has checks for pieces of a resource's properties, as compact JSON with sorted keys.
func (r resource) has(t *testing.T, pieces ...string) {
	t.Helper()
	text := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(string(r.Properties))
	for _, piece := range pieces {
		if !strings.Contains(text, piece) {
			t.Errorf("%s lacks %s: %s", r.id, piece, text)
		}
	}
}

type lambdaProperties struct {
	Architectures       []string
	Code                struct{ S3Key string }
	Environment         struct{ Variables map[string]string }
	MemorySize, Timeout int
	Role                string
	VpcConfig           *struct{ SubnetIds, SecurityGroupIds []string } //nolint:revive // CloudFormation's spelling.
}

// function takes the start of a logical id, such as "Sourceerpcapture".
func (tp template) function(t *testing.T, prefix string) lambdaProperties {
	t.Helper()
	return properties[lambdaProperties](t, tp.one(t, "Lambda::Function", prefix))
}

// asset returns the directory that becomes a function's zip.
func (tp template) asset(t *testing.T, prefix string) string {
	t.Helper()
	return filepath.Join(tp.dir, "asset."+strings.TrimSuffix(tp.function(t, prefix).Code.S3Key, ".zip"))
}

func (tp template) packagedConfig(t *testing.T, prefix string) *config.Config {
	t.Helper()
	cfg, err := config.Parse([]byte(read(t, tp.asset(t, prefix), deployed.ConfigFile)), "the package")
	must(t, err)
	return cfg
}

// simple is one source and one target, with every default.
const simple = `
lake: s3://acme-lake/ods
sources:
  erp: {url: "mysql://cdc@db.internal/shop", password: "secretsmanager:prod/erp"}
targets:
  athena: {type: glue, database: ods}
`
