// Package delivery is the engine that the agent and the topology runner share. It runs processors
// (Stage), buffers batches (Channel), gets them into sinks (Outlet, Group) and sets failed events aside
// (DeadLetters).
//
// Invariants:
//   - A batch is confirmed only when every channel that it was put in, but for the optional ones, has
//     had it confirmed by a sink. One that is given up is never confirmed, so its position stays put.
//   - A dead letter is durable before its event is counted as done.
//   - A sink recovers in one way: it is closed, opened again, and sent all that it has not confirmed.
package delivery

import (
	"context"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/millrace-io/millrace/event"
)

// Pool recycles batches. The zero Pool is ready for use, from any goroutine.
type Pool struct {
	large sync.Pool
	small [bits.UintSize]sync.Pool // by the bit length of the size that they were taken for
}

// Get returns an empty batch.
func (p *Pool) Get() *event.Batch { return take(&p.large) }

// Put takes back a batch from Get.
func (p *Pool) Put(b *event.Batch) { give(&p.large, b) }

// Select returns a batch from Get with a copy of some of b's events.
func (p *Pool) Select(b *event.Batch, keep func(i int) bool) *event.Batch {
	part := p.Get()
	part.CopyFrom(b)
	for i := range part.Len() {
		if !keep(i) {
			part.At(i).Drop()
		}
	}
	part.Sweep()
	return part
}

func take(from *sync.Pool) *event.Batch {
	if b, ok := from.Get().(*event.Batch); ok {
		return b
	}
	return new(event.Batch)
}

func give(to *sync.Pool, b *event.Batch) {
	b.Reset()
	to.Put(b)
}

// Sender says where a batch is from.
type Sender struct {
	// Name names whose positions the batch has, for a checkpoint.
	Name string
	// Volatile says that the events cannot be read again.
	Volatile bool
}

// parcel is a batch on its way through one or more channels, which only read it.
type parcel struct {
	Sender
	batch   *event.Batch
	home    *sync.Pool
	holders atomic.Int32
	confirm func() // called once for each channel
}

// Dispatch takes over a batch from Get, and puts it in each channel, waiting for room. confirm is
// called, on any goroutine, once all their sinks have confirmed it. A volatile batch outlasts ctx:
// it is left to Salvage, and that is no error.
func (p *Pool) Dispatch(ctx context.Context, from Sender, b *event.Batch, channels []*Channel, confirm func()) error {
	par := &parcel{Sender: from, confirm: Countdown(len(channels), confirm)}
	par.batch, par.home = p.shrink(b)
	par.holders.Store(int32(len(channels)))
	for _, c := range channels {
		if drops := c.drops.Load(); drops != nil {
			c.offer(par, drops)
			par.confirm()
		} else if err := c.put(ctx, par); err != nil && from.Volatile {
			c.strand(par.batch)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Keep takes over a batch from Get that is to be held for a while. free gives it back.
func (p *Pool) Keep(b *event.Batch) (kept *event.Batch, free func()) {
	kept, home := p.shrink(b)
	return kept, func() { give(home, kept) }
}

// shrink moves a few events out of a roomy batch. Channels count the memory that a batch holds, so a
// few lines from each of many files, or what a filter has left, would else fill one at once.
func (p *Pool) shrink(b *event.Batch) (*event.Batch, *sync.Pool) {
	const perEvent = 128
	need := b.BodyBytes() + b.Len()*perEvent
	if need*8 > b.Footprint() {
		return b, &p.large
	}
	home := &p.small[bits.Len(uint(need))]
	small := take(home)
	small.AppendFrom(b, 0, b.Len())
	for _, position := range b.Positions() {
		small.AddPosition(position)
	}
	p.Put(b)
	return small, home
}

func (p *parcel) release() {
	if p.holders.Add(-1) == 0 {
		give(p.home, p.batch)
	}
}

// Countdown returns a function whose n-th call calls then.
func Countdown(n int, then func()) func() {
	var calls atomic.Int32
	return func() {
		if int(calls.Add(1)) == n {
			then()
		}
	}
}
