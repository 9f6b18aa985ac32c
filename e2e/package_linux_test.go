package e2e

import (
	"debug/elf"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

const (
	packageRestart = "try-restart millrace.service millrace-topology@*.service"
	packageStop    = "stop millrace.service millrace-topology@*.service"
	packageEnabled = "/etc/systemd/system/multi-user.target.wants/millrace-topology@web.service"
)

// TestThePackages builds two versions for this machine's architecture, of which the second is an upgrade.
func TestThePackages(t *testing.T) {
	t.Parallel()
	older, newer := t.TempDir(), t.TempDir()
	for out, version := range map[string]string{older: "1.0.0-rc.1", newer: "1.0.0"} {
		output, err := exec.Command("../scripts/package", "--arch", runtime.GOARCH, "--version", version, "--out", out).CombinedOutput()
		if err != nil {
			t.Fatalf("scripts/package: %v\n%s", err, output)
		}
	}
	t.Run("the tar file has static binaries and every file a checksum", func(t *testing.T) { packageTarFile(t, newer) })
	t.Run("the deb ships through reloads and an upgrade and is removed", func(t *testing.T) { packageDeb(t, older, newer) })
	t.Run("the rpm keeps what is the user's through an upgrade and a removal", func(t *testing.T) { packageRPM(t, older, newer) })
}

func packageTarFile(t *testing.T, dist string) {
	name := "millrace-1.0.0-linux-" + runtime.GOARCH
	unpack := exec.Command("sh", "-ec", "sha256sum -c SHA256SUMS; tar xzf "+name+".tar.gz; cd "+name+`
		bin/millrace --version; bin/millrace-topology --version; bin/millrace check etc; ls systemd
		for file in completions/bash/*; do bash -ec ". $file; complete -p"; done`)
	unpack.Dir = dist
	output, err := unpack.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	wantText(t, string(output), ".deb: OK", ".rpm: OK", ".tar.gz: OK", "millrace v1.0.0 (", "millrace-topology v1.0.0 (",
		"dead letters in /var/lib/millrace.", "millrace.service", "__start_millrace millrace\n", "__start_millrace-topology millrace-topology\n")
	for _, program := range []string{"millrace", "millrace-topology"} {
		binary, err := elf.Open(filepath.Join(dist, name, "bin", program))
		must(t, err)
		if slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
			t.Errorf("%s is not static", program)
		}
		must(t, binary.Close())
	}
}

// wantFreshInstall checks what both packages must have done, and runs the agent as it comes.
func (h *packageHost) wantFreshInstall() {
	h.t.Helper()
	h.wantSystemctl()
	wantLines(h.t, wholeLines(h.do("stat", "-c", "%a %U:%G", "/etc/millrace", "/etc/millrace/agent.env", "/var/lib/millrace", "/usr/bin/millrace")),
		"750 root:millrace", "600 root:root", "750 millrace:millrace", "755 root:root")
	h.wantFiles(true, "/usr/share/doc/millrace/service.md", "/usr/share/millrace/schema.json",
		"/usr/share/bash-completion/completions/millrace", "/usr/share/fish/vendor_completions.d/millrace-topology.fish")
	h.do("systemd-analyze", "verify", "millrace.service", "millrace-topology@web.service")

	agent := h.startService("millrace.service", "")
	h.write("/var/log/millrace-test.log", numbered(1, 3))
	agent.awaitLines(3)
	agent.shutDown()
	wantExactly(h.t, agent.stdout.lines(), 1, 3)
	h.do("mkdir", "-p", filepath.Dir(packageEnabled))
	h.do("ln", "-s", "/usr/lib/systemd/system/millrace-topology@.service", packageEnabled)
}

func packageDeb(t *testing.T, older, newer string) {
	kafkatest.Program(t, "dpkg")
	kafka, h := realKafka(t), newPackageHost(t)
	topic := kafka.createTopic(unique("logs"), 1)
	// dpkg knows of no dependency where it is not the machine's own package manager.
	install := func(dist string) {
		h.do("dpkg", "--force-depends", "--refuse-downgrade", "--install", h.receive(dist+"/*.deb"))
	}
	install(older)
	h.wantFreshInstall()
	h.wantFiles(true, "/usr/share/zsh/vendor-completions/_millrace")

	// Only root can read this log and its folder.
	stopWriting := sync.OnceValue(h.keepWriting("/var/log/shop/app.log"))
	t.Cleanup(func() { stopWriting() })
	h.do("millrace", "init", "--force", "-o", "/etc/millrace/agent.yaml", "--paths", "/var/log/shop/*.log", "--brokers", kafka.brokers, "--topic", topic)
	h.append("/etc/millrace/agent.env", "CODEC=lz4\n")
	agent := h.startService("millrace.service", "")
	if uid := strings.TrimSpace(h.do("id", "-u", "millrace")); uid == "0" || h.do("stat", "-c", "%u", "/var/lib/millrace/positions") != uid+"\n" {
		t.Errorf("the agent does not run as the user %s", uid)
	}
	awaitProgress := func() {
		before := kafka.count(topic)
		agent.await("more lines in Kafka", func() bool { return kafka.count(topic) > before+2000 })
	}
	awaitProgress()
	agent.expect("WATCHDOG=1", "WATCHDOG=1")
	agent.await("a status", func() bool { return strings.Count(agent.heard.String(), " delivered") > 1 })

	first := h.read("/etc/millrace/agent.yaml")
	changed := strings.Replace(first, "# delivery: exactly-once", "compression: ${CODEC}", 1)
	for _, text := range []string{changed, strings.Replace(first, "# start: latest", "exclude: '*.tmp'", 1), changed} {
		h.write("/etc/millrace/agent.yaml", text)
		must(t, agent.reload())
		awaitProgress()
	}
	if n := strings.Count(agent.stderr.String(), applied); n != 3 {
		t.Errorf("%d reloads were applied, want 3", n)
	}
	h.write("/etc/millrace/more.yaml", "sources: {more: {type: file, pahts: /var/log/more.log}}")
	wantText(t, fmt.Sprint(agent.reload()), "exit status 2", `more.yaml:1:30: source "more": unknown setting "pahts"`)
	h.do("rm", "/etc/millrace/more.yaml")
	awaitProgress()

	install(newer)
	h.wantSystemctl(packageRestart)
	awaitProgress()
	agent.shutDown()
	agent = h.startService("millrace.service", "")
	wantText(t, h.do(fmt.Sprintf("/proc/%d/exe", agent.cmd.Process.Pid), "--version"), "millrace v1.0.0 (")
	awaitProgress()
	last := stopWriting()
	agent.await("the last line", func() bool { return kafka.count(topic) >= last })
	agent.shutDown()
	wantExactly(t, kafka.lines(topic), 1, last)
	packageTopology(h, kafka)

	h.do("dpkg", "--remove", "millrace")
	h.wantSystemctl(packageStop)
	h.wantFiles(false, "/usr/bin/millrace", "/usr/lib/systemd/system/millrace.service")
	h.wantFiles(true, "/var/lib/millrace/positions", packageEnabled)
	if h.read("/etc/millrace/agent.yaml") != changed {
		t.Error("the configuration was not kept")
	}
	h.do("dpkg", "--purge", "millrace")
	h.wantSystemctl()
	h.wantFiles(false, "/etc/millrace/agent.yaml", "/etc/millrace/agent.env", "/var/lib/millrace", packageEnabled)
	h.wantFiles(true, "/etc/millrace/topologies/web.yaml")
}

func packageTopology(h *packageHost, kafka *cluster) {
	topic := kafka.createTopic(unique("logs"), 1)
	text := fmt.Sprintf("name: %s\nkafka: {brokers: '${BROKERS}'}\nspouts: {logs: {topics: %s}}\nsinks: {show: {type: stdout}}\n", unique("web"), topic)
	h.write("/etc/millrace/topologies/web.env", "BROKERS="+kafka.brokers+"\n")
	h.write("/etc/millrace/topologies/web.yaml", text)
	h.do("chmod", "644", "/etc/millrace/topologies/web.yaml")
	runner := h.startService("millrace-topology@.service", "web")
	kafka.produce(topic, numbered(1, 10))
	runner.awaitLines(10)
	h.append("/etc/millrace/topologies/web.yaml", "bolts: {late: {type: filter, from: logs, keep: 'body != \"\"'}}\n")
	must(h.t, runner.reload())
	kafka.produce(topic, numbered(11, 20))
	runner.awaitLines(20)
	runner.expect("WATCHDOG=1")
	runner.shutDown()
	wantExactly(h.t, runner.stdout.lines(), 1, 20)
}

func packageRPM(t *testing.T, older, newer string) {
	kafkatest.Program(t, "rpm")
	h := newPackageHost(t)
	// rpm knows of no dependency where it is not the machine's own package manager.
	install := func(dist string) { h.do("rpm", "--nodeps", "--upgrade", h.receive(dist+"/*.rpm")) }
	install(older)
	h.wantFreshInstall()
	h.wantFiles(true, "/usr/share/zsh/site-functions/_millrace")
	h.append("/etc/millrace/agent.yaml", "# mine\n")

	install(newer)
	h.wantSystemctl(packageRestart)
	h.wantFiles(true, packageEnabled)
	wantText(t, h.do("millrace", "--version"), "millrace v1.0.0 (")
	h.append("/var/log/millrace-test.log", numbered(4, 5))
	agent := h.startService("millrace.service", "")
	agent.awaitLines(2)
	agent.shutDown()
	wantExactly(t, agent.stdout.lines(), 4, 5)

	h.do("rpm", "--erase", "millrace")
	h.wantSystemctl(packageStop)
	h.wantFiles(false, "/usr/bin/millrace", "/usr/lib/systemd/system/millrace.service", "/usr/share/doc/millrace", packageEnabled)
	h.wantFiles(true, "/var/lib/millrace/positions")
	wantText(t, h.read("/etc/millrace/agent.yaml.rpmsave"), "# mine")
}
