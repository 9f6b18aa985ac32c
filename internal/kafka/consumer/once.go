package consumer

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/wake"
)

// lookEvery is how often a run with Once looks whether what it waits for has been committed.
const lookEvery = 50 * time.Millisecond

// readToTarget reports whether, with Once, nothing is left to fetch for a claim.
func (c *Consumer) readToTarget(cl *Claim) bool {
	return c.targets != nil && !cl.subscription.Endless && cl.located && cl.next >= c.targets[cl.Partition]
}

// finish reports whether a run with Once is over. It starts Finish when the targets have been reached.
func (m *member) finish(ctx context.Context) (bool, error) {
	if m.finishing != nil {
		return wake.IsClosed(m.finishing), nil
	}
	reached, err := m.reachedTargets(ctx)
	if !reached || m.Finish == nil {
		return reached, err
	}
	m.finishing = make(chan struct{})
	m.running.Go(func() {
		if err := m.Finish(ctx); err != nil {
			m.fail(err)
		}
		close(m.finishing)
		wake.Poke(m.wakeMember)
	})
	return false, nil
}

// reachedTargets reports whether the group has committed the ends of a run with Once. Some of the
// partitions may be another member's.
func (m *member) reachedTargets(ctx context.Context) (bool, error) {
	m.mu.Lock()
	others := map[partition]int64{}
	read, done := m.targets != nil, true
	for p, end := range m.targets {
		if cl := m.claims[p]; cl == nil {
			others[p] = end
		} else {
			read = read && cl.finished
			done = done && cl.finished && cl.committed >= max(end, cl.next) && !cl.reader.Busy()
		}
	}
	m.mu.Unlock()
	if read && !done {
		m.soon = true
		m.receiver.Flush()
	}
	if !read || !done || len(others) == 0 {
		return read && done, nil
	}
	return m.reached(ctx, others)
}

func (m *member) reached(ctx context.Context, ends map[partition]int64) (bool, error) {
	offsets, err := m.committed(ctx, slices.Collect(maps.Keys(ends)), false)
	if err != nil {
		return false, err
	}
	var left int64
	for p, committed := range offsets {
		left += max(ends[p]-max(committed.offset, 0), 0)
	}
	if left != m.left {
		m.left = left
		m.Part.Step()
	}
	return left == 0, nil
}

// Await returns once the group has committed these offsets, or ctx is done.
func (c *Consumer) Await(ctx context.Context, ends map[kafka.Partition]int64) error {
	asker := &member{Consumer: c}
	defer func() { asker.conn.Close() }()
	for retries := new(backoff.Backoff); ; {
		c.receiver.Flush()
		pause := lookEvery
		if reached, err := asker.reached(ctx, ends); reached {
			return nil
		} else if err != nil { // the member has the same trouble, and reports it
			pause = retries.Next()
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
