package e2e

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// sourceToStdout returns a folder whose agent prints one source.
func sourceToStdout(t *testing.T, source string) *folder {
	t.Parallel()
	f := newFolder(t)
	f.write("agent.yaml", "sources:\n  in: "+source+"\nsinks:\n  out: {type: stdout}\n")
	return f
}

// sourceToKafka returns a folder whose agent ships one source to real Kafka, and what has arrived.
func sourceToKafka(t *testing.T, source string) (f *folder, lines func() []string) {
	t.Parallel()
	kafka := realKafka(t)
	f, topic := kafka.folder(), kafka.createTopic(unique("source"), 3)
	f.write("agent.yaml", "kafka: {brokers: '${BROKERS}'}\nsources:\n  in: "+source+"\nsinks:\n  out: {type: kafka, topic: "+topic+"}\n")
	return f, func() []string { return kafka.lines(topic) }
}

// execPID waits for a file in which a command has noted a process id.
func execPID(f *folder, name string) (pid int) {
	f.t.Helper()
	eventually(f.t, "the file "+name, func() bool {
		text, _ := os.ReadFile(f.path(name))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid > 1
	})
	return pid
}

func execAwaitEnd(t *testing.T, pid int) {
	t.Helper()
	eventually(t, fmt.Sprint("the end of process ", pid), func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
	})
}

func TestExecOnceShipsTheOutputToKafka(t *testing.T) {
	f, lines := sourceToKafka(t, "{type: exec, command: [cat, lines]}")
	f.write("lines", numbered(1, 100_000))
	f.agent("--once").run(0)
	wantExactly(t, lines(), 1, 100_000)
}

func TestExecOnceDeliversTheOutputOfAFailedCommandAndFails(t *testing.T) {
	f := sourceToStdout(t, "{type: exec, shell: 'printf last; echo broken >&2; exit 3'}")
	agent := f.agent("--once").run(1)
	wantLines(t, agent.stdout.lines(), "last")
	wantText(t, agent.stderr.String(), "exit status 3, after saying: broken")
}

func TestExecRunsNoShellAndStartsInTheConfigurationsFolder(t *testing.T) {
	f := sourceToStdout(t, `{type: exec, command: [./say, '$HOME; *', 7], restart: never}`)
	f.writeProgram("say", "#!/bin/sh\nprintf '%s\\r\\n' \"$@\" \"$NOTIFY_SOCKET$WATCHDOG_USEC$WATCHDOG_PID$KEPT\" say*\n")
	f.env = append(f.env, "NOTIFY_SOCKET="+f.path("notify"), "WATCHDOG_USEC=60000000", "WATCHDOG_PID=1", "KEPT=kept")
	agent := f.command("millrace", "agent", "-c", f.path("agent.yaml"))
	agent.cmd.Dir = t.TempDir()
	wantLines(t, agent.run(0).stdout.lines(), "$HOME; *", "7", "kept", "say")
}

func TestExecBacksOffUntilTheCommandSucceedsAndSumsUpItsErrors(t *testing.T) {
	f := sourceToStdout(t, "{type: exec, command: [sh, script], restart: on-failure, restart_delay: 10ms}")
	f.write("script", `echo >> runs; n=$(($(wc -l < runs))); printf "n=$n msg=hello"; seq 100 >&2; [ $n = 5 ]`)
	agent := f.agent().run(0)
	wantExactly(t, agent.stdout.lines(), 1, 5)
	wantText(t, agent.stderr.String(), "sh says: 1", `"times":499`, "running it again in 10ms", "recovered")
}

func TestExecEndsWhatTheCommandLeavesBehindAndRunsItAgain(t *testing.T) {
	f := sourceToStdout(t, "{type: exec, shell: 'sleep 600 & [ -e pid ] || echo $! > pid; echo ran', restart_delay: 10ms}")
	agent := f.agent().start()
	agent.awaitLines(2)
	execAwaitEnd(t, execPID(f, "pid"))
	agent.terminate()
}

func TestExecDeliversWhatTheCommandWritesAsItIsStopped(t *testing.T) {
	f := sourceToStdout(t, `{type: exec, shell: 'trap "cat lines; exit" TERM; echo $$ > pid; while :; do sleep 1 & wait; done'}`)
	f.write("lines", numbered(1, 10_000))
	agent := f.agent().start()
	execPID(f, "pid")
	wantExactly(t, agent.terminate().stdout.lines(), 1, 10_000)
}

func TestExecLeavesNoProcessBehind(t *testing.T) {
	for signal, status := range map[syscall.Signal]int{syscall.SIGTERM: 0, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			f := sourceToStdout(t, `{type: exec, shell: 'trap "" TERM; echo $$ > child; sleep 600 & echo $! > grandchild; echo ready; wait'}`)
			agent := f.agent().start()
			agent.awaitLines(1)
			agent.stop(signal, status)
			execAwaitEnd(t, execPID(f, "child"))
			execAwaitEnd(t, execPID(f, "grandchild"))
		})
	}
}

func TestLocalSourcesSayWhyTheyCannotWork(t *testing.T) {
	for i, c := range []struct {
		source string
		status int
		want   string
	}{
		{"{type: exec}", 2, "there is nothing to run"},
		{"{type: exec, command: cat x}", 2, "no shell splits it"},
		{"{type: exec, command: cat, shell: cat}", 2, "keep one of them"},
		{"{type: exec, command: cat, restart: never, restart_delay: 1m}", 2, "does not run again"},
		{"{type: exec, command: /bin/cat x}", 1, "no shell splits"},
		{"{type: exec, command: no-such-program}", 1, "cannot run no-such-program"},
		{"{type: exec, command: cat, dir: missing}", 1, "is not a folder"},
		{"{type: pipe, path: agent.yaml}", 1, "is not a named pipe"},
		{"{type: pipe, path: missing/pipe}", 1, "make its folder"},
		{"{type: tail, path: .}", 1, "is not a regular file"},
		{"{type: journald, directory: ., priority: loud}", 2, "is not a priority"},
		{"{type: journald, directory: ., units: 'a, b'}", 2, "write a list"},
		{"{type: kafka, topics: a, group: g}", 2, "kafka"},
		{"{type: kafka, topics: 'a b', group: g, kafka: {brokers: '127.0.0.1:19092'}}", 2, "cannot be a topic's name"},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			wantText(t, sourceToStdout(t, c.source).agent("--once").run(c.status).stderr.String(), c.want)
		})
	}
}
