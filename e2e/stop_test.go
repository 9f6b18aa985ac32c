package e2e

import (
	"bufio"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

// eachSignal runs a test for both of the signals that end a daemon.
func eachSignal(t *testing.T, test func(*testing.T, syscall.Signal)) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"SIGTERM": syscall.SIGTERM, "SIGINT": syscall.SIGINT} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, signal)
		})
	}
}

// stopAll is stop for several daemons at once.
func stopAll(t *testing.T, signal syscall.Signal, status int, daemons ...*process) {
	t.Helper()
	deadline := time.Now().Add(stopDeadline)
	for _, p := range daemons {
		must(t, p.cmd.Process.Signal(signal))
	}
	for _, p := range daemons {
		p.waitAtMost(time.Until(deadline), status)
	}
}

func TestASignalEndsTheDaemonsWithNothingLostOrRepeated(t *testing.T) {
	eachSignal(t, func(t *testing.T, signal syscall.Signal) {
		const total = 50_000
		kafka, f := pipeline(t)
		f.write("app.log", numbered(1, total))
		runner := f.topology().start()
		agent := f.agent().start()
		runner.awaitLines(1)
		stopAll(t, signal, 0, agent, runner)

		f.agent("--once").run(0)
		wantExactly(t, kafka.lines("logs"), 1, total)
		wantExactly(t, append(runner.stdout.lines(), f.topology("--once").run(0).stdout.lines()...), 1, total)
	})
}

func TestASignalEndsTheDaemonsWhileKafkaIsAway(t *testing.T) {
	eachSignal(t, func(t *testing.T, signal syscall.Signal) {
		kafka, f := pipeline(t)
		f.write("app.log", numbered(1, 100))
		agent, runner := f.agent().start(), f.topology().start()
		runner.awaitLines(100)
		kafka.goAway()
		f.append("app.log", numbered(101, 200))
		agent.awaitStatus("/readyz", 503)
		runner.awaitStatus("/readyz", 503)
		stopAll(t, signal, 0, agent, runner)
		wantText(t, agent.stderr.String(), "the next run sends it again")

		kafka.comeBack()
		f.agent("--once").run(0)
		wantAtLeastOnce(t, append(runner.stdout.lines(), f.topology("--once").run(0).stdout.lines()...), 1, 200)
	})
}

// pipe returns both ends of a pipe that lasts as long as the test.
func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { _, _ = r.Close(), w.Close() }) // the test may have closed one
	return r, w
}

// fullPipe returns a file that blocks every write.
func fullPipe(t *testing.T) *os.File {
	_, w := pipe(t)
	raw, err := w.SyscallConn()
	must(t, err)
	must(t, raw.Control(func(fd uintptr) {
		for err == nil {
			_, err = syscall.Write(int(fd), []byte{'x'})
		}
	}))
	return w
}

// startBlocked starts a daemon that prints into a pipe, of which only the first line is read. The
// function returns all the lines once the daemon has ended.
func (p *process) startBlocked() func() []string {
	p.t.Helper()
	r, w := pipe(p.t)
	must(p.t, r.SetReadDeadline(time.Now().Add(patience)))
	p.cmd.Stdout = w
	p.start()
	must(p.t, w.Close())
	printed := bufio.NewReader(r)
	first, err := printed.ReadString('\n')
	must(p.t, err)
	return func() []string {
		rest, err := io.ReadAll(printed)
		must(p.t, err)
		return wholeLines(first + string(rest))
	}
}

func testBlocked(t *testing.T, signal syscall.Signal, logToo bool, status int) {
	// The very first write is more than a pipe holds, so it cannot end before the signal.
	const total, sink = 100_000, "stdout, batch: {max_events: 20000, max_wait: 1m}"
	kafka, f := pipeline(t)
	f.write("topology.yaml", strings.Replace(kafkaToStdout, "stdout", sink, 1))
	f.write("app.log", numbered(1, total))
	f.agent("--once").run(0)
	printer := kafka.folder()
	printer.write("agent.yaml", strings.Replace(fileToStdout, "stdout", sink, 1))
	printer.write("app.log", numbered(1, total))

	// At this level, the first message comes after the signal.
	agent, runner := printer.agent("--log-level", "warn"), f.topology("--log-level", "warn")
	if logToo {
		agent.cmd.Stderr, runner.cmd.Stderr = fullPipe(t), fullPipe(t)
	}
	agentLines, runnerLines := agent.startBlocked(), runner.startBlocked()
	stopAll(t, signal, status, agent, runner)
	if !logToo {
		wantText(t, agent.stderr.String(), "the next run sends it again")
		wantText(t, runner.stderr.String(), "the next run sends it again")
	}
	wantAtLeastOnce(t, append(agentLines(), printer.agent("--once").run(0).stdout.lines()...), 1, total)
	wantAtLeastOnce(t, append(runnerLines(), f.topology("--once").run(0).stdout.lines()...), 1, total)
}

func TestASignalEndsTheDaemonsWhileStdoutIsBlocked(t *testing.T) {
	eachSignal(t, func(t *testing.T, signal syscall.Signal) { testBlocked(t, signal, false, 0) })
}

func TestASignalEndsTheDaemonsWhileTheLogIsBlockedToo(t *testing.T) {
	t.Parallel()
	testBlocked(t, syscall.SIGTERM, true, 1)
}
