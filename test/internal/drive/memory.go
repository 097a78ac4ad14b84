package drive

import (
	"fmt"
	"runtime"
	"slices"
	"syscall"
)

// lazyCollector takes a quarter off the time of a short command.
const lazyCollector = "GOGC=400"

// AsFunction makes later commands take their memory for that of a Lambda function.
func (p *Project) AsFunction(megabytes int) {
	p.Env = append(p.Env, fmt.Sprint("AWS_LAMBDA_FUNCTION_MEMORY_SIZE=", megabytes), fmt.Sprintf("GOMEMLIMIT=%dMiB", megabytes*3/4))
}

// RunWithin is Run, and also fails the test if the command takes more than so much memory.
// From then on the project's commands collect garbage as a user's do.
func (p *Project) RunWithin(megabytes, code int, args ...string) Result {
	p.t.Helper()
	p.Env = slices.DeleteFunc(p.Env, func(v string) bool { return v == lazyCollector })
	process := p.Start(args...)
	result := process.Wait(code)
	peak := int(process.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10)
	if runtime.GOOS == "darwin" {
		peak >>= 10
	}
	if p.t.Logf("%v took %d MB, and %s of processor time", args, peak, process.cmd.ProcessState.UserTime()+process.cmd.ProcessState.SystemTime()); peak > megabytes {
		p.t.Errorf("that is more than %d MB", megabytes)
	}
	return result
}
