package offsets

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/consumer"
)

// countTime bounds the counting of one group's backlogs.
const countTime = 10 * time.Second

// measureLags does not fail, so that whoever may describe a topic but not read it still gets a figure.
func (g *Group) measureLags(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, countTime)
	defer cancel()
	peeker := consumer.NewPeeker(ctx, g.client, g.layouts)
	defer peeker.Close()
	ledgers{}.count(peeker, g.layouts, []*Group{g}, math.MaxInt)
}

// Lag returns the sum of the partitions' lags.
func (g *Group) Lag() (total int64, atMost bool) {
	for _, p := range g.Partitions {
		total, atMost = total+p.Lag, atMost || p.AtMost
	}
	return total, atMost
}

// Unread is the sum of some partitions' lags, with those counted too that are beyond the budget of bytes. For one
// that cannot be read in time it takes the upper bound, and says so.
func (g *Group) Unread(ctx context.Context, partitions []Partition) (total int64, atMost bool) {
	ctx, cancel := context.WithTimeout(ctx, countTime)
	defer cancel()
	for _, p := range partitions {
		var count int64
		if !p.AtMost || g.replay(ctx, p, p.Next, p.End, func(int64, []byte, []byte) error { count++; return nil }) != nil {
			count, atMost = p.Lag, atMost || p.AtMost
		}
		total += count
	}
	return total, atMost
}

// First returns the oldest committed record of a partition, or nothing.
func (g *Group) First(ctx context.Context, p Partition) (key, value []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, kafka.RequestTimeout)
	defer cancel()
	enough := errors.New("enough")
	err = g.replay(ctx, p, p.Start, p.End, func(_ int64, k, v []byte) error {
		key, value = slices.Clone(k), slices.Clone(v)
		return enough
	})
	if errors.Is(err, enough) {
		err = nil
	}
	return key, value, err
}

func (g *Group) replay(ctx context.Context, p Partition, from, until int64, visit consumer.Visit) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	_, err := consumer.Replay(ctx, g.client, p.place(), from, until, visit)
	return err
}
