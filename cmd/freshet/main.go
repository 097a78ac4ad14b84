// Command freshet copies databases into a Parquet lake. docs/commands.md is its manual.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"syscall"
)

// memoryLimit is soft: near it the collector works harder, and nothing fails. With the binary's own pages it stays below 256 MB.
const memoryLimit = 180 << 20

func main() {
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryLimit)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// With the default action back in place, a second signal kills.
	context.AfterFunc(ctx, stop)

	a := newApp(os.Stdout, os.Stderr)
	root := a.root()
	root.SetArgs(args)
	err := profiled(os.Getenv("FRESHET_CPU_PROFILE"), func() error { return root.ExecuteContext(ctx) })
	if err != nil {
		// Parsing may have failed before it got to the flag.
		a.json = a.json || slices.Contains(args, "--json")
		finish(ctx, a, outcome[struct{}]{err: err})
	}
	return a.exitCode
}

// profiled writes a CPU profile of do, unless path is empty.
func profiled(path string, do func() error) error {
	if path == "" {
		return do()
	}
	file, err := os.Create(path)
	if err != nil {
		return fmt.Errorf("FRESHET_CPU_PROFILE: %w", err)
	}
	defer file.Close()
	if err := pprof.StartCPUProfile(file); err != nil {
		return fmt.Errorf("FRESHET_CPU_PROFILE: %w", err)
	}
	defer pprof.StopCPUProfile()
	return do()
}
