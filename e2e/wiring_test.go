package e2e

import (
	"strings"
	"testing"
)

func TestAnAgentFansSourcesInAndOut(t *testing.T) {
	t.Parallel()
	kafka := embeddedKafka(t)
	kafka.createTopic("all", 3)
	f := kafka.folder()
	f.write("agent.yaml", `
kafka: {brokers: '${BROKERS}'}
sources:
  a: {type: file, paths: a.log}
  b: {type: file, paths: b.log}
sinks:
  all: {type: kafka, from: [a, b], topic: all}
  show: {type: stdout, from: b}
`)
	f.append("a.log", numbered(1, 20_000))
	f.append("b.log", numbered(20_001, 40_000))
	wantExactly(t, f.agent("--once").run(0).stdout.lines(), 20_001, 40_000)
	wantEachOnce(t, kafka.lines("all"), 1, 40_000)
}

func TestAPositionWaitsForTheSlowestSink(t *testing.T) {
	t.Parallel()
	kafka, f := pipeline(t)
	f.write("agent.yaml", fileToKafka+"  show: {type: stdout}\n")
	f.write("app.log", numbered(1, 100))
	kafka.goAway()
	wantExactly(t, f.agent("--once", "--timeout", "6s").run(1).stdout.lines(), 1, 100)
	kafka.comeBack()
	f.agent("--once").run(0)
	wantExactly(t, kafka.lines("logs"), 1, 100)
}

func TestATopologyFansOutAndInAndEachBranchHasItsOwnCopy(t *testing.T) {
	t.Parallel()
	kafka := embeddedKafka(t)
	for _, topic := range []string{"a", "b", "joined", "edited"} {
		kafka.createTopic(topic, 2)
	}
	kafka.produce("a", numbered(1, 1000))
	kafka.produce("b", numbered(1001, 2000))
	f := kafka.folder()
	f.write("topology.yaml", `
name: test
kafka: {brokers: '${BROKERS}'}
spouts:
  a: {topics: a}
  b: {topics: b}
bolts:
  parse: {type: parse, from: [a, b], format: logfmt, types: {n: int}}
  edit: {type: set, from: parse, fields: {body: '"edited"', n: '0'}}
  low: {type: filter, from: parse, keep: n > 0 and n <= 500}
  high: {type: filter, from: parse, keep: n > 500}
sinks:
  joined: {type: kafka, from: [low, high], topic: joined}
  edited: {type: kafka, from: edit, topic: edited}
  show: {type: stdout, from: b}
`)
	wantEachOnce(t, f.topology("--once").run(0).stdout.lines(), 1001, 2000)
	wantLines(t, f.topology("--once").run(0).stdout.lines())
	wantEachOnce(t, kafka.lines("joined"), 1, 2000)
	wantLines(t, kafka.lines("edited"), wholeLines(strings.Repeat("edited\n", 2000))...)
}
