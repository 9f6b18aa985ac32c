package e2e

import (
	"syscall"
	"testing"
)

// The plainest files of both kinds, for a cluster's folder.
const (
	fileToKafka = `
kafka: {brokers: '${BROKERS}'}
admin: {listen: '127.0.0.1:0'}
sources:
  app: {type: file, paths: app.log}
sinks:
  out: {type: kafka, topic: logs}
`
	fileToStdout = `
sources:
  app: {type: file, paths: app.log}
sinks:
  out: {type: stdout}
`
	kafkaToStdout = `
name: test
kafka: {brokers: '${BROKERS}'}
admin: {listen: '127.0.0.1:0'}
spouts:
  logs: {topics: logs}
sinks:
  out: {type: stdout}
`
)

// pipeline returns a broker with the topic logs, and a folder with an agent that writes it and a
// topology that prints it.
func pipeline(t *testing.T) (*cluster, *folder) {
	kafka := embeddedKafka(t)
	kafka.createTopic("logs", 3)
	f := kafka.folder()
	f.write("agent.yaml", fileToKafka)
	f.write("topology.yaml", kafkaToStdout)
	return kafka, f
}

func TestOnceHandlesOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	kafka, f := pipeline(t)
	for _, run := range []struct{ first, last int }{{1, 0}, {1, 30_000}, {30_001, 30_000}, {30_001, 30_010}} {
		f.append("app.log", numbered(run.first, run.last))
		f.agent("--once").run(0)
		wantExactly(t, kafka.lines("logs"), 1, run.last)
		wantExactly(t, f.topology("--once").run(0).stdout.lines(), run.first, run.last)
	}
}

func TestOnceTimesOutAndSaysWhyWhileKafkaIsAway(t *testing.T) {
	t.Parallel()
	kafka, f := pipeline(t)
	f.write("app.log", numbered(1, 100))
	kafka.goAway()
	for _, p := range []*process{f.agent("--once", "--timeout", "6s").start(), f.topology("--once", "--timeout", "6s").start()} {
		log := p.wait(1).stderr.lines()
		wantText(t, log[len(log)-1], "no progress for 6s", kafka.brokers)
	}

	kafka.comeBack()
	f.agent("--once").run(0)
	wantExactly(t, f.topology("--once").run(0).stdout.lines(), 1, 100)
}

func TestOnceFailsWhenItIsStoppedBeforeTheEnd(t *testing.T) {
	t.Parallel()
	kafka, f := pipeline(t)
	f.write("app.log", numbered(1, 100))
	kafka.goAway()
	agent := f.agent("--once").start()
	agent.awaitLog(kafka.brokers)
	wantText(t, agent.stop(syscall.SIGINT, 1).stderr.String(), "stopped before the end")
}
