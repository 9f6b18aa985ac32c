package spawn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/internal/wake"
)

// lastWordsTime bounds the wait for the output of a program that is gone: one that has left its group may hold the pipe.
const lastWordsTime = 500 * time.Millisecond

// Peer is a program that the daemon talks to through its standard input and output. Its standard error joins the log.
type Peer struct {
	Stdin, Stdout *os.File
	// Output takes what else the caller finds it printing.
	Output *Output

	group  *Group
	stderr *os.File
	logged chan struct{}
	life   context.Context
	end    context.CancelCauseFunc
	once   sync.Once
}

// StartPeer starts a program with exactly this environment. It must be killed in the end.
func StartPeer(args []string, dir string, env []string, log zerolog.Logger) (_ *Peer, err error) {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, append([]string{}, env...)
	var ours, theirs [3]*os.File
	defer func() {
		for i := range theirs {
			if _ = theirs[i].Close(); err != nil { // a nil file only says so
				_ = ours[i].Close()
			}
		}
	}()
	var errs [3]error
	theirs[0], ours[0], errs[0] = os.Pipe()
	ours[1], theirs[1], errs[1] = os.Pipe()
	ours[2], theirs[2], errs[2] = os.Pipe()
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs[0], theirs[1], theirs[2]
	p := &Peer{Stdin: ours[0], Stdout: ours[1], stderr: ours[2], logged: make(chan struct{})}
	if p.group, err = Launch(cmd, true); err != nil {
		return nil, err
	}
	p.life, p.end = context.WithCancelCause(context.Background())
	p.Output = &Output{log: log, flooded: func(err error) { go p.Kill(err) }}
	go func() {
		defer close(p.logged)
		p.Output.Copy(p.stderr)
	}()
	go func() {
		<-p.group.Exited
		await(p.logged)
		p.end(fmt.Errorf("it has ended (%w)%s", cmp.Or(p.group.Exit, errors.New("exit status 0")), p.Output.lastWords()))
	}()
	return p, nil
}

func await(c <-chan struct{}) {
	select {
	case <-c:
	case <-time.After(lastWordsTime):
	}
}

// ID returns the program's process id.
func (p *Peer) ID() int { return p.group.ID() }

// Life is done once the program has ended or is being killed. Its cause says why, in a phrase that starts with "it".
func (p *Peer) Life() context.Context { return p.life }

// Succeeded reports whether the program has ended with status 0. That may be so a little before Life is done.
func (p *Peer) Succeeded() bool { return wake.IsClosed(p.group.Exited) && p.group.Exit == nil }

// Kill ends the program and all that it has started, and closes the pipes. cause becomes that of Life, unless that
// is over already. It may be called again, and from any goroutine.
func (p *Peer) Kill(cause error) {
	p.end(cause)
	p.once.Do(func() {
		p.group.Signal(syscall.SIGKILL)
		await(p.group.Exited)
		p.group.Release()
		await(p.logged)
		_, _, _ = p.Stdin.Close(), p.Stdout.Close(), p.stderr.Close()
		p.Output.sumUp()
	})
}

// Explain is for an error in talking to the program. If that is ending, it returns why, and else err.
func (p *Peer) Explain(err error) error {
	if await(p.life.Done()); p.life.Err() == nil {
		select {
		case <-p.group.Exited:
			<-p.life.Done()
		default:
			return err
		}
	}
	return context.Cause(p.life)
}
