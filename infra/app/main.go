// Command app is the CDK app that cdk.json runs: one stack, with the pipeline
// of freshet.yaml or of the file that `-c config=PATH` names. The apps that
// `freshet init --cdk` has written run it too, so its path must never change.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"

	"github.com/freshet-cdc/freshet/infra"
	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/internal/deployed"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "freshet:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	if _, err := exec.LookPath(cmp.Or(os.Getenv("JSII_NODE"), "node")); err != nil {
		return errors.New("the CDK runs on Node.js, which is not on PATH; install it")
	}
	defer jsii.Close()
	// The CDK's Go bindings report its errors by panicking.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the CDK refused the stack: %v", cause)
		}
	}()

	app := awscdk.NewApp(nil)
	named, _ := app.Node().TryGetContext(new("config")).(string)
	path := cmp.Or(named, "freshet.yaml")
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("%w; create that file, or name a local one with -c config=PATH", err)
	}
	cfg, err := public.Load(context.Background(), path, config.Parse)
	if err != nil {
		return err
	}
	stack := awscdk.NewStack(app, new(cmp.Or(cfg.AWS.Stack, deployed.DefaultStack)), &awscdk.StackProps{
		Description: new("Freshet copies databases into a Parquet lake"),
	})
	// The CDK leaves the id Default out of logical ids, so outputs have plain names.
	if _, err := infra.NewPipeline(stack, "Default", infra.Props{Config: path}); err != nil {
		return err
	}
	app.Synth(nil)
	return nil
}
