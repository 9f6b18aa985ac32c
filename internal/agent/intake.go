package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/audit"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/inorder"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/positions"
)

// maxUnconfirmed bounds the batches of a source that wait, if only as a note, behind an unconfirmed one.
const maxUnconfirmed = 16384

// intake takes one source's batches through its processors into its channels, and stores their
// positions in order as they are confirmed. It implements component.Intake.
type intake struct {
	sender  delivery.Sender
	part    *monitor.Part
	pool    *delivery.Pool
	store   *positions.Store
	fail    func(error)
	wiring  atomic.Pointer[wiring]
	saved   []event.Position
	sending context.Context // bounds a Send that has its turn

	window    *semaphore.Weighted // one for each unconfirmed batch
	order     inorder.Queue
	confirmed atomic.Int64  // batches
	atRisk    *atomic.Int64 // the agent's

	turn   *semaphore.Weighted // one Send at a time, for the stages and the order; it guards the rest
	begun  int64               // batches
	broken error
	chains *audit.Chains
	linked *wiring // the one that the chains are for
	// sole is the disk channel that every batch after the first soleSince has gone to, and to no other.
	sole      *diskChannel
	soleSince int64
}

func (a *agent) newIntake(c config.Source, w *wiring) *intake {
	in := &intake{
		sender: delivery.Sender{Name: c.Name, Volatile: c.Volatile()}, part: a.Monitor.Part(monitor.Source, c.Name),
		pool: &a.Pool, store: a.store, window: semaphore.NewWeighted(maxUnconfirmed), turn: semaphore.NewWeighted(1),
		chains: audit.NewChains(c.Describe().Resumes), atRisk: &a.atRisk,
		fail: func(err error) {
			if err != nil {
				a.Fail(fmt.Errorf("source %s: %w", c.Name, err))
			}
		},
	}
	in.wiring.Store(w)
	return in
}

func (in *intake) Saved() []event.Position { return in.saved }
func (in *intake) NewBatch() *event.Batch  { return in.pool.Get() }
func (in *intake) SetBehind(bytes int64)   { in.part.Behind.Store(bytes) }
func (in *intake) SetPinned(bytes int64)   { in.part.Pinned.Store(bytes) }

func (in *intake) Flush() {
	for _, c := range in.wiring.Load().channels {
		if c.disk == nil && !c.Optional {
			c.memory.Flush()
		}
	}
}

// close refuses any further Send.
func (in *intake) close() {
	_ = in.turn.Acquire(context.Background(), 1) // it cannot fail
	defer in.turn.Release(1)
	if in.broken == nil {
		in.broken = errors.New("the source has ended")
	}
}

// awaitConfirmations comes after close.
func (in *intake) awaitConfirmations(ctx context.Context) error {
	return in.window.Acquire(ctx, maxUnconfirmed)
}

func (in *intake) Send(ctx context.Context, b *event.Batch, confirmed func()) error {
	if err := in.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer in.turn.Release(1)
	events := b.Len()
	if in.broken == nil {
		in.broken = in.send(in.sending, b, confirmed)
		in.fail(in.broken)
	}
	if in.broken != nil && in.sender.Volatile && events > 0 {
		err := fmt.Errorf("%d events had not got into a channel when the agent stopped", events)
		if in.part.LostEvents("stopped", int64(events), err); errors.Is(in.broken, context.Canceled) {
			in.fail(err)
		}
	}
	return in.broken
}

func (in *intake) send(ctx context.Context, b *event.Batch, confirmed func()) error {
	if !in.window.TryAcquire(1) {
		in.Flush()
		if err := in.window.Acquire(ctx, 1); err != nil {
			return err
		}
	}
	w := in.wiring.Load()
	if w.sole != in.sole {
		in.sole, in.soleSince = w.sole, in.begun
	}
	// The batch takes its place first: if it gets no further, no later position passes it.
	reached := slices.Clone(b.Positions())
	in.begun++
	var atRisk int64
	if in.sender.Volatile {
		atRisk = int64(b.Len())
		in.atRisk.Add(atRisk)
	}
	confirm := in.order.Begin(func() {
		in.atRisk.Add(-atRisk)
		in.store.Set(in.part.Name, reached)
		in.confirmed.Add(1)
		in.window.Release(1)
		if confirmed != nil {
			confirmed()
		}
	})
	in.part.In.AddBatch(b)
	in.part.Step()
	if err := w.process(ctx, b); err != nil {
		return err
	}
	if w.router != nil {
		w.router.decide(b, in.part)
	}
	shares := in.link(w, b)
	for _, note := range in.chains.Notes(reached) {
		b.AddPosition(note)
		reached = append(reached, note)
	}
	// Positions alone need not wait for a sink that is away. Behind other batches they go through the
	// channels, to be part of the same frames and checkpoints.
	if b.Len() == 0 && in.confirmed.Load() == in.begun-1 {
		in.pool.Put(b)
		confirm()
		if in.begun == 1 && len(reached) > 0 {
			// These say where reading starts. A source that is new, and lost them in a crash, would start later.
			_ = in.store.Save() // the next save tries again, and reports
		}
		return nil
	}
	if w.router == nil {
		in.part.Out.AddBatch(b)
	}
	if w.router != nil || shares != nil {
		return in.route(ctx, w, b, shares, confirm)
	}
	if in.sole == nil || in.confirmed.Load() < in.soleSince {
		return in.dispatch(ctx, b, w.channels, nil, confirm) // one channel's having a batch says nothing of the others
	}
	return in.dispatch(ctx, b, w.channels, reached, confirm)
}

// route sends each channel its part of a batch. shares, unless nil, has those that are made already.
func (in *intake) route(ctx context.Context, w *wiring, b *event.Batch, shares []*event.Batch, confirm func()) error {
	var whole []*channel
	confirm = delivery.Countdown(len(w.channels)+1, confirm)
	for c, ch := range w.channels {
		var part *event.Batch
		switch count := w.count(b, c); {
		case count == 0:
		case shares != nil && shares[c] != nil:
			part = shares[c]
		case count == b.Len():
			whole = append(whole, ch)
		default:
			part = in.share(w, b, c)
		}
		if part == nil {
			confirm()
		} else if err := in.dispatch(ctx, part, w.channels[c:c+1], nil, confirm); err != nil {
			return err
		}
	}
	return in.dispatch(ctx, b, whole, nil, confirm)
}

// share returns a copy of the events that go to a channel.
func (in *intake) share(w *wiring, b *event.Batch, channel int) *event.Batch {
	return in.pool.Select(b, func(i int) bool { return w.router == nil || w.router.goes(i, channel) })
}

// dispatch takes a batch over. reached goes into the frames of the disk channels.
func (in *intake) dispatch(ctx context.Context, b *event.Batch, channels []*channel, reached []event.Position, confirm func()) error {
	var memories []*delivery.Channel
	for _, ch := range channels {
		if ch.disk == nil {
			memories = append(memories, ch.memory)
		}
	}
	confirm = delivery.Countdown(len(channels)-len(memories)+1, confirm)
	for _, ch := range channels {
		switch {
		case ch.disk == nil:
		case ch.Optional:
			ch.disk.offer(ctx, in.part.Name, b)
			confirm()
		default:
			if err := ch.disk.append(ctx, in.part.Name, b, reached, confirm); err != nil && in.sender.Volatile {
				memories = append(memories, ch.memory) // the agent has given up, and sets aside what is there
			} else if err != nil {
				return err
			}
		}
	}
	if len(memories) == 0 {
		in.pool.Put(b)
		confirm()
		return nil
	}
	return in.pool.Dispatch(ctx, in.sender, b, memories, confirm)
}
