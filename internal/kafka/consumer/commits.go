package consumer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/wake"
)

// load looks up the group's offsets for the claims that are new, and opens them.
func (m *member) load(ctx context.Context) error {
	var fresh []*Claim
	var asked []partition
	m.mu.Lock()
	for _, cl := range m.claims {
		if cl.reader == nil {
			fresh = append(fresh, cl)
			asked = append(asked, cl.Partition, partition{Topic: cl.Topic})
		}
	}
	m.mu.Unlock()
	if len(fresh) == 0 {
		return nil
	}
	offsets, err := m.committed(ctx, asked, true)
	if err != nil {
		return err
	}
	for _, cl := range fresh {
		own, first := offsets[cl.Partition], offsets[partition{Topic: cl.Topic}]
		m.mu.Lock()
		settled := own.offset != unstable && m.settleStart(cl, own, first) // else a former owner has a transaction open
		m.mu.Unlock()
		if !settled {
			m.soon = true
			continue
		}
		reader := m.receiver.Open(cl)
		m.mu.Lock()
		cl.reader, cl.next, cl.confirmed, cl.committed = reader, own.offset, own.offset, own.offset
		m.mu.Unlock()
		wake.Poke(m.wakeRouter)
	}
	return nil
}

// firstCount is the note on the offset of a topic's first partition: how many the topic had when the group began with it.
const firstCount = "millrace 1: began with %d partitions"

// settleStart has a claim with no offset read from the beginning if all that it holds came after the group had
// started, as in a new topic or an added partition. It reports false while that cannot be told.
func (m *member) settleStart(cl *Claim, own, first commit) bool {
	count, counted := m.counts[cl.Topic]
	switch start := cl.subscription.Start; {
	case own.offset != unknown || start.IsTime() || start == kafka.Start{}:
		cl.note = own.note
		return true
	case first.offset == unstable || !counted:
		return false
	case m.missed[cl.Topic]:
		count = 0
	case first.offset != unknown:
		if _, err := fmt.Sscanf(first.note, firstCount, &count); err != nil {
			count = 0
			if strings.HasPrefix(first.note, "millrace ") {
				m.Part.Warn("note", fmt.Errorf("a later version of Millrace has committed the group's offsets, so %s, which has none, is read from its beginning", cl.Partition))
			}
		}
	}
	if cl.ID == 0 {
		cl.note = fmt.Sprintf(firstCount, count)
	}
	if int(cl.ID) >= count {
		cl.subscription.Start = kafka.Start{}
	}
	return true
}

// A commit is a group's offset for a partition, and the note that goes with it.
type commit struct {
	offset int64
	note   string
}

const unstable = -2

// committed returns the group's offsets, unknown where it has none. With stable, one that an open
// transaction may change is unstable.
func (m *member) committed(ctx context.Context, partitions []partition, stable bool) (map[partition]commit, error) {
	offsets := map[partition]commit{}
	for _, p := range partitions {
		offsets[p] = commit{offset: unknown}
	}
	req := sarama.NewOffsetFetchRequest(kafka.Version(), m.Group, byTopic(slices.Collect(maps.Keys(offsets))))
	req.RequireStable = stable
	return offsets, m.call(ctx, callTimeout, "look up the group's offsets", func(conn *kafka.Conn) (sarama.KError, error) {
		resp, err := conn.FetchOffset(req)
		if err != nil {
			return 0, err
		}
		if code := resp.GroupError(); code != sarama.ErrNoError {
			return code, nil
		}
		for p := range offsets {
			switch block := resp.GetBlock(p.Topic, p.ID); {
			case block == nil:
				return 0, sarama.ErrIncompleteResponse
			case block.Err == sarama.ErrUnstableOffsetCommit:
				offsets[p] = commit{offset: unstable}
			case block.Err != sarama.ErrNoError:
				return block.Err, nil
			default:
				offsets[p] = commit{block.Offset, block.Metadata}
			}
		}
		return sarama.ErrNoError, nil
	})
}

// commit stores the confirmed offsets that have moved.
func (m *member) commit(ctx context.Context) error {
	req := &sarama.OffsetCommitRequest{
		Version: 7, ConsumerGroup: m.Group, ConsumerID: m.id, ConsumerGroupGeneration: m.generation, RetentionTime: -1,
	}
	offsets := map[*Claim]int64{}
	m.mu.Lock()
	for _, cl := range m.claims {
		if cl.confirmed != cl.committed {
			offsets[cl] = cl.confirmed
			req.AddBlockWithLeaderEpoch(cl.Topic, cl.ID, cl.confirmed, unknown, 0, cl.note)
		}
	}
	m.mu.Unlock()
	if len(offsets) == 0 {
		return nil
	}
	stored := map[*Claim]int64{}
	defer m.announce(stored)
	return m.call(ctx, callTimeout, "commit offsets", func(conn *kafka.Conn) (sarama.KError, error) {
		resp, err := conn.CommitOffset(req)
		if err != nil {
			return 0, err
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		refusal := sarama.ErrNoError
		for cl, offset := range offsets {
			if code, answered := resp.Errors[cl.Topic][cl.ID]; answered && code == sarama.ErrNoError {
				if cl.committed, stored[cl] = offset, offset; cl.pinning {
					cl.pinning = false
					cl.relocate()
				}
			} else if answered {
				refusal = code
			}
		}
		return refusal, nil
	})
}
