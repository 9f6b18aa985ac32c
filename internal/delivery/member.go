package delivery

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/wake"
)

const (
	firstRest   = time.Second
	longestRest = 30 * time.Second
)

// A member is one sink of a group.
type member struct {
	*Outlet
	seed      uint64
	stint     *stint // nil while it rests
	lastRest  time.Duration
	restUntil time.Time
}

// A stint is the life of one instance of a member's sink.
type stint struct {
	cancel  context.CancelCauseFunc
	evicted bool
	err     error // set before its end is announced

	proven   bool      // it has confirmed something, or the sink has never failed
	settled  int64     // the sink's count of events that it is done with
	progress time.Time // when that last grew, or it got a load after a pause

	opened  atomic.Bool
	pending atomic.Int32 // loads
}

func newMember(o *Outlet) *member { return &member{Outlet: o, seed: xxhash.Sum64String(o.Part.Name)} }

func (m *member) start(ctx, taking context.Context, g *Group) {
	s := &stint{proven: m.lastRest == 0, settled: m.countSettled()}
	ctx, s.cancel = context.WithCancelCause(ctx)
	m.stint, m.Channel = s, NewChannel(g.Channel.capacity.Load())
	m.Part.ForgetTroubles(groupTrouble)
	outlet := *m.Outlet
	outlet.Open = func(ctx context.Context) (component.Sink, error) {
		sink, err := m.Open(ctx)
		s.opened.Store(err == nil)
		wake.Poke(g.wake)
		return sink, err
	}
	go func() {
		own, stop := context.WithCancel(ctx)
		defer stop()
		defer context.AfterFunc(taking, stop)()
		outlet.begin()
		if s.err = outlet.runSession(ctx, own); ctx.Err() != nil && !component.IsFatal(s.err) {
			s.err = context.Cause(ctx)
		}
		outlet.giveBack()
		g.ended <- m
	}()
}

func (m *member) running() bool { return m.stint != nil }
func (m *member) busy() bool    { return m.running() && m.stint.pending.Load() > 0 }
func (m *member) full() bool    { return m.stint.pending.Load() >= maxQueued }

// up reports whether it is open, or has not failed yet.
func (m *member) up() bool {
	return m.running() && !m.stint.evicted && (m.stint.proven || m.stint.opened.Load())
}

func (m *member) takes() bool { return m.up() && (m.stint.proven || !m.busy()) }

func (m *member) stalled(timeout time.Duration) bool {
	return m.busy() && time.Since(m.stint.progress) > timeout+m.Batch.MaxWait
}

func (m *member) give(l load, progressed chan struct{}) {
	s, done := m.stint, l.done
	if !m.busy() {
		s.progress = time.Now()
	}
	l.done = func() {
		done()
		s.pending.Add(-1)
		wake.Poke(progressed)
	}
	s.pending.Add(1)
	m.Channel.loads <- l
	if !s.proven {
		m.Channel.Flush() // it gets no more until this is confirmed
	}
}

func (m *member) evict(timeout time.Duration) {
	m.stint.evicted = true
	m.stint.cancel(fmt.Errorf("it has confirmed nothing for %s", timeout))
}

// collect follows the end of a stint, and returns what is left of its loads, and why it has ended.
func (m *member) collect() ([]load, error) {
	m.noteProgress()
	s := m.stint
	s.cancel(nil)
	m.stint = nil
	return m.Channel.takeAll(), s.err
}

func (m *member) rest(reason error) {
	m.lastRest = min(max(2*m.lastRest, firstRest), longestRest)
	m.restUntil = time.Now().Add(m.lastRest)
	m.Part.ForgetTroubles(groupTrouble)
	m.Part.Trouble(groupTrouble, fmt.Errorf("%w; its events go to the other sinks of its group, and it is tried again in %s", reason, m.lastRest))
}

func (m *member) countSettled() int64 {
	return m.Part.Out.Events.Load() + m.Part.DeadLettered.Events.Load() + m.Part.Dropped.Events.Load()
}

func (m *member) noteProgress() {
	if s, settled := m.stint, m.countSettled(); s != nil && settled != s.settled {
		s.settled, s.progress, s.proven, m.lastRest = settled, time.Now(), true, 0
		m.Part.Recovered(groupTrouble)
	}
}
