package kafka

import (
	"context"
	"encoding/binary"
	"math"
	"math/rand/v2"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/kafka/producer"
)

// spreadOver is how many partitions one batch is dealt to at most. More would make the record batches
// too small to compress well.
const spreadOver = 8

// partitioner chooses each record's partition. It asks the producer once per batch and topic.
type partitioner struct {
	producer *producer.Producer
	options  *producer.Options
	pins     *pins
	spread   bool

	topics map[string]*target // of the current batch
	latest *target
	share  int // how many events of the batch go to one partition, when spreading
}

type target struct {
	name    string
	leaders []string
	// The partition of the latest record with no key, and what it holds for: a log, or so many more events.
	partition int32
	chosen    bool
	log       string
	left      int
}

func (p *partitioner) begin(from *producer.Producer, events int) {
	p.producer = from
	if p.topics == nil {
		p.topics = map[string]*target{}
	}
	clear(p.topics)
	p.latest = nil
	p.share = (events + spreadOver - 1) / spreadOver
}

func (p *partitioner) choose(ctx context.Context, r *producer.Record, e event.Event) (int32, error) {
	if p.latest == nil || p.latest.name != r.Topic {
		if p.latest = p.topics[r.Topic]; p.latest == nil {
			leaders, err := p.producer.Leaders(ctx, r.Topic, p.options)
			if err != nil {
				return 0, err
			}
			p.latest = &target{name: r.Topic, leaders: leaders}
			p.topics[r.Topic] = p.latest
		}
	}
	t := p.latest
	switch {
	case r.Partition != anyPartition:
		if int(r.Partition) >= len(t.leaders) {
			return 0, noSuchPartition{t.name, r.Partition, len(t.leaders)}
		}
		return r.Partition, nil
	case r.Key != nil:
		return int32(murmur2(r.Key) & math.MaxInt32 % uint32(len(t.leaders))), nil
	case p.spread:
		p.deal(t)
	default:
		if log := e.Origin().Log; !t.chosen || log != t.log {
			count, err := p.pins.partitions(t.name, len(t.leaders))
			if err != nil {
				return 0, err
			}
			t.partition, t.log, t.chosen = int32(hashLog(log)%uint32(count)), log, true
		}
	}
	return t.partition, nil
}

// deal starts each batch at a random partition, and moves on to the next that has a leader whenever one
// has had its share.
func (p *partitioner) deal(t *target) {
	count := int32(len(t.leaders))
	if !t.chosen {
		t.partition, t.chosen = rand.N(count), true
	}
	if t.left == 0 {
		t.left = p.share
		for range t.leaders {
			if t.partition = (t.partition + 1) % count; t.leaders[t.partition] != "" {
				break
			}
		}
	}
	t.left--
}

// hashLog decides where a log goes, so it must never change. Names that differ only in their last
// digit, as a topic's partitions do, land on different partitions.
func hashLog(name string) uint32 {
	var h uint32
	for i := range len(name) {
		h = h*31 + uint32(name[i])
	}
	return h
}

// murmur2 is MurmurHash2 with the seed of Kafka's Java client.
func murmur2(key []byte) uint32 {
	const seed, m = 0x9747b28c, 0x5bd1e995
	h := seed ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		k := binary.LittleEndian.Uint32(key) * m
		h = h*m ^ (k^k>>24)*m
	}
	if len(key) > 0 {
		for i, c := range key {
			h ^= uint32(c) << (8 * i)
		}
		h *= m
	}
	h = (h ^ h>>13) * m
	return h ^ h>>15
}
