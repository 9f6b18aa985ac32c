package e2e

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

// kafkaSourceRig returns a topic, which also names the group, and a folder whose agent reads it.
func kafkaSourceRig(t *testing.T, settings, rest string) (kafka *cluster, topic string, f *folder) {
	t.Parallel()
	kafka = realKafka(t)
	topic, f = kafka.createTopic(unique("in"), 3), kafka.folder()
	f.write("agent.yaml", fmt.Sprintf("kafka: {brokers: '${BROKERS}'}\nsources:\n  in: {type: kafka, topics: %s, group: %[1]s, %s}\n%s\n", topic, settings, rest))
	return kafka, topic, f
}

func TestKafkaSourceOnceReadsOnlyWhatIsNew(t *testing.T) {
	kafka, topic, f := kafkaSourceRig(t, "start: latest", "sinks: {out: {type: stdout}}")
	kafka.produce(topic, numbered(1, 100))
	wantLines(t, f.agent("--once").run(0).stdout.lines())
	kafka.produce(topic, numbered(101, 5000))
	wantEachOnce(t, f.agent("--once").run(0).stdout.lines(), 101, 5000)
	wantLines(t, f.agent("--once").run(0).stdout.lines())
}

func TestKafkaSourceGivesTheSpoutsFields(t *testing.T) {
	kafka, topic, f := kafkaSourceRig(t, "", "sinks: {out: {type: stdout, encoding: json}}")
	record := &kgo.Record{Topic: topic, Value: []byte("hello"), Headers: []kgo.RecordHeader{{Key: "host", Value: []byte("web")}}}
	must(t, kafka.client.ProduceSync(t.Context(), record).FirstErr())
	wantText(t, f.agent("--once").run(0).stdout.String(), `"host":"web"`, `"source":"in"`, `"message":"hello"`,
		fmt.Sprintf(`"kafka":{"topic":%q,"partition":%d,"offset":0}`, topic, record.Partition))
}

func TestKafkaSourceCommitsNothingThatIsNotDurable(t *testing.T) {
	away := embeddedKafka(t)
	away.createTopic("out", 1)
	away.goAway()
	kafka, topic, f := kafkaSourceRig(t, "", fmt.Sprintf("admin: {listen: '127.0.0.1:0'}\nsinks: {out: {type: kafka, topic: out, kafka: {brokers: '%s'}}}", away.brokers))
	kafka.produce(topic, numbered(1, 300))
	agent := f.agent().start()
	agent.awaitMetrics(map[string]int{`millrace_events_in_total{component="in",kind="source"}`: 300})
	agent.terminate()
	for partition := range int32(3) {
		if offset := kafkatest.Connect(t, kafka.brokers).Committed(topic, topic, partition); offset > 0 {
			t.Errorf("offset %d of partition %d is committed", offset, partition)
		}
	}
	away.comeBack()
	f.agent("--once").run(0)
	wantEachOnce(t, away.lines("out"), 1, 300)
}

func TestKafkaSourceLosesNothingWhenTheAgentIsKilled(t *testing.T) {
	for _, channel := range []string{"memory", "disk"} {
		t.Run(channel, func(t *testing.T) {
			const lines = 150_000
			kafka, topic, f := kafkaSourceRig(t, "channels: buffer",
				"channels: {buffer: {type: "+channel+"}}\nsinks: {out: {type: kafka, channel: buffer, topic: '${OUT}', batch: {max_events: 200}}}")
			out := kafka.createTopic(unique("out"), 3)
			f.setenv("OUT", out)
			kafka.produce(topic, numbered(1, lines))
			agent := f.agent().start()
			agent.await("some records", func() bool { return kafka.count(out) > lines/20 })
			agent.kill()
			t.Logf("killed after %d records", kafka.count(out))
			f.agent("--once").run(0)
			wantAtLeastOnce(t, kafka.lines(out), 1, lines)
		})
	}
}
