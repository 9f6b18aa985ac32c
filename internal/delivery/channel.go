package delivery

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-io/millrace/event"
)

// maxQueued bounds the batches that wait in a channel, and those in flight in a sink, however small they are.
const maxQueued = 4096

// Channel is a memory channel: a queue of batches for one sink. A batch takes up room until the sink
// has confirmed it. One that is larger than the whole channel passes alone.
type Channel struct {
	capacity int64
	room     *semaphore.Weighted
	used     atomic.Int64
	loads    chan load
	hurry    chan struct{}
	closed   chan struct{}
}

// A load is a batch for a sink, and what to call once the sink has confirmed it.
type load struct {
	batch  *event.Batch
	source string
	weight int64
	done   func()
}

// NewChannel returns a channel that holds so many bytes.
func NewChannel(capacity int64) *Channel {
	return &Channel{
		capacity: capacity, room: semaphore.NewWeighted(capacity),
		loads: make(chan load, maxQueued), hurry: make(chan struct{}, 1), closed: make(chan struct{}),
	}
}

func (c *Channel) put(ctx context.Context, p *parcel) error {
	weight := min(int64(p.batch.Footprint()), c.capacity)
	if weight > c.capacity/2 {
		c.Flush() // events that wait for their batch to fill may hold up to half of the room
	}
	if err := c.room.Acquire(ctx, weight); err != nil {
		return err
	}
	c.used.Add(weight)
	free := func() {
		c.used.Add(-weight)
		c.room.Release(weight)
	}
	select {
	case c.loads <- load{p.batch, p.source, weight, func() { p.release(); free() }}:
		return nil
	case <-ctx.Done():
		free()
		return ctx.Err()
	}
}

// Used returns how many bytes the channel holds.
func (c *Channel) Used() int64 { return c.used.Load() }

// Flush sends on the events that are waiting for their batch to fill.
func (c *Channel) Flush() {
	select {
	case c.hurry <- struct{}{}:
	default:
	}
}

// Close says that no more batches will come, so the outlet ends once it has delivered the rest.
func (c *Channel) Close() {
	close(c.loads)
	close(c.closed)
}
