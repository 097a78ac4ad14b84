package infra

import (
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/constructs-go/constructs/v10"

	"github.com/freshet-cdc/freshet/internal/compile"
	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/deployed"
)

const module = "github.com/freshet-cdc/freshet"

// program is a directory of functions/.
type program string

const (
	capture  program = "capture"
	snapshot program = "snapshot"
	load     program = "load"
	maintain program = "maintain"
)

// packages has each program's code, which all of its functions share.
type packages map[program]awslambda.Code

// compiler writes a program's executable to an absolute path.
type compiler func(p program, architecture config.Architecture, path string) error

// newPackages builds inside the cloud assembly, where `sam local` can still
// find the code if the CDK was told not to stage it.
func newPackages(root constructs.Construct, cfg *config.Config, frozen []byte, build compiler) (packages, error) {
	withCAs, err := readCAs(cfg)
	if err != nil {
		return nil, err
	}
	withCAs[deployed.ConfigFile] = frozen
	plain := map[string][]byte{deployed.ConfigFile: frozen}
	contents := map[program]map[string][]byte{capture: withCAs, snapshot: withCAs, maintain: plain}
	if len(cfg.Targets) > 0 {
		contents[load] = plain
	}
	base, err := filepath.Abs(filepath.Join(*awscdk.Stage_Of(root).Outdir(), "freshet."+*root.Node().Addr()))
	if err != nil {
		return nil, err
	}
	code := packages{}
	for _, p := range slices.Sorted(maps.Keys(contents)) {
		dir := filepath.Join(base, string(p))
		if err := fill(dir, contents[p]); err != nil {
			return nil, fmt.Errorf("package the %s function: %w", p, err)
		}
		if err := build(p, cfg.AWS.Architecture, filepath.Join(dir, "bootstrap")); err != nil {
			return nil, fmt.Errorf("build the %s function: %w", p, err)
		}
		code[p] = awslambda.Code_FromAsset(&dir, nil)
	}
	return code, nil
}

// fill makes a directory that holds just these files. Lambda runs as another
// user, so their modes must not depend on the umask.
func fill(dir string, files map[string][]byte) error {
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.WriteFile(path, content, 0o644), os.Chmod(path, 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// readCAs returns the files that URLs name, by their names in a package.
func readCAs(cfg *config.Config) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, source := range cfg.Sources {
		for _, url := range urls(source) {
			if url.CAFile == "" {
				continue
			}
			text, err := os.ReadFile(url.CAFile)
			if err != nil {
				return nil, fmt.Errorf("read the ca of source %s: %w; a relative path starts at the directory where cdk runs", source.ID, err)
			}
			if text = certificates(text); len(text) == 0 {
				return nil, fmt.Errorf("%s, the ca of source %s, holds no certificate; give a PEM file", url.CAFile, source.ID)
			}
			files[deployed.CAFile(url.CAFile)] = text
		}
	}
	return files, nil
}

// certificates leaves out the private key that a PEM file may also hold.
func certificates(text []byte) (kept []byte) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			kept = append(kept, pem.EncodeToMemory(block)...)
		}
	}
	return kept
}

// goBuild works in Freshet's own directory, since another module's go.sum has
// no reason to list what the functions import.
func goBuild(p program, architecture config.Architecture, path string) error {
	dir, err := compile.Output(exec.Command("go", "list", "-mod=readonly", "-m", "-f", "{{.Dir}}", module))
	if err != nil {
		return fmt.Errorf("%w; run cdk, with Go on PATH, inside a module that requires %s", err, module)
	}
	if dir == "" {
		return errors.New("the source is not in the module cache; run `go mod download " + module + "`")
	}
	goarch := "arm64"
	if architecture == config.AMD64 {
		goarch = "amd64"
	}
	return compile.Function(dir, string(p), goarch, path)
}
