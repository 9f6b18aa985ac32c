package e2e

import (
	"fmt"
	"io"
	"net"
	"testing"
)

// socketsStartInAnOutage starts an agent whose Kafka is away, with a memory channel that 2,000 lines overfill.
func socketsStartInAnOutage(t *testing.T, source string) *socketsRig {
	kafka := embeddedKafka(t)
	r := &socketsRig{folder: kafka.folder(), kafka: kafka, topic: kafka.createTopic("logs", 1)}
	r.write("agent.yaml", fmt.Sprintf(`
kafka: {brokers: '${BROKERS}'}
admin: {listen: '127.0.0.1:0'}
sources:
  net: {%s, channels: small}
channels:
  small: {max_size: 64KiB}
sinks:
  out: {type: kafka, channel: small, topic: logs}
`, source))
	kafka.goAway()
	r.restart()
	return r
}

// sendPastAFullChannel leaves lines in the channel, in a batch that waits for room, and in the kernel. It
// returns how many it has sent.
func (r *socketsRig) sendPastAFullChannel() (sent int) {
	const read = `millrace_events_in_total{component="net",kind="source"}`
	conn := r.dial("tcp")
	send := func(lines int) {
		_, err := io.WriteString(conn, numbered(sent+1, sent+lines))
		must(r.t, err)
		sent += lines
	}
	send(1)
	r.running.awaitMetrics(map[string]int{read: 1})
	send(2000)
	r.running.await("a second batch", func() bool { return r.running.metric(read) > 1 })
	send(1000)
	must(r.t, conn.Close())
	return sent
}

func TestSocketsSetAsideWhatKafkaCannotTakeAtAStop(t *testing.T) {
	t.Parallel()
	r := socketsStartInAnOutage(t, "type: tcp, listen: 0")
	total := r.sendPastAFullChannel()
	wantText(t, r.running.terminate().stderr.String(), "dead-letters resend")
	r.kafka.comeBack()
	r.command("millrace", "dead-letters", "resend", "-c", "agent.yaml").run(0)
	wantExactly(t, r.kafka.lines(r.topic), 1, total)
}

func TestSocketsThatChangeInAnOutageLoseNoDatagramWhileConnectionsEnd(t *testing.T) {
	t.Parallel()
	r := socketsStartInAnOutage(t, fmt.Sprint("type: syslog, listen: ", unusedPorts(1)))
	total := r.sendPastAFullChannel()
	r.change("type: syslog", "type: syslog, timezone: UTC", applied)
	r.running.await("the end of the TCP listener", func() bool {
		conn, err := net.Dial("tcp", r.address)
		return err != nil || conn.Close() != nil
	})
	_, err := io.WriteString(r.dial("udp"), numbered(total+1, total+1))
	must(t, err)
	r.kafka.comeBack()
	r.awaitListeners(4)
	wantEachOnce(t, r.records(total+1), 1, total+1)
}
