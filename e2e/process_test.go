package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-io/millrace/internal/wake"
)

// stopDeadline is the contract's time from a signal to a daemon's end.
const stopDeadline = 10 * time.Second

// folder is where a test's files are and its processes run.
type folder struct {
	t   *testing.T
	dir string
	env []string // added to that of its processes
}

func newFolder(t *testing.T) *folder { return &folder{t: t, dir: t.TempDir()} }

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) setenv(name, value string) { f.env = append(f.env, name+"="+value) }

func (f *folder) write(name, text string) {
	f.t.Helper()
	f.put(name, text, os.O_TRUNC)
}

func (f *folder) append(name, text string) {
	f.t.Helper()
	f.put(name, text, os.O_APPEND)
}

// writeProgram keeps other tests from forking meanwhile: a child would hold the file open, and so make it "busy".
func (f *folder) writeProgram(name, text string) {
	f.t.Helper()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	f.write(name, text)
	must(f.t, os.Chmod(f.path(name), 0o755))
}

func (f *folder) put(name, text string, mode int) {
	f.t.Helper()
	must(f.t, os.MkdirAll(filepath.Dir(f.path(name)), 0o750))
	file, err := os.OpenFile(f.path(name), os.O_WRONLY|os.O_CREATE|mode, 0o600)
	must(f.t, err)
	_, err = file.WriteString(text)
	must(f.t, err)
	must(f.t, file.Close())
}

func (f *folder) read(name string) string {
	f.t.Helper()
	text, err := os.ReadFile(f.path(name))
	must(f.t, err)
	return string(text)
}

// command prepares one of the two binaries.
func (f *folder) command(binary string, args ...string) *process {
	p := &process{t: f.t, cmd: exec.Command(filepath.Join(binaries, binary), args...), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = f.dir, append(os.Environ(), f.env...)
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	return p
}

// agent prepares the agent, with the folder's agent.yaml.
func (f *folder) agent(flags ...string) *process {
	return f.command("millrace", append([]string{"agent", "-c", "agent.yaml"}, flags...)...)
}

// topology prepares the runner, with the folder's topology.yaml.
func (f *folder) topology(flags ...string) *process {
	return f.command("millrace-topology", append([]string{"-c", "topology.yaml"}, flags...)...)
}

type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
}

// start starts the process. It is killed when the test ends, and its log is shown if that has failed.
func (p *process) start() *process {
	p.t.Helper()
	must(p.t, p.cmd.Start())
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait() // the status is in ProcessState
	}()
	p.t.Cleanup(func() {
		_ = p.cmd.Process.Kill() // it may have ended
		<-p.ended
		if p.t.Failed() {
			p.t.Logf("standard error of %s:\n%s", p, &p.stderr)
		}
	})
	return p
}

func (p *process) String() string {
	return filepath.Base(p.cmd.Path) + " " + strings.Join(p.cmd.Args[1:], " ")
}

// run runs the process to its end, and checks its exit status.
func (p *process) run(status int) *process {
	p.t.Helper()
	return p.start().wait(status)
}

func (p *process) wait(status int) *process {
	p.t.Helper()
	return p.waitAtMost(patience, status)
}

func (p *process) waitAtMost(limit time.Duration, status int) *process {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(limit):
	}
	if !wake.IsClosed(p.ended) { // select takes either case if both are ready
		p.t.Fatalf("%s has not ended within %s", p, limit)
	}
	if p.cmd.ProcessState.ExitCode() != status {
		p.t.Fatalf("%s: %s, want exit status %d", p, p.cmd.ProcessState, status)
	}
	return p
}

// stop sends a signal, and checks that the process ends with a status by the contract's deadline.
func (p *process) stop(signal syscall.Signal, status int) *process {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(signal))
	return p.waitAtMost(stopDeadline, status)
}

func (p *process) terminate() *process {
	p.t.Helper()
	return p.stop(syscall.SIGTERM, 0)
}

// kill sends SIGKILL to a process that must still be running.
func (p *process) kill() {
	p.t.Helper()
	p.stop(syscall.SIGKILL, -1)
}

// await is eventually for something that the process must do before it ends.
func (p *process) await(what string, holds func() bool) {
	p.t.Helper()
	eventually(p.t, what, func() bool {
		select {
		case <-p.ended:
			if !holds() {
				p.t.Fatalf("%s has ended (%s) before %s", p, p.cmd.ProcessState, what)
			}
			return true
		default:
			return holds()
		}
	})
}

func (p *process) awaitLog(text string) {
	p.t.Helper()
	p.await("the message "+text, func() bool { return strings.Contains(p.stderr.String(), text) })
}

// logged waits for a line of the log with a field, and returns its value.
func (p *process) logged(field string) (value string) {
	p.t.Helper()
	p.await("a message with "+field, func() bool {
		for _, line := range p.stderr.lines() {
			var message map[string]any
			if json.Unmarshal([]byte(line), &message) == nil && message[field] != nil {
				value = fmt.Sprint(message[field])
				return true
			}
		}
		return false
	})
	return value
}

// awaitLines waits until at least n lines are printed.
func (p *process) awaitLines(n int) {
	p.t.Helper()
	p.await("enough lines", func() bool { return p.stdout.newlines.Load() >= int64(n) })
}

// output collects what a process prints.
type output struct {
	mu       sync.Mutex
	text     bytes.Buffer
	newlines atomic.Int64
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.newlines.Add(int64(bytes.Count(p, []byte("\n"))))
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (o *output) lines() []string { return wholeLines(o.String()) }
