package e2e

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-io/millrace/internal/audit"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

const auditPlain = `
sources:
  app: {type: file, paths: app.log}
sinks:
  out: {type: kafka, topic: '${TOPIC}', audit: true, partitioning: %s}
`

func TestAuditFindsExactlyWhatWasRemovedAndRepeated(t *testing.T) {
	r := newAuditRig(t, fmt.Sprintf(auditPlain, "spread"))
	r.ship(numbered(1, 1000))
	r.ship(numbered(1001, 3000))
	auditWantClean(t, auditRun(r.folder, 0, "-c", "agent.yaml"), 1, 3000)

	// As many are repeated as removed, so a count would pass.
	copies := map[int]int{1: 0, 7: 0, 1000: 0, 1001: 0, 2999: 0, 8: 3, 500: 2, 501: 3}
	damaged := r.copyWith(func(record *kgo.Record) int {
		if n, found := copies[numberOf(t, string(record.Value))]; found {
			return n
		}
		return 1
	})
	text := auditCommand(r.folder, "--brokers", r.kafka.Brokers, "--topic", damaged).start()
	found := r.audit(1, damaged).Streams[0]
	auditWantRanges(t, "missing", found.Missing, auditLines(1, 1), auditLines(7, 7), auditLines(1000, 1001), auditLines(2999, 2999))
	auditWantRanges(t, "twice", found.Twice, auditLines(8, 8), auditLines(500, 501))
	wantText(t, text.wait(1).stdout.String(), "app.log", "3000", "4 ranges missing, 2 ranges came twice", fmt.Sprint(auditLines(1000, 1001).End))
	wantText(t, text.stderr.String(), "has 4 gaps")
}

func TestAuditSeesNoGapInWhatWasFilteredSplitRoutedOrRotated(t *testing.T) {
	r := newAuditRig(t, `
sources:
  app:
    type: file
    paths: app.log
    multiline: {first_line: '^\S'}
    max_event_size: 1KiB
    processors:
      - {type: filter, keep: 'not (body contains "DEBUG")'}
      - {type: split, separator: ','}
      - {type: set, fields: {kind: body}}
    route:
      rules: [{when: 'body startsWith "r"', channels: other}]
      default: [buffer]
channels:
  buffer: {type: disk}
  other: {type: memory}
sinks:
  out: {type: kafka, channel: buffer, topic: '${TOPIC}', audit: true, key: '%{kind}'}
  rest: {type: stdout, channel: other}
`)
	r.ship("DEBUG\na,b,r\nDEBUG\n")
	r.ship("DEBUG\n")
	r.ship("r\nc\n  trace\n" + strings.Repeat("x", 2500) + "\nr\n")
	r.append("app.log", "d\n")
	must(t, os.Rename(r.path("app.log"), r.path("app.log.1")))
	r.ship("e\nDEBUG\nf\n")
	auditWantClean(t, r.audit(0, r.topic), 2, 9)
	wantText(t, r.command("millrace", "positions", "-c", "agent.yaml").run(0).stdout.String(), "app.log")
}

func TestAuditKeepsAChainForEachTopicOfATemplate(t *testing.T) {
	r := newAuditRig(t, `
sources:
  app: {type: file, paths: app.log, processors: [{type: parse, format: logfmt}]}
sinks:
  out: {type: kafka, topic: '${TOPIC}%{to:-}', audit: true}
  copy: {type: stdout}
`)
	r.kafka.Create(r.topic+"b", 1)
	r.ship("n=1\nto=b\nn=2\nto=b\n")
	r.ship("n=3\nto=b\n")
	auditWantClean(t, r.audit(0, r.topic), 1, 3)
	auditWantClean(t, auditRun(r.folder, 0, "-c", "agent.yaml", "--topic", r.topic+"b"), 1, 3)
	wantText(t, auditCommand(r.folder, "-c", "agent.yaml").run(2).stderr.String(), "template", "--topic")
}

func TestAuditTellsWhatTheBrokerRefusedFromWhatIsMissing(t *testing.T) {
	for _, delivery := range []string{"at-least-once", "exactly-once"} {
		t.Run(delivery, func(t *testing.T) {
			r := newAuditRig(t, fmt.Sprintf(auditPlain, "spread, delivery: "+delivery), "max.message.bytes=20000")
			var large string
			for len(large) < 40_000 {
				large += rand.Text()
			}
			r.ship(numbered(1, 50) + large + "\n" + numbered(51, 100) + large + "\n")
			r.ship(numbered(101, 110))
			report := r.audit(0, r.topic)
			auditWantClean(t, report, 1, 110)
			size, first, second := int64(len(large)+1), auditLines(1, 50).End, auditLines(1, 100).End
			auditWantRanges(t, "refused", report.Streams[0].Refused,
				audit.Range{Start: first, End: first + size}, audit.Range{Start: second + size, End: second + 2*size})
		})
	}
}

func TestAuditShowsAReplayAndDedupeDropsIt(t *testing.T) {
	r := newAuditRig(t, fmt.Sprintf(auditPlain, "spread"))
	const same = "the same\n"
	r.ship(strings.Repeat(same, 10))
	before := r.read("millrace-data/positions")
	r.ship(strings.Repeat(same, 10))
	r.write("millrace-data/positions", before) // as after a kill before the save
	r.ship(strings.Repeat(same, 10))
	auditWantRanges(t, "twice", r.audit(0, r.topic).Streams[0].Twice, audit.Range{Start: 10 * int64(len(same)), End: 20 * int64(len(same))})

	r.write("topology.yaml", `
name: ${TOPIC}-once
kafka: {brokers: '${BROKERS}'}
spouts:
  logs: {topics: '${TOPIC}'}
bolts:
  once: {type: dedupe, from: logs, by: millrace-audit, within: 1h, partitions: 2}
sinks:
  out: {type: stdout, from: once}
`)
	wantLines(t, r.topology("--once").run(0).stdout.lines(), slices.Repeat([]string{"the same"}, 30)...)
}

func TestAuditCallsAHeadThatRetentionRemovedUnknown(t *testing.T) {
	r := newAuditRig(t, fmt.Sprintf(auditPlain, "spread"))
	r.ship(numbered(1, 800))
	for partition := range int32(3) {
		r.kafka.DeleteBefore(r.topic, partition, 10+60*int64(partition))
	}
	if found := r.audit(0, r.topic).Streams[0]; found.HeadKnown || len(found.Unknown) == 0 {
		t.Errorf("got %+v, want an unknown and ragged head", found)
	}
}

func TestAuditShowsWhatAChannelHasLost(t *testing.T) {
	const config = `
admin: {listen: '127.0.0.1:0'}
sources:
  app: {type: file, paths: app.log, channels: buffer}
channels:
  buffer: {type: disk}
sinks:
  out: {type: kafka, channel: buffer, topic: '${TOPIC}', audit: true}
`
	r := newAuditRig(t, config)
	r.ship(numbered(1, 10))
	away, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = away.Close() }()
	r.write("agent.yaml", "kafka: {brokers: '"+away.Addr().String()+"'}"+config)
	r.append("app.log", numbered(11, 20))
	before := r.read("millrace-data/positions")
	agent := r.agent().start()
	agent.await("the lines to be in the channel", func() bool {
		return r.read("millrace-data/positions") != before &&
			strings.Contains(r.command("millrace", "positions", "-c", "agent.yaml").run(0).stdout.String(), fmt.Sprintf(" %d ", auditLines(1, 20).End))
	})
	agent.kill()
	must(t, os.RemoveAll(r.path("millrace-data/channels")))
	r.write("agent.yaml", "kafka: {brokers: '${BROKERS}'}"+config)
	r.ship(numbered(21, 30))
	auditWantRanges(t, "missing", r.audit(1, r.topic).Streams[0].Missing, auditLines(11, 20))
}

func TestAuditReadsTheTopicsOfAGroupAsOne(t *testing.T) {
	const config = `
sources:
  app: {type: file, paths: app.log, channels: buffer}
channels:
  buffer: {type: memory, group: {mode: failover}}
sinks:
  a: {type: kafka, channel: buffer, topic: '${TOPIC}', audit: true, priority: %d}
  b: {type: kafka, channel: buffer, topic: '${TOPIC}b', audit: true, priority: 2}
`
	r := newAuditRig(t, "")
	r.kafka.Create(r.topic+"b", 1)
	for i, priority := range []int{3, 1, 3} {
		r.write("agent.yaml", "kafka: {brokers: '${BROKERS}'}"+fmt.Sprintf(config, priority))
		r.ship(numbered(i*10+1, i*10+10))
	}
	auditWantClean(t, auditRun(r.folder, 0, "-c", "agent.yaml"), 1, 30)
	if found := r.audit(0, r.topic).Streams[0]; len(found.Unknown) != 1 {
		t.Errorf("got %+v, want one unknown range", found)
	}
}

func TestAuditDoesNotVouchForTheTimeInWhichOneOfTwoSinksHadItOff(t *testing.T) {
	const config = `
kafka: {brokers: '${BROKERS}'}
sources:
  app: {type: file, paths: app.log}
sinks:
  a: {type: kafka, topic: '${TOPIC}', audit: %t}
  b: {type: kafka, topic: '${TOPIC}b', audit: true}
`
	r := newAuditRig(t, "")
	r.kafka.Create(r.topic+"b", 1)
	for i, on := range []bool{true, false, true} {
		r.write("agent.yaml", fmt.Sprintf(config, on))
		r.ship(numbered(i*10+1, i*10+10))
	}
	between := auditLines(11, 20)
	between.Why = "the chain was started anew"
	auditWantRanges(t, "unknown", r.audit(0, r.topic).Streams[0].Unknown, between)
	auditWantClean(t, r.audit(0, r.topic+"b"), 1, 30)
}

func TestAuditFollowsAConnectionThroughAReload(t *testing.T) {
	const config = `
sources:
  net: {type: unix, listen: in.sock, processors: [{type: filter, keep: 'body != "%s"'}]}
sinks:
  out: {type: kafka, topic: '${TOPIC}', audit: true, linger: %s}
`
	r := newAuditRig(t, fmt.Sprintf(config, "x", "5ms"))
	agent := r.agent().start()
	var conn net.Conn
	agent.await("the socket", func() bool { conn, _ = net.Dial("unix", r.path("in.sock")); return conn != nil })
	defer func() { _ = conn.Close() }()
	send := func(text string, total int) {
		_, err := conn.Write([]byte(text))
		must(t, err)
		kt.Eventually(t, "the lines", func() bool { return len(r.kafka.Read(r.topic)) >= total })
	}
	send("a\nx\nb\nx\n", 2)
	r.write("agent.yaml", "kafka: {brokers: '${BROKERS}'}"+fmt.Sprintf(config, "y", "1ms"))
	must(t, agent.cmd.Process.Signal(syscall.SIGHUP))
	agent.awaitLog("reloaded")
	send("y\nc\n", 3)
	agent.terminate()
	if report := r.audit(0, r.topic); len(report.Streams) != 1 || !report.Streams[0].HeadKnown || len(report.Streams[0].Unknown) > 0 {
		t.Errorf("got %+v, want one whole stream", report)
	}
}

func TestAuditSaysWhenItCanCheckNothing(t *testing.T) {
	r := newAuditRig(t, "sources: {app: {type: file, paths: app.log}}\nsinks: {out: {type: kafka, topic: '${TOPIC}'}}")
	r.ship(numbered(1, 3))
	wantText(t, auditCommand(r.folder, "-c", "agent.yaml").run(2).stderr.String(), "no kafka sink has audit: true")
	wantText(t, auditCommand(r.folder, "-c", "agent.yaml", "--topic", r.topic).run(1).stderr.String(), "set audit: true")
	wantText(t, auditCommand(r.folder, "--brokers", r.kafka.Brokers, "--topic", kt.Name()).run(1).stderr.String(), "does not exist")
	wantText(t, auditCommand(r.folder, "--brokers", r.kafka.Brokers).run(2).stderr.String(), "--topic")

	r.write("topology.yaml", strings.Replace(kafkaToStdout, "type: stdout", "type: kafka, topic: out, audit: true", 1))
	wantText(t, r.command("millrace", "check", "topology.yaml").run(2).stderr.String(), "audit: it is only for an agent's sinks")
}

func TestDeliveryGoesOnWhenARefusalCannotBeNotedForTheAudit(t *testing.T) {
	t.Parallel()
	kafka := embeddedKafka(t)
	kafka.createTopic("logs", 1)
	kt.Connect(t, kafka.brokers).Create(audit.RefusalsTopic, 1, "max.message.bytes=1")
	f := kafka.folder()
	f.write("agent.yaml", `
kafka: {brokers: '${BROKERS}'}
sources:
  app: {type: file, paths: app.log, processors: [{type: parse, format: logfmt}]}
sinks:
  out: {type: kafka, topic: logs, audit: true, key: '%{id}'}
`)
	f.write("app.log", "id=1\nno=id\nid=2\n")
	wantText(t, f.agent("--once").run(0).stderr.String(), "cannot be noted")
	wantLines(t, kafka.lines("logs"), "id=1", "id=2")
}
