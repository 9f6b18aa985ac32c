package cli

import (
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestTimersAreSlackenedUnlessASlackWasChosen(t *testing.T) {
	for before, want := range map[time.Duration]time.Duration{kernelSlack: daemonSlack, time.Microsecond: time.Microsecond} {
		if _, _, err := syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(before), 0); err == syscall.ENOTSUP {
			// with cgo, as under the race detector, it must change nothing
			slack, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
			want = time.Duration(slack)
		}
		slackenTimers()
		if slack, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0); err != nil || time.Duration(slack) != want {
			t.Errorf("a slack of %v became %v (%v), want %v", before, time.Duration(slack), err, want)
		}
	}
}
