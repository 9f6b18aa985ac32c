package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	mebibyte = 1 << 20

	// pollInterval is how often the benchmark looks at Kafka and at a process.
	pollInterval = 25 * time.Millisecond
	// patience is how long it waits for either without seeing progress.
	patience = time.Minute
)

// usage is what a process cost.
type usage struct {
	cpu   time.Duration // user and system, of all threads
	wall  time.Duration
	peak  int64 // bytes resident
	lines int64 // that it handled
}

// A process is a child that is being measured.
type process struct {
	cmd     *exec.Cmd
	output  string
	started time.Time

	done  chan struct{} // closed on exit; usage and err are valid from then on
	usage usage
	err   error
}

// startProcess runs argv with its output going to a file, since a pipe would
// need a reader that competes with it for the CPU.
func startProcess(argv []string, output string) (*process, error) {
	file, err := os.Create(output)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()

	p := &process{cmd: exec.Command(argv[0], argv[1:]...), output: output, started: time.Now(), done: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = file, file
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go p.watch()
	return p, nil
}

// watch measures the process until it exits.
//
// The kernel's ru_maxrss is exact, but starts at the peak of the parent, whose
// memory the child shares until exec. VmHWM is the child's own, but is gone
// once the child exits. So ru_maxrss is used when it is too large to be the
// parent's, and otherwise the last reading of VmHWM.
func (p *process) watch() {
	defer close(p.done)
	exited := make(chan error)
	go func() { exited <- p.cmd.Wait() }()
	tick := time.NewTicker(pollInterval)
	defer tick.Stop()

	// The margin allows for the kernel's approximate page counts.
	inherited := peakMemory(os.Getpid()) + mebibyte
	for {
		p.usage.peak = max(p.usage.peak, peakMemory(p.cmd.Process.Pid))
		select {
		case <-tick.C:
		case p.err = <-exited:
			state := p.cmd.ProcessState
			p.usage.wall = time.Since(p.started)
			p.usage.cpu = state.UserTime() + state.SystemTime()
			maxRSS := int64(state.SysUsage().(*syscall.Rusage).Maxrss) * 1024 //nolint:unconvert // It is int32 on some platforms.
			if maxRSS > inherited {
				p.usage.peak = maxRSS
			}
			return
		}
	}
}

// peakMemory returns a process's VmHWM in bytes, or 0 if it has ended.
func peakMemory(pid int) int64 { return memory(pid, "VmHWM:") }

// residentMemory is like peakMemory, for VmRSS.
func residentMemory(pid int) int64 { return memory(pid, "VmRSS:") }

// anonymousMemory is like peakMemory, for RssAnon.
func anonymousMemory(pid int) int64 { return memory(pid, "RssAnon:") }

func memory(pid int, field string) int64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0
	}
	_, value, _ := strings.Cut(string(status), field)
	var kib int64
	if _, err := fmt.Sscan(value, &kib); err != nil {
		return 0
	}
	return kib * 1024
}

// cpuSoFar returns the user and system time of all of a running process's threads. It reads the
// process's CPU clock, because /proc counts in steps of 10 ms, and an idle process takes few of those.
func (p *process) cpuSoFar() (time.Duration, error) {
	clock := ^int32(p.cmd.Process.Pid)<<3 | 2 // what clock_getcpuclockid(3) returns on Linux
	var spent unix.Timespec
	if err := unix.ClockGettime(clock, &spent); err != nil {
		return 0, fmt.Errorf("read its CPU clock: %w", err)
	}
	return time.Duration(spent.Nano()), nil
}

// shareOfCore returns the part of one core that the process uses during a call.
func (p *process) shareOfCore(during func() error) (float64, error) {
	before, err := p.cpuSoFar()
	if err != nil {
		return 0, err
	}
	started := time.Now()
	if err := during(); err != nil {
		return 0, err
	}
	after, err := p.cpuSoFar()
	return float64(after-before) / float64(time.Since(started)), err
}

// stop ends a daemon with SIGTERM. Its exit status is ignored: the JVM's is 143.
func (p *process) stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It fails only if the process has ended.
	select {
	case <-p.done:
		return nil
	case <-time.After(patience):
		p.kill()
		return errors.New("it ignored SIGTERM")
	}
}

// kill makes sure that the process has ended.
func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It fails only if the process has ended.
	<-p.done
}

// explain adds the last lines that the process wrote to err.
func (p *process) explain(err error) error {
	output, failed := os.ReadFile(p.output)
	if failed != nil || len(output) == 0 {
		return err
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return fmt.Errorf("%w; its output ends:\n%s", err, strings.Join(lines[max(0, len(lines)-20):], "\n"))
}
