package consumer

import (
	"context"
	"maps"
	"slices"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/wake"
)

// load looks up the group's offsets for the claims that are new.
func (m *member) load(ctx context.Context) error {
	var fresh []*claim
	var asked []partition
	m.mu.Lock()
	for _, cl := range m.claims {
		if !cl.loaded {
			fresh = append(fresh, cl)
			asked = append(asked, cl.partition, partition{cl.topic, 0})
		}
	}
	m.mu.Unlock()
	if len(fresh) == 0 {
		return nil
	}
	offsets, err := m.committed(ctx, asked)
	if err != nil {
		return err
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	for _, cl := range fresh {
		offset := offsets[cl.partition]
		cl.loaded, cl.next, cl.confirmed, cl.committed = true, offset, offset, offset
		// All that a new topic or an added partition holds came after the group had started.
		if offset == unknown && !cl.start.IsTime() && (m.missed[cl.topic] || offsets[partition{cl.topic, 0}] != unknown) {
			cl.start = kafka.Start{}
		}
	}
	wake.Poke(m.wakeRouter)
	return nil
}

// committed returns the group's offsets, unknown where it has none.
func (m *member) committed(ctx context.Context, partitions []partition) (map[partition]int64, error) {
	offsets := map[partition]int64{}
	for _, p := range partitions {
		offsets[p] = unknown
	}
	req := sarama.NewOffsetFetchRequest(kafka.Version(), m.Group, byTopic(slices.Collect(maps.Keys(offsets))))
	req.RequireStable = true
	return offsets, m.call(ctx, callTimeout, "look up the group's offsets", func(conn *kafka.Conn) (sarama.KError, error) {
		resp, err := conn.FetchOffset(req)
		if err != nil {
			return 0, err
		}
		if code := resp.GroupError(); code != sarama.ErrNoError {
			return code, nil
		}
		for p := range offsets {
			block := resp.GetBlock(p.topic, p.id)
			if block == nil {
				return 0, sarama.ErrIncompleteResponse
			}
			if block.Err != sarama.ErrNoError {
				return block.Err, nil
			}
			offsets[p] = block.Offset
		}
		return sarama.ErrNoError, nil
	})
}

// commit stores the confirmed offsets that have moved.
func (m *member) commit(ctx context.Context) error {
	req := &sarama.OffsetCommitRequest{
		Version: 7, ConsumerGroup: m.Group, ConsumerID: m.id, ConsumerGroupGeneration: m.generation, RetentionTime: -1,
	}
	offsets := map[*claim]int64{}
	m.mu.Lock()
	for _, cl := range m.claims {
		if cl.confirmed != cl.committed {
			offsets[cl] = cl.confirmed
			req.AddBlockWithLeaderEpoch(cl.topic, cl.id, cl.confirmed, unknown, 0, "")
		}
	}
	m.mu.Unlock()
	if len(offsets) == 0 {
		return nil
	}
	return m.call(ctx, callTimeout, "commit offsets", func(conn *kafka.Conn) (sarama.KError, error) {
		resp, err := conn.CommitOffset(req)
		if err != nil {
			return 0, err
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		refusal := sarama.ErrNoError
		for cl, offset := range offsets {
			if code, answered := resp.Errors[cl.topic][cl.id]; answered && code == sarama.ErrNoError {
				cl.committed = offset
			} else if answered {
				refusal = code
			}
		}
		return refusal, nil
	})
}

// reachedTargets reports whether the group has committed the ends of a run with Once. Some of the
// partitions may be another member's.
func (m *member) reachedTargets(ctx context.Context) (bool, error) {
	m.mu.Lock()
	targets := m.targets
	var others []partition
	read, done := targets != nil, true
	for p, end := range targets {
		if cl := m.claims[p]; cl == nil {
			others = append(others, p)
		} else {
			read = read && m.readToTarget(cl)
			done = done && cl.committed >= end && cl.committed == cl.next
		}
	}
	m.mu.Unlock()
	if read && !done {
		m.receiver.Flush()
	}
	if !read || !done || len(others) == 0 {
		return read && done, nil
	}

	offsets, err := m.committed(ctx, others)
	if err != nil {
		return false, err
	}
	var left int64
	for p, offset := range offsets {
		left += max(targets[p]-max(offset, 0), 0)
	}
	if left != m.left {
		m.left = left
		m.Part.Step()
	}
	return left == 0, nil
}
