package e2e

import (
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestKafka28(t *testing.T) {
	t.Parallel()
	kafka := ownKafka(t, nil, "--version", "2.8")
	for _, delivery := range []string{"at-least-once", "exactly-once"} {
		t.Run(delivery, func(t *testing.T) {
			r := newTrial(t, kafka, kafka.brokers, "", "compression: zstd, delivery: "+delivery)
			wantText(t, r.connect("agent.yaml", 0), "ok topic "+r.topic)
			wantText(t, r.connect("topology.yaml", 0), "ok group "+r.topic, "will be created")
			r.shipBothWays()

			r.append("app.log", numbered(5001, 6000))
			r.agent("--once").run(0)
			r.kafka.awaitLines(r.topic, 6000)
			wantExactly(t, r.topology("--once").run(0).stdout.lines(), 5001, 6000)
		})
	}
	t.Run("a transaction times out", func(t *testing.T) {
		r := newTrial(t, kafka, kafka.brokers, "", "delivery: exactly-once, commit_interval: 5s")
		r.write("app.log", numbered(1, 1000))
		agent := r.agent().start()
		n := 1000
		agent.await("an open transaction", func() bool {
			r.append("app.log", numbered(n+1, n+10))
			n += 10
			return r.hasUncommitted()
		})
		must(t, agent.cmd.Process.Signal(syscall.SIGSTOP))
		stable := r.kafka.count(r.topic)
		eventually(t, "the broker to end the transaction", func() bool { return r.kafka.count(r.topic) > stable })
		r.append("app.log", numbered(n+1, n+1000))
		n += 1000
		must(t, agent.cmd.Process.Signal(syscall.SIGCONT))

		agent.await("every line", func() bool { return len(r.kafka.lines(r.topic)) >= n })
		agent.terminate()
		wantExactly(t, r.kafka.lines(r.topic), 1, n)
	})
}

// hasUncommitted reports whether the topic's one partition has a record past its last stable offset.
func (r *trial) hasUncommitted() bool {
	req := kmsg.NewPtrListOffsetsRequest()
	partition := kmsg.NewListOffsetsRequestTopicPartition()
	partition.Timestamp = -1
	req.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: r.topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{partition}}}
	resp, err := req.RequestWith(r.t.Context(), r.kafka.client)
	must(r.t, err)
	return int(resp.Topics[0].Partitions[0].Offset) > r.kafka.count(r.topic)
}
