package e2e

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

func TestStdinEndsTheAgentOnceAllIsInKafka(t *testing.T) {
	f, lines := sourceToKafka(t, "{type: stdin}")
	agent := f.agent()
	agent.cmd.Stdin = strings.NewReader("\ufeff" + strings.TrimSpace(strings.ReplaceAll(numbered(1, 200_000), "\n", "\r\n")))
	agent.run(0)
	wantExactly(t, lines(), 1, 200_000)
}

func TestStdinStopsWhileItsWriterIsSilentAndKeepsWhatWasWritten(t *testing.T) {
	f := sourceToStdout(t, "{type: stdin}")
	r, w, err := os.Pipe()
	must(t, err)
	defer func() { _, _ = r.Close(), w.Close() }()
	agent := f.agent()
	agent.cmd.Stdin = r
	agent.start()
	pipeWrite(t, w, numbered(1, 10))
	agent.awaitLines(10)
	pipeWrite(t, w, strings.TrimSpace(numbered(11, 20_000)))
	wantExactly(t, agent.terminate().stdout.lines(), 1, 20_000)
}

func TestStdinLeavesTheRestOfAFileAtTheStartOfALine(t *testing.T) {
	f := sourceToStdout(t, "{type: stdin}")
	f.write("lines", numbered(1, 1_000_000))
	file, err := os.Open(f.path("lines"))
	must(t, err)
	defer func() { _ = file.Close() }()
	first, second := f.agent(), f.agent()
	first.cmd.Stdin, second.cmd.Stdin = file, file
	first.start().awaitLines(1)
	_ = first.cmd.Process.Signal(syscall.SIGTERM) // it may have ended
	<-first.ended
	wantExactly(t, append(first.stdout.lines(), second.run(0).stdout.lines()...), 1, 1_000_000)
}

func pipeWrite(t *testing.T, w *os.File, text string) {
	t.Helper()
	_, err := w.WriteString(text)
	must(t, err)
}

func TestPipeShipsEveryWriterToKafka(t *testing.T) {
	f, lines := sourceToKafka(t, "{type: pipe, path: in}")
	agent := f.agent().start()
	agent.awaitLog("reading the pipe")
	for first := 1; first <= 50_000; first += 10 {
		f.append("in", numbered(first, first+9))
	}
	agent.terminate()
	wantExactly(t, lines(), 1, 50_000)
}

func TestPipeEndsAnUnfinishedLineWhenItsWriterLeaves(t *testing.T) {
	f := sourceToStdout(t, "{type: pipe, path: in}")
	agent := f.agent().start()
	agent.awaitLog("reading the pipe")
	for n := 1; n <= 50; n++ {
		f.append("in", strings.TrimSpace(numbered(n, n)))
		agent.awaitLines(n)
	}
	wantExactly(t, agent.terminate().stdout.lines(), 1, 50)
}

func TestPipeThatIsRemovedIsMadeAgain(t *testing.T) {
	f := sourceToStdout(t, "{type: pipe, path: in}")
	agent := f.agent().start()
	agent.awaitLog("reading the pipe")
	must(t, os.Remove(f.path("in")))
	agent.await("the new pipe", func() bool { _, err := os.Stat(f.path("in")); return err == nil })
	f.append("in", numbered(1, 10))
	agent.awaitLines(10)
	wantExactly(t, agent.terminate().stdout.lines(), 1, 10)
}

func TestPipeOnceReadsWhatIsThereAndWaitsForNoWriter(t *testing.T) {
	f := sourceToStdout(t, "{type: pipe, path: in}")
	wantLines(t, f.agent("--once").run(0).stdout.lines())
	w, err := os.OpenFile(f.path("in"), os.O_RDWR, 0)
	must(t, err)
	defer func() { _ = w.Close() }()
	pipeWrite(t, w, numbered(1, 100))
	wantExactly(t, f.agent("--once").run(0).stdout.lines(), 1, 100)
}

func TestPipeKeepsItsWriterThroughReloads(t *testing.T) {
	f := sourceToStdout(t, "{type: pipe, path: in}")
	agent := f.agent().start()
	agent.awaitLog("reading the pipe")
	w, err := os.OpenFile(f.path("in"), os.O_WRONLY, 0)
	must(t, err)
	var stop atomic.Bool
	last, failure := 0, make(chan error, 1)
	go func() {
		var err error
		for ; err == nil && !stop.Load(); last++ {
			_, err = w.WriteString(numbered(last+1, last+1))
		}
		failure <- errors.Join(err, w.Close())
	}()
	for i := 1; i <= 5; i++ {
		f.reload(agent, fmt.Sprintf("sources: {in: {type: pipe, path: in, max_event_size: %dKiB}}\nsinks: {out: {type: stdout}}", i))
		agent.await("the next source", func() bool { return strings.Count(agent.stderr.String(), "reading the pipe") > i })
	}
	stop.Store(true)
	must(t, <-failure)
	wantExactly(t, agent.terminate().stdout.lines(), 1, last)
}
