package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/freshet-cdc/freshet/internal/compile"
	"github.com/freshet-cdc/freshet/internal/rig"
)

const zipGoal = 20e6

// benchLambda builds the capture function as the stack does, and starts it.
func benchLambda(b *bench) error {
	root, err := rig.ModuleRoot()
	if err != nil {
		return err
	}
	for _, arch := range []string{"amd64", "arm64"} {
		if err := compile.Function(root, "capture", arch, b.path(arch)); err != nil {
			return err
		}
		size, err := zipped(b.path(arch))
		if err != nil {
			return err
		}
		b.figures = append(b.figures, figure{"The capture function, zipped, " + arch, fmt.Sprintf("%.1f MB", size/1e6), fmt.Sprintf("%.0f MB", zipGoal/1e6), size <= zipGoal})
	}
	if runtime.GOOS != "linux" {
		return nil
	}
	starts := make([]sample, 5*b.rounds)
	for i := range starts {
		if starts[i], err = startUp(b.path(runtime.GOARCH)); err != nil {
			return err
		}
	}
	s := middle(starts)
	b.figures = append(b.figures, figure{work: "The capture function's start", measured: fmt.Sprintf("%.0f ms, with %.0f ms of processor", s.seconds*1e3, s.processorSeconds*1e3)})
	return nil
}

func zipped(path string) (float64, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	entry, err := archive.Create("bootstrap")
	if err != nil {
		return 0, err
	}
	_, err = entry.Write(content)
	err = errors.Join(err, archive.Close())
	return float64(packed.Len()), err
}

// startUp is the time until the function asks the runtime API for its first event, which Lambda calls its Init phase.
func startUp(bootstrap string) (sample, error) {
	api, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return sample{}, err
	}
	defer api.Close()
	cmd := exec.Command(bootstrap)
	cmd.Env, cmd.Stderr = []string{"AWS_LAMBDA_RUNTIME_API=" + api.Addr().String(), "AWS_EC2_METADATA_DISABLED=true"}, os.Stderr
	began := time.Now()
	if err := errors.Join(api.SetDeadline(began.Add(time.Minute)), cmd.Start()); err != nil {
		return sample{}, err
	}
	conn, err := api.Accept()
	s := sample{seconds: time.Since(began).Seconds()}
	_, _ = cmd.Process.Kill(), cmd.Wait() // It ends by that signal.
	if err != nil {
		return s, fmt.Errorf("the function asked for no event: %w", err)
	}
	s.processorSeconds = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	return s, conn.Close()
}
