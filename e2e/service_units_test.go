package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

// serviceUnit has the values of a unit's directives, in order.
type serviceUnit map[string][]string

func parseServiceUnit(text string) serviceUnit {
	unit := serviceUnit{}
	for _, match := range regexp.MustCompile(`(?m)^(\w+)=(.*)$`).FindAllStringSubmatch(text, -1) {
		unit[match[1]] = append(unit[match[1]], match[2])
	}
	return unit
}

// serviceAnalyze runs systemd-analyze on a unit and a drop-in, with the test's binaries in place of the installed ones.
func serviceAnalyze(t *testing.T, unit, dropIn string, args ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../packaging/systemd", unit))
	must(t, err)
	f := newFolder(t)
	f.write(unit, strings.ReplaceAll(string(text), "=/usr/bin/", "="+binaries+"/"))
	f.write(unit+".d/override.conf", dropIn)
	instance := f.path(strings.Replace(unit, "@", "@web-errors", 1))
	output, err := exec.Command(kafkatest.Program(t, "systemd-analyze"), append(args, instance)...).CombinedOutput()
	if err != nil {
		t.Errorf("systemd-analyze %s: %v\n%s", args[0], err, output)
	}
	return string(output)
}

// serviceVerify also takes a warning for a fault, as an unknown directive is only that. Those about other units do not count.
func serviceVerify(t *testing.T, unit, dropIn string) {
	t.Helper()
	if output := serviceAnalyze(t, unit, dropIn, "verify"); strings.Contains(output, "millrace") {
		t.Errorf("%s with the drop-in %q:\n%s", unit, dropIn, output)
	}
}

func TestTheUnitsAreValidAndHardened(t *testing.T) {
	t.Parallel()
	for _, unit := range []string{"millrace.service", "millrace-topology@.service"} {
		serviceVerify(t, unit, "")
		wantText(t, serviceAnalyze(t, unit, "", "security", "--offline=true", "--threshold=30"), "Overall exposure level")
	}
}

func TestTheDropInsInTheDocsAreValid(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/service.md")
	must(t, err)
	blocks := regexp.MustCompile("(?ms)^```ini\n(.*?)^```").FindAllStringSubmatch(string(page), -1)
	if len(blocks) == 0 {
		t.Error("no drop-in was found")
	}
	for _, block := range blocks {
		serviceVerify(t, "millrace.service", block[1])
	}
}

func TestACrashIsNotTakenForAWrongConfiguration(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"millrace.service", "millrace-topology@.service"} {
		text, err := os.ReadFile(filepath.Join("../packaging/systemd", name))
		must(t, err)
		unit := parseServiceUnit(string(text))
		if !slices.Equal(unit["RestartPreventExitStatus"], []string{"2"}) {
			t.Errorf("%s restarts after a wrong configuration", name)
		}
		f := newFolder(t)
		f.env = unit["Environment"]
		f.write("agent.yaml", "sources: {app: {type: file, paths: app.log}}\nsinks: {out: {type: stdout}}")
		agent := f.agent()
		agent.cmd.Path, agent.cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -c 0; exec "$@"`, "sh"}, agent.cmd.Args...)
		agent.start().awaitLog("starting the agent")
		must(t, agent.cmd.Process.Signal(syscall.SIGABRT)) // as the watchdog does
		agent.wait(-1)
	}
}
