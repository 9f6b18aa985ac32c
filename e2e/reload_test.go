package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	applied = `"message":"reloaded"`
	refused = "the reload is refused"
)

// hangUp sends SIGHUP to a daemon that has started, and waits for one more such answer in its log.
func (p *process) hangUp(answer string) {
	p.t.Helper()
	p.awaitLog("starting the")
	before := strings.Count(p.stderr.String(), answer)
	must(p.t, p.cmd.Process.Signal(syscall.SIGHUP))
	p.await(answer, func() bool { return strings.Count(p.stderr.String(), answer) > before })
}

// reload changes the agent's file, and has it applied.
func (f *folder) reload(agent *process, text string) {
	f.t.Helper()
	f.write("agent.yaml", text)
	agent.hangUp(applied)
}

// keepWriting appends numbered lines until the returned function is called, which returns the last number.
func (f *folder) keepWriting(name string) (stop func() int) {
	stopping, last := make(chan struct{}), make(chan int)
	go func() {
		for n := 0; ; n += 500 {
			select {
			case <-stopping:
				last <- n
				return
			case <-time.After(5 * time.Millisecond):
				f.append(name, numbered(n+1, n+500))
			}
		}
	}()
	return func() int {
		close(stopping)
		return <-last
	}
}

func TestReloadsUnderLoadLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	const (
		plain    = "  app: {type: file, paths: app.log}\n"
		filtered = "  app: {type: file, paths: app.log, processors: {type: filter, keep: body != \"\"}}\n"
		changed  = "  app: {type: file, paths: [app.log, other.log]}\n"
		renamed  = "  web: {type: file, paths: app.log, renamed_from: app}\n"
	)
	sink := func(name, more string) string {
		return "sinks:\n  " + name + ": {type: kafka, topic: '${TOPIC}'" + more + "}\n"
	}
	const once = ", delivery: exactly-once"
	for name, steps := range map[string][]string{
		"at least once": {
			plain + sink("out", ""), plain + sink("out", ""), filtered + sink("out", ", compression: lz4"), changed + sink("out", ""),
			plain + sink("other", ", batch: {max_events: 70, max_wait: 1s}"),
			plain + sink("other", ", channel: c") + "channels: {c: {max_size: 64KiB}}",
			plain + sink("other", ", channel: d") + "channels: {d: {type: disk, min_free: 1MiB}}",
			renamed + sink("out", ", channel: d") + "channels: {d: {type: disk, min_free: 1MiB}}",
		},
		"exactly once": {
			plain + sink("out", once), filtered + sink("out", once+", compression: lz4"), changed + sink("out", once), renamed + sink("out", once+", compression: zstd"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kafka := realKafka(t)
			topic := kafka.createTopic(unique("logs"), 1)
			f := kafka.folder()
			f.setenv("TOPIC", topic)
			const head = "kafka: {brokers: '${BROKERS}'}\nsources:\n"
			f.write("agent.yaml", head+steps[0])
			stop := f.keepWriting("app.log")
			agent := f.agent().start()
			awaitProgress := func() {
				before := kafka.count(topic)
				agent.await("more lines in Kafka", func() bool { return kafka.count(topic) > before+2000 })
			}
			for _, step := range steps[1:] {
				awaitProgress()
				f.reload(agent, head+step)
			}
			awaitProgress()
			last := stop()
			agent.terminate()
			f.agent("--once").run(0)
			wantExactly(t, kafka.awaitLines(topic, last), 1, last)
		})
	}
}

func TestARefusedReloadLeavesTheFormerConfigurationRunning(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	const good = `
admin: {listen: '127.0.0.1:0'}
sources:
  app: {type: file, paths: app.log}
channels:
  buffer: {type: disk, min_free: 1MiB}
sinks:
  out: {type: stdout, channel: buffer}
`
	f.write("agent.yaml", good)
	f.write("app.log", numbered(1, 1))
	agent := f.agent().start()
	agent.awaitLines(1)
	for i, bad := range [][3]string{
		{"paths", "pahts", `agent.yaml:4:21: source \"app\": unknown setting`},
		{"admin:", "data_dir: elsewhere\nadmin:", "data_dir has changed, which takes a restart"},
		{"1MiB", "2MiB", "the disk channel buffer"},
		{"  app:", "  web:", "renamed_from: app"},
		{good, "", "the file has no settings"},
	} {
		f.write("agent.yaml", strings.Replace(good, bad[0], bad[1], 1))
		agent.hangUp(refused)
		wantText(t, agent.stderr.String(), bad[2])
		f.append("app.log", numbered(i+2, i+2))
		agent.awaitLines(i + 2)
	}
	agent.awaitMetrics(map[string]int{`millrace_reloads_total{result="refused"}`: 5, "millrace_reload_refused": 1})
	f.reload(agent, good)
	agent.awaitMetrics(map[string]int{`millrace_reloads_total{result="applied"}`: 1, "millrace_reload_refused": 0})
	wantExactly(t, agent.terminate().stdout.lines(), 1, 6)
}

func TestAReloadReplacesABlockedSinkAndTheChannelKeepsItsEvents(t *testing.T) {
	t.Parallel()
	for _, typ := range []string{"memory", "disk, min_free: 1MiB"} {
		t.Run(typ[:4], func(t *testing.T) {
			t.Parallel()
			const total = 500_000
			kafka, f := pipeline(t)
			head := "admin: {listen: '127.0.0.1:0'}\nsources: {app: {type: file, paths: app.log}}\nchannels: {c: {type: " + typ + "}}\n"
			f.write("agent.yaml", head+"sinks: {out: {type: kafka, channel: c, topic: logs, kafka: {brokers: '${BROKERS}'}}}")
			f.write("app.log", numbered(1, 10))
			agent := f.agent().start()
			agent.awaitMetrics(map[string]int{`millrace_events_out_total{component="out",kind="sink"}`: 10})
			kafka.goAway()
			f.append("app.log", numbered(11, total))
			agent.awaitStatus("/readyz", 503)
			f.reload(agent, head+"sinks: {show: {type: stdout, channel: c}}")
			agent.awaitLines(total - 10)
			agent.awaitStatus("/readyz", 200)
			if _, metrics := agent.get("/metrics"); strings.Contains(metrics, `component="out"`) {
				t.Error("the sink that was removed still has metrics")
			}
			wantExactly(t, agent.terminate().stdout.lines(), 11, total)
		})
	}
}

func TestWhatWaitsForARemovedSinkBecomesDeadLetters(t *testing.T) {
	t.Parallel()
	kafka, f := pipeline(t)
	both := fileToKafka + "  show: {type: stdout}\n"
	f.write("agent.yaml", both)
	f.write("app.log", numbered(1, 100))
	kafka.goAway()
	agent := f.agent().start()
	agent.awaitLines(100)
	f.reload(agent, strings.Replace(both, "  out: {type: kafka, topic: logs}\n", "", 1))
	agent.awaitLog("a reload removed the channel out")
	f.append("app.log", numbered(101, 200))
	agent.awaitLines(200)
	wantExactly(t, agent.terminate().stdout.lines(), 1, 200)

	kafka.comeBack()
	f.write("agent.yaml", both)
	f.command("millrace", "dead-letters", "resend", "-c", "agent.yaml").run(0)
	wantEachOnce(t, kafka.lines("logs"), 1, 100)
}

func TestAReloadFreesASourceFromAProcessorThatKeepsRetrying(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	const text = "sources: {app: {type: file, paths: app.log, processors: {type: parse, format: %s, on_error: retry}}}\nsinks: {out: {type: stdout}}"
	f.write("agent.yaml", fmt.Sprintf(text, "json"))
	f.write("app.log", numbered(1, 1))
	agent := f.agent().start()
	agent.awaitLog("it is retried")
	f.reload(agent, fmt.Sprintf(text, "logfmt"))
	f.append("app.log", numbered(2, 2))
	agent.awaitLines(1)
	wantExactly(t, agent.terminate().stdout.lines(), 2, 2)
	wantExactly(t, f.command("millrace", "dead-letters", "resend", "-c", "agent.yaml").run(0).stdout.lines(), 1, 1)
}

func TestSourcesComeAndGoWithTheFilesOfAFolder(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("conf/main.yaml", "sources: {idle: {type: file, paths: ../idle.log}}\nsinks: {out: {type: stdout}}")
	agent := f.command("millrace", "agent", "-c", "conf").start()
	for i, name := range []string{"a", "b", "a"} {
		f.append(name+".log", numbered(i*10+1, i*10+10))
		f.write("conf/app.yaml", fmt.Sprintf("sources: {%s: {type: file, paths: ../%[1]s.log}}", name))
		agent.hangUp(applied)
		agent.awaitLines(i*10 + 10)
		f.write("conf/app.yaml", "")
		agent.hangUp(applied)
	}
	wantExactly(t, agent.terminate().stdout.lines(), 1, 30)
}

func TestATopologyReloads(t *testing.T) {
	t.Parallel()
	kafka := realKafka(t)
	in, out := kafka.createTopic(unique("in"), 2), kafka.createTopic(unique("out"), 1)
	f := kafka.folder()
	head := fmt.Sprintf("name: %s\nkafka: {brokers: '${BROKERS}'}\nspouts: {logs: {topics: %s}}\n", unique("reload"), in)
	f.write("topology.yaml", head+"sinks: {out: {type: stdout}}")
	kafka.produce(in, numbered(1, 1000))
	runner := f.topology().start()
	runner.awaitLines(1000)
	runner.hangUp(applied)
	f.write("topology.yaml", head+"sinks: {out: {type: stdoot}}")
	runner.hangUp(refused)
	if n := strings.Count(runner.stderr.String(), "starting the topology"); n != 1 {
		t.Errorf("it has started %d times with nothing changed", n)
	}
	f.write("topology.yaml", head+"sinks: {out: {type: kafka, topic: "+out+"}}")
	kafka.produce(in, numbered(1001, 20_000))
	runner.hangUp(applied)
	runner.await("the second start", func() bool { return strings.Count(runner.stderr.String(), "starting the topology") == 2 })
	kafka.produce(in, numbered(20_001, 21_000))
	runner.await("all lines", func() bool { return len(runner.stdout.lines())+kafka.count(out) >= 21_000 })
	wantText(t, runner.terminate().stderr.String(), `"read":21000`)
	wantEachOnce(t, slices.Concat(runner.stdout.lines(), kafka.lines(out)), 1, 21_000)
}

func TestAThrottleLetsItsBatchThroughWhenItIsChangedOrItsEventsWouldBeLost(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	const text = "sources: {app: {%s, processors: {type: throttle, rate: %d, per: 24h}}}\nsinks: {out: {type: stdout}}"
	f.write("agent.yaml", fmt.Sprintf(text, "type: file, paths: app.log", 1))
	f.write("app.log", numbered(1, 10))
	agent := f.agent().start()
	agent.awaitLog("held back")
	f.reload(agent, fmt.Sprintf(text, "type: file, paths: app.log", 1000))
	agent.awaitLines(10)
	wantExactly(t, agent.terminate().stdout.lines(), 1, 10)

	f.write("agent.yaml", fmt.Sprintf(text, "type: exec, shell: 'cat app.log; sleep 600'", 1))
	agent = f.agent().start()
	agent.awaitLog("held back")
	wantExactly(t, agent.terminate().stdout.lines(), 1, 10)
}
