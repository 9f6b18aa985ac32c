package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

// journaldRig is a folder with journal files in its subfolder journal.
type journaldRig struct {
	*folder
	remote string
	boot   int
	clock  int // microseconds, added to each entry's time of day
}

func newJournaldRig(f *folder) *journaldRig {
	f.t.Parallel()
	kafkatest.Program(f.t, "journalctl")
	must(f.t, os.Mkdir(f.path("journal"), 0o755))
	return &journaldRig{folder: f, remote: kafkatest.Program(f.t, "/lib/systemd/systemd-journal-remote"), boot: 1}
}

func (j *journaldRig) toStdout(settings string) *journaldRig {
	j.write("agent.yaml", "admin: {listen: '127.0.0.1:0'}\nsources:\n  j: {type: journald, directory: journal, "+settings+"}\nsinks:\n  out: {type: stdout}\n")
	return j
}

// log adds numbered entries to a journal file, with further fields in the export format.
func (j *journaldRig) log(file string, first, last int, fields ...string) {
	j.t.Helper()
	var text strings.Builder
	for n := first; n <= last; n++ {
		fmt.Fprintf(&text, "__REALTIME_TIMESTAMP=%d\n__MONOTONIC_TIMESTAMP=%d\n_BOOT_ID=%032x\n", 1_790_000_000_000_000+j.clock+n, n, j.boot)
		for _, field := range fields {
			text.WriteString(field + "\n")
		}
		if len(fields) == 0 || !strings.HasPrefix(fields[0], "MESSAGE") {
			text.WriteString("MESSAGE=" + numbered(n, n))
		}
		text.WriteString("\n")
	}
	j.write("entries", text.String())
	if output, err := exec.Command(j.remote, "-o", j.path("journal/"+file+".journal"), j.path("entries")).CombinedOutput(); err != nil {
		j.t.Fatalf("%v: %s", err, output)
	}
}

// logLast adds an entry to the file a, with so many fields that the writer archives it before the next, and goes
// on in the same series.
func (j *journaldRig) logLast(n int) {
	var fields []string
	for i := range 900 {
		fields = append(fields, fmt.Sprintf("F%d=", i))
	}
	j.log("a", n, n, fields...)
}

// archives returns the paths of the archives of the file a, oldest first.
func (j *journaldRig) archives() []string {
	j.t.Helper()
	paths, _ := filepath.Glob(j.path("journal/a@*"))
	if len(paths) == 0 {
		j.t.Fatal("the file was not rotated")
	}
	return paths
}

func (j *journaldRig) once() *process { j.t.Helper(); return j.agent("--once").run(0) }

func TestJournaldOnceReadsOnlyWhatIsNewAcrossBoots(t *testing.T) {
	j := newJournaldRig(newFolder(t)).toStdout("")
	wantLines(t, j.once().stdout.lines())
	j.log("a", 1, 2000)
	wantExactly(t, j.once().stdout.lines(), 1, 2000)
	wantLines(t, j.once().stdout.lines())
	j.log("a", 2001, 2010)
	j.boot++
	j.log("a", 2011, 2020)
	wantExactly(t, j.once().stdout.lines(), 2001, 2020)
	wantText(t, j.command("millrace", "positions", "-c", "agent.yaml").run(0).stdout.String(), "2020", "after the cursor s=")
}

func TestJournaldOnceStopsAtTheEndThatItSawAtItsStart(t *testing.T) {
	j := newJournaldRig(newFolder(t)).toStdout("")
	j.log("a", 1, 10)
	j.log("b", 11, 20)
	must(t, os.Rename(j.path("journal/b.journal"), j.path("late")))
	// This journalctl lets more entries in just before the one that reads them starts.
	j.writeProgram("bin/journalctl", fmt.Sprintf("#!/bin/sh\ncase \"$*\" in *--no-tail*) mv late journal/b.journal;; esac\nexec %s \"$@\"\n", kafkatest.Program(t, "journalctl")))
	j.setenv("PATH", j.path("bin")+":"+os.Getenv("PATH"))
	wantExactly(t, j.once().stdout.lines(), 1, 10)
	wantExactly(t, j.once().stdout.lines(), 11, 20)
}

func TestJournaldFollowsEarlierBootsNewFilesAndUnitsThatComeLater(t *testing.T) {
	j := newJournaldRig(newFolder(t)).toStdout("units: ['app@*', db], priority: warning")
	agent := j.agent().start()
	agent.awaitLog("reading the journal")
	j.log("a", 1, 10, "_SYSTEMD_UNIT=db.service", "PRIORITY=4")
	agent.awaitLines(10)
	wantExactly(t, agent.terminate().stdout.lines(), 1, 10)

	j.log("a", 11, 20, "_SYSTEMD_UNIT=db.service", "PRIORITY=3")
	j.boot, j.clock = 2, 1000
	j.log("a", 1, 5, "_SYSTEMD_UNIT=db.service", "PRIORITY=6")
	j.log("a", 6, 9, "_SYSTEMD_UNIT=other.service", "PRIORITY=0")
	agent = j.agent().start()
	agent.awaitLines(10)
	j.log("b", 21, 30, "_SYSTEMD_UNIT=app@new.service", "PRIORITY=0")
	agent.awaitLines(20)
	wantExactly(t, agent.terminate().stdout.lines(), 11, 30)
}

func TestJournaldStartLatestSkipsOnlyAtTheVeryFirstRun(t *testing.T) {
	j := newJournaldRig(newFolder(t)).toStdout("start: latest")
	j.log("a", 1, 10)
	wantLines(t, j.once().stdout.lines())
	j.log("a", 11, 20)
	wantExactly(t, j.once().stdout.lines(), 11, 20)
}

func TestJournaldKeepsBinaryRepeatedAndHugeFields(t *testing.T) {
	j := newJournaldRig(newFolder(t))
	j.write("agent.yaml", "sources:\n  j: {type: journald, directory: journal}\nsinks:\n  out: {type: stdout, encoding: json}\n")
	j.log("a", 1, 1, "MESSAGE\n\x03\x00\x00\x00\x00\x00\x00\x00a\nb", "TAG=x", "TAG=y", "PRIORITY=3", "_HOSTNAME=web", "_PID=7")
	j.log("a", 2, 2, "MESSAGE="+strings.Repeat("~", 2_500_000))
	lines := j.once().stdout.lines()
	wantText(t, lines[0], `"message":"a\nb"`, `"journal":{"TAG":["x","y"]}`, `"severity":"err"`, `"host":"web"`, `"pid":7`, `"time":"2026-09-21T14:13:20.000001Z"`)
	if got := strings.Count(strings.Join(lines, ""), "~"); len(lines) != 4 || got != 2_500_000 {
		t.Errorf("got %d bytes of the long message, in %d parts", got, len(lines)-1)
	}
}

func TestJournaldCountsWhatWasVacuumedWhileItWasStopped(t *testing.T) {
	for _, unread := range []int{0, 7} {
		t.Run(fmt.Sprint(unread), func(t *testing.T) {
			j := newJournaldRig(newFolder(t)).toStdout("")
			j.log("a", 1, 9)
			j.logLast(10)
			j.once()
			if unread > 0 {
				j.log("a", 11, 9+unread)
				j.logLast(10 + unread)
			}
			j.log("a", 11+unread, 30)
			for _, path := range j.archives() {
				must(t, os.Remove(path))
			}
			agent := j.agent().start()
			agent.awaitLines(20 - unread)
			if unread > 0 {
				agent.awaitMetrics(map[string]int{`millrace_events_lost_total{cause="vacuumed",component="j",kind="source"}`: unread})
			} else if _, metrics := agent.get("/metrics"); strings.Contains(metrics, "vacuumed") {
				t.Error("a loss is reported, and there is none")
			}
			wantExactly(t, agent.terminate().stdout.lines(), 11+unread, 30)
		})
	}
}

func TestJournaldCountsWhatWasVacuumedWhileItFollowed(t *testing.T) {
	j := newJournaldRig(newFolder(t)).toStdout("")
	j.log("a", 1, 9)
	j.logLast(10)
	j.log("a", 11, 16)
	j.logLast(17)
	j.log("a", 18, 18)
	must(t, os.Remove(j.archives()[1]))
	must(t, os.Rename(j.path("journal/a.journal"), j.path("late")))
	agent := j.agent().start()
	agent.awaitLines(10)
	must(t, os.Remove(j.archives()[0]))
	must(t, os.Rename(j.path("late"), j.path("journal/a.journal")))
	agent.awaitLines(11)
	agent.awaitLog("7 entries of the journal")
}

func TestJournaldTakesAGapBetweenFilesThatAreThereForNoLoss(t *testing.T) {
	j := newJournaldRig(newFolder(t)).toStdout("")
	j.logLast(1)
	j.logLast(2)
	j.log("a", 3, 3)
	must(t, os.Remove(j.archives()[1]))
	if agent := j.once(); len(agent.stdout.lines()) != 2 || strings.Contains(agent.stderr.String(), "deleted") {
		t.Errorf("got %q", agent.stdout.lines())
	}
}

func TestJournaldReadsANewJournalWholeWhenItsClockIsBehind(t *testing.T) {
	j := newJournaldRig(newFolder(t)).toStdout("")
	j.log("a", 1, 10)
	j.once()
	must(t, os.Remove(j.path("journal/a.journal")))
	j.boot, j.clock = 2, -1_000_000
	j.log("a", 11, 20)
	j.clock = 1_000_000
	j.log("a", 21, 30)
	agent := j.once()
	wantExactly(t, agent.stdout.lines(), 11, 30)
	wantText(t, agent.stderr.String(), "the last entry that was read is gone")
}

func TestJournaldGoesOnWhenJournalctlDies(t *testing.T) {
	j := newJournaldRig(newFolder(t)).toStdout("")
	j.writeProgram("bin/journalctl", fmt.Sprintf("#!/bin/sh\necho $$ > pid\nexec %s \"$@\"\n", kafkatest.Program(t, "journalctl")))
	j.setenv("PATH", j.path("bin")+":"+os.Getenv("PATH"))
	j.log("a", 1, 100)
	agent := j.agent().start()
	agent.awaitLines(100)
	must(t, syscall.Kill(execPID(j.folder, "pid"), syscall.SIGKILL))
	j.log("a", 101, 200)
	agent.awaitLines(200)
	agent.awaitLog("journalctl has failed: signal: killed")
	agent.awaitLog("recovered")
	wantExactly(t, agent.stdout.lines(), 1, 200)
	agent.kill()
	execAwaitEnd(t, execPID(j.folder, "pid"))
}

func TestJournaldReadsNothingWhileAFileIsForbidden(t *testing.T) {
	j := newJournaldRig(newFolder(t)).toStdout("")
	j.log("a", 1, 10)
	j.log("b", 11, 20)
	must(t, os.Chmod(j.path("journal/a.journal"), 0))
	agent := j.agent()
	if os.Geteuid() == 0 { // root obeys permissions only without these capabilities
		setpriv := kafkatest.Program(t, "setpriv")
		agent.cmd.Args = append([]string{setpriv, "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"}, agent.cmd.Args...)
		agent.cmd.Path = setpriv
	}
	agent.start().awaitLog("add the agent's user to the group systemd-journal")
	must(t, os.Chmod(j.path("journal/a.journal"), 0o600))
	agent.awaitLines(20)
	wantExactly(t, agent.terminate().stdout.lines(), 1, 20)
}

func TestAJournalEntryThatIsShownWithoutItsDataIsReadAgain(t *testing.T) {
	j := newJournaldRig(newFolder(t)).toStdout("")
	j.log("a", 1, 5)
	must(t, os.Mkdir(j.path("bin"), 0o755))
	j.writeProgram("bin/journalctl", fmt.Sprintf(`#!/bin/sh
case "$*" in *--no-tail*) if mkdir %s 2>/dev/null; then %[2]s "$@" | grep -av '^MESSAGE=n=3 '; exit; fi; esac
exec %[2]s "$@"
`, j.path("raced"), kafkatest.Program(t, "journalctl")))
	j.setenv("PATH", j.path("bin")+":"+os.Getenv("PATH"))
	agent := j.once()
	if wantExactly(t, agent.stdout.lines(), 1, 5); strings.Count(agent.stderr.String(), "reading the journal") != 2 {
		t.Error("the journal was not read twice")
	}
}

func TestJournaldLosesNothingWhenTheAgentIsKilled(t *testing.T) {
	for _, delivery := range []string{"at-least-once", "exactly-once"} {
		t.Run(delivery, func(t *testing.T) {
			const kills, burst = 3, 10_000
			kafka := realKafka(t)
			j, topic := newJournaldRig(kafka.folder()), kafka.createTopic(unique("journal"), 3)
			j.write("agent.yaml", fmt.Sprintf(`
kafka: {brokers: '${BROKERS}'}
sources:
  j: {type: journald, directory: journal}
sinks:
  out: {type: kafka, topic: %s, delivery: %s}
`, topic, delivery))
			for kill := range kills {
				j.log("a", kill*2*burst+1, (kill*2+1)*burst)
				before, agent := kafka.count(topic), j.agent().start()
				agent.await("some records", func() bool { return kafka.count(topic) > before+burst/10 })
				j.log("a", (kill*2+1)*burst+1, (kill*2+2)*burst)
				agent.kill()
			}
			j.once()
			if delivery == "exactly-once" {
				wantExactly(t, kafka.awaitLines(topic, kills*2*burst), 1, kills*2*burst)
			} else {
				wantAtLeastOnce(t, kafka.lines(topic), 1, kills*2*burst)
			}
		})
	}
}

func TestJournaldGoesOnAtItsCursorThroughReloads(t *testing.T) {
	j := newJournaldRig(newFolder(t)).toStdout("")
	j.log("a", 1, 20_000)
	agent := j.agent().start()
	agent.awaitLines(1)
	for _, settings := range []string{"start: latest", "max_event_size: 1KiB", ""} {
		j.toStdout(settings)
		agent.hangUp(applied)
	}
	j.log("a", 20_001, 20_010)
	agent.awaitLines(20_010)
	wantExactly(t, agent.terminate().stdout.lines(), 1, 20_010)
}
