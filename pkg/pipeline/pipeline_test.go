package pipeline_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/pkg/admin"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/load"
	"github.com/freshet-cdc/freshet/pkg/maintain"
	"github.com/freshet-cdc/freshet/pkg/pipeline"
	"github.com/freshet-cdc/freshet/pkg/verify"
)

func failure[T any](_ T, err error) error { return err }

// No command offers these, so only a program can ask.
func TestAJobThatHasNoDryRunRefusesOne(t *testing.T) {
	cfg, err := config.FromURL("mysql://u@127.0.0.1:1/shop", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	ctx, dry := t.Context(), job.Options{Source: "mysql", DryRun: io.Discard}
	for name, err := range map[string]error{
		"erase":    failure(pipeline.Erase(ctx, cfg, pipeline.EraseOptions{Options: dry, Table: "t", Key: []string{"1"}})),
		"purge":    failure(pipeline.Purge(ctx, cfg, pipeline.PurgeOptions{Options: dry})),
		"teardown": failure(admin.Teardown(ctx, cfg, dry)),
		"verify":   failure(verify.Run(ctx, cfg, verify.Options{Options: dry})),
	} {
		if fault, is := errors.AsType[*config.Error](err); !is || !strings.Contains(fault.Cause, "no dry run") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestAConfigThatWasNeverReadIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	ctx, cfg := t.Context(), &config.Config{}
	for name, err := range map[string]error{
		"sync":     failure(pipeline.Sync(ctx, cfg, job.Options{})),
		"load":     failure(load.Run(ctx, cfg, load.Options{})),
		"maintain": failure(maintain.Run(ctx, cfg, maintain.Options{})),
		"status":   failure(admin.Status(ctx, cfg, admin.StatusOptions{})),
	} {
		if err == nil {
			t.Errorf("%s succeeded", name)
		}
	}
	if made, err := os.ReadDir("."); err != nil || len(made) > 0 {
		t.Errorf("the working directory has %v (%v)", made, err)
	}
}
