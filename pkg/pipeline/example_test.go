package pipeline_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"

	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/job"
	"github.com/freshet-cdc/freshet/pkg/pipeline"
)

func ExampleSync() {
	ctx := context.Background()
	cfg, err := config.Load(ctx, "freshet.yaml")
	if err != nil {
		log.Fatal(err)
	}
	reports, err := pipeline.Sync(ctx, cfg, job.Options{Logger: slog.Default()})
	for _, r := range reports {
		fmt.Println(r.Source, r.Changes, "changes, up to", r.Position)
		for _, stop := range r.Stopped {
			fmt.Println(stop.Table, "is", stop.State+":", stop.Cause)
		}
	}
	if err != nil {
		log.Fatal(err)
	}
}
