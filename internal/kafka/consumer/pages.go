package consumer

import (
	"context"
	"fmt"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
)

// One page of each partition has roundBytes in all, so that a caller can keep the partitions close to each other.
const (
	roundBytes = 4 << 20
	leastPage  = 16 << 10
)

// Pages reads a topic's committed records one fetch at a time, from whichever partition its caller chooses. It
// joins no group, and retries nothing.
type Pages struct {
	// From has each partition's next offset.
	From []int64

	client  *kafka.Client
	topic   string
	until   []int64
	leaders []string
	conns   map[string]*kafka.Conn
	replayer
}

// OpenPages returns a reader of what a topic holds now.
func OpenPages(ctx context.Context, client *kafka.Client, topic string) (*Pages, error) {
	layouts, err := client.Layouts(ctx, []string{topic}, false)
	if err != nil {
		return nil, err
	}
	if err := layouts[topic].Err; err != nil {
		return nil, err
	}
	p := &Pages{client: client, topic: topic, leaders: layouts[topic].Leaders, conns: map[string]*kafka.Conn{}}
	if p.From, err = p.offsets(ctx, sarama.OffsetOldest); err != nil {
		return nil, err
	}
	return p, p.Extend(ctx)
}

// Extend moves the ends to where they are now.
func (p *Pages) Extend(ctx context.Context) (err error) {
	p.until, err = p.offsets(ctx, sarama.OffsetNewest)
	return err
}

func (p *Pages) offsets(ctx context.Context, at int64) ([]int64, error) {
	asked := map[partition]int64{}
	for id := range p.leaders {
		asked[partition{Topic: p.topic, ID: int32(id)}] = at
	}
	found, err := p.client.Offsets(ctx, sarama.ReadCommitted, asked)
	offsets := make([]int64, len(p.leaders))
	for id := range offsets {
		offsets[id] = found[partition{Topic: p.topic, ID: int32(id)}]
	}
	return offsets, err
}

// Left returns how many offsets of a partition are still to be read.
func (p *Pages) Left(id int) int64 { return max(p.until[id]-p.From[id], 0) }

// Read lends visit each record of one fetch: its time in milliseconds, its key, and the value of its last header
// of that name, or nil.
func (p *Pages) Read(ctx context.Context, id int, header string, visit func(time int64, key, header []byte) error) (err error) {
	r := read{Claim: &Claim{Partition: partition{Topic: p.topic, ID: int32(id)}}, from: p.From[id], until: p.until[id]}
	conn := p.conns[p.leaders[id]]
	if conn == nil {
		if p.leaders[id] == "" {
			return fmt.Errorf("%s has no leader: bring its brokers back", r.Partition)
		}
		if conn, err = p.client.Dial(ctx, p.leaders[id], kafka.RequestTimeout); err != nil {
			return err
		}
		p.conns[p.leaders[id]] = conn
	}
	req := fetchRequest(nil)
	req.AddBlock(r.Topic, r.ID, r.from, int32(max(min(partitionBytes, roundBytes/len(p.From)), leastPage)), unknown)
	p.From[id], err = p.each(conn, req, r, func(r *record) error {
		var value []byte
		c := cursor{data: r.headers}
		for n := c.varint(); n > 0 && !c.broken; n-- {
			if name, v := c.varBytes(), c.varBytes(); string(name) == header {
				value = v
			}
		}
		return visit(r.time, r.key, value)
	})
	return err
}

// Close closes the connections.
func (p *Pages) Close() {
	for _, conn := range p.conns {
		conn.Close()
	}
}
