package main

import (
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/vbauerster/mpb/v8"

	"github.com/freshet-cdc/freshet/pkg/job"
)

const (
	// Shorter work than barAfter gets no bar, and shorter than lineEvery no line.
	barAfter  = 500 * time.Millisecond
	lineEvery = 3 * time.Second
)

// progress shows a job's long tasks, as bars or as log lines.
type progress struct {
	screen *screen
	logger *slog.Logger
	asBars bool
	meters map[string]*meter
}

// meter is one task under way.
type meter struct {
	began, logged time.Time
	bar           *mpb.Bar
	// figures is read by the goroutine that draws.
	figures atomic.Pointer[string]
}

func newProgress(s *screen, logger *slog.Logger, asBars bool) *progress {
	return &progress{screen: s, logger: logger, asBars: asBars, meters: map[string]*meter{}}
}

func (p *progress) update(at job.Progress) {
	name, now := at.Source+" "+string(at.Task), time.Now()
	m := p.meters[name]
	if m == nil {
		m = &meter{began: now, logged: now}
		p.meters[name] = m
	}
	switch elapsed := now.Sub(m.began); {
	case at.Ended:
		delete(p.meters, name)
		if m.bar != nil {
			p.screen.removeBar(m.bar)
		}
	case p.asBars && elapsed >= barAfter:
		m.figures.Store(new(figures(at, elapsed)))
		if m.bar == nil {
			m.bar = p.screen.addBar(name, func() string { return *m.figures.Load() })
		}
		if m.bar != nil {
			m.bar.SetCurrent(int64(share(at) * barSteps))
		}
	case !p.asBars && now.Sub(m.logged) >= lineEvery:
		m.logged = now
		p.logger.Info(name + ": " + figures(at, elapsed))
	}
}

// share is the part done. It stays under the whole, since the total is an estimate.
func share(at job.Progress) float64 {
	if at.Total <= 0 {
		return 0
	}
	return min(max(float64(at.Done)/float64(at.Total), 0), 0.99)
}

func figures(at job.Progress, elapsed time.Duration) string {
	rate := float64(at.Rows) / elapsed.Seconds()
	text := fmt.Sprintf("%s, %s/s", count(at.Rows, "row"), humanize.Comma(int64(rate)))
	if at.Done <= 0 || at.Done >= at.Total {
		return text
	}
	seconds := elapsed.Seconds() * float64(at.Total-at.Done) / float64(at.Done)
	// A snapshot's Done counts rows, those that an earlier run read included.
	if at.Task == job.TaskSnapshot {
		if at.Rows == 0 {
			return text
		}
		seconds = float64(at.Total-at.Done) / rate
	}
	return fmt.Sprintf("%d%%, %s, %s left", int(100*share(at)), text, time.Duration(min(seconds, 1e9)+1)*time.Second)
}
