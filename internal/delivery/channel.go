package delivery

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/wake"
)

// maxQueued bounds the batches that wait in a channel, and those in flight in a sink, however small they are.
const maxQueued = 4096

// Channel is a memory channel: a queue of batches for one Drain at a time. A batch takes up room until
// a sink has confirmed it. One that is larger than the whole channel passes alone.
type Channel struct {
	capacity, used atomic.Int64
	drops          atomic.Pointer[monitor.Part] // not nil for an optional channel
	turnstile      chan struct{}                // held by the one sender that may wait for room, so that none starves
	freed, hurry   chan struct{}
	loads          chan load
	closed         chan struct{}
	closing        sync.Once

	// What one Drain leaves to the next.
	returned []load // taken and not confirmed; they come before loads
	doubt    doubt

	// stranded has the volatile batches that were still waiting for room when the daemon gave up. Unlike returned, it
	// is filled by senders while a Drain may still run, and is never delivered.
	stranding sync.Mutex
	stranded  []*event.Batch
}

// A Drain empties a channel, and confirms its loads in their order.
type Drain interface {
	// Run returns nil once the channel is closed and empty, or once taking is done and nothing is in
	// flight. Else its error is fatal, or ctx's. What it has not delivered stays in the channel.
	// taking is ctx, or derived from it.
	Run(ctx, taking context.Context) error
}

// A load is a batch for a sink, and what to call once the sink has confirmed it.
type load struct {
	Sender
	batch  *event.Batch
	weight int64
	done   func()
}

// NewChannel returns a channel that holds so many bytes.
func NewChannel(capacity int64) *Channel {
	c := &Channel{
		turnstile: make(chan struct{}, 1), freed: make(chan struct{}, 1), hurry: make(chan struct{}, 1),
		loads: make(chan load, maxQueued), closed: make(chan struct{}),
	}
	c.capacity.Store(capacity)
	return c
}

// Configure sets the capacity. Unless drops is nil, the channel is optional: it drops what it has no
// room for, counts that there, and holds back neither a sender nor a confirmation.
func (c *Channel) Configure(capacity int64, drops *monitor.Part) {
	c.capacity.Store(capacity)
	c.drops.Store(drops)
	wake.Poke(c.freed)
}

// reserve takes room for a batch, if there is any.
func (c *Channel) reserve(b *event.Batch) (weight int64, ok bool) {
	capacity := c.capacity.Load()
	weight = min(int64(b.Footprint()), capacity)
	for used := c.used.Load(); used+weight <= capacity; used = c.used.Load() {
		if c.used.CompareAndSwap(used, used+weight) {
			return weight, true
		}
	}
	if weight > capacity/2 {
		c.Flush() // events that wait for their batch to fill may hold up to half of the room
	}
	return 0, false
}

func (c *Channel) free(weight int64) {
	c.used.Add(-weight)
	wake.Poke(c.freed)
}

func (c *Channel) put(ctx context.Context, p *parcel) error {
	select {
	case c.turnstile <- struct{}{}:
		defer func() { <-c.turnstile }()
	case <-ctx.Done():
		return ctx.Err()
	}
	weight, ok := c.reserve(p.batch)
	for ; !ok; weight, ok = c.reserve(p.batch) {
		select {
		case <-c.freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	select {
	case c.loads <- load{p.Sender, p.batch, weight, func() { p.release(); p.confirm(); c.free(weight) }}:
		return nil
	case <-ctx.Done():
		c.free(weight)
		return ctx.Err()
	}
}

// strand keeps a batch that put has given up, for Salvage.
func (c *Channel) strand(b *event.Batch) {
	c.stranding.Lock()
	defer c.stranding.Unlock()
	c.stranded = append(c.stranded, b)
}

var errOverflow = errors.New("the optional channel is full, so events are dropped: see to its sink, or raise its max_size")

// offer is put for an optional channel.
func (c *Channel) offer(p *parcel, drops *monitor.Part) {
	if p.batch.Len() == 0 {
		p.release()
		return
	}
	events, bytes := p.batch.Len(), p.batch.BodyBytes()
	drops.In.Add(events, bytes)
	if weight, ok := c.reserve(p.batch); ok {
		select {
		case c.loads <- load{Sender{Name: p.Name}, p.batch, weight, func() { p.release(); c.free(weight) }}:
			drops.Out.Add(events, bytes)
			return
		default:
			c.free(weight)
		}
	}
	drops.Dropped.Add(events, bytes)
	drops.Warn("full", errOverflow)
	p.release()
}

// poll returns the next load if it is at hand, or else the zero load.
func (c *Channel) poll() (l load) {
	if len(c.returned) > 0 {
		l, c.returned[0], c.returned = c.returned[0], load{}, c.returned[1:]
		return l
	}
	select {
	case l = <-c.loads:
	default:
	}
	return l
}

// receive returns the next load, or io.EOF once the channel is closed and empty.
func (c *Channel) receive(ctx context.Context) (load, error) {
	if len(c.returned) > 0 {
		return c.poll(), nil
	}
	select {
	case l, open := <-c.loads:
		if !open {
			return l, io.EOF
		}
		return l, nil
	case <-ctx.Done():
		return load{}, ctx.Err()
	}
}

func (c *Channel) giveBack(loads []load) { c.returned = slices.Concat(loads, c.returned) }

// takeAll takes what is at hand.
func (c *Channel) takeAll() (loads []load) {
	for l := c.poll(); l.batch != nil; l = c.poll() {
		loads = append(loads, l)
	}
	return loads
}

// Exhausted reports whether the channel is closed and empty. Only its Drain may ask while that runs.
func (c *Channel) Exhausted() bool {
	return wake.IsClosed(c.closed) && len(c.loads) == 0 && len(c.returned) == 0
}

// Used returns how many bytes the channel holds.
func (c *Channel) Used() int64 { return c.used.Load() }

// Flush sends on the events that are waiting for their batch to fill.
func (c *Channel) Flush() { wake.Poke(c.hurry) }

// Close says that no more batches will come, so its Drain ends once it has delivered the rest.
func (c *Channel) Close() {
	c.closing.Do(func() {
		close(c.loads)
		close(c.closed)
	})
}
