package e2e

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// withDescriptors sets both the soft and the hard limit, since Go raises the one to the other.
func (p *process) withDescriptors(limit int) *process {
	p.cmd.Path = "/bin/sh"
	p.cmd.Args = append([]string{"sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$@"`, limit), "sh"}, p.cmd.Args...)
	return p
}

// peakMemory returns the most bytes that a running process has had resident.
func (p *process) peakMemory() int {
	p.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	must(p.t, err)
	_, value, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	_, err = fmt.Sscan(value, &kib)
	must(p.t, err)
	return kib << 10
}

func TestFarMoreFilesThanDescriptorsAreAllFollowed(t *testing.T) {
	t.Parallel()
	const descriptors = 1024
	files := 20_000
	if *raceInBinaries { // which makes them five times slower
		files = 4000
	}
	f := newFolder(t)
	f.write("agent.yaml", fileSourceToStdout("paths: 'logs/*/*.log'"))
	appendToEach := func(first int) {
		for i := range files {
			f.append(fmt.Sprintf("logs/d%d/f%d.log", i%100, i), numbered(first+i, first+i))
		}
	}
	appendToEach(1)
	agent := f.agent().withDescriptors(descriptors).start()
	agent.awaitLines(files)
	appendToEach(files + 1)
	agent.awaitLines(2 * files)
	wantEachOnce(t, agent.terminate().stdout.lines(), 1, 2*files)
	if said := agent.stderr.String(); strings.Contains(said, "too many open files") {
		t.Error("the agent ran out of descriptors")
	}

	if rows := f.positions(); len(rows) != files {
		t.Errorf("%d positions are stored for %d files", len(rows), files)
	}
	f.append("logs/d7/f7.log", numbered(2*files+1, 2*files+1))
	wantExactly(t, f.agent("--once").withDescriptors(descriptors).run(0).stdout.lines(), 2*files+1, 2*files+1)
}

func TestAHugeLineGoesOutInMarkedPartsWithBoundedMemory(t *testing.T) {
	t.Parallel()
	const blocks, blockSize, maxEvent = 200, 1_000_003, 1_000_000
	kafka := realKafka(t)
	topic := kafka.createTopic(unique("huge"), 1)
	f := kafka.folder()
	f.write("agent.yaml", strings.Replace(fileToKafka, "topic: logs", "topic: "+topic+", headers: [part, partial]", 1))
	f.write("app.log", "before\n")
	written := crc32.NewIEEE()
	for i := range blocks {
		block := bytes.Repeat([]byte{byte('a' + i%26)}, blockSize)
		f.append("app.log", string(block))
		written.Write(block)
	}
	f.append("app.log", "\nafter\n")

	agent := f.agent().start()
	agent.await("all the bytes", func() bool {
		return agent.metric(`millrace_out_bytes_total{component="out",kind="sink"}`) >= blocks*blockSize+len("beforeafter")
	})
	if peak := agent.peakMemory(); peak > blocks*blockSize/2 && !*raceInBinaries { // the detector takes memory of its own
		t.Errorf("the agent took %d MiB, more than half of the line", peak>>20)
	}
	wantText(t, agent.terminate().stderr.String(), "max_event_size")

	var marks, whole []string
	arrived := crc32.NewIEEE()
	kafka.eachRecord(topic, func(r *kgo.Record) {
		var mark string
		for _, h := range r.Headers {
			mark += fmt.Sprintf("%s=%s;", h.Key, h.Value)
		}
		if marks = append(marks, mark); mark == "" {
			whole = append(whole, string(r.Value))
		} else {
			arrived.Write(r.Value)
		}
		if len(r.Value) > maxEvent {
			t.Errorf("a record has %d bytes", len(r.Value))
		}
	})
	wantLines(t, whole, "before", "after")
	if arrived.Sum32() != written.Sum32() {
		t.Error("the parts do not add up to the line")
	}
	want, parts := []string{""}, len(marks)-2
	for part := 1; part < parts; part++ {
		want = append(want, fmt.Sprintf("part=%d;partial=true;", part))
	}
	wantLines(t, marks, append(want, fmt.Sprintf("part=%d;", parts), "")...)
}

// unprivileged has a process run as nobody if the test is root, whom no permission stops.
func (f *folder) unprivileged(p *process) *process {
	if os.Geteuid() != 0 {
		return p
	}
	const nobody = 65534
	must(f.t, os.Chown(f.dir, nobody, nobody))
	must(f.t, os.Chmod(filepath.Dir(f.dir), 0o711))
	must(f.t, os.Chmod(binaries, 0o711))
	must(f.t, os.Chmod(f.path("agent.yaml"), 0o644))
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return p
}

func TestAnUnreadableFileIsReportedOnceAndPickedUpWhenMended(t *testing.T) {
	t.Parallel()
	const troubles = `millrace_troubles{component="app",kind="source"}`
	f := newFolder(t)
	f.write("agent.yaml", fileSourceToStdout("paths: '*.log'")+"admin: {listen: '127.0.0.1:0'}\n")
	readable := func(name, text string) {
		f.write("unfinished", text)
		must(t, os.Chmod(f.path("unfinished"), 0o644))
		must(t, os.Rename(f.path("unfinished"), f.path(name)))
	}
	readable("open.log", numbered(1, 10))
	f.write("closed.log", numbered(16, 20))
	must(t, os.Chmod(f.path("closed.log"), 0))

	once := f.unprivileged(f.agent("--once")).run(1)
	wantExactly(t, once.stdout.lines(), 1, 10)
	log := once.stderr.lines()
	wantText(t, log[len(log)-1], "closed.log", "permission denied", "give the agent's user access")

	agent := f.unprivileged(f.agent()).start()
	agent.awaitMetrics(map[string]int{troubles: 1})
	// Each new file takes another scan, which meets the unreadable one again.
	for n := 11; n <= 15; n++ {
		readable(fmt.Sprintf("new%d.log", n), numbered(n, n))
		agent.awaitLines(n - 10)
	}
	must(t, os.Chmod(f.path("closed.log"), 0o644))
	agent.awaitLines(10)
	agent.awaitMetrics(map[string]int{troubles: 0})
	wantExactly(t, agent.terminate().stdout.lines(), 11, 20)
	if n := strings.Count(agent.stderr.String(), "permission denied"); n != 1 {
		t.Errorf("the file was reported %d times", n)
	}
	wantText(t, agent.stderr.String(), "recovered")
}
