package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/consumer"
)

const partitions = 4

// A cluster is the Kafka that the contenders ship to.
type cluster struct {
	brokers string // comma-separated
	dir     string // empty unless the cluster is ours to stop
	client  sarama.Client
	admin   sarama.ClusterAdmin
}

// startCluster starts one broker on free ports, with its data in dir.
func startCluster(ctx context.Context, dir string) (*cluster, error) {
	brokers, err := inCheckout(ctx, nil, "scripts/kafka", "start", "--port", "0", "--dir", dir)
	if err != nil {
		return nil, err
	}
	c, err := connect(brokers)
	if err != nil {
		return nil, errors.Join(err, stopCluster(ctx, dir))
	}
	c.dir = dir
	return c, nil
}

// stopCluster works after ctx is cancelled too: the broker would outlive us.
func stopCluster(ctx context.Context, dir string) error {
	_, err := inCheckout(context.WithoutCancel(ctx), nil, "scripts/kafka", "stop", "--kill", "--dir", dir)
	return err
}

func connect(brokers string) (*cluster, error) {
	config := sarama.NewConfig()
	config.ClientID = "millrace-bench"
	config.Metadata.AllowAutoTopicCreation = false
	client, err := sarama.NewClient(strings.Split(brokers, ","), config)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", brokers, err)
	}
	admin, err := sarama.NewClusterAdminFromClient(client)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("connect to %s: %w", brokers, err), client.Close())
	}
	return &cluster{brokers: brokers, client: client, admin: admin}, nil
}

func (c *cluster) close(ctx context.Context) error {
	err := c.admin.Close()
	if c.dir != "" {
		err = errors.Join(err, stopCluster(ctx, c.dir))
	}
	return err
}

// withTopic calls use with a new topic whose partitions all answer, and deletes the topic afterwards,
// with any that a contender has named after it.
func (c *cluster) withTopic(ctx context.Context, use func(topic string) error) error {
	return c.withPartitions(ctx, partitions, use)
}

func (c *cluster) withPartitions(ctx context.Context, n int32, use func(topic string) error) (err error) {
	topic := "millrace-bench-" + strings.ToLower(rand.Text()[:10])
	// Kafka Streams stamps its output with the log's own times, which are long past.
	detail := sarama.TopicDetail{NumPartitions: n, ReplicationFactor: 1, ConfigEntries: map[string]*string{"retention.ms": new("-1")}}
	if len(c.client.Brokers()) >= 3 {
		detail.ReplicationFactor = 3
	}
	if err := c.admin.CreateTopic(topic, &detail, false); err != nil {
		return fmt.Errorf("create topic %s: %w", topic, err)
	}
	defer func() { err = errors.Join(err, c.deleteTopics(topic)) }()

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		_, err := c.countIn(topic, n)
		if err == nil {
			return use(topic)
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(pollInterval):
		}
	}
}

func (c *cluster) deleteTopics(prefix string) error {
	all, err := c.admin.ListTopics()
	for topic := range all {
		if strings.HasPrefix(topic, prefix) {
			err = errors.Join(err, c.admin.DeleteTopic(topic))
		}
	}
	if err != nil {
		return fmt.Errorf("delete the topics %s*: %w", prefix, err)
	}
	return nil
}

// scan shows visit the value of every committed record.
func (c *cluster) scan(ctx context.Context, topic string, visit func([]byte) error) error {
	return consumer.Scan(ctx, c.reader(), topic, visit)
}

func (c *cluster) reader() *kafka.Client {
	first, _, _ := strings.Cut(c.brokers, ",")
	return kafka.NewClient(&kafka.Settings{Brokers: []kafka.Address{kafka.Address(first)}})
}

// verify fails unless the job's topic has one record for each line. With markers, it has to be read for that.
func (c *cluster) verify(ctx context.Context, j job, markers bool) error {
	records, err := c.count(j.Topic)
	if err == nil && markers {
		records, err = c.countCommitted(ctx, j.Topic, j.Lines)
	}
	if err == nil && records != j.Lines {
		return fmt.Errorf("the topic holds %d records for %d lines", records, j.Lines)
	}
	return err
}

// countCommitted reads a topic, and once more if it falls short: the last marker is written after the commit's answer.
func (c *cluster) countCommitted(ctx context.Context, topic string, want int64) (records int64, err error) {
	for range 2 {
		records = 0
		if err = c.scan(ctx, topic, func([]byte) error { records++; return nil }); err != nil || records >= want {
			break
		}
	}
	return records, err
}

// count returns the sum of a topic's end offsets, which is its number of
// records as long as no transaction has written markers to it.
func (c *cluster) count(topic string) (int64, error) { return c.countIn(topic, partitions) }

func (c *cluster) countIn(topic string, partitions int32) (int64, error) {
	var sum int64
	for partition := range partitions {
		end, err := c.client.GetOffset(topic, partition, sarama.OffsetNewest)
		if err != nil {
			return 0, fmt.Errorf("read the end offset of %s/%d: %w", topic, partition, err)
		}
		sum += end
	}
	return sum, nil
}
