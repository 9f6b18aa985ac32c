package consumer

import (
	"context"
	"fmt"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
)

// Scan shows visit the value of every committed record that a topic holds now, one partition after
// another. It joins no group, and retries nothing.
func Scan(ctx context.Context, client *kafka.Client, topic string, visit func(value []byte) error) error {
	layouts, err := client.Layouts(ctx, []string{topic}, false)
	if err != nil {
		return err
	}
	for id, leader := range layouts[topic].Leaders {
		if leader == "" {
			return kafka.TopicError(topic, sarama.ErrLeaderNotAvailable)
		}
		conn, err := client.Dial(ctx, leader, kafka.RequestTimeout)
		if err != nil {
			return err
		}
		err = scanPartition(conn, partition{topic, int32(id)}, visit)
		if conn.Close(); err != nil {
			return err
		}
	}
	return layouts[topic].Err
}

func scanPartition(conn *kafka.Conn, p partition, visit func([]byte) error) error {
	starts, err := listOffsets(conn, sarama.ReadCommitted, map[partition]int64{p: sarama.OffsetOldest})
	if err != nil {
		return err
	}
	ends, err := listOffsets(conn, sarama.ReadCommitted, map[partition]int64{p: sarama.OffsetNewest})
	for from := starts[p]; err == nil && from < ends[p]; {
		from, err = scanOnce(conn, read{claim: &claim{partition: p}, from: from, until: ends[p]}, visit)
	}
	return err
}

func scanOnce(conn *kafka.Conn, r read, visit func([]byte) error) (next int64, err error) {
	resp, err := conn.Fetch(fetchRequest([]read{r}))
	if err != nil {
		return 0, fmt.Errorf("fetch from the broker at %s: %w", conn.Addr(), err)
	}
	block := resp.GetBlock(r.topic, r.id)
	if block == nil && resp.ThrottleTime > 0 {
		return r.from, nil // a broker answers a client over its quota with nothing; sarama delays the next request
	}
	if block == nil {
		return 0, kafka.TopicError(r.topic, sarama.ErrIncompleteResponse)
	}
	if block.Err != sarama.ErrNoError {
		return 0, kafka.TopicError(r.topic, block.Err)
	}
	batches, next, err := committedBatches(block, r.from)
	for _, b := range batches {
		for _, record := range b.Records {
			if offset := b.FirstOffset + record.OffsetDelta; err == nil && offset >= r.from && offset < r.until {
				err = visit(record.Value)
			}
		}
	}
	return next, err
}
