package e2e

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

func inEachDelivery(t *testing.T, test func(t *testing.T, delivery string)) {
	t.Parallel()
	for _, delivery := range []string{"at-least-once", "exactly-once"} {
		t.Run(delivery, func(t *testing.T) {
			t.Parallel()
			test(t, delivery)
		})
	}
}

func TestOneBadTopicOfATemplateLosesNoneOfTheOthersEvents(t *testing.T) {
	inEachDelivery(t, func(t *testing.T, delivery string) {
		kafka, fake := faultyKafka(t)
		if delivery == "exactly-once" {
			delivery += ", checkpoint_topic: " + kafka.createTopic("checkpoints", 1)
		}
		f := kafka.folder()
		f.write("agent.yaml", fmt.Sprintf(`
kafka: {brokers: '${BROKERS}'}
sources:
  good: {type: file, paths: good.log}
  bad: {type: file, paths: bad.log}
sinks:
  out: {type: kafka, topic: 'logs-%%{source}', delivery: %s}
`, delivery))
		written := 0
		log := func() {
			f.append("good.log", numbered(written+1, written+100))
			f.append("bad.log", numbered(written+1, written+100))
			written += 100
		}
		kafka.createTopic("logs-good", 1)
		log()
		agent := f.agent().start()
		awaitBoth := func() {
			for _, topic := range []string{"logs-good", "logs-bad"} {
				agent.await("the lines of "+topic, func() bool { return len(kafka.lines(topic)) >= written })
				wantExactly(t, kafka.lines(topic), 1, written)
			}
		}
		agent.awaitLog("topic logs-bad does not exist")
		log()
		kafka.createTopic("logs-bad", 1)
		awaitBoth()

		forbidden := fake.Fault(kfake.Fault{
			Keys: []kmsg.Key{kmsg.Produce, kmsg.AddPartitionsToTxn}, Topic: "logs-bad", Err: kerr.TopicAuthorizationFailed, Count: -1,
		})
		log()
		agent.awaitLog("topic logs-bad is forbidden")
		log()
		forbidden.Remove()
		awaitBoth()
	})
}

func TestATopicThatIsMadeAnewGetsTheLinesFromThenOn(t *testing.T) {
	inEachDelivery(t, func(t *testing.T, delivery string) {
		s := newShipper(realKafka(t), "memory")
		s.edit("exactly-once", delivery)
		agent := s.running()
		s.kafka.deleteTopic(s.topic)
		s.kafka.createTopic(s.topic, 2)
		s.log()
		s.awaitAll(agent)
		agent.terminate()
		s.ship()
		wantExactly(t, s.kafka.lines(s.topic), 101, 300)
	})
}

func TestAddedPartitionsLeaveALogInOrderOnItsOwn(t *testing.T) {
	t.Parallel()
	s := newShipper(realKafka(t), "memory")
	agent := s.running()
	kafkatest.Connect(t, s.kafka.brokers).Grow(s.topic, 7)
	s.kafka.partitions[s.topic] = 7
	s.finish(agent)
	s.finish(s.running())
	used := 0
	for _, end := range s.kafka.ends(s.topic) {
		used += int(min(end, 1))
	}
	if used != 1 {
		t.Errorf("the log is on %d partitions", used)
	}
}

func TestCheckRefusesWhatWouldUndoExactlyOnce(t *testing.T) {
	t.Parallel()
	const agent = "sources: {app: {type: file, paths: app.log}}\n"
	const topology = "name: counts\nspouts: {logs: {topics: logs}}\n"
	for refusal, text := range map[string]string{
		"so it can feed nothing else":  agent + "sinks: {out: {type: kafka, topic: a, delivery: exactly-once}, show: {type: stdout}}",
		"batch cannot go with":         agent + "sinks: {out: {type: kafka, topic: a, delivery: exactly-once, batch: {max_events: 9}}}",
		"with checkpoint_topic":        agent + "sinks: {out: {type: kafka, topic: 'a-%Y', delivery: exactly-once}}",
		"only for delivery: exactly":   agent + "sinks: {out: {type: kafka, topic: a, commit_interval: 1s}}",
		"write it at the top of the f": topology + "sinks: {out: {type: kafka, topic: a, delivery: exactly-once}}",
	} {
		f := newFolder(t)
		f.write("f.yaml", "kafka: {brokers: 127.0.0.1}\n"+text+"\n")
		wantText(t, f.command("millrace", "check", "f.yaml").run(2).stderr.String(), refusal)
	}
}
