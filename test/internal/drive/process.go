package drive

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience only keeps a hung command or wait from hanging the suite.
const patience = 5 * time.Minute

// Process is a command that is running.
type Process struct {
	t              *testing.T
	cmd            *exec.Cmd
	Stdout, Stderr Buffer
}

// Buffer collects output, and can be read meanwhile.
type Buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// Run runs freshet, and fails the test unless it exits with the code.
func (p *Project) Run(code int, args ...string) Result {
	p.t.Helper()
	return p.Start(args...).Wait(code)
}

// Shell is Run for a line as a user would paste it.
func (p *Project) Shell(code int, line string) Result {
	p.t.Helper()
	return p.start(nil, "bash", "-c", line).Wait(code)
}

// Start starts freshet, and kills it at the test's end.
func (p *Project) Start(args ...string) *Process {
	p.t.Helper()
	return p.start(nil, p.binary, args...)
}

// StartOn is Start with stdout and stderr on a terminal.
func (p *Project) StartOn(terminal *os.File, args ...string) *Process {
	p.t.Helper()
	return p.start(terminal, p.binary, args...)
}

func (p *Project) start(terminal *os.File, program string, args ...string) *Process {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	c := &Process{t: p.t, cmd: exec.CommandContext(ctx, program, args...)}
	c.cmd.Dir, c.cmd.Env, c.cmd.Stdout, c.cmd.Stderr = p.Dir, p.Env, &c.Stdout, &c.Stderr
	if terminal != nil {
		c.cmd.Stdout, c.cmd.Stderr = terminal, terminal
	}
	p.t.Cleanup(cancel)
	Must(p.t, c.cmd.Start())
	p.t.Cleanup(func() {
		if c.cmd.ProcessState == nil {
			_ = c.cmd.Wait() // The test's context has killed it.
			p.t.Logf("left running:\n%s", c.result())
		}
	})
	return c
}

// Signal sends the process a signal.
func (c *Process) Signal(signal os.Signal) {
	c.t.Helper()
	Must(c.t, c.cmd.Process.Signal(signal))
}

// Wait fails the test unless the process exits with the code.
func (c *Process) Wait(code int) Result {
	c.t.Helper()
	err := c.cmd.Wait()
	r := c.result()
	if c.cmd.ProcessState.ExitCode() != code {
		c.t.Fatalf("want exit code %d, got %v from %s", code, err, r)
	}
	NoPassword(c.t, r.Stdout+r.Stderr)
	return r
}

func (c *Process) result() Result {
	return Result{t: c.t, args: c.cmd.Args[1:], Stdout: c.Stdout.String(), Stderr: c.Stderr.String()}
}

// Ended waits for the process, and says how it ended, as in "signal: killed".
func (c *Process) Ended() string {
	_ = c.cmd.Wait() // Its state says the same.
	return c.cmd.ProcessState.String()
}

// Insist is Ended for a process that gets a signal again and again. Two that are sent together may arrive as one.
func (c *Process) Insist(signal os.Signal) string {
	go func() {
		for c.cmd.Process.Signal(signal) == nil {
			time.Sleep(100 * time.Millisecond)
		}
	}()
	return c.Ended()
}
