package e2e

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

// shipper is an agent's folder with one log, which goes exactly once through a relay to one topic.
type shipper struct {
	*folder
	kafka   *cluster
	network *relay
	topic   string
	written int
}

func newShipper(kafka *cluster, channel string, topicSettings ...string) *shipper {
	t := kafka.t
	s := &shipper{folder: newFolder(t), kafka: kafka, network: newRelay(t, kafka), topic: unique("once")}
	s.createTopic(topicSettings...)
	t.Cleanup(func() { kafka.deleteTopic(s.topic) })
	s.write("agent.yaml", fmt.Sprintf(`
kafka: {brokers: '%s'}
sources:
  app: {type: file, paths: app.log, channels: buffer}
channels:
  buffer: {type: %s}
sinks:
  out: {type: kafka, channel: buffer, topic: %s, delivery: exactly-once}
`, s.network.brokers, channel, s.topic))
	return s
}

func (s *shipper) createTopic(settings ...string) {
	kafkatest.Connect(s.t, s.kafka.brokers).Create(s.topic, 2, settings...)
	s.kafka.partitions[s.topic] = 2
}

// onEachChannel runs a test on real Kafka, with both kinds of channel.
func onEachChannel(t *testing.T, test func(*testing.T, *shipper), topicSettings ...string) {
	t.Parallel()
	for _, channel := range []string{"memory", "disk"} {
		t.Run(channel, func(t *testing.T) {
			t.Parallel()
			test(t, newShipper(realKafka(t), channel, topicSettings...))
		})
	}
}

func (s *shipper) edit(old, text string) {
	s.t.Helper()
	wantText(s.t, s.read("agent.yaml"), old)
	s.write("agent.yaml", strings.Replace(s.read("agent.yaml"), old, text, 1))
}

// log adds a hundred lines.
func (s *shipper) log() {
	s.append("app.log", numbered(s.written+1, s.written+100))
	s.written += 100
}

// ship logs, and runs an agent until that is delivered.
func (s *shipper) ship() (log string) {
	s.t.Helper()
	s.log()
	return s.agent("--once").run(0).stderr.String()
}

// running returns an agent that has committed more lines.
func (s *shipper) running() *process {
	s.t.Helper()
	s.log()
	agent := s.agent().start()
	s.awaitAll(agent)
	return agent
}

func (s *shipper) awaitAll(agent *process) {
	s.t.Helper()
	last := wholeLines(numbered(s.written, s.written))[0]
	agent.await("the last line", func() bool {
		lines := s.kafka.lines(s.topic)
		return len(lines) > 0 && lines[len(lines)-1] == last
	})
}

// finish checks that the agent delivers the rest, and that every line is there once and in order.
func (s *shipper) finish(agent *process) {
	s.t.Helper()
	s.log()
	s.awaitAll(agent)
	agent.terminate()
	s.wantAll()
}

func (s *shipper) wantAll() {
	s.t.Helper()
	wantExactly(s.t, s.kafka.lines(s.topic), 1, s.written)
}

// cutOffAt has a hundred more lines end in a request with a fate, after which the agent hears nothing.
func (s *shipper) cutOffAt(agent *process, kind kmsg.Key, f fate) {
	s.t.Helper()
	var came atomic.Bool
	s.network.treat(func(key kmsg.Key) fate {
		switch {
		case came.Load():
			return requestLost
		case key == kind:
			came.Store(true)
			return f
		}
		return passed
	})
	s.log()
	agent.await("the request "+kind.Name(), came.Load)
}

// crashInDoubt kills an agent that has committed a hundred lines and does not know it.
func (s *shipper) crashInDoubt() {
	s.t.Helper()
	agent := s.running()
	s.cutOffAt(agent, kmsg.EndTxn, answerLost)
	s.awaitAll(agent)
	agent.kill()
	s.network.heal()
}

// copyData copies the data folder, and returns a function that puts the copy in its place.
func (s *shipper) copyData(to string) (restore func()) {
	must(s.t, os.CopyFS(s.path(to), os.DirFS(s.path("millrace-data"))))
	return func() {
		must(s.t, os.RemoveAll(s.path("millrace-data")))
		must(s.t, os.Rename(s.path(to), s.path("millrace-data")))
	}
}
