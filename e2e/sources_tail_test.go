package e2e

import (
	"os"
	"strings"
	"testing"
)

func TestTailShipsToKafkaFromTheEndThroughARotation(t *testing.T) {
	f, lines := sourceToKafka(t, "{type: tail, path: app.log}")
	f.write("app.log", "old\nn=1 msg")
	agent := f.agent().start()
	agent.awaitLog("following the file")
	f.append("app.log", "=hello\n"+numbered(2, 20_000))
	must(t, os.Rename(f.path("app.log"), f.path("app.log.1")))
	f.append("app.log.1", strings.TrimSpace(numbered(20_001, 20_010)))
	f.write("app.log", numbered(20_011, 20_020))
	agent.await("the lines", func() bool { return len(lines()) >= 20_020 })
	agent.terminate()
	wantExactly(t, lines(), 1, 20_020)
}

func TestTailWaitsForItsFileAndFollowsATruncation(t *testing.T) {
	f := sourceToStdout(t, "{type: tail, path: logs/app.log}")
	agent := f.agent().start()
	agent.awaitLog("does not exist")
	f.write("logs/app.log", numbered(1, 100))
	agent.awaitLines(100)
	f.write("logs/app.log", numbered(101, 110))
	agent.awaitLines(110)
	wantExactly(t, agent.terminate().stdout.lines(), 1, 110)
}

func TestTailOutlivesAPathThatCannotBeLookedAt(t *testing.T) {
	f := sourceToStdout(t, "{type: tail, path: logs/app.log, start: earliest}")
	f.write("logs/app.log", numbered(1, 10))
	agent := f.agent().start()
	agent.awaitLines(10)
	must(t, os.Rename(f.path("logs"), f.path("moved")))
	f.write("logs", "a file where the folder was")
	f.append("moved/app.log", numbered(11, 20))
	agent.awaitLines(20)
	wantExactly(t, agent.terminate().stdout.lines(), 1, 20)
}

func TestTailOnceReadsTheWholeFileEveryTime(t *testing.T) {
	f := sourceToStdout(t, "{type: tail, path: app.log}")
	f.write("app.log", strings.TrimSpace(numbered(1, 20_000)))
	for range 2 {
		wantExactly(t, f.agent("--once").run(0).stdout.lines(), 1, 20_000)
	}
}
