package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
	"text/tabwriter"
	"time"
)

// sample is one run of a command.
type sample struct {
	seconds, processorSeconds, peakBytes float64
	// requests and movedBytes are those of S3, if the lake was there.
	requests   int
	movedBytes float64
}

// measure runs a command with its output discarded.
func measure(cmd *exec.Cmd) (sample, error) {
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	// On Linux a child's peak begins at its parent's, so this resets that. Other systems have no such file.
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0o200)
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return sample{}, fmt.Errorf("%s: %w\n%s", cmd.Path, err, &complaints)
	}
	s := sample{seconds: time.Since(began).Seconds(), peakBytes: float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)}
	s.processorSeconds = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	if runtime.GOOS == "linux" {
		s.peakBytes *= 1024
	}
	return s, nil
}

// result is one piece of work, done by Freshet and by a baseline.
type result struct {
	work, baseline string
	// goal is the least ratio of speeds; zero for none.
	goal float64
	// memory replaces memoryGoal.
	memory       float64
	ours, theirs []sample
	// written is what the work added to the table's files, if that is known.
	written float64
	// peer is nil unless OLake did the same work.
	peer *peerResult
}

func (r result) peak() (bytes float64) {
	for _, s := range r.ours {
		bytes = max(bytes, s.peakBytes)
	}
	return bytes
}

type results []result

func middle(samples []sample) sample {
	return slices.SortedFunc(slices.Values(samples), func(a, b sample) int { return cmp.Compare(a.seconds, b.seconds) })[len(samples)/2]
}

func median(samples []sample) float64 { return middle(samples).seconds }

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

func (all results) print(out io.Writer) error {
	if len(all) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Work\tFreshet\tBaseline\tSpeed ratio\tPeak memory\tProcessor\tWritten\tOLake")
	for _, r := range all {
		ratio, peak := median(r.theirs)/median(r.ours), r.peak()
		speed := fmt.Sprintf("%.2f", ratio)
		if r.goal > 0 {
			speed += fmt.Sprintf(" (goal %.2g: %s)", r.goal, verdict(ratio >= r.goal))
		}
		memory := cmp.Or(r.memory, memoryGoal)
		var written, peer string
		if r.written > 0 {
			written = fmt.Sprintf("%.1f MB", r.written/1e6)
		}
		if p := r.peer; p != nil {
			peer = fmt.Sprintf("%.1f s, %.1f times as long; %.0f MB of memory, %.1f MB written", p.seconds, p.seconds/median(r.ours), p.peakBytes/1e6, p.written/1e6)
		}
		fmt.Fprintf(table, "%s\t%.2f s\t%.2f s, %s\t%s\t%.0f MB (goal %.0f: %s)\t%.2f s\t%s\t%s\n", r.work, median(r.ours), median(r.theirs), r.baseline,
			speed, peak/1e6, memory/1e6, verdict(peak <= memory), middle(r.ours).processorSeconds, written, peer)
	}
	return table.Flush()
}
