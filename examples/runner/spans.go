package main

import (
	"slices"

	"github.com/millrace-io/millrace/component"
)

// spansLayout must change whenever the stored bytes do. The engine then refuses the old state.
const spansLayout = "version: 1"

// span is one session. Its times are in milliseconds since 1970.
type span struct{ first, last, events int64 }

// spans are a user's open sessions, the oldest first. There may be several, as partitions are read at different paces.
type spans []span

// add puts an event in, and joins the sessions that it bridges.
func (s spans) add(at, gap int64) spans {
	from := 0
	for from < len(s) && s[from].last+gap <= at {
		from++
	}
	to, joined := from, span{at, at, 1}
	for ; to < len(s) && s[to].first-gap < at; to++ {
		joined = span{min(joined.first, s[to].first), max(joined.last, s[to].last), joined.events + s[to].events}
	}
	return slices.Replace(s, from, to, joined)
}

func (s spans) appendTo(dst []byte) []byte {
	for _, one := range s {
		for _, n := range [...]int64{one.first, one.last, one.events} {
			dst = component.AppendOrdered(dst, n)
		}
	}
	return dst
}

// read returns what appendTo has written, in the memory of s.
func (s spans) read(stored []byte) spans {
	for s = s[:0]; len(stored) >= 24; stored = stored[24:] {
		s = append(s, span{component.Ordered(stored), component.Ordered(stored[8:]), component.Ordered(stored[16:])})
	}
	return s
}
