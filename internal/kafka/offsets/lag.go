package offsets

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/consumer"
)

const (
	// searchTime bounds the search for the last records of all partitions, and a count.
	searchTime = 10 * time.Second
	// searchers is how many partitions are searched at once.
	searchers = 8
	// firstLook is how many offsets before the end the search starts: a record and its marker.
	firstLook = 2
)

func (g *Group) measureLags(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	var all sync.WaitGroup
	turns := make(chan struct{}, searchers)
	for i := range g.Partitions {
		turns <- struct{}{}
		all.Go(func() {
			g.measureLag(ctx, &g.Partitions[i])
			<-turns
		})
	}
	all.Wait()
}

// measureLag searches backwards from the end, in growing steps, for the last committed record. A failure only
// makes the lag less exact, so that whoever may describe a topic but not read it still gets a figure.
func (g *Group) measureLag(ctx context.Context, p *Partition) {
	for until, step := p.End, int64(firstLook); until > p.Next; step *= 8 {
		from, last := max(p.Next, until-step), None
		err := g.replay(ctx, *p, from, until, func(offset int64, _, _ []byte) error {
			last = offset
			return nil
		})
		switch {
		case err != nil:
			p.Lag, p.AtMost = until-p.Next, true
			return
		case last != None:
			p.Lag = last + 1 - p.Next
			return
		}
		until = from
	}
}

// Lag returns the sum of the partitions' lags.
func (g *Group) Lag() (total int64, atMost bool) {
	for _, p := range g.Partitions {
		total, atMost = total+p.Lag, atMost || p.AtMost
	}
	return total, atMost
}

// Unread counts the committed records that the group has not read. Unlike the lag, that leaves out the markers
// between them. For a partition that cannot be read in time it takes the lag, and says so.
func (g *Group) Unread(ctx context.Context, partitions []Partition) (total int64, atMost bool) {
	ctx, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	for _, p := range partitions {
		var count int64
		if p.Lag > 0 && g.replay(ctx, p, p.Next, p.Next+p.Lag, func(int64, []byte, []byte) error { count++; return nil }) != nil {
			count, atMost = p.Lag, true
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
