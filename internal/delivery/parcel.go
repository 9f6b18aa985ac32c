// Package delivery is the engine that the agent and the topology runner share. It runs processors
// (Stage), buffers batches (Channel), gets them into sinks (Outlet) and sets failed events aside
// (DeadLetters).
//
// Invariants:
//   - A batch is confirmed only when every channel that it was put in has had it confirmed by its sink.
//     One that is given up is never confirmed, so its position stays put.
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

// parcel is a batch on its way through one or more channels, which only read it.
type parcel struct {
	batch   *event.Batch
	source  string
	home    *sync.Pool
	holders atomic.Int32
	confirm func()
}

// Dispatch takes over a batch from Get, and puts it in each channel, waiting for room. confirm is
// called, on any goroutine, once all their sinks have confirmed it. source names whose positions the
// batch has, for a checkpoint.
func (p *Pool) Dispatch(ctx context.Context, source string, b *event.Batch, channels []*Channel, confirm func()) error {
	par := &parcel{source: source, confirm: confirm}
	par.batch, par.home = p.shrink(b)
	par.holders.Store(int32(len(channels)))
	for _, c := range channels {
		if err := c.put(ctx, par); err != nil {
			return err
		}
	}
	return nil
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
		p.confirm()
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
