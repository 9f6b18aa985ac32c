package consumer

import (
	"context"
	"fmt"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/wake"
)

// locate checks the claims' positions against what their partitions hold, and applies the start to
// those that have none or are outside.
func (f *fetcher) locate(ctx context.Context, reads []read) error {
	asked := time.Now()
	ask := func(isolation sarama.IsolationLevel, timestamp func(*Claim) int64) (map[partition]int64, error) {
		at := map[partition]int64{}
		for _, r := range reads {
			at[r.Partition] = timestamp(r.Claim)
		}
		return f.conn.Offsets(isolation, at)
	}
	oldest, err := ask(sarama.ReadUncommitted, func(*Claim) int64 { return sarama.OffsetOldest })
	if err != nil {
		return err
	}
	// The stable end is asked for before the start, so that no record can slip between the two.
	stable, err := ask(sarama.ReadCommitted, func(*Claim) int64 { return sarama.OffsetNewest })
	if err != nil {
		return err
	}
	newest, err := ask(sarama.ReadUncommitted, func(*Claim) int64 { return sarama.OffsetNewest })
	if err != nil {
		return err
	}
	starts, err := ask(sarama.ReadCommitted, func(cl *Claim) int64 { return cl.subscription.Start.Timestamp() })
	if err != nil {
		return err
	}

	for _, r := range reads {
		p, next := r.Partition, r.from
		if next < oldest[p] || next > newest[p] {
			if next = starts[p]; next == unknown { // no record is as late as the start's time
				next = stable[p]
			}
			if err := f.reportJump(r, next, oldest[p], newest[p]); err != nil {
				f.fail(err)
				return err
			}
			if !r.begun && next != r.from && r.subscription.Start.Timestamp() == sarama.OffsetNewest {
				f.pin(r.Claim, next)
				continue
			}
		}
		f.mu.Lock()
		r.stable = stable[p]
		f.mu.Unlock()
		f.handed(r, f.hand(ctx, r.Claim, nil, next), newest[p], asked)
	}
	return nil
}

// pin has the member commit a start at the end. Left to a reader whose transactions fail, it would be looked up
// again each time, and all that came meanwhile would be skipped.
func (f *fetcher) pin(cl *Claim, end int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	cl.next, cl.confirmed, cl.pinning = end, end, true
	wake.Poke(f.wakeMember)
}

func (f *fetcher) reportJump(r read, to, oldest, newest int64) error {
	place := r.Partition
	switch {
	case r.subscription.Start.IsNone() && r.from == unknown:
		return fmt.Errorf("group %s has no offset for %s, and start is none: commit one, or choose another start", f.Group, place)
	case r.subscription.Start.IsNone():
		return fmt.Errorf("offset %d is outside %s, which holds %d to %d, and start is none: move it, or choose another start", r.from, place, oldest, newest)
	case r.from == unknown:
	case r.from < oldest:
		f.Part.Lost("retention", fmt.Errorf("offsets %d to %d of %s are skipped: retention has overtaken the reader", r.from, to-1, place))
	default:
		f.Part.Lost("truncated", fmt.Errorf("%s ends at %d, before the group's offset %d: it was cut or made anew; reading on from %d", place, newest, r.from, to))
	}
	return nil
}
