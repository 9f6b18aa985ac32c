// Package child runs a program whose output a source reads, and sees that it ends with the source.
package child

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/millrace-io/millrace/sources/internal/stream"
)

const (
	// strayTime is how long the processes that a program leaves behind may go on writing.
	strayTime = time.Second
	// termTime is the time from SIGTERM to SIGKILL.
	termTime = 1500 * time.Millisecond
	// killTime bounds the wait for a process that the agent may not kill, such as sudo.
	killTime      = 500 * time.Millisecond
	maxStderrLine = 1 << 10
)

// Command is a program to run, with no standard input and in a process group of its own.
type Command struct {
	// Args start with the program.
	Args []string
	Dir  string
	// Env is added to the agent's environment.
	Env []string
	// Forks says that the program may start others, which the kernel would not end with a killed agent.
	Forks bool
	// Stderr gets each line of standard error, cut to 1 KiB. The calls have ended when Run returns.
	Stderr func(line string)
}

// Run calls read with the program's output, and returns when both have ended. If ctx is done or read
// fails, the program is stopped; the output ends only after all that was written. The error is read's
// if there is one, then ctx's, then the program's.
func (c *Command) Run(ctx context.Context, read func(stdout io.Reader) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	p, err := c.start()
	if err != nil {
		return err
	}
	defer p.close()
	running, stop := context.WithCancel(ctx)
	defer stop()
	writing, ended := context.WithCancel(context.WithoutCancel(ctx))
	consumed := make(chan struct{})
	var exit error
	go func() {
		defer ended()
		exit = p.supervise(running, consumed)
	}()

	stdout, err := stream.NewReader(writing, int(p.stdout.Fd()))
	if err == nil {
		err = read(stdout)
		stdout.Close()
	}
	close(consumed)
	if err != nil {
		stop()
		_ = p.stdout.Close() // frees a program that is blocked in a write
	}
	<-writing.Done()
	switch {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return exit
}

type process struct {
	cmd, guard     *exec.Cmd
	forks          bool
	stdout, stderr *os.File
	exit           error // set before exited is closed
	exited, logged chan struct{}
}

func (c *Command) start() (*process, error) {
	stdout, stdoutEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = stdoutEnd.Close() }()
	stderr, stderrEnd, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdout.Close())
	}
	defer func() { _ = stderrEnd.Close() }()

	p := &process{
		cmd: exec.Command(c.Args[0], c.Args[1:]...), forks: c.Forks, stdout: stdout, stderr: stderr,
		exited: make(chan struct{}), logged: make(chan struct{}),
	}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr = c.Dir, stdoutEnd, stderrEnd, attributes()
	p.cmd.Env = append(slices.DeleteFunc(p.cmd.Environ(), isForTheDaemon), c.Env...)
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // Linux signals the child when this thread ends, not when the agent does
		defer runtime.UnlockOSThread()
		err := p.cmd.Start()
		if err == nil && c.Forks {
			p.guard = startGuard(p.cmd.Process.Pid)
		}
		if started <- err; err == nil {
			p.exit = p.cmd.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, errors.Join(err, stdout.Close(), stderr.Close())
	}
	go p.log(c.Stderr)
	return p, nil
}

// isForTheDaemon reports whether a variable would let a child speak to systemd in the agent's name.
func isForTheDaemon(variable string) bool {
	return strings.HasPrefix(variable, "NOTIFY_SOCKET=") || strings.HasPrefix(variable, "WATCHDOG_")
}

// startGuard adds a shell to a process group, which kills the group when its input ends: only the agent
// holds that pipe. It also keeps the group's id from being reused. It returns nil if there is no shell.
func startGuard(group int) *exec.Cmd {
	guard := exec.Command("/bin/sh", "-c", `trap '' HUP INT QUIT TERM; read line; kill -s KILL 0`, "millrace-guard")
	guard.Env, guard.Dir, guard.SysProcAttr = []string{}, "/", &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	if _, err := guard.StdinPipe(); err != nil || guard.Start() != nil {
		return nil
	}
	return guard
}

func (p *process) log(visit func(string)) {
	defer close(p.logged)
	r := bufio.NewReaderSize(p.stderr, maxStderrLine)
	for inLine := false; ; {
		line, more, err := r.ReadLine()
		if err != nil {
			return
		}
		if text := strings.TrimSpace(string(line)); !inLine && text != "" {
			visit(text)
		}
		inLine = more
	}
}

// supervise ends the process group once ctx is done or the program has exited, and returns how it did.
func (p *process) supervise(ctx context.Context, consumed <-chan struct{}) error {
	select {
	case <-ctx.Done():
	case <-p.exited:
		await(ctx, strayTime, consumed)
	}
	ctx = context.WithoutCancel(ctx)
	p.signal(syscall.SIGTERM)
	await(ctx, termTime, p.exited, consumed)
	p.signal(syscall.SIGKILL)
	if !await(ctx, killTime, p.exited) {
		return errors.New("it could not be killed")
	}
	return p.exit
}

// await reports whether the channels were all closed in time.
func await(ctx context.Context, limit time.Duration, all ...<-chan struct{}) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for _, c := range all {
		select {
		case <-c:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// signal has no error to return: one means that there is nobody left whom the agent may signal.
func (p *process) signal(s syscall.Signal) {
	select {
	case <-p.exited:
		if !p.forks {
			return // the group is empty, and its id may be another's by now
		}
	default:
	}
	_ = syscall.Kill(-p.cmd.Process.Pid, s)
}

func (p *process) close() {
	if p.guard != nil {
		_ = p.guard.Wait() // it was killed with its group
	}
	await(context.Background(), killTime, p.logged) // one that has left the group may hold the pipe
	_, _ = p.stdout.Close(), p.stderr.Close()
	<-p.logged
}
