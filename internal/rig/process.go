package rig

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const (
	loopback = "127.0.0.1"
	// patience bounds a start or a stop. It is long because test packages compete for the cores.
	patience = 5 * time.Minute
)

var errPortTaken = errors.New("port taken")

// process is a child that does not outlive this process.
type process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
	err     error // how it ended; set before exited closes
}

// spawn starts cmd, which gets the signal ifOrphaned should this process die first.
func spawn(cmd *exec.Cmd, ifOrphaned syscall.Signal) (*process, error) {
	p := &process{cmd: cmd, exited: make(chan struct{})}
	attributes := parentDeathSignal(ifOrphaned)
	if cmd.SysProcAttr != nil {
		attributes = cmp.Or(attributes, cmd.SysProcAttr)
		attributes.Credential = cmd.SysProcAttr.Credential
	}
	cmd.SysProcAttr = attributes
	started := make(chan error)
	go func() {
		// The kernel signals the child when the forking thread ends, so that thread must stay ours.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// run runs cmd to its end. Its output is shown only if it fails.
func run(cmd *exec.Cmd) error {
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &output
	p, err := spawn(cmd, syscall.SIGKILL)
	if err != nil {
		return err
	}
	<-p.exited
	if p.err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, p.err, output.Bytes())
	}
	return nil
}

// serve starts a server with its output in logPath, and waits until ready succeeds.
func serve(cmd *exec.Cmd, logPath string, ifOrphaned syscall.Signal, ready func() error) (*process, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	p, err := spawn(cmd, ifOrphaned)
	if err != nil {
		return nil, err
	}
	p.logPath = logPath
	if err := p.await(ready); err != nil {
		p.kill()
		if strings.Contains(strings.ToLower(p.log()), "address already in use") {
			err = errPortTaken
		}
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, p.log())
	}
	return p, nil
}

func (p *process) await(ready func() error) error {
	deadline := time.Now().Add(patience)
	for {
		err := ready()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("not ready after %s: %w", patience, err)
		}
		select {
		case <-p.exited:
			return fmt.Errorf("ended while starting: %s", p.cmd.ProcessState)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (p *process) log() string {
	text, err := os.ReadFile(p.logPath)
	if err != nil {
		return "no log: " + err.Error()
	}
	return string(text)
}

// stop asks the process to end, and waits until it has.
func (p *process) stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has ended already
	select {
	case <-p.exited:
		return nil
	case <-time.After(patience):
		p.kill()
		return fmt.Errorf("%s: still running %s after SIGTERM\n%s", p.cmd.Path, patience, p.log())
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended already
	<-p.exited
}

// onFreePort calls start with an unused port. Another process can take the port before the server
// binds it, so it tries a few.
func onFreePort(start func(port int) error) error {
	for attempt := 1; ; attempt++ {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
		if err != nil {
			return err
		}
		port := listener.Addr().(*net.TCPAddr).Port
		if err := listener.Close(); err != nil {
			return err
		}
		if err := start(port); !errors.Is(err, errPortTaken) || attempt == 3 {
			return err
		}
	}
}

func loopbackAddr(port int) string { return fmt.Sprintf("%s:%d", loopback, port) }
