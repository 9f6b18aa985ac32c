package e2e

import (
	"strings"
	"testing"
)

const positionsFile = "millrace-data/positions"

// printedOnce returns a folder whose agent has printed the lines 1 to 10 of app.log.
func printedOnce(t *testing.T) *folder {
	f := newFolder(t)
	f.write("agent.yaml", fileToStdout)
	f.write("app.log", numbered(1, 10))
	wantExactly(t, f.agent("--once").run(0).stdout.lines(), 1, 10)
	return f
}

func TestFilteredLinesMoveThePositionToo(t *testing.T) {
	t.Parallel()
	f := printedOnce(t)
	f.write("agent.yaml", strings.Replace(fileToStdout, "app.log", `app.log, processors: [{type: filter, drop: body contains "hello"}]`, 1))
	f.append("app.log", numbered(11, 20))
	agent := f.agent("--once").run(0)
	wantLines(t, agent.stdout.lines())
	wantText(t, agent.stderr.String(), `"read":10,"delivered":0,"dropped":10`)

	f.write("agent.yaml", fileToStdout)
	f.append("app.log", numbered(21, 30))
	wantExactly(t, f.agent("--once").run(0).stdout.lines(), 21, 30)
}

func TestPositionsAreSavedWhileTheAgentRuns(t *testing.T) {
	t.Parallel()
	f := printedOnce(t)
	f.write("copy.yaml", fileToStdout+"data_dir: copy\n")
	f.append("app.log", numbered(11, 20))
	agent := f.agent().start()
	agent.awaitLines(10)
	agent.await("a save that leaves nothing to send", func() bool {
		f.write("copy/positions", f.read(positionsFile))
		return f.command("millrace", "agent", "-c", "copy.yaml", "--once").run(0).stdout.String() == ""
	})
	agent.kill()
	f.append("app.log", numbered(21, 30))
	wantExactly(t, f.agent("--once").run(0).stdout.lines(), 21, 30)
}

func TestARenamedSourceIsRefusedUntilItSaysSo(t *testing.T) {
	t.Parallel()
	f := printedOnce(t)
	f.append("app.log", numbered(11, 20))
	f.write("agent.yaml", strings.Replace(fileToStdout, "app: {", "web: {", 1))
	for range 2 {
		refused := f.agent("--once").run(2)
		wantText(t, refused.stderr.String(), "source web", "renamed_from: app")
		wantLines(t, refused.stdout.lines())
	}

	f.write("agent.yaml", strings.Replace(fileToStdout, "app: {", "web: {renamed_from: app, ", 1))
	wantExactly(t, f.agent("--once").run(0).stdout.lines(), 11, 20)
	wantLines(t, f.agent("--once").run(0).stdout.lines())
}

func TestRemovingASourceIsNotTakenForARename(t *testing.T) {
	t.Parallel()
	f := printedOnce(t)
	f.write("agent.yaml", strings.Replace(fileToStdout, "sinks:", "  quiet: {type: file, paths: 'quiet/*.log'}\nsinks:", 1))
	f.agent("--once").run(0)
	f.write("agent.yaml", strings.Replace(fileToStdout, "app: {type: file, paths: app.log}", "quiet: {type: file, paths: 'quiet/*.log'}", 1))
	wantText(t, f.agent("--once").run(0).stderr.String(), "positions of a source app that is not configured")
}

func TestTwoAgentsCannotShareADataFolder(t *testing.T) {
	t.Parallel()
	f := printedOnce(t)
	f.append("app.log", numbered(11, 20))
	first := f.agent().start()
	first.awaitLines(10)
	wantText(t, f.agent().run(1).stderr.String(), f.path("millrace-data"), "in use by a running agent")
	wantExactly(t, first.terminate().stdout.lines(), 11, 20)
}

func TestDamagedPositionsAreNeverAFreshStart(t *testing.T) {
	t.Parallel()
	f := printedOnce(t)
	good := f.read(positionsFile)
	f.write(positionsFile, strings.Replace(good, "app", "apq", 1))
	agent := f.agent("--once").run(1)
	wantText(t, agent.stderr.String(), f.path(positionsFile), "line 2 is damaged", "restore it")
	wantLines(t, agent.stdout.lines())

	f.write(positionsFile, good+`1234abcd {"app":{"ty`)
	f.append("app.log", numbered(11, 20))
	agent = f.agent("--once").run(0)
	wantText(t, agent.stderr.String(), "cut short")
	wantExactly(t, agent.stdout.lines(), 11, 20)
}
