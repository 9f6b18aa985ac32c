package e2e

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

// cluster is a Kafka, seen through a client that shares no code with the product's.
type cluster struct {
	t          *testing.T
	brokers    string
	client     *kgo.Client
	partitions map[string]int32
	*gate      // nil for real Kafka
}

func newCluster(t *testing.T, brokers string) *cluster {
	c := &cluster{t: t, brokers: brokers, partitions: map[string]int32{}}
	c.client = c.connect(kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	t.Cleanup(c.client.Close)
	return c
}

// in returns the cluster for a subtest.
func (c *cluster) in(t *testing.T) *cluster {
	return &cluster{t: t, brokers: c.brokers, client: c.client, partitions: c.partitions, gate: c.gate}
}

// realKafka returns the Kafka that all tests share, or skips the test.
func realKafka(t *testing.T) *cluster { return newCluster(t, kafkatest.Real(t)) }

func (c *cluster) connect(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(strings.Split(c.brokers, ",")...),
		kgo.MetadataMinAge(50*time.Millisecond), kgo.FetchMaxWait(100*time.Millisecond))...)
	must(c.t, err)
	return client
}

// folder returns a new folder whose configurations can name the cluster as ${BROKERS}.
func (c *cluster) folder() *folder {
	f := newFolder(c.t)
	f.setenv("BROKERS", strings.Split(c.brokers, ",")[0])
	return f
}

// unique returns a name that no other test or run uses.
func unique(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:10]) }

// createTopic creates a topic for the time of the test, and returns its name.
func (c *cluster) createTopic(name string, partitions int32) string {
	c.t.Helper()
	req := kmsg.NewPtrCreateTopicsRequest()
	req.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: partitions, ReplicationFactor: -1}}
	resp, err := req.RequestWith(c.t.Context(), c.client)
	must(c.t, err)
	must(c.t, kerr.ErrorForCode(resp.Topics[0].ErrorCode))
	c.partitions[name] = partitions
	if c.gate == nil {
		c.t.Cleanup(func() { c.deleteTopic(name) })
	}
	// This waits for the leaders, and until the broker has forgotten a deleted topic of the same name.
	eventually(c.t, "the new topic "+name, func() bool { return c.count(name) == 0 })
	return name
}

func (c *cluster) deleteTopic(name string) {
	_ = kafkatest.DeleteTopic(c.t, c.client, name) // it may be gone already, or never have been made
}

// ends returns the last stable offset of each partition of a topic from createTopic.
func (c *cluster) ends(topic string) map[int32]int64 {
	c.t.Helper()
	req := kmsg.NewPtrListOffsetsRequest()
	req.IsolationLevel, req.Topics = 1, []kmsg.ListOffsetsRequestTopic{{Topic: topic}}
	for id := range c.partitions[topic] {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.Timestamp = id, -1
		req.Topics[0].Partitions = append(req.Topics[0].Partitions, p)
	}
	ends := map[int32]int64{}
	eventually(c.t, "the end offsets of "+topic, func() bool {
		resp, err := req.RequestWith(c.t.Context(), c.client)
		if err != nil || len(resp.Topics) == 0 {
			return false
		}
		for _, p := range resp.Topics[0].Partitions {
			if p.ErrorCode == 0 {
				ends[p.Partition] = p.Offset
			}
		}
		return len(ends) == int(c.partitions[topic])
	})
	return ends
}

// count returns the sum of a topic's end offsets.
func (c *cluster) count(topic string) int {
	c.t.Helper()
	n := 0
	for _, end := range c.ends(topic) {
		n += int(end)
	}
	return n
}

// produce writes each line of a text as a record, to the partitions in turn.
func (c *cluster) produce(topic, text string) {
	c.t.Helper()
	var records []*kgo.Record
	for _, line := range wholeLines(text) {
		records = append(records, &kgo.Record{Topic: topic, Value: []byte(line)})
	}
	must(c.t, c.client.ProduceSync(c.t.Context(), records...).FirstErr())
}

// eachRecord visits the committed records that a topic holds now, each partition's in order.
func (c *cluster) eachRecord(topic string, visit func(*kgo.Record)) {
	c.t.Helper()
	left := c.ends(topic)
	for id, end := range left {
		if end == 0 {
			delete(left, id)
		}
	}
	reader := c.connect(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer reader.Close()
	for len(left) > 0 {
		// Each fetch has the whole patience: under the race detector, a million records take a minute.
		ctx, cancel := context.WithTimeout(c.t.Context(), patience)
		fetches := reader.PollFetches(ctx)
		cancel()
		must(c.t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) {
			end := left[r.Partition]
			if r.Offset < end && !r.Attrs.IsControl() {
				visit(r)
			}
			if r.Offset+1 >= end {
				delete(left, r.Partition)
			}
		})
	}
}

// lines returns the bodies of a topic's committed records.
func (c *cluster) lines(topic string) []string {
	c.t.Helper()
	var lines []string
	c.eachRecord(topic, func(r *kgo.Record) { lines = append(lines, string(r.Value)) })
	return lines
}

// awaitLines is lines once there are at least n. A daemon that ends waits only so long for its last commit to show.
func (c *cluster) awaitLines(topic string, n int) (lines []string) {
	c.t.Helper()
	eventually(c.t, "the lines to be committed", func() bool {
		lines = c.lines(topic)
		return len(lines) >= n
	})
	return lines
}
