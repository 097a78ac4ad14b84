package load

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	settings "github.com/freshet-cdc/freshet/internal/config"
	"github.com/freshet-cdc/freshet/pkg/config"
	"github.com/freshet-cdc/freshet/pkg/internal/exam"
	"github.com/freshet-cdc/freshet/pkg/internal/lake"
	"github.com/freshet-cdc/freshet/pkg/internal/store"
	"github.com/freshet-cdc/freshet/pkg/internal/target"
	"github.com/freshet-cdc/freshet/pkg/internal/target/warehouse"
	"github.com/freshet-cdc/freshet/pkg/job"
)

// examPatience ends the check of a target whose packets are dropped.
const examPatience = time.Minute

// DoctorOptions says what to check. The zero value is every target.
type DoctorOptions struct {
	// Target is the id of the only one; empty for all.
	Target string
}

// Doctor checks targets, and changes nothing. What is wrong
// is a finding: it fails only for an unknown target, or if ctx is cancelled.
func Doctor(ctx context.Context, c *config.Config, options DoctorOptions) ([]job.Finding, error) {
	cfg := settings.Open(c)
	targets, err := cfg.ChosenTargets(options.Target)
	if err != nil {
		return nil, err
	}
	findings := []job.Finding{}
	for _, t := range targets {
		sheet := &exam.Sheet{Target: t.ID}
		examine(ctx, cfg, t, sheet)
		findings = append(findings, sheet.Findings...)
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil, ctx.Err()
	}
	return findings, nil
}

func examine(ctx context.Context, cfg *settings.Config, t *settings.Target, sheet *exam.Sheet) {
	ctx, cancel := context.WithTimeoutCause(ctx, examPatience,
		fmt.Errorf("no answer in %s; check the target's address, and that the network lets this machine or function reach it", examPatience))
	defer cancel()
	s, err := store.Open(ctx, cfg.Lake)
	if sheet.Fail(exam.Lake, err) {
		return
	}
	o := newOpener(cfg, s)
	if _, err := o.secret(t)(ctx); sheet.Fail(exam.Secrets, err) {
		sheet.Skip(exam.Login, "the target is not checked without its secret")
	} else if t.Export != nil || t.Flink != nil {
		o.examineFiles(ctx, t, sheet)
	} else {
		o.examineSystem(ctx, t, sheet)
	}
	for _, source := range cfg.Sources {
		if _, err := lake.New(s, source.ID).Cursor(ctx, t.ID); sheet.Fail(exam.Lake, err) {
			return
		}
	}
	if t.Type == settings.Iceberg {
		sheet.Fail(exam.Writes, exam.Store(ctx, s, cfg.Lake, "_iceberg/"+t.ID+"/check"))
		sheet.Pass(exam.Writes, "its files may be written in the lake")
	}
}

func (o *opener) examineFiles(ctx context.Context, t *settings.Target, sheet *exam.Sheet) {
	path, open := "", o.destination(t)
	if t.Export != nil {
		path = t.Export.Path
	} else {
		path, open = t.Flink.Path, func(ctx context.Context) (store.Store, error) { return store.Open(ctx, t.Flink.Path) }
	}
	// Readers of the files pass over a name that begins so.
	const key = "_freshet-check"
	s, err := open(ctx)
	if err == nil {
		_, err = s.List(ctx, key, 1)
	}
	if err == nil {
		err = exam.Store(ctx, s, path, key)
	}
	sheet.Fail(exam.Writes, err)
	sheet.Pass(exam.Writes, path+" takes conditional writes")
}

func (o *opener) examineSystem(ctx context.Context, t *settings.Target, sheet *exam.Sheet) {
	for _, source := range o.sources {
		opened, err := o.open(ctx, t, source, slog.New(slog.DiscardHandler))
		if sheet.Fail(exam.Login, err) {
			return
		}
		system, can := opened.(exam.Target)
		if w, is := opened.(*warehouse.Target); is {
			system, can = w.Dialect.(exam.Target)
		}
		if !can {
			sheet.Skip(exam.Login, "only a load checks a "+string(t.Type)+" target")
			return
		}
		if err = system.Examine(ctx, sheet); err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if closer, is := opened.(target.Closer); is {
			closer.Close(ctx)
		}
		// Only BigQuery has a place for each source.
		if sheet.Fail(exam.Login, err) || t.Type != settings.BigQuery {
			return
		}
	}
}
