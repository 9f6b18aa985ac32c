package delivery

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/inorder"
	"github.com/millrace-io/millrace/internal/monitor"
)

const (
	lookEvery    = 100 * time.Millisecond
	groupTrouble = "its group"
)

// Group is a Drain that shares a channel among several sinks. A sink that fails, or confirms nothing for
// too long, is closed and rests, and what it has not confirmed goes to the others. After its rest it is
// tried with one batch.
//
// The goroutine of Run owns the group. Each sink runs on its own, and drains a channel of its own.
type Group struct {
	config.Group
	Channel *Channel
	// Part has trouble while no sink works.
	Part *monitor.Part
	// Outlets are in the order of preference. The group gives them their channels.
	Outlets []*Outlet

	members []*member
	order   inorder.Queue
	waiting []load // taken from the channel, and with no member
	turn    int
	pool    Pool
	wake    chan struct{}
	ended   chan *member
}

// Run implements Drain.
func (g *Group) Run(ctx, taking context.Context) error {
	g.wake, g.ended = make(chan struct{}, 1), make(chan *member, len(g.Outlets))
	for _, o := range g.Outlets {
		g.members = append(g.members, newMember(o))
	}
	defer g.disband()
	look := time.NewTicker(lookEvery)
	defer look.Stop()
	for taking.Err() == nil {
		g.inspect(ctx, taking)
		g.assign()
		if g.Channel.Used() > g.Channel.capacity.Load()/4*3 {
			g.flush() // one load that waits for a batch to fill keeps the room of all behind it
		}
		var loads <-chan load
		switch exhausted := g.Channel.Exhausted(); {
		case len(g.waiting) > 0:
		case exhausted && !slices.ContainsFunc(g.members, (*member).busy):
			return nil
		case exhausted:
			g.flush()
		default:
			if g.take(g.Channel.poll()) {
				continue
			}
			loads = g.Channel.loads
		}
		select {
		case l := <-loads:
			g.take(l)
		case m := <-g.ended:
			if err := g.retire(taking, m); err != nil {
				return err
			}
		case <-g.Channel.hurry:
			g.assign()
			for len(g.waiting) == 0 && g.take(g.Channel.poll()) {
				g.assign()
			}
			g.flush()
		case <-g.wake:
		case <-look.C:
		case <-taking.Done():
		}
	}
	for slices.ContainsFunc(g.members, (*member).running) {
		if err := g.retire(taking, <-g.ended); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// take reports false for the zero load.
func (g *Group) take(l load) bool {
	if l.batch == nil {
		return false
	}
	l.done = g.order.Begin(l.done)
	g.waiting = append(g.waiting, l)
	return true
}

func (g *Group) flush() {
	for _, m := range g.members {
		if m.running() {
			m.Channel.Flush()
		}
	}
}

// inspect starts the members that have rested, and stops those that hold events up.
func (g *Group) inspect(ctx, taking context.Context) {
	for _, m := range g.members {
		if !m.running() && !time.Now().Before(m.restUntil) {
			m.start(ctx, taking, g)
		}
		m.noteProgress()
	}
	able := func(m *member) bool { return m.up() && !m.stalled(g.Timeout) }
	// That a sink which has failed can be opened is no sign that it works, unless there is nothing to try it with.
	idle := len(g.waiting) == 0 && !slices.ContainsFunc(g.members, (*member).busy)
	if slices.ContainsFunc(g.members, func(m *member) bool { return able(m) && (m.stint.proven || idle) }) {
		g.Part.Recovered(groupTrouble)
	} else {
		g.Part.Trouble(groupTrouble, errors.New("no sink of the group works; the events wait until one does"))
	}
	if !slices.ContainsFunc(g.members, able) {
		return // to close a slow sink would now gain nothing, and might send its events twice
	}
	for _, m := range g.members {
		if m.up() && m.stalled(g.Timeout) {
			m.evict(g.Timeout)
		}
	}
}

// retire takes back what a member has not confirmed. Its error is fatal.
func (g *Group) retire(taking context.Context, m *member) error {
	left, err := m.collect()
	// The parts of a batch that was cut to size may now go different ways, and only the last confirms it.
	order := new(inorder.Queue)
	for i := range left {
		left[i].done = order.Begin(left[i].done)
	}
	g.waiting = slices.Concat(left, g.waiting)
	if component.IsFatal(err) {
		return m.Blame(err)
	}
	if taking.Err() == nil {
		m.rest(err)
	}
	return nil
}

func (g *Group) disband() {
	over, cancel := context.WithCancel(context.Background())
	cancel()
	for _, m := range g.members {
		if m.running() {
			m.stint.cancel(nil)
		}
	}
	for slices.ContainsFunc(g.members, (*member).running) {
		_ = g.retire(over, <-g.ended) // the next Drain meets the same error, if there is one
	}
	g.Channel.giveBack(g.waiting)
	g.Part.ForgetTroubles("")
	for _, m := range g.members {
		m.Part.ForgetTroubles("")
	}
}
