package cli

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	kernelSlack = 50 * time.Microsecond
	daemonSlack = time.Millisecond
)

// slackenTimers lets the kernel end the process's sleeps up to a millisecond late, unless whoever started it has
// chosen a slack. Each time that anything happens, Go's monitor thread takes a run of 20 µs naps. At a steady
// rate of lines they would be a quarter of an agent's CPU time.
func slackenTimers() {
	if slack, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0); time.Duration(slack) == kernelSlack {
		_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(daemonSlack), 0) // a build with cgo cannot
	}
}
