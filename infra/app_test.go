package infra

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"

	"github.com/freshet-cdc/freshet/internal/rig"
)

func TestAppRefusesInOneLine(t *testing.T) {
	app := rig.Build(t, "./infra/app")
	for text, want := range map[string]string{
		"": "name a local one with -c config=PATH",
		strings.Replace(simple, "secretsmanager:prod/erp", "${PASSWORD}", 1): "freshet.yaml:4: password: a deployment refuses",
		strings.Replace(existing, "s3://Old_Bucket", "./lake", 1):            "freshet.yaml:2: lake: a deployment cannot use a directory",
	} {
		cmd := exec.Command(app)
		cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "PASSWORD=hunter2", "CDK_OUTDIR="+t.TempDir())
		if text != "" {
			cmd.Dir = filepath.Dir(write(t, "freshet.yaml", text))
		}
		out, err := cmd.CombinedOutput()
		var exit *exec.ExitError
		if got := string(out); !errors.As(err, &exit) || !strings.Contains(got, want) || strings.Count(got, "\n") != 1 || strings.Contains(got, "hunter2") {
			t.Errorf("got %v and %q, want one line with %q", err, got, want)
		}
	}
}

// This builds the real functions. No SAM CLI takes part.
func TestSAMConfigNamesWhatMakeSynthWrites(t *testing.T) {
	out := t.TempDir()
	if text, err := exec.Command("make", "-C", "..", "synth", "OUT="+out).CombinedOutput(); err != nil {
		t.Fatalf("make synth: %v\n%s", err, text)
	}
	tp := readTemplate(t, out)

	type environment struct {
		Invoke struct {
			Parameters struct {
				Template string `toml:"template_file"`
				Function string `toml:"function_logical_id"`
				Event    string `toml:"event"`
			}
		} `toml:"local_invoke"`
		Logs struct {
			Parameters struct {
				Stack string   `toml:"stack_name"`
				Names []string `toml:"name"`
			}
		}
	}
	var sam struct {
		Version                                           float64
		Default, Resume, Snapshot, Verify, Load, Maintain environment
	}
	decoded, err := toml.DecodeFile("../samconfig.toml", &sam)
	must(t, err)
	equal(t, "keys that this test does not check", fmt.Sprint(decoded.Undecoded()), "[]")

	for _, c := range []struct {
		environment
		prefix string
	}{
		{sam.Default, "Sourceerpcapture"}, {sam.Resume, "Sourceerpcapture"}, {sam.Snapshot, "Sourceerpsnapshot"},
		{sam.Verify, "Sourceerpsnapshot"}, {sam.Load, "Targetathenaload"}, {sam.Maintain, "Upkeepmaintain"},
	} {
		invoke, logs, f := c.Invoke.Parameters, c.Logs.Parameters, tp.one(t, "Lambda::Function", c.prefix)
		equal(t, "the template", invoke.Template, "cdk.out/freshet.template.json")
		equal(t, "the function", invoke.Function, f.id)
		equal(t, "the stack", logs.Stack, tp.function(t, c.prefix).Environment.Variables["FRESHET_STACK"])
		sameSet(t, "the logs", logs.Names, f.id)
		if !strings.HasPrefix(read(t, "..", invoke.Event), "{") {
			t.Errorf("%s is not an event", invoke.Event)
		}
		// SAM finds the code by this entry.
		if !strings.HasPrefix(read(t, out, f.Metadata.Asset, "bootstrap"), "\x7fELF") {
			t.Errorf("%s has no executable", f.id)
		}
	}
}
