package consumer

import (
	"context"
	"fmt"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
)

// Visit is shown one record, which it must not keep.
type Visit func(offset int64, key, value []byte) error

// Scan shows visit the value of every committed record that a topic holds now, one partition after
// another. It joins no group, and retries nothing.
func Scan(ctx context.Context, client *kafka.Client, topic string, visit func(value []byte) error) error {
	layouts, err := client.Layouts(ctx, []string{topic}, false)
	if err != nil {
		return err
	}
	for id := range layouts[topic].Leaders {
		p := partition{Topic: topic, ID: int32(id)}
		from, until, err := Range(ctx, client, p, sarama.ReadCommitted)
		if err == nil {
			_, err = Replay(ctx, client, p, from, until, func(_ int64, _, value []byte) error { return visit(value) })
		}
		if err != nil {
			return err
		}
	}
	return layouts[topic].Err
}

// Range returns a partition's first offset and its end, which for ReadCommitted is before any open transaction.
func Range(ctx context.Context, client *kafka.Client, p kafka.Partition, isolation sarama.IsolationLevel) (from, until int64, err error) {
	err = client.AskLeaders(ctx, map[partition]int64{p: sarama.OffsetOldest}, func(conn *kafka.Conn, oldest map[partition]int64) error {
		starts, err := conn.Offsets(isolation, oldest)
		if err != nil {
			return err
		}
		ends, err := conn.Offsets(isolation, map[partition]int64{p: sarama.OffsetNewest})
		from, until = starts[p], ends[p]
		return err
	})
	return from, until, err
}

// Replay shows visit the committed records in a range of a partition, and waits for the transactions that are open
// in it. It joins no group, and retries nothing. It returns the offset from which to go on after an error.
func Replay(ctx context.Context, client *kafka.Client, p kafka.Partition, from, until int64, visit Visit) (next int64, err error) {
	err = client.AskLeaders(ctx, map[partition]int64{p: from}, func(conn *kafka.Conn, _ map[partition]int64) (err error) {
		var rp replayer
		for err == nil && from < until {
			from, err = rp.once(conn, read{Claim: &Claim{Partition: p}, from: from, until: until}, visit)
		}
		return err
	})
	return from, err
}

type replayer struct {
	tap
	unpacker
}

func (rp *replayer) once(conn *kafka.Conn, r read, visit Visit) (next int64, err error) {
	return rp.each(conn, fetchRequest([]read{r}), r, func(r *record) error { return visit(r.offset, r.key, r.value) })
}

func (rp *replayer) each(conn *kafka.Conn, req *sarama.FetchRequest, r read, visit func(*record) error) (next int64, err error) {
	resp, err := rp.fetch(conn, req)
	if err != nil {
		return r.from, fmt.Errorf("fetch from the broker at %s: %w", conn.Addr(), err)
	}
	block := resp.GetBlock(r.Topic, r.ID)
	switch {
	case block == nil && resp.ThrottleTime > 0:
		return r.from, nil // a broker answers a client over its quota with nothing; sarama delays the next request
	case block == nil:
		return r.from, kafka.TopicError(r.Topic, sarama.ErrIncompleteResponse)
	case block.Err != sarama.ErrNoError:
		return r.from, kafka.TopicError(r.Topic, block.Err)
	}
	batches, next, err := committedBatches(rp.records[r.Partition], block.AbortedTransactions, r.from)
	if err != nil {
		return r.from, err
	}
	for _, b := range batches {
		records, err := rp.unpack(b)
		if err != nil {
			return max(b.firstOffset(), r.from), err
		}
		for i := range records {
			if record := &records[i]; record.offset >= r.from && record.offset < r.until {
				if err := visit(record); err != nil {
					return record.offset, err
				}
			}
		}
	}
	return min(next, r.until), nil
}
