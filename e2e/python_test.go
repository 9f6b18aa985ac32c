package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

var pythonVenv = sync.OnceValues(func() ([]byte, error) {
	script := exec.Command("../scripts/python", "plugins")
	script.Stderr = os.Stderr
	return script.Output()
})

// pythonFolder returns a folder with the ORC example, and a .venv/bin/python that has millrace_plugin and
// notes the id of each of its processes.
func pythonFolder(t *testing.T) *folder {
	venv, err := pythonVenv()
	if err != nil {
		kafkatest.Skip(t, fmt.Sprintf("the packages of scripts/python (%v)", err))
	}
	f := newFolder(t)
	pythonCopy(f, "../examples/orc/*.py", ".")
	pythonCopy(f, "../plugins/python/millrace_plugin/*.py", "lib/millrace_plugin")
	f.write("pids", "")
	f.writeProgram(".venv/bin/python", fmt.Sprintf("#!/bin/sh\necho $$ >>'%s'\nPYTHONPATH='%s' exec '%s/bin/python' \"$@\"\n",
		f.path("pids"), f.path("lib"), strings.TrimSpace(string(venv))))
	return f
}

// pythonCopy copies files. As it reads them, `go test` sees that they have changed.
func pythonCopy(f *folder, pattern, to string) {
	paths, err := filepath.Glob(pattern)
	must(f.t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(f.t, err)
		f.write(filepath.Join(to, filepath.Base(path)), string(text))
	}
}

// pythonPage writes the files that the page on Python shows.
func pythonPage(f *folder) {
	page, err := os.ReadFile("../docs/plugin-python.md")
	must(f.t, err)
	for _, block := range regexp.MustCompile("(?ms)^```(?:python|yaml)\n(# (\\S+)\n.*?)^```").FindAllStringSubmatch(string(page), -1) {
		f.write(block[2], block[1])
	}
}

func pythonRun(f *folder, args ...string) []string {
	f.t.Helper()
	p := f.command("")
	p.cmd.Path, p.cmd.Args = f.path(".venv/bin/python"), append([]string{"python"}, args...)
	defer func() {
		if f.t.Failed() {
			f.t.Log(&p.stdout)
		}
	}()
	return p.run(0).stdout.lines()
}

// pythonReadORC returns an expression's value for each row r of the files in out.
func pythonReadORC(f *folder, expression string) []string {
	return pythonRun(f, "-c", `
import glob, pyarrow.orc
for path in sorted(glob.glob("out/*.orc")):
    table = pyarrow.orc.read_table(path)
    assert str(table["time"].type) == "timestamp[ns, tz=UTC]"
    for r in table.set_column(0, "time", table["time"].cast(pyarrow.timestamp("us", "UTC"), safe=False)).to_pylist():
        print(`+expression+`)`)
}

func pythonPIDs(f *folder) (pids []int) {
	for _, line := range wholeLines(f.read("pids")) {
		pid, err := strconv.Atoi(line)
		must(f.t, err)
		pids = append(pids, pid)
	}
	return pids
}

func pythonFiles(f *folder) int {
	paths, err := filepath.Glob(f.path("out/*.orc"))
	must(f.t, err)
	return len(paths)
}

const pythonToORC = `admin: {listen: '127.0.0.1:0'}
sources:
  app: {type: file, paths: app.log}
sinks:
  out:
    type: ./orc.py
    plugin: {interpreter: [.venv/bin/python]}
    folder: out
    batch: {max_events: 1000, max_wait: 10ms}
`

func TestPythonUnitTestsPass(t *testing.T) {
	t.Parallel()
	f := pythonFolder(t)
	pythonCopy(f, "../plugins/python/millrace_plugin/*.py", "plugins/python/millrace_plugin")
	pythonCopy(f, "../plugins/python/tests/*.py", "plugins/python/tests")
	pythonCopy(f, "../docs/plugin-protocol.md", "docs")
	pythonRun(f, "-m", "pytest", "-q", "plugins/python/tests", "test_orc.py")
}

func TestPythonSinkLosesNothingWhenItIsKilled(t *testing.T) {
	t.Parallel()
	f := pythonFolder(t)
	f.write("agent.yaml", pythonToORC)
	const kills, each = 3, 10_000
	f.write("app.log", "")
	agent := f.agent().start()
	for i := range kills {
		// A process that is being killed can still finish one file.
		before := pythonFiles(f)
		f.append("app.log", numbered(i*each+1, (i+1)*each))
		agent.await("files from a new process", func() bool { return pythonFiles(f) > before+1 })
		pids := pythonPIDs(f)
		must(t, syscall.Kill(pids[len(pids)-1], syscall.SIGKILL))
	}
	const last = kills*each + 1
	f.append("app.log", numbered(last, last))
	agent.await("the last line", func() bool {
		return slices.Contains(pythonReadORC(f, `r["message"]`), strings.TrimSpace(numbered(last, last)))
	})
	agent.terminate()
	wantEachOnce(t, pythonReadORC(f, `r["message"]`), 1, last)
}

func TestPythonSinkDoesNotOutliveAKilledAgent(t *testing.T) {
	t.Parallel()
	f := pythonFolder(t)
	f.write("agent.yaml", pythonToORC)
	f.write("app.log", numbered(1, 10))
	agent := f.agent().start()
	agent.await("a file", func() bool { return pythonFiles(f) > 0 })
	agent.kill()
	for _, pid := range pythonPIDs(f) {
		eventually(t, "the plugin's end", func() bool {
			// An orphan that nobody reaps still takes signals, but has no command line.
			command, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
			return syscall.Kill(pid, 0) != nil || err == nil && len(command) == 0
		})
	}
}

func TestPythonSettingsAreCheckedWithLineNumbers(t *testing.T) {
	t.Parallel()
	f := pythonFolder(t)
	check := func(settings string) string {
		f.write("agent.yaml", pythonToORC+settings)
		p := f.command("millrace", "check", "agent.yaml").run(2)
		return p.stdout.String() + p.stderr.String()
	}
	wantText(t, check("    compressor: zstd\n    columns:\n      - {name: n, type: integer}\n"),
		"agent.yaml:10:", `did you mean "compression"`, "agent.yaml:12:", "timestamp")
	wantText(t, check("    columns:\n      - {name: n}\n      - {name: N}\n"), "agent.yaml:12:", `there is a column "N" already`)
}

func TestPythonExampleWritesTypedColumnsAndRejectsAMisfit(t *testing.T) {
	t.Parallel()
	f := pythonFolder(t)
	pythonCopy(f, "../examples/orc/agent.yaml", ".")
	f.write("agent.yaml", strings.Replace(f.read("agent.yaml"), "{name: path}", "{name: user, type: int}", 1))
	f.setenv("LOGS", "web.log")
	const line = `192.0.2.1 - %s [25/Dec/2026:11:00:00 +0100] "GET / HTTP/1.1" 504 12 "-" "-"` + "\n"
	f.write("web.log", fmt.Sprintf(line+line+line, "1", "ann", "3"))
	wantText(t, f.agent("--once").run(0).stderr.String(), "'ann' is no int")
	wantLines(t, pythonReadORC(f, `r["time"], r["user"], r["status"] + r["bytes"]`),
		"2026-12-25 10:00:00+00:00 1 516", "2026-12-25 10:00:00+00:00 3 516")
}

func TestPythonPageLeadsToARunningSink(t *testing.T) {
	t.Parallel()
	f := pythonFolder(t)
	pythonPage(f)
	f.write("app.log", numbered(1, 500)+strings.Repeat("x", 2000)+"\n"+numbered(501, 1000))
	wantText(t, f.command("millrace", "agent", "-c", "sqlite.yaml", "--once").run(0).stderr.String(), "longer than max_line")
	wantExactly(t, pythonRun(f, "-c", `
import sqlite3
for line, in sqlite3.connect("lines.db").execute("select line from lines order by rowid"): print(line)`), 1, 1000)
}

func TestPythonSourceResumesAndProcessorEdits(t *testing.T) {
	t.Parallel()
	f := pythonFolder(t)
	pythonPage(f)
	f.write("agent.yaml", `
sources:
  numbers:
    type: ./kinds.py
    plugin: {interpreter: [.venv/bin/python]}
    processors:
      - {type: ./kinds.py, plugin: {interpreter: [.venv/bin/python]}}
sinks:
  out: {type: stdout, encoding: json}
`)
	wantText(t, f.agent("--once").run(0).stdout.String(), `"length":1,"message":"1"}`)
	wantText(t, f.agent("--once").run(0).stdout.String(), `"length":1,"message":"2"}`)
}

func TestPythonProcessorRejectsOneEvent(t *testing.T) {
	t.Parallel()
	f := pythonFolder(t)
	f.write("picky.py", `
from millrace_plugin import Processor, serve
class Picky(Processor):
    def process(self, batch):
        for event in batch:
            if event.text == "drop":
                event.drop()
            elif event.text == "bad":
                event.reject("it is bad")
            event.body = event.body.upper()
serve(Picky)
`)
	f.write("agent.yaml", strings.Replace(fileToStdout, "app.log", "app.log, processors: [{type: ./picky.py, plugin: {interpreter: [.venv/bin/python]}}]", 1))
	f.write("app.log", "a\ndrop\nbad\nb\n")
	p := f.agent("--once").run(0)
	wantLines(t, p.stdout.lines(), "A", "bad", "B")
	wantText(t, p.stderr.String(), "it is bad")
}

func TestPythonBoltEmitsOnItsStreams(t *testing.T) {
	t.Parallel()
	f := pythonFolder(t)
	pythonPage(f)
	kafka := embeddedKafka(t)
	kafka.produce(kafka.createTopic("logs", 1), "mill race\n \n")
	f.setenv("BROKERS", kafka.brokers)
	f.write("topology.yaml", `
name: test
kafka: {brokers: '${BROKERS}'}
spouts:
  logs: {topics: logs}
bolts:
  split: {type: ./kinds.py, plugin: {interpreter: [.venv/bin/python]}, from: logs}
sinks:
  out: {type: stdout, from: [split, split.blank]}
`)
	wantLines(t, exampleSorted(f.topology("--once").run(0).stdout.lines()), " ", `{"word":"mill"}`, `{"word":"race"}`)
}
