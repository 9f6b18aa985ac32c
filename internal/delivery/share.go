package delivery

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
)

// assign gives the waiting loads to the members, for as long as one can take them.
func (g *Group) assign() {
	for ; len(g.waiting) > 0; g.waiting[0], g.waiting = (load{}), g.waiting[1:] {
		l := g.waiting[0]
		if l.batch.Len() == 0 {
			l.done()
			continue
		}
		takers := slices.DeleteFunc(slices.Clone(g.members), func(m *member) bool { return !m.takes() })
		if g.Mode == config.Failover && len(takers) > 1 {
			takers = takers[:1]
		}
		if len(takers) == 0 || slices.ContainsFunc(takers, (*member).full) {
			return
		}
		if len(takers) == 1 {
			takers[0].give(l, g.wake)
		} else {
			g.share(l, takers)
		}
	}
}

// share gives each member a copy of its part of a load.
func (g *Group) share(l load, takers []*member) {
	owners := g.choose(l.batch, takers)
	done := Countdown(len(takers)+1, l.done)
	for t, m := range takers {
		if !slices.Contains(owners, t) {
			done()
			continue
		}
		part, home := g.pool.shrink(g.pool.Select(l.batch, func(i int) bool { return owners[i] == t }))
		m.give(load{l.Sender, part, l.weight, func() { give(home, part); done() }}, g.wake)
	}
	done() // the batch is no longer read
}

// choose returns each event's index into takers.
func (g *Group) choose(b *event.Batch, takers []*member) []int {
	owners := make([]int, b.Len())
	if g.Mode == config.RoundRobin {
		g.turn++
		for i := range owners {
			owners[i] = (g.turn + i*len(takers)/len(owners)) % len(takers)
		}
		return owners
	}
	// Rendezvous hashing: when a sink comes or goes, only its own values move.
	var text []byte
	for i := range owners {
		text = b.At(i).Get(*g.Field).AppendTo(text[:0])
		value, best := xxhash.Sum64(text), uint64(0)
		for t, m := range takers {
			if score := mix(value ^ m.seed); score > best {
				owners[i], best = t, score
			}
		}
	}
	return owners
}

// mix is the finalizer of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
