// Package child runs a program whose output a source reads, and sees that it ends with the source.
package child

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/millrace-io/millrace/internal/spawn"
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
	*spawn.Group
	stdout, stderr *os.File
	logged         chan struct{}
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

	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.Dir, stdoutEnd, stderrEnd
	cmd.Env = append(cmd.Environ(), c.Env...)
	p := &process{stdout: stdout, stderr: stderr, logged: make(chan struct{})}
	if p.Group, err = spawn.Launch(cmd, c.Forks); err != nil {
		return nil, errors.Join(err, stdout.Close(), stderr.Close())
	}
	go p.log(c.Stderr)
	return p, nil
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
	case <-p.Exited:
		await(ctx, strayTime, consumed)
	}
	ctx = context.WithoutCancel(ctx)
	p.Signal(syscall.SIGTERM)
	await(ctx, termTime, p.Exited, consumed)
	p.Signal(syscall.SIGKILL)
	if !await(ctx, killTime, p.Exited) {
		return errors.New("it could not be killed")
	}
	return p.Exit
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

func (p *process) close() {
	p.Release()
	await(context.Background(), killTime, p.logged) // one that has left the group may hold the pipe
	_, _ = p.stdout.Close(), p.stderr.Close()
	<-p.logged
}
