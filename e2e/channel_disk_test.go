package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// diskRig is an agent's folder with a disk channel, in front of a broker that is away at first.
type diskRig struct {
	*folder
	kafka *cluster
	topic string
}

func newDiskRig(t *testing.T, settings string) *diskRig {
	kafka := embeddedKafka(t)
	r := &diskRig{folder: kafka.folder(), kafka: kafka, topic: kafka.createTopic("logs", 1)}
	r.write("agent.yaml", `
data_dir: data
kafka: {brokers: "${BROKERS}"}
admin: {listen: "127.0.0.1:0"}
sources:
  app: {type: file, paths: app.log, channels: buffer}
channels:
  buffer: {type: disk, min_free: 1MiB, `+settings+`}
sinks:
  out: {type: kafka, channel: buffer, topic: logs}
`)
	kafka.goAway()
	return r
}

func (r *diskRig) channel(args ...string) *process {
	return r.command("millrace", append([]string{"channel", "-c", "agent.yaml"}, args...)...)
}

// awaitDepth waits until so many events wait in the channel.
func (r *diskRig) awaitDepth(agent *process, events int) {
	r.t.Helper()
	agent.await(fmt.Sprint(events, " events in the channel"), func() bool {
		return strings.Fields(r.channel().run(0).stdout.lines()[1])[1] == strconv.Itoa(events)
	})
}

// deliver ends the outage, and returns the lines in Kafka once there are n.
func (r *diskRig) deliver(agent *process, n int) []string {
	r.t.Helper()
	r.kafka.comeBack()
	agent.await("the lines in Kafka", func() bool { return r.kafka.count(r.topic) >= n })
	r.awaitDepth(agent, 0)
	agent.terminate()
	lines := r.kafka.lines(r.topic)
	for i, line := range lines {
		lines[i], _, _ = strings.Cut(line, " noise=")
	}
	return lines
}

func (r *diskRig) segments() []string {
	names, err := filepath.Glob(r.path("data/channels/buffer/*.v1"))
	must(r.t, err)
	return names
}

func TestLinesWaitOnDiskThroughAnOutageAKillAndTheLossOfTheirFile(t *testing.T) {
	t.Parallel()
	r := newDiskRig(t, "max_size: 1GiB")
	r.write("app.log", numbered(1, 30_000))
	agent := r.agent().start()
	r.awaitDepth(agent, 30_000)
	agent.kill()

	r.append("app.log", numbered(30_001, 50_000))
	agent = r.agent().start()
	r.awaitDepth(agent, 50_000)
	agent.kill()

	must(t, os.Remove(r.path("app.log")))
	wantExactly(t, r.deliver(r.agent().start(), 50_000), 1, 50_000)
}

func TestADamagedFrameIsSetAsideAndTheRestIsDelivered(t *testing.T) {
	t.Parallel()
	r := newDiskRig(t, "max_size: 1GiB")
	agent := r.agent().start()
	for n := 0; n < 3000; n += 1000 {
		r.append("app.log", numbered(n+1, n+1000))
		r.awaitDepth(agent, n+1000)
	}
	agent.kill()
	segment := r.segments()[0]
	data, err := os.ReadFile(segment)
	must(t, err)
	data[len(data)/2] ^= 1
	must(t, os.WriteFile(segment, data, 0o600))

	wantText(t, r.channel("verify").run(1).stdout.String(), filepath.Base(segment), "1000 events are lost", "2000 events in")
	printed := r.channel("print").run(1)
	wantText(t, printed.stderr.String(), "1000 events are lost")

	agent = r.agent().start()
	agent.awaitLog("1000 events are lost")
	agent.awaitMetrics(map[string]int{`millrace_losses_total{cause="damaged",component="buffer",kind="channel"}`: 1})
	want := wholeLines(numbered(1, 1000) + numbered(2001, 3000))
	wantLines(t, r.deliver(agent, 2000), want...)
	wantLines(t, printed.stdout.lines(), want...)
	if aside, _ := filepath.Glob(segment + ".*.damaged"); len(aside) != 1 {
		t.Errorf("set aside %q", aside)
	}
}

// noisyLines is how many lines writeNoise writes: about 20 MB, which do not compress.
const noisyLines = 40_000

func (r *diskRig) writeNoise() {
	var text []byte
	noise := make([]byte, 240)
	for n := 1; n <= noisyLines; n++ {
		rand.Read(noise)
		text = fmt.Appendf(text, "n=%d msg=hello noise=%x\n", n, noise)
	}
	r.write("app.log", string(text))
}

const (
	channelIn      = `millrace_events_in_total{component="buffer",kind="channel"}`
	channelDropped = `millrace_events_dropped_total{component="buffer",kind="channel"}`
	channelUsed    = `millrace_channel_used_bytes{channel="buffer"}`
)

func TestAFullDiskChannelHoldsItsSourceBackAndResumes(t *testing.T) {
	t.Parallel()
	r := newDiskRig(t, "max_size: 4MiB")
	r.writeNoise()
	agent := r.agent().start()
	agent.awaitLog("max_size of 4.0 MiB, so its sources are held back")
	if in, used := agent.metric(channelIn), agent.metric(channelUsed); in > noisyLines/2 || used > 4<<20 {
		t.Errorf("the channel took %d lines, and uses %d bytes", in, used)
	}
	wantExactly(t, r.deliver(agent, noisyLines), 1, noisyLines)
}

func TestAFullDiskChannelDropsAndCountsWhenToldTo(t *testing.T) {
	t.Parallel()
	for policy, keptLine := range map[string]int{"drop-oldest": noisyLines, "drop-newest": 1} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			r := newDiskRig(t, "max_size: 1MiB, when_full: "+policy)
			r.writeNoise()
			agent := r.agent().start()
			agent.awaitMetrics(map[string]int{channelIn: noisyLines})
			r.kafka.comeBack()
			var dropped int
			agent.await("each line to be delivered or counted", func() bool {
				dropped = agent.metric(channelDropped)
				return r.kafka.count(r.topic)+dropped >= noisyLines
			})
			last, kept := 0, false
			lines := r.deliver(agent, noisyLines-dropped)
			for _, line := range lines {
				n := numberOf(t, line)
				if n <= last {
					t.Fatalf("line %d came after %d", n, last)
				}
				last, kept = n, kept || n == keptLine
			}
			if dropped == 0 || len(lines)+dropped != noisyLines || !kept {
				t.Errorf("%d lines arrived and %d were dropped; line %d arrived: %t", len(lines), dropped, keptLine, kept)
			}

			// The source's position is past what was dropped.
			r.agent("--once").run(0)
			if n := r.kafka.count(r.topic); n != len(lines) {
				t.Errorf("another run made %d lines of %d", n, len(lines))
			}
		})
	}
}
