package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestARouteChoosesChannelsByValueByFieldsAndByCondition(t *testing.T) {
	t.Parallel()
	kafka := realKafka(t)
	f := kafka.folder()
	topics, sinks := map[string]string{}, ""
	for _, name := range []string{"all", "errors", "paged", "slow", "rest"} {
		topics[name] = kafka.createTopic(unique(name), 1)
		sinks += fmt.Sprintf("  to-%s: {type: kafka, channel: %[1]s, topic: %s}\n", name, topics[name])
	}
	f.write("agent.yaml", `
kafka: {brokers: '${BROKERS}'}
sources:
  app:
    type: file
    paths: app.log
    processors: {type: parse, format: json}
    channels: all
    route:
      by: level
      cases: {error: [errors, paged], debug: []}
      rules:
        - {all: {env: prod, http.status: [502, 503]}, channels: paged}
        - {any: {env: test, dry: true}, channels: []}
        - {when: ms > 100, channels: slow}
      default: rest
channels: {all: , errors: {type: disk, min_free: 1MiB}, paged: , slow: , rest: }
sinks:
`+sinks)
	lines := []string{
		`{"level":"error","ms":500}`, `{"level":"debug"}`, `{"env":"prod","http":{"status":503}}`, `{"env":"prod","http":{"status":200}}`,
		`{"dry":true,"ms":500}`, `{"level":"info","ms":101}`, `{"ms":"no number"}`, `no JSON`,
	}
	f.write("app.log", strings.Join(lines, "\n")+"\n")
	wantText(t, f.agent("--once").run(0).stderr.String(), "taken not to match")
	f.agent("--once").run(0)
	wantLines(t, kafka.lines(topics["all"]), lines...)
	wantLines(t, kafka.lines(topics["errors"]), lines[0])
	wantLines(t, kafka.lines(topics["paged"]), lines[0], lines[2])
	wantLines(t, kafka.lines(topics["slow"]), lines[5])
	wantLines(t, kafka.lines(topics["rest"]), lines[3], lines[6], lines[7])
}

func TestARoutedPositionWaitsForEachOfItsChannels(t *testing.T) {
	t.Parallel()
	kafka, f := pipeline(t)
	f.write("agent.yaml", `
kafka: {brokers: '${BROKERS}'}
sources:
  app:
    type: file
    paths: app.log
    processors: {type: parse, format: logfmt, types: {n: int}}
    route: {rules: {when: n <= 10, channels: few}, default: many}
channels: {few: , many: {type: disk, min_free: 1MiB}}
sinks:
  out: {type: kafka, channel: few, topic: logs}
  show: {type: stdout, channel: many}
`)
	f.write("app.log", numbered(1, 50_000))
	kafka.goAway()
	agent := f.agent().start()
	agent.awaitLines(49_990)
	agent.kill()
	kafka.comeBack()
	f.agent("--once").run(0)
	wantExactly(t, kafka.lines("logs"), 1, 10)
}

func TestAnOptionalChannelNeverHoldsTheOthersBack(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]string{"memory": "max_size: 64KiB", "disk": "type: disk, max_size: 1MiB, min_free: 1MiB"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const total = 600_000
			kafka, f := pipeline(t)
			f.write("agent.yaml", `
kafka: {brokers: '${BROKERS}'}
admin: {listen: '127.0.0.1:0'}
sources:
  app: {type: file, paths: app.log, channels: [main, spare]}
channels:
  main:
  spare: {optional: true, `+settings+`}
sinks:
  show: {type: stdout, channel: main}
  out: {type: kafka, channel: spare, topic: logs}
`)
			f.write("app.log", numbered(1, total))
			kafka.goAway()
			agent := f.agent().start()
			agent.awaitLines(total)
			agent.awaitStatus("/readyz", 200)
			dropped := agent.metric(`millrace_events_dropped_total{component="spare",kind="channel"}`)
			kafka.comeBack()
			agent.await("the rest in Kafka", func() bool { return kafka.count("logs") == total-dropped })
			if dropped == 0 || dropped == total {
				t.Errorf("%d of %d events are dropped", dropped, total)
			}
			wantExactly(t, agent.terminate().stdout.lines(), 1, total)

			kafka.goAway()
			f.append("app.log", numbered(total+1, 2*total))
			wantExactly(t, f.agent("--once").run(0).stdout.lines(), total+1, 2*total)
		})
	}
}

func TestAGroupFailsOverToRealKafkaAndBack(t *testing.T) {
	t.Parallel()
	primary, backup := embeddedKafka(t), realKafka(t)
	primary.createTopic("logs", 1)
	topic := backup.createTopic(unique("backup"), 1)
	f := primary.folder()
	f.write("agent.yaml", `
admin: {listen: '127.0.0.1:0'}
sources:
  app: {type: file, paths: app.log}
channels:
  buffer: {type: disk, min_free: 1MiB, group: {mode: failover, timeout: 10s}}
sinks:
  backup: {type: kafka, channel: buffer, topic: `+topic+`, kafka: {brokers: '`+backup.brokers+`'}}
  primary: {type: kafka, channel: buffer, priority: 10, topic: logs, kafka: {brokers: '${BROKERS}'}}
`)
	f.write("app.log", numbered(1, 100))
	agent := f.agent().start()
	agent.awaitMetrics(map[string]int{`millrace_events_out_total{component="primary",kind="sink"}`: 100})
	primary.goAway()
	f.append("app.log", numbered(101, 200))
	agent.await("the backup to take over", func() bool { return backup.count(topic) == 100 })
	agent.awaitStatus("/readyz", 200)
	primary.comeBack()
	last := 200
	agent.await("the failback", func() bool {
		last++
		f.append("app.log", numbered(last, last))
		return primary.count("logs") > 100
	})
	agent.terminate()
	f.agent("--once").run(0)
	wantExactly(t, backup.lines(topic)[:100], 101, 200)
	wantEachOnce(t, slices.Concat(primary.lines("logs"), backup.lines(topic)), 1, last)
}

func TestAGroupKeepsEachValueOnOneSink(t *testing.T) {
	t.Parallel()
	kafka := realKafka(t)
	a, b := kafka.createTopic(unique("a"), 1), kafka.createTopic(unique("b"), 1)
	f := kafka.folder()
	f.write("agent.yaml", `
kafka: {brokers: '${BROKERS}'}
sources:
  app:
    type: file
    paths: app.log
    processors: [{type: parse, format: logfmt, types: {n: int}}, {type: set, fields: {user: n % 50}}]
channels:
  buffer: {group: {mode: hash, field: user, timeout: 1m}}
sinks:
  a: {type: kafka, channel: buffer, topic: `+a+`}
  b: {type: kafka, channel: buffer, topic: `+b+`}
`)
	for run := range 2 {
		f.append("app.log", numbered(run*50_000+1, run*50_000+50_000))
		f.agent("--once").run(0)
	}
	inA, inB := kafka.lines(a), kafka.lines(b)
	wantEachOnce(t, slices.Concat(inA, inB), 1, 100_000)
	users := map[int]bool{}
	for _, line := range inA {
		users[numberOf(t, line)%50] = true
	}
	if len(users) < 10 || len(users) > 40 || len(inA) != len(users)*2000 {
		t.Errorf("sink a has %d lines of %d of the 50 users", len(inA), len(users))
	}
}
