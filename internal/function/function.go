// Package function has what the Lambda functions share: their start, their
// payloads, their config and their metrics.
package function

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-lambda-go/lambdacontext"

	"github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/internal/deployed"
)

// Invocation is one call of a function.
type Invocation struct {
	Logger  *slog.Logger
	metrics io.Writer
}

// Start serves invocations for ever. The runtime logs a handler's error.
func Start[Payload, Result any](handle func(context.Context, Invocation, Payload) (Result, error)) {
	limitMemory()
	var level slog.Level
	// Lambda sets this from the function's log settings. Any level that slog does not know leaves INFO.
	_ = level.UnmarshalText([]byte(os.Getenv("AWS_LAMBDA_LOG_LEVEL")))
	logger := slog.New(slog.NewJSONHandler(os.Stdout, &slog.HandlerOptions{Level: level}))
	// The runtime prints a handler's error through package log, which this makes JSON too.
	slog.SetDefault(logger)
	slog.SetLogLoggerLevel(slog.LevelError)
	lambda.Start(func(ctx context.Context, payload Payload) (Result, error) {
		call := Invocation{Logger: logger, metrics: os.Stdout}
		if known, ok := lambdacontext.FromContext(ctx); ok {
			call.Logger = logger.With("request_id", known.AwsRequestID)
		}
		return handle(ctx, call, payload)
	})
}

// limitMemory has the collector work harder before Lambda would kill the
// process. The rest is for the binary itself and for what Go does not count.
func limitMemory() {
	megabytes, err := strconv.ParseInt(os.Getenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE"), 10, 32)
	if err == nil && megabytes > 0 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(megabytes << 20 * 3 / 4)
	}
}

// Early returns a context that ends in time for even a job that hangs to be reported.
func Early(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	cause := fmt.Errorf("the function's time ran out (%w); nothing is lost, but if this goes on, raise its timeout", context.DeadlineExceeded)
	return context.WithDeadlineCause(ctx, deadline.Add(-min(time.Until(deadline)/10, 15*time.Second)), cause)
}

// Config loads the function's config, with what the stack has added to it.
func Config(ctx context.Context) (*config.Config, error) {
	location := os.Getenv(deployed.EnvConfig)
	if location == "" {
		return nil, &config.Error{Cause: deployed.EnvConfig + " is not set", Remedy: "set it to the config's path or s3:// URL"}
	}
	root := os.Getenv("LAMBDA_TASK_ROOT")
	if location == deployed.ConfigFile {
		location = filepath.Join(root, location)
	}
	cfg, err := public.Load(ctx, location, config.Parse)
	if err != nil {
		return nil, err
	}
	cfg.AWS.DynamoDBTable = cmp.Or(cfg.AWS.DynamoDBTable, os.Getenv(deployed.EnvTable))
	for _, source := range cfg.Sources {
		usePackagedCA(root, &source.URL)
		usePackagedCA(root, source.Snapshot.URL)
	}
	return cfg, nil
}

func usePackagedCA(root string, url *config.URL) {
	if url == nil || url.CAFile == "" {
		return
	}
	packaged := filepath.Join(root, deployed.CAFile(url.CAFile))
	if _, err := os.Stat(packaged); err == nil {
		url.CAFile = packaged
	}
}
