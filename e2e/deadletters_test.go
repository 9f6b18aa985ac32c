package e2e

import (
	"strings"
	"testing"
)

const mixedLines = `{"n":1}` + "\nn=2\n" + `{"n":3}` + "\nn=4\n"

func TestAnAgentsDeadLettersAreListedAndSentAgainFromWhereTheyFailed(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	const agent = `
sources:
  app:
    type: file
    paths: app.log
    processors:
      - {type: set, fields: {passes: '(passes ?? 0) + 1'}}
      - {type: select, drop: [host, file, source]}
      - {type: parse, format: json, on_error: dead-letter}
      - {type: set, fields: {body: 'string(n) + "/" + string(passes) + (host ?? "")'}}
sinks:
  out: {type: stdout}
`
	f.write("agent.yaml", agent)
	f.write("app.log", mixedLines)
	letters := func(args ...string) *process {
		return f.command("millrace", append([]string{"dead-letters", "-c", "agent.yaml"}, args...)...)
	}
	wantText(t, letters().run(0).stderr.String(), "no dead letters")
	wantLines(t, f.agent("--once").run(0).stdout.lines(), "1/1", "3/1")
	wantText(t, letters().run(0).stdout.String(), "processor app.3.parse", "app.log\" at 8", `body: "n=2"`, `body: "n=4"`, "why:")
	ofSink := letters("--component", "out").run(0)
	wantLines(t, ofSink.stdout.lines())
	wantText(t, ofSink.stderr.String(), `no dead letters of a component named "out"`)

	unmended := letters("resend").run(1)
	wantText(t, unmended.stderr.String(), "2 sent again, of which 2 failed again")
	if got := len(letters("--json").run(0).stdout.lines()); got != 4 {
		t.Errorf("there are %d letters, not the first two and their two successors", got)
	}

	f.write("agent.yaml", strings.Replace(agent, "format: json", "format: logfmt", 1))
	running := f.agent().start()
	running.awaitLog("starting the agent")
	wantLines(t, letters("resend").run(0).stdout.lines(), "2/1", "4/1")
	wantLines(t, letters("resend").run(0).stdout.lines())
	running.terminate()

	f.write("agent.yaml", "sources: {app: {type: file, paths: app.log}}\nsinks: {out: {type: stdout}}\n")
	wantText(t, letters("resend").run(1).stderr.String(), "app.3.parse", "not in the configuration")
}

func TestALetterOfASinkGoesToThatSinkAlone(t *testing.T) {
	t.Parallel()
	kafka := realKafka(t)
	f, topic := kafka.folder(), kafka.createTopic(unique("resent"), 1)
	agent := `
kafka: {brokers: '${BROKERS}'}
sources:
  app: {type: file, paths: app.log}
sinks:
  out: {type: kafka, topic: ` + topic + `, key: '%{user}'}
  show: {type: stdout}
`
	f.write("agent.yaml", agent)
	f.write("app.log", numbered(1, 100))
	f.agent("--once").run(0)
	f.write("agent.yaml", strings.Replace(agent, "%{user}", "%{user:-nobody}", 1))
	wantLines(t, f.command("millrace", "dead-letters", "resend", "-c", "agent.yaml").run(0).stdout.lines())
	wantExactly(t, kafka.lines(topic), 1, 100)
}

func TestATopologysDeadLettersAreListedAndSentAgainDownstreamOnly(t *testing.T) {
	t.Parallel()
	kafka := realKafka(t)
	f, topic := kafka.folder(), kafka.createTopic(unique("mixed"), 1)
	topology := `
name: ` + unique("resend") + `
kafka: {brokers: '${BROKERS}'}
spouts:
  logs: {topics: ` + topic + `}
bolts:
  parse: {type: parse, from: logs, format: json}
  number: {type: set, from: parse, fields: {body: 'string(n) + "@" + string(kafka.offset)'}}
  beside: {type: filter, from: logs, keep: 'body == "n=2"'}
sinks:
  out: {type: stdout, from: [number, beside]}
`
	f.write("topology.yaml", topology)
	letters := func(args ...string) *process {
		return f.command("millrace-topology", append([]string{"dead-letters", "-c", "topology.yaml"}, args...)...)
	}
	wantText(t, letters().run(0).stderr.String(), "no dead letters")
	kafka.produce(topic, mixedLines)
	f.topology("--once").run(0)
	listed := &letters().run(0).stdout
	wantText(t, listed.String(), "bolt parse", topic+"/0\" at 1", `body: "n=4"`)
	wantLines(t, f.command("millrace", "dead-letters", "-c", "topology.yaml").run(0).stdout.lines(), listed.lines()...)

	f.write("topology.yaml", strings.Replace(topology, "format: json", "format: logfmt", 1))
	wantLines(t, letters("resend").run(0).stdout.lines(), "2@1", "4@3")
	wantLines(t, letters("resend").run(0).stdout.lines())
}
