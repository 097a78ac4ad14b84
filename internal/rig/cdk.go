package rig

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// CDK runs the CDK's command line at the module's root, against this server, and returns what it printed.
func (a *AWS) CDK(tb testing.TB, args ...string) string {
	tb.Helper()
	root, err := ModuleRoot()
	check(tb, err)
	_, err = sourcesOnce()
	check(tb, err)
	return a.CDKIn(tb, root, nil, args...)
}

// CDKIn is CDK for the app in dir, with env added to its environment.
func (a *AWS) CDKIn(tb testing.TB, dir string, env []string, args ...string) string {
	tb.Helper()
	bin, err := ToolCDK.Install()
	check(tb, err)

	cmd := exec.Command(filepath.Join(bin, "cdk"), append([]string{"--no-notices", "--no-color"}, args...)...)
	// The app runs go, which needs the developer's environment. Their AWS settings must stay out.
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "AWS_") || strings.HasPrefix(v, "CDK_") })
	cmd.Dir, cmd.Env = dir, slices.Concat(inherited, env, a.Env(), []string{
		"PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH"),
		"CDK_HOME=" + tb.TempDir(),
		"CDK_DISABLE_CLI_TELEMETRY=true",
		"CDK_DISABLE_VERSION_CHECK=true",
		// moto finds the bucket in a template's URL only under this name.
		"AWS_ENDPOINT_URL_S3_FOR_CLOUDFORMATION=" + strings.Replace(a.Endpoint, loopback, "localhost", 1),
	})
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	p, err := spawn(cmd, syscall.SIGKILL)
	check(tb, err)
	if <-p.exited; p.err != nil {
		tb.Fatalf("%s: %v\n%s", cmd, p.err, &output)
	}
	return output.String()
}
