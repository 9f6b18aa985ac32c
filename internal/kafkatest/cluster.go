package kafkatest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-io/millrace/internal/kafka"
)

// Cluster prepares and inspects a Kafka through franz-go, which shares no code with the product's client.
type Cluster struct {
	// Brokers has the addresses, with commas between them.
	Brokers string

	t     T
	admin *kgo.Client
}

// Connect returns the cluster at these addresses.
func Connect(t T, brokers string) *Cluster {
	c := &Cluster{Brokers: brokers, t: t}
	c.admin = c.Peer()
	return c
}

// Name returns a name for a topic, a group or a transactional id that no other test has.
func Name() string { return "test-" + rand.Text()[:12] }

// Client returns the product's client for the cluster.
func (c *Cluster) Client() *kafka.Client {
	return kafka.NewClient(&kafka.Settings{Brokers: []kafka.Address{kafka.Address(c.Brokers)}})
}

// Peer returns a franz-go client that lasts as long as the test. Unless the options say otherwise, it
// writes each record to the partition that the record names.
func (c *Cluster) Peer(options ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(strings.Split(c.Brokers, ",")...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(10 * poll), kgo.ProducerLinger(0), kgo.DisableClientMetrics(),
	}, options...)...)
	Check(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

// Topic creates a topic with settings written like cleanup.policy=compact, and returns its name.
func (c *Cluster) Topic(partitions int32, settings ...string) string {
	c.t.Helper()
	name := Name()
	c.Create(name, partitions, settings...)
	return name
}

// Create is Topic for a given name.
func (c *Cluster) Create(name string, partitions int32, settings ...string) {
	c.t.Helper()
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: partitions, ReplicationFactor: -1}
	for _, s := range settings {
		key, value, _ := strings.Cut(s, "=")
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	req := kmsg.NewPtrCreateTopicsRequest()
	req.Topics = append(req.Topics, topic)
	resp, err := req.RequestWith(c.t.Context(), c.admin)
	Check(c.t, err)
	Check(c.t, kerr.ErrorForCode(resp.Topics[0].ErrorCode))
	c.awaitPartitions(name, partitions)
}

// Recreate deletes a topic, and creates another of its name.
func (c *Cluster) Recreate(name string, partitions int32) {
	c.t.Helper()
	Check(c.t, DeleteTopic(c.t, c.admin, name))
	// A broker learns of that after the controller has answered, and Create would take the old topic for the new.
	Eventually(c.t, "the deletion of "+name, func() bool { return c.ends(name) == nil })
	c.Create(name, partitions)
	c.admin.PurgeTopicsFromClient(name)
}

// DeleteTopic ends the test if the cluster does not answer, and else returns its refusal. A cleanup may call it.
func DeleteTopic(t T, client *kgo.Client, name string) (refusal error) {
	t.Helper()
	req := kmsg.NewPtrDeleteTopicsRequest()
	req.TopicNames, req.Topics = []string{name}, []kmsg.DeleteTopicsRequestTopic{{Topic: &name}}
	resp, err := req.RequestWith(context.WithoutCancel(t.Context()), client)
	Check(t, err)
	return kerr.ErrorForCode(resp.Topics[0].ErrorCode)
}

// Grow adds partitions to a topic until it has so many.
func (c *Cluster) Grow(topic string, partitions int32) {
	c.t.Helper()
	req := kmsg.NewPtrCreatePartitionsRequest()
	req.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: topic, Count: partitions}}
	resp, err := req.RequestWith(c.t.Context(), c.admin)
	Check(c.t, err)
	Check(c.t, kerr.ErrorForCode(resp.Topics[0].ErrorCode))
	c.awaitPartitions(topic, partitions)
}

func (c *Cluster) awaitPartitions(topic string, partitions int32) {
	c.t.Helper()
	Eventually(c.t, "the partitions of "+topic, func() bool { return len(c.ends(topic)) == int(partitions) })
}

// DeleteBefore does to a partition what retention would.
func (c *Cluster) DeleteBefore(topic string, partition int32, offset int64) {
	c.t.Helper()
	req := kmsg.NewPtrDeleteRecordsRequest()
	req.Topics = []kmsg.DeleteRecordsRequestTopic{{
		Topic: topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: partition, Offset: offset}},
	}}
	resp, err := req.RequestWith(c.t.Context(), c.admin)
	Check(c.t, err)
	Check(c.t, kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode))
}

// Write stores lines in one partition.
func (c *Cluster) Write(topic string, partition int32, lines []string) {
	c.t.Helper()
	c.Produce(c.admin, Records(topic, partition, lines)...)
}

// Produce stores records through a client from Peer.
func (c *Cluster) Produce(peer *kgo.Client, records ...*kgo.Record) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), Patience)
	defer cancel()
	Check(c.t, peer.ProduceSync(ctx, records...).FirstErr())
}

// Read returns the committed records that a topic holds now, by partition and offset.
func (c *Cluster) Read(topic string) []*kgo.Record {
	c.t.Helper()
	var ends map[int32]int64
	Eventually(c.t, "the ends of "+topic, func() bool { ends = c.ends(topic); return ends != nil })
	starts := map[int32]kgo.Offset{}
	for partition, end := range ends {
		if end > 0 {
			starts[partition] = kgo.NewOffset().AtStart()
		}
	}
	if len(starts) == 0 {
		return nil
	}
	reader := c.Peer(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: starts}), kgo.FetchMaxWait(10*poll),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer reader.Close()
	ctx, cancel := context.WithTimeout(c.t.Context(), Patience)
	defer cancel()
	var records []*kgo.Record
	for unread := len(starts); unread > 0; {
		fetches := reader.PollFetches(ctx)
		Check(c.t, fetches.Err())
		for _, r := range fetches.Records() {
			if !r.Attrs.IsControl() && r.Offset < ends[r.Partition] {
				records = append(records, r)
			}
			if r.Offset+1 == ends[r.Partition] {
				unread--
			}
		}
	}
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return cmp.Compare(a.Partition, b.Partition) })
	return records
}

// ends returns each partition's end offset, or nil while a leader does not answer for one.
func (c *Cluster) ends(topic string) map[int32]int64 {
	ask := kmsg.NewPtrMetadataRequest()
	ask.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	meta, err := ask.RequestWith(c.t.Context(), c.admin)
	if err != nil || len(meta.Topics[0].Partitions) == 0 {
		return nil
	}
	ends := map[int32]int64{}
	for _, p := range meta.Topics[0].Partitions {
		req := kmsg.NewPtrListOffsetsRequest()
		req.IsolationLevel = 1
		req.Topics = []kmsg.ListOffsetsRequestTopic{{
			Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{Partition: p.Partition, CurrentLeaderEpoch: -1, Timestamp: -1}},
		}}
		resp, err := req.RequestWith(c.t.Context(), c.admin.Broker(int(p.Leader)))
		if err != nil || resp.Topics[0].Partitions[0].ErrorCode != 0 {
			return nil
		}
		ends[p.Partition] = resp.Topics[0].Partitions[0].Offset
	}
	return ends
}

// Committed returns a group's offset for a partition, or -1.
func (c *Cluster) Committed(group, topic string, partition int32) int64 {
	c.t.Helper()
	var resp *kmsg.OffsetFetchResponse
	var err error
	Eventually(c.t, "the coordinator of "+group, func() bool {
		req := kmsg.NewPtrOffsetFetchRequest()
		req.Group, req.Topics = group, []kmsg.OffsetFetchRequestTopic{{Topic: topic, Partitions: []int32{partition}}}
		if resp, err = req.RequestWith(c.t.Context(), c.admin); err == nil {
			err = kerr.ErrorForCode(resp.ErrorCode)
		}
		return !kerr.IsRetriable(err)
	})
	if errors.Is(err, kerr.GroupIDNotFound) {
		return -1
	}
	Check(c.t, err)
	return resp.Topics[0].Partitions[0].Offset
}
