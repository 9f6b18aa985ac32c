package flow

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/inorder"
)

// Input tells a task how its partition stands. Its methods are called from several goroutines.
type Input interface {
	// CaughtUp returns the latest time at which all that the partition held has since been received, or the zero
	// time. With timeless, the run leaves alone what has come later.
	CaughtUp() (at time.Time, timeless bool)
}

// Task is one tenure of one partition of a spout or of a shuffle. Its methods may be called from any goroutine.
type Task struct {
	Partition
	// Shuffle is nil for a spout's.
	Shuffle *Shuffle
	// Owner is the caller's, for when it gets the task's units.
	Owner any

	graph   *Graph
	root    *root
	ctx     context.Context
	input   Input
	account account
	order   inorder.Queue
	senders map[*Shuffle]*sender
	broken  atomic.Bool // a unit was given up

	begun, freed atomic.Int64
	read         atomic.Int64

	mu       sync.Mutex // held while a unit is begun, and taken as far as it goes on that goroutine
	next     int64      // the offset after the latest unit's input; -1 until it is known
	markedAt time.Time
	cursors  []cursor // for each branch; nil unless it feeds a lander
	keeper   *keeper  // nil for a spout's
}

// OpenSpout starts a task. It gives up its work when ctx is done, and must then be closed.
func (g *Graph) OpenSpout(ctx context.Context, spout string, p Partition, input Input) *Task {
	return g.newTask(ctx, g.spouts[spout], p, input)
}

func (g *Graph) newTask(ctx context.Context, r *root, p Partition, input Input) *Task {
	t := &Task{Partition: p, graph: g, root: r, ctx: ctx, input: input, next: -1, senders: map[*Shuffle]*sender{}}
	t.account.budget = &g.budget
	t.read.Store(-1)
	for _, s := range r.reaches {
		if s.marked {
			t.senders[s] = &sender{believed: never, suspect: never, sent: mark{never, never, never}, activeAt: g.Now().UnixNano()}
		}
	}
	return t
}

// Close frees what the task holds, once its context is done.
func (t *Task) Close() {
	t.account.close()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.keeper != nil {
		t.keeper.close()
	}
}

// Busy reports whether a unit has begun that has not been freed, and may yet be.
func (t *Task) Busy() bool { return t.freed.Load() < t.begun.Load() && !t.broken.Load() }

// Freed returns how many of its units have been freed.
func (t *Task) Freed() int64 { return t.freed.Load() }

// step makes a unit of some work, which sets next if it reads input. The caller holds mu.
func (t *Task) step(work func(*Unit) error) error {
	g := t.graph
	if err := t.ctx.Err(); err != nil {
		return err
	}
	u := g.newUnit(t.ctx, &t.account)
	u.Task = t
	t.begun.Add(1)
	u.finish = t.order.Begin(func() {
		t.addMarks(u)
		u.unload()
		g.Finished(u)
	})
	if len(t.senders) > 0 {
		// This is asked first: the input that it speaks of is then in this unit or an earlier one.
		at, timeless := t.input.CaughtUp()
		u.pulse = pulse{at: g.Now().UnixNano(), caughtUp: never, timeless: timeless, bound: forever}
		if !at.IsZero() {
			u.pulse.caughtUp = at.UnixNano()
		}
	}
	err := work(u)
	if u.Next = t.next; t.keeper != nil {
		t.keeper.finish(u)
	}
	u.end(err)
	return err
}

// Receive takes over the records up to an offset. b is nil if there are none. After an error the task is of no more use.
func (t *Task) Receive(b *event.Batch, next int64) error {
	if err := t.graph.admit(t.ctx); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.keeper != nil {
		return t.keeper.receive(b, next)
	}
	if t.cursors != nil {
		return t.receiveByBranch(b, next)
	}
	return t.step(func(u *Unit) error {
		t.next = next
		t.read.Store(next)
		return t.spout(u, b)
	})
}

func (t *Task) spout(u *Unit, b *event.Batch) error {
	if b == nil {
		return nil
	}
	t.root.part.In.AddBatch(b)
	t.root.part.Out.AddBatch(b)
	return t.graph.emit(u, t.root.streams[component.DefaultStream], b)
}

// TickEvery returns how often Tick is needed, or 0 for never.
func (t *Task) TickEvery() time.Duration {
	switch {
	case t.Shuffle != nil && t.Shuffle.Bolt.Tick > 0:
		return min(t.Shuffle.Bolt.Tick, markEvery)
	case t.Shuffle != nil || len(t.senders) > 0:
		return markEvery
	}
	return 0
}

// Tick does what is due by the clock. After an error the task is of no more use.
func (t *Task) Tick() error {
	if err := t.graph.admit(t.ctx); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.next < 0 {
		return nil // a transaction could not say which offset it belongs to
	}
	now := t.graph.Now()
	if t.keeper != nil {
		if err := t.keeper.tickIfDue(now); err != nil {
			return err
		}
	}
	if len(t.senders) == 0 || !isDue(&t.markedAt, now, markEvery) {
		return nil
	}
	return t.step(func(u *Unit) error {
		u.pulse.repeat = true
		return nil
	})
}

// isDue reports whether a period has about passed since last, and then moves that. It allows for a ticker's jitter.
func isDue(last *time.Time, now time.Time, period time.Duration) bool {
	if now.Sub(*last) < period-min(period, markEvery)/4 {
		return false
	}
	*last = now
	return true
}
