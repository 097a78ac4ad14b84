package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/freshet-cdc/freshet/internal/rig"
)

// With s3Delay added to each request, work may take delayGoal times as long.
const s3Delay, delayGoal = 30 * time.Millisecond, 1.5

// onS3 returns the contest for a lake on the stand-in, and with no baseline.
func (c contest) onS3(delay time.Duration) contest {
	c.s3, c.delay, c.baseline = true, delay, nil
	return c
}

// throughS3 measures a command while the trial is served as s3://lake.
func (b *bench) throughS3(cmd *exec.Cmd, delay time.Duration) (s sample, err error) {
	if _, err := os.Stat(b.path("fakes3")); err != nil {
		if err := rig.Compile(b.path("fakes3"), "./test/bench/fakes3"); err != nil {
			return s, err
		}
	}
	server := exec.Command(b.path("fakes3"), "-dir", b.path("trial"), "-delay", delay.String())
	server.Stderr = os.Stderr
	stop, err := server.StdinPipe()
	if err != nil {
		return s, err
	}
	output, err := server.StdoutPipe()
	if err != nil {
		return s, err
	} else if err := server.Start(); err != nil {
		return s, err
	}
	var endpoint string
	lines := bufio.NewReader(output)
	if _, err = fmt.Fscanln(lines, &endpoint); err == nil {
		cmd.Env = []string{
			"AWS_ENDPOINT_URL=" + endpoint, "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_REGION=us-east-1",
			"AWS_EC2_METADATA_DISABLED=true", "SNOWFLAKE_DISABLE_PLATFORM_DETECTION=true", "HOME=" + b.dir,
		}
		s, err = measure(cmd)
	}
	err = errors.Join(err, stop.Close())
	_, counted := fmt.Fscanln(lines, &s.requests, &s.movedBytes)
	return s, errors.Join(err, counted, server.Wait())
}

// places is one piece of work, with the lake in each place.
type places struct{ local, prompt, delayed result }

// everywhere does the work three times, and then keeps its lake.
func (b *bench) everywhere(work string, c contest) (p places, err error) {
	c.baseline = nil
	if p.local, err = b.try(work, c); err != nil {
		return p, err
	} else if p.prompt, err = b.try(work+", on S3", c.onS3(0)); err != nil {
		return p, err
	}
	p.delayed, err = b.compare(work+", on S3 with the delay", c.onS3(s3Delay))
	return p, err
}

// delay also holds the added time against the local lake's, since the stand-in's own slowness flatters the ratio.
func (p places) delay() figure {
	local, prompt, delayed := median(p.local.ours), median(p.prompt.ours), median(p.delayed.ours)
	return figure{work: fmt.Sprintf("%s, on S3 with %s added", p.local.work, s3Delay), measured: fmt.Sprintf(
		"%.2f s against %.2f s: %.2f times; added to a local lake's %.2f s: %.2f times; %d requests",
		delayed, prompt, delayed/prompt, local, 1+(delayed-prompt)/local, middle(p.delayed.ours).requests)}
}

func (p places) memory(goal float64) figure {
	peak := max(p.local.peak(), p.prompt.peak(), p.delayed.peak())
	return figure{p.local.work + ", memory", fmt.Sprintf("%.0f MB locally, %.0f MB on S3, %.0f MB with the delay", p.local.peak()/1e6, p.prompt.peak()/1e6, p.delayed.peak()/1e6),
		fmt.Sprintf("%.0f MB", goal/1e6), peak <= goal}
}

// delayed is the standard snapshot and backlog on S3, with and without the delay.
func delayed(b *bench, db database) error {
	rows, err := db.loadOrders()
	if err != nil {
		return err
	}
	record := func(work string, c contest, backlogs int) error {
		c.want = logged(rows, backlogs)
		p, err := b.everywhere(db.String()+work, c)
		if err == nil {
			met := median(p.delayed.ours) <= delayGoal*median(p.prompt.ours)
			b.figures = append(b.figures, p.delay().against(fmt.Sprint(delayGoal, " times"), met), p.memory(memoryGoal))
		}
		return err
	}
	if err := record(" snapshot", db.snapshot("orders", rows), 0); err != nil {
		return err
	}
	capture, err := db.capture("orders", rows)
	if err != nil {
		return err
	} else if err := db.changeOrders(false); err != nil {
		return err
	}
	return record(" capture", capture, 1)
}
