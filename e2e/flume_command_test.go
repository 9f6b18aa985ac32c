package e2e

import (
	"fmt"
	"strings"
	"testing"
)

const flumeTaildir = `a1.sources = r1
a1.channels = c1
a1.sinks = k1
a1.sources.r1.type = TAILDIR
a1.sources.r1.channels = c1
a1.sources.r1.filegroups = g
a1.sources.r1.filegroups.g = ${env:DIR}/app.log
a1.channels.c1.type = memory
a1.sinks.k1.type = org.apache.flume.sink.kafka.KafkaSink
a1.sinks.k1.channel = c1
a1.sinks.k1.kafka.bootstrap.servers = ${env:BROKERS}
a1.sinks.k1.kafka.topic = ${env:T}logs
`

func TestTheImportedYAMLGoesOnWhereTheFlumeFileStopped(t *testing.T) {
	t.Parallel()
	conf := flumeTaildir + "a1.sinks.k1.kafka.flumeBatchSize = 20\n" + strings.ReplaceAll(flumeTaildir, "a1.", "a2.")
	s := newFlumeSide(t, "\ufeff"+strings.ReplaceAll(conf, "\n", "\r\n"), "logs")
	wantText(t, s.command("millrace", "check", "flume.conf").run(2).stderr.String(), "a1, a2", "--name")
	check := s.command("millrace", "check", "flume.conf", "--name", "a1").run(0)
	wantText(t, check.stderr.String(), "flume.conf:13:1: warning: a1.sinks.k1.kafka.flumeBatchSize: Flume ignores this key", "did you mean flumeBatchSize")
	wantText(t, check.stdout.String(), "valid agent", "at least once")

	s.write("app.log", numbered(1, 100))
	s.command("millrace", "agent", "-c", "flume.conf", "--name", "a1", "--once").run(0)
	s.write("agent.yaml", s.command("millrace", "import-flume", "flume.conf", "-n", "a1").run(0).stdout.String())
	wantText(t, s.read("agent.yaml"), "${BROKERS}")
	s.append("app.log", numbered(101, 200))
	s.agent("--once").run(0)
	wantEachOnce(t, s.kafka.lines(s.prefix+"logs"), 1, 200)

	wantText(t, s.command("millrace", "import-flume", "agent.yaml").run(2).stderr.String(), "Flume's properties")
	wantText(t, s.agent("--name", "a1").run(2).stderr.String(), "--name chooses")
}

func TestPropertiesMeanWhatTheyDoToFlume(t *testing.T) {
	t.Parallel()
	conf, names := flumeTaildir+"a1.sinks.k1.useFlumeEventFormat : TRUE\n! a comment\\\nbase=shop\n", ""
	for i, entry := range []string{
		" plain", ": a # b", "= a,\\\r\n     b", `=\d+\\w\t|\u00e9\uD83D\uDE00`, "=é\xe9", "= = 'a' \"b\"  ", "=null", "=007", "=",
		"=${env:UNSET_HERE:-none} $${env:T} ${unknown}", "=%{host}: [x",
	} {
		conf += fmt.Sprintf("a1.sources.r1.interceptors.i%d.type static\n  a1.sources.r1.interceptors.i%[1]d.key=h%[1]d\ra1.sources.r1.interceptors.i%[1]d.value%s\n", i, entry)
		names += fmt.Sprint(" i", i)
	}
	sameAsFlume(t, flumeCase{
		conf: conf + "a1.sources.r1.interceptors =" + names, records: map[string]int{"logs": 1},
		before: func(s *flumeSide) { s.write("app.log", "line\n") },
	})
}

func TestASpreadRouteGivesEachEventToOneChannel(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("app.log", numbered(1, 3000))
	f.write("agent.yaml", `
sources:
  app: {type: file, paths: app.log, anonymous: true, route: {spread: [a, b]}}
channels: {a: {}, b: {}}
sinks:
  one: {type: file, channel: a, path: 'one%{host:-}%{source:-}'}
  two: {type: file, channel: b, path: two}
`)
	f.agent("--once").run(0)
	one, two := wholeLines(f.read("one")), wholeLines(f.read("two"))
	if wantEachOnce(t, append(one, two...), 1, 3000); min(len(one), len(two)) < 1300 {
		t.Errorf("they got %d and %d", len(one), len(two))
	}
}
