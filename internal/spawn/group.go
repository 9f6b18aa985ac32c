// Package spawn runs other programs so that none of them outlives the daemon, even after SIGKILL.
package spawn

import (
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/millrace-io/millrace/internal/wake"
)

// Group is a program and the processes that it starts.
type Group struct {
	// Exited is closed when the program has, and Exit then says how.
	Exited chan struct{}
	Exit   error

	id    int
	guard *exec.Cmd
	forks bool
}

// Launch starts a command, whose Env is set, in a process group of its own. forks says that it may start
// others, which the kernel would not end with a killed daemon.
func Launch(cmd *exec.Cmd, forks bool) (*Group, error) {
	g := &Group{Exited: make(chan struct{}), forks: forks}
	cmd.SysProcAttr, cmd.Env = attributes(), slices.DeleteFunc(cmd.Env, isForTheDaemon)
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // Linux signals the child when this thread ends, not when the daemon does
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if err == nil {
			if g.id = cmd.Process.Pid; forks {
				g.guard = startGuard(g.id)
			}
		}
		if started <- err; err == nil {
			g.Exit = cmd.Wait()
			close(g.Exited)
		}
	}()
	return g, <-started
}

// isForTheDaemon reports whether a variable would let a child speak to systemd in the daemon's name.
func isForTheDaemon(variable string) bool {
	return strings.HasPrefix(variable, "NOTIFY_SOCKET=") || strings.HasPrefix(variable, "WATCHDOG_")
}

// startGuard adds a shell to a process group, which kills the group when its input ends: only the daemon
// holds that pipe. It also keeps the group's id from being reused. It returns nil if there is no shell.
func startGuard(group int) *exec.Cmd {
	guard := exec.Command("/bin/sh", "-c", `trap '' HUP INT QUIT TERM; read line; kill -s KILL 0`, "millrace-guard")
	guard.Env, guard.Dir, guard.SysProcAttr = []string{}, "/", &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	if _, err := guard.StdinPipe(); err != nil || guard.Start() != nil {
		return nil
	}
	return guard
}

// ID returns the program's process id.
func (g *Group) ID() int { return g.id }

// Signal signals the whole group. It has no error to return: one means that there is nobody left whom the
// daemon may signal.
func (g *Group) Signal(s syscall.Signal) {
	if g.forks || !wake.IsClosed(g.Exited) { // else the group is empty, and its id may be another's by now
		_ = syscall.Kill(-g.id, s)
	}
}

// Release follows a SIGKILL. The group must not be signalled afterwards.
func (g *Group) Release() {
	if g.guard != nil {
		_ = g.guard.Wait() // it was killed with its group
	}
}
