package consumer

import (
	"fmt"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
)

// listOffsets asks a leader for the offset at a timestamp in each partition. It returns those that it
// got, and an error if that is not all.
func listOffsets(conn *kafka.Conn, isolation sarama.IsolationLevel, at map[partition]int64) (map[partition]int64, error) {
	req := sarama.NewOffsetRequest(kafka.Version())
	req.IsolationLevel = isolation
	for p, timestamp := range at {
		req.AddBlock(p.topic, p.id, timestamp, 1)
	}
	resp, err := conn.GetAvailableOffsets(req)
	if err != nil {
		conn.Abort()
		return nil, fmt.Errorf("ask the broker at %s for offsets: %w", conn.Addr(), err)
	}
	offsets := map[partition]int64{}
	for p := range at {
		switch block := resp.GetBlock(p.topic, p.id); {
		case block == nil:
			err = kafka.TopicError(p.topic, sarama.ErrIncompleteResponse)
		case block.Err != sarama.ErrNoError:
			err = kafka.TopicError(p.topic, block.Err)
		default:
			offsets[p] = block.Offset
		}
	}
	return offsets, err
}

// locate checks the claims' positions against what their partitions hold, and applies the start to
// those that have none or are outside.
func (f *fetcher) locate(reads []read) error {
	ask := func(isolation sarama.IsolationLevel, timestamp func(*claim) int64) (map[partition]int64, error) {
		at := map[partition]int64{}
		for _, r := range reads {
			at[r.partition] = timestamp(r.claim)
		}
		return listOffsets(f.conn, isolation, at)
	}
	oldest, err := ask(sarama.ReadUncommitted, func(*claim) int64 { return sarama.OffsetOldest })
	if err != nil {
		return err
	}
	// The stable end is asked for before the start, so that no record can slip between the two.
	stable, err := ask(sarama.ReadCommitted, func(*claim) int64 { return sarama.OffsetNewest })
	if err != nil {
		return err
	}
	newest, err := ask(sarama.ReadUncommitted, func(*claim) int64 { return sarama.OffsetNewest })
	if err != nil {
		return err
	}
	starts, err := ask(sarama.ReadCommitted, func(cl *claim) int64 { return cl.start.Timestamp() })
	if err != nil {
		return err
	}

	for _, r := range reads {
		p, next := r.partition, r.from
		if next < oldest[p] || next > newest[p] {
			if next = starts[p]; next == unknown { // no record is as late as the start's time
				next = stable[p]
			}
			if err := f.reportJump(r, next, oldest[p], newest[p]); err != nil {
				f.fail(err)
				return err
			}
		}
		// The position moves first, or Once could take an offset beyond the end for its target.
		confirm, owned := f.advance(r.claim, next)
		f.mu.Lock()
		r.located, r.end = true, stable[p]
		f.mu.Unlock()
		if owned {
			confirm()
		}
	}
	return nil
}

func (f *fetcher) reportJump(r read, to, oldest, newest int64) error {
	place := fmt.Sprintf("partition %d of topic %s", r.id, r.topic)
	switch {
	case r.start.IsNone() && r.from == unknown:
		return fmt.Errorf("group %s has no offset for %s, and start is none: commit one, or choose another start", f.Group, place)
	case r.start.IsNone():
		return fmt.Errorf("offset %d is outside %s, which holds %d to %d, and start is none: move it, or choose another start", r.from, place, oldest, newest)
	case r.from == unknown:
	case r.from < oldest:
		f.Part.Lost("retention", fmt.Errorf("offsets %d to %d of %s are skipped: retention has overtaken the reader", r.from, to-1, place))
	default:
		f.Part.Lost("truncated", fmt.Errorf("%s ends at %d, before the group's offset %d: it was cut or made anew; reading on from %d", place, newest, r.from, to))
	}
	return nil
}
