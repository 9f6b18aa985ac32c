package offsets

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
)

// Partition is a partition as a group sees it.
type Partition struct {
	Topic string `json:"topic"`
	ID    int32  `json:"partition"`
	// Committed may be None. With Pending, a transaction that has not ended may yet replace it.
	Committed int64 `json:"committed"`
	Pending   bool  `json:"pending"`
	// Start is the oldest offset. End is the one after the newest, or the first of a transaction that is still open.
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	// Next is where the group reads on: Committed, unless that is None or outside the partition.
	Next int64 `json:"next"`
	// Behind is the plain difference of the offsets, from Next to Written, as Kafka's own tools give it.
	Behind int64 `json:"behind"`
	// Lag is the committed records from Next to End. With AtMost they were not counted, and it is the
	// difference of those two offsets; or a Meter has had to assume Next.
	Lag    int64 `json:"lag"`
	AtMost bool  `json:"lag_at_most"`
	// Owner is the ID of a member, or empty.
	Owner string `json:"owner"`
	// Written is End with the open transactions.
	Written int64 `json:"-"`
}

// Placed reports whether the group has an offset that the partition has reached. If not, its readers' own settings
// say where they begin.
func (p Partition) Placed() bool { return p.Committed != None && p.Committed <= p.Written }

func (p Partition) place() kafka.Partition { return kafka.Partition{Topic: p.Topic, ID: p.ID} }

// Measure sets the group's partitions to those of some topics. Each comes with the start that applies where
// the group has no offset.
func (g *Group) Measure(ctx context.Context, topics map[string]kafka.Start) (err error) {
	if err = g.findPartitions(ctx, slices.Sorted(maps.Keys(topics))); err != nil || len(g.Partitions) == 0 {
		return err
	}
	// The offsets are read before the ends, or a running group could seem to be past them.
	if err := g.ask(ctx, func(conn *kafka.Conn) error { return g.readCommits(ctx, conn) }); err != nil {
		return err
	}
	if err := g.readRanges(ctx); err != nil {
		return err
	}
	starts, err := g.locate(ctx, g.Partitions, func(p Partition) int64 { return topics[p.Topic].Timestamp() })
	if err != nil {
		return err
	}
	for i := range g.Partitions {
		p := &g.Partitions[i]
		if c, found := g.commits[p.place()]; found {
			p.Committed, p.Pending = c.offset, c.pending
		}
		if p.Next = p.Committed; p.Next < p.Start || p.Next > p.Written {
			p.Next = starts[i]
		}
	}
	g.measureLags(ctx)
	return ctx.Err()
}

func (g *Group) findPartitions(ctx context.Context, topics []string) error {
	g.Partitions, g.Missing = []Partition{}, nil
	if len(topics) == 0 {
		return nil
	}
	layouts, err := g.client.Layouts(ctx, topics, false)
	if err != nil {
		return err
	}
	g.layouts = layouts
	for _, topic := range topics {
		if err := layouts[topic].Err; errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
			g.Missing = append(g.Missing, topic)
		} else if err != nil {
			return err
		}
		for id := range int32(len(layouts[topic].Leaders)) {
			g.Partitions = append(g.Partitions, Partition{Topic: topic, ID: id, Committed: None, Owner: g.owners[kafka.Partition{Topic: topic, ID: id}]})
		}
	}
	return nil
}

func (g *Group) readRanges(ctx context.Context) error {
	ask := func(isolation sarama.IsolationLevel, timestamp int64) ([]int64, error) {
		return g.list(ctx, g.Partitions, isolation, func(Partition) int64 { return timestamp })
	}
	starts, err := ask(sarama.ReadUncommitted, sarama.OffsetOldest)
	if err != nil {
		return err
	}
	ends, err := ask(sarama.ReadCommitted, sarama.OffsetNewest)
	if err != nil {
		return err
	}
	written, err := ask(sarama.ReadUncommitted, sarama.OffsetNewest)
	if err != nil {
		return err
	}
	for i := range g.Partitions {
		p := &g.Partitions[i]
		p.Start, p.End, p.Written = starts[i], ends[i], written[i]
	}
	return nil
}

// list returns each partition's offset at a timestamp, or -1.
func (g *Group) list(ctx context.Context, partitions []Partition, isolation sarama.IsolationLevel, timestamp func(Partition) int64) (offsets []int64, err error) {
	at := map[kafka.Partition]int64{}
	for _, p := range partitions {
		at[p.place()] = timestamp(p)
	}
	var found map[kafka.Partition]int64
	err = settle(ctx, func() (err error) {
		found, err = g.client.Offsets(ctx, isolation, at)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, p := range partitions {
		offsets = append(offsets, found[p.place()])
	}
	return offsets, nil
}

// locate returns each partition's offset at a timestamp, which is its end if no record is that late.
func (g *Group) locate(ctx context.Context, partitions []Partition, timestamp func(Partition) int64) ([]int64, error) {
	found, err := g.list(ctx, partitions, sarama.ReadCommitted, timestamp)
	for i, offset := range found {
		if offset < 0 {
			found[i] = partitions[i].End
		}
	}
	return found, err
}
