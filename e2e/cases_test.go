package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// casesPage returns a folder with the files of docs/testing.md, and that page.
func casesPage(t *testing.T) (*folder, string) {
	page, err := os.ReadFile("../docs/testing.md")
	must(t, err)
	f := newFolder(t)
	for _, block := range regexp.MustCompile("(?ms)^```yaml\n(# (\\S+)\n.*?)^```").FindAllStringSubmatch(string(page), -1) {
		f.write(block[2], block[1])
	}
	return f, string(page)
}

func TestTheCasesInTheDocsPassAndFailAsShown(t *testing.T) {
	t.Parallel()
	f, page := casesPage(t)
	wantText(t, f.command("millrace", "test", "topology.yaml", "topology.test.yaml").run(0).stdout.String(), "2 of 2 cases passed")

	f.write("topology.test.yaml", strings.Replace(f.read("topology.test.yaml"), "status: 502", "status: 503", 1))
	p := f.command("millrace", "test", "topology.yaml").run(1)
	wantText(t, p.stdout.String(), regexp.MustCompile("(?s)```\n(FAIL.*?)```").FindStringSubmatch(page)[1], "ok    a bad line")
	wantText(t, p.stderr.String(), "1 of 2 cases failed")
	wantText(t, f.command("millrace", "test", "topology.yaml", "--run", "bad line").run(0).stdout.String(), "1 of 1 cases passed")
}

func TestFaultyCasesExitWith2BeforeAnyIsRun(t *testing.T) {
	t.Parallel()
	f, _ := casesPage(t)
	f.write("tests/more.yaml", "config: ../topology.yaml\ncases:\n  - {name: x, expect: {alert: []}}\n")
	p := f.command("millrace", "test", "topology.yaml", "tests/more.yaml").run(2)
	wantText(t, p.stderr.String(), `tests/more.yaml:3:24: case "x": expect: there is no sink "alert" (did you mean "alerts"?)`)
	wantLines(t, p.stdout.lines())
	wantText(t, f.command("millrace", "test", "topology.yaml", "--run", "nothing").run(2).stderr.String(), "no case has a name that matches")
}

func TestTheCasesOfAnAgentLeaveNoFilesBehind(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.setenv("TMPDIR", f.dir)
	f.write("agent.yaml", "sources: {app: {type: stdin}}\nchannels: {c: {type: disk}}\nsinks: {out: {type: file, path: out.log, channel: c}}\n")
	f.write("agent.test.yaml", "cases: {name: x, input: a, expect: {out: a}}\n")
	f.command("millrace", "test", "agent.yaml").run(0)
	if left, err := os.ReadDir(f.dir); err != nil || len(left) != 2 {
		t.Errorf("the folder has %v: %v", left, err)
	}
}
