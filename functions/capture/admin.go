package main

import (
	"context"

	"github.com/freshet-cdc/freshet/internal/config/public"
	"github.com/freshet-cdc/freshet/internal/function"
	"github.com/freshet-cdc/freshet/pkg/admin"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// resumption has the arguments of freshet resume.
type resumption struct {
	Table      string `json:"table"`
	NewVersion bool   `json:"new_version"`
	NoSnapshot bool   `json:"no_snapshot"`
}

func resume(ctx context.Context, call function.Invocation, source string, r resumption) ([]admin.Resumed, error) {
	ctx, cancel := function.Early(ctx)
	defer cancel()
	cfg, err := function.Config(ctx)
	if err != nil {
		return nil, err
	}
	resumed, err := admin.Resume(ctx, public.Of(cfg), admin.ResumeOptions{
		Options: job.Options{Source: source, Logger: call.Logger}, Table: r.Table, NewVersion: r.NewVersion, NoSnapshot: r.NoSnapshot,
	})
	for _, t := range resumed {
		call.Logger.Info("resumed", "source", t.Source, "table", t.Table, "was", t.Was, "snapshot", t.Snapshot, "rows", t.Rows)
	}
	return resumed, err
}

func teardown(ctx context.Context, call function.Invocation, source string) (admin.TornDown, error) {
	ctx, cancel := function.Early(ctx)
	defer cancel()
	cfg, err := function.Config(ctx)
	if err != nil {
		return admin.TornDown{}, err
	}
	done, err := admin.Teardown(ctx, public.Of(cfg), job.Options{Source: source, Logger: call.Logger})
	call.Logger.Info("tore down", "source", done.Source, "removed", done.Removed)
	return done, err
}

func doctor(ctx context.Context, call function.Invocation, source string) ([]job.Finding, error) {
	ctx, cancel := function.Early(ctx)
	defer cancel()
	cfg, err := function.Config(ctx)
	if err != nil {
		return nil, err
	}
	return admin.Doctor(ctx, public.Of(cfg), job.Options{Source: source, Logger: call.Logger})
}
