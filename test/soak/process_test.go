package soak

import (
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/test/internal/drive"
)

// patience is how long a process may take. It is for one that hangs, and must outlast any stall of the machine.
const patience = 5 * time.Minute

// process is one run of freshet.
type process struct {
	job  job
	args []string
	env  []string
	// name is its AWS access key, by which the proxy knows its requests.
	name string
	trap *trap
	// linked has it reach the database through the lane's link.
	linked bool
	// skew is how far its clock is ahead.
	skew time.Duration
	// wrapper is a command that runs it.
	wrapper []string
	// hurt excuses it from succeeding.
	hurt bool
	// unleased means that it runs beside another with the same lease, to which it may give way.
	unleased bool

	cmd            *exec.Cmd
	stdout, stderr drive.Buffer
	took           time.Duration
	done           chan struct{}
	// leases has, as keys, the paths of those that it has written.
	leases sync.Map
}

func (p *process) String() string {
	return p.name + " (freshet " + strings.Join(p.args, " ") + ")"
}

func (p *process) start(binary, dir string, env []string) error {
	line := slices.Concat(p.wrapper, []string{binary}, p.args, []string{"--json", "--debug"})
	p.cmd, p.done = exec.Command(line[0], line[1:]...), make(chan struct{})
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = dir, slices.Concat(env, p.env), &p.stdout, &p.stderr
	began := time.Now()
	if err := p.cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = p.cmd.Wait() // Its state says the same.
		p.took = time.Since(began)
		close(p.done)
	}()
	return nil
}

func (p *process) signal(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal) // It fails only if the process has ended, which ended tells.
}

// kill reports false if the process was quicker to end by itself.
func (p *process) kill() bool {
	p.signal(syscall.SIGKILL)
	<-p.done
	return p.killed()
}

func (p *process) killed() bool {
	status, _ := p.cmd.ProcessState.Sys().(syscall.WaitStatus)
	return status.Signaled() && status.Signal() == syscall.SIGKILL
}

// await reports whether the process ended in time.
func (p *process) await(limit time.Duration) bool {
	select {
	case <-p.done:
	case <-time.After(limit):
	}
	return p.ended()
}

func (p *process) ended() bool { return closed(p.done) }

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// await is more patient than drive.Await.
func await(t *testing.T, what string, done func() bool) {
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}
