package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// fileSourceToStdout returns an agent's file with these settings for its source.
func fileSourceToStdout(settings string) string {
	return strings.Replace(fileToStdout, "paths: app.log", settings, 1)
}

// positions returns the rows of `millrace positions`, with single spaces and paths that start at the folder.
func (f *folder) positions() []string {
	f.t.Helper()
	dir, err := filepath.EvalSymlinks(f.dir)
	must(f.t, err)
	rows := f.command("millrace", "positions", "-c", "agent.yaml").run(0).stdout.lines()[1:]
	for i, row := range rows {
		rows[i] = strings.Join(strings.Fields(strings.Replace(row, dir+"/", "", 1)), " ")
	}
	return rows
}

func (f *folder) resetPositions(args ...string) *process {
	return f.command("millrace", append([]string{"positions", "reset", "-c", "agent.yaml"}, args...)...)
}

// threeFilesShipped returns a folder whose agent has printed a.log and b.log as app, and c.txt as other.
func threeFilesShipped(t *testing.T) *folder {
	f := newFolder(t)
	f.write("agent.yaml", `
sources:
  app: {type: file, paths: '*.log'}
  other: {type: file, paths: c.txt}
sinks:
  out: {type: stdout}
`)
	f.write("a.log", numbered(10, 19))
	f.write("b.log", numbered(20, 29))
	f.write("c.txt", numbered(30, 39))
	wantText(t, f.command("millrace", "positions", "-c", "agent.yaml").run(0).stdout.String(), "no positions")
	wantEachOnce(t, f.agent("--once").run(0).stdout.lines(), 10, 39)
	return f
}

func TestPositionsShowsWhatIsDeliveredAndWhatRemains(t *testing.T) {
	t.Parallel()
	f := threeFilesShipped(t)
	shipped, more := len(numbered(10, 19)), numbered(40, 42)
	f.append("b.log", more)
	wantLines(t, f.positions(),
		fmt.Sprintf("app a.log %d 0 -", shipped),
		fmt.Sprintf("app b.log %d %d -", shipped, len(more)),
		fmt.Sprintf("other c.txt %d 0 -", shipped))

	agent := f.agent().start()
	agent.await("the new position", func() bool {
		return slices.Contains(f.positions(), fmt.Sprintf("app b.log %d 0 -", shipped+len(more)))
	})
	wantExactly(t, agent.terminate().stdout.lines(), 40, 42)
}

func TestResetSendsAFileOrASourceAgainAndNothingElse(t *testing.T) {
	t.Parallel()
	f := threeFilesShipped(t)
	wantText(t, f.resetPositions("b.log").run(0).stdout.String(), "b.log")
	wantExactly(t, f.agent("--once").run(0).stdout.lines(), 20, 29)

	f.resetPositions("--source", "app").run(0)
	wantEachOnce(t, f.agent("--once").run(0).stdout.lines(), 10, 29)

	wantText(t, f.resetPositions().run(2).stderr.String(), "--source")
	wantText(t, f.resetPositions("d.log").run(2).stderr.String(), "no position is stored", "d.log")
	wantText(t, f.resetPositions("--source", "other", "a.log").run(2).stderr.String(), "no position is stored")
	wantText(t, f.resetPositions("--source", "nope").run(2).stderr.String(), "nope")
	wantLines(t, f.agent("--once").run(0).stdout.lines())
}

func TestResetIsRefusedWhileTheAgentRuns(t *testing.T) {
	t.Parallel()
	f := threeFilesShipped(t)
	f.append("a.log", numbered(40, 40))
	agent := f.agent().start()
	agent.awaitLines(1)
	wantText(t, f.resetPositions("a.log").run(1).stderr.String(), "in use by a running agent")
	wantText(t, f.resetPositions("--source", "app").run(1).stderr.String(), "in use by a running agent")
	agent.terminate()
	wantLines(t, f.agent("--once").run(0).stdout.lines())
}

func TestAKillJustAfterTheVeryFirstStartMakesNoHistoryOfLaterLines(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("agent.yaml", fileToStdout)
	f.write("app.log", numbered(1, 10))
	agent := f.agent().start()
	agent.awaitLines(10)
	agent.kill()

	f.append("app.log", numbered(11, 20))
	must(t, os.Rename(f.path("app.log"), f.path("app.log.1")))
	f.write("app.log", numbered(21, 30))
	wantAtLeastOnce(t, append(agent.stdout.lines(), f.agent("--once").run(0).stdout.lines()...), 1, 30)
}
