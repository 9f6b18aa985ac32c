package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/IBM/sarama"
)

// Partition is one partition of a topic.
type Partition struct {
	Topic string
	ID    int32
}

func (p Partition) String() string { return fmt.Sprintf("partition %d of topic %s", p.ID, p.Topic) }

// Topics lists the topics that the login may describe, sorted.
func (c *Client) Topics(ctx context.Context) ([]string, error) {
	resp, err := c.Metadata(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, t := range resp.Topics {
		names = append(names, t.Name)
	}
	slices.Sort(names)
	return names, nil
}

// NewTopic says how to create a topic. What is 0 is left to the cluster.
type NewTopic struct {
	Partitions  int `yaml:"partitions" min:"1" max:"100000" help:"How many partitions it gets. The default is the cluster's."`
	Replication int `yaml:"replication" min:"1" max:"32767" help:"How many replicas it gets. The default is the cluster's."`
}

// Brokers returns how many brokers are up.
func (c *Client) Brokers(ctx context.Context) (int, error) {
	resp, err := c.metadata(ctx, []string{"__consumer_offsets"}, false) // with no topic, it would list them all
	if err != nil {
		return 0, err
	}
	return len(resp.Brokers), nil
}

// Controller connects to the broker that takes changes to a topic.
func (c *Client) Controller(ctx context.Context, topic string) (*Conn, error) {
	meta, err := c.metadata(ctx, []string{topic}, false)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(meta.Brokers, func(b *sarama.Broker) bool { return b.ID() == meta.ControllerID })
	if i < 0 {
		return nil, fmt.Errorf("topic %s cannot be changed: the cluster has no controller", topic)
	}
	return c.Dial(ctx, meta.Brokers[i].Addr(), RequestTimeout)
}

// CreateTopic creates a topic with these settings of Kafka's, unless it exists.
func (c *Client) CreateTopic(ctx context.Context, name string, t NewTopic, settings map[string]string) error {
	conn, err := c.Controller(ctx, name)
	if err != nil {
		return err
	}
	defer conn.Close()
	detail := &sarama.TopicDetail{
		NumPartitions: int32(cmp.Or(t.Partitions, -1)), ReplicationFactor: int16(cmp.Or(t.Replication, -1)), ConfigEntries: map[string]*string{},
	}
	for setting, value := range settings {
		detail.ConfigEntries[setting] = &value
	}
	resp, err := conn.CreateTopics(sarama.NewCreateTopicsRequest(Version(), map[string]*sarama.TopicDetail{name: detail}, askTimeout, false))
	if err == nil {
		if e := resp.TopicErrors[name]; e != nil && e.Err != sarama.ErrNoError && e.Err != sarama.ErrTopicAlreadyExists {
			err = e
		}
	}
	if err != nil {
		return fmt.Errorf("create topic %s (it may also be made beforehand): %w", name, err)
	}
	return nil
}

// TopicSettings returns Kafka's settings of a topic.
func (c *Client) TopicSettings(ctx context.Context, name string) (settings map[string]string, err error) {
	req := &sarama.DescribeConfigsRequest{Version: 2, Resources: []*sarama.ConfigResource{{Type: sarama.TopicResource, Name: name}}}
	err = c.Ask(ctx, func(conn *Conn) error {
		resp, err := conn.DescribeConfigs(req)
		switch {
		case err != nil:
			return fmt.Errorf("ask the broker at %s for a topic's settings: %w", conn.Addr(), err)
		case len(resp.Resources) != 1:
			return TopicError(name, sarama.ErrIncompleteResponse)
		case resp.Resources[0].ErrorCode != 0:
			return TopicError(name, sarama.KError(resp.Resources[0].ErrorCode))
		}
		settings = map[string]string{}
		for _, entry := range resp.Resources[0].Configs {
			settings[entry.Name] = entry.Value
		}
		return nil
	})
	return settings, err
}

// AskLeaders calls ask with the leader of some of the partitions, and with their values, until it has had them all.
func (c *Client) AskLeaders(ctx context.Context, partitions map[Partition]int64, ask func(*Conn, map[Partition]int64) error) error {
	topics := map[string]bool{}
	for p := range partitions {
		topics[p.Topic] = true
	}
	if len(topics) == 0 {
		return nil
	}
	layouts, err := c.Layouts(ctx, slices.Collect(maps.Keys(topics)), false)
	if err != nil {
		return err
	}
	shares := map[string]map[Partition]int64{}
	for p, value := range partitions {
		switch layout := layouts[p.Topic]; {
		case layout.Err != nil:
			return layout.Err
		case int(p.ID) >= len(layout.Leaders) || layout.Leaders[p.ID] == "":
			return fmt.Errorf("%s has no leader: bring its brokers back", p)
		case shares[layout.Leaders[p.ID]] == nil:
			shares[layout.Leaders[p.ID]] = map[Partition]int64{p: value}
		default:
			shares[layout.Leaders[p.ID]][p] = value
		}
	}
	for addr, share := range shares {
		conn, err := c.Dial(ctx, addr, RequestTimeout)
		if err != nil {
			return err
		}
		err = ask(conn, share)
		if conn.Close(); err != nil {
			return err
		}
	}
	return nil
}

// Offsets is Conn.Offsets for partitions with any leaders.
func (c *Client) Offsets(ctx context.Context, isolation sarama.IsolationLevel, at map[Partition]int64) (map[Partition]int64, error) {
	offsets := map[Partition]int64{}
	return offsets, c.AskLeaders(ctx, at, func(conn *Conn, share map[Partition]int64) error {
		found, err := conn.Offsets(isolation, share)
		maps.Copy(offsets, found)
		return err
	})
}

// Offsets asks a leader for the offset at a timestamp, or at sarama.OffsetOldest or OffsetNewest, in each
// partition. It returns those that it got, and an error if that is not all.
func (c *Conn) Offsets(isolation sarama.IsolationLevel, at map[Partition]int64) (map[Partition]int64, error) {
	req := sarama.NewOffsetRequest(Version())
	req.IsolationLevel = isolation
	for p, timestamp := range at {
		req.AddBlock(p.Topic, p.ID, timestamp, 1)
	}
	resp, err := c.GetAvailableOffsets(req)
	if err != nil {
		c.Abort()
		return nil, fmt.Errorf("ask the broker at %s for offsets: %w", c.Addr(), err)
	}
	offsets := map[Partition]int64{}
	for p := range at {
		switch block := resp.GetBlock(p.Topic, p.ID); {
		case block == nil:
			err = TopicError(p.Topic, sarama.ErrIncompleteResponse)
		case block.Err != sarama.ErrNoError:
			err = TopicError(p.Topic, block.Err)
		default:
			offsets[p] = block.Offset
		}
	}
	return offsets, err
}

// Trim deletes each partition's records before an offset.
func (c *Client) Trim(ctx context.Context, before map[Partition]int64) error {
	return c.AskLeaders(ctx, before, func(conn *Conn, share map[Partition]int64) error {
		req := &sarama.DeleteRecordsRequest{Version: 1, Timeout: askTimeout, Topics: map[string]*sarama.DeleteRecordsRequestTopic{}}
		for p, offset := range share {
			if req.Topics[p.Topic] == nil {
				req.Topics[p.Topic] = &sarama.DeleteRecordsRequestTopic{PartitionOffsets: map[int32]int64{}}
			}
			req.Topics[p.Topic].PartitionOffsets[p.ID] = offset
		}
		resp, err := conn.DeleteRecords(req)
		if err != nil {
			return fmt.Errorf("ask the broker at %s to delete records: %w", conn.Addr(), err)
		}
		for topic, answers := range resp.Topics {
			for _, answer := range answers.Partitions {
				if answer.Err != sarama.ErrNoError {
					return TopicError(topic, answer.Err)
				}
			}
		}
		return nil
	})
}
