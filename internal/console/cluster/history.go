package cluster

import (
	"maps"
	"slices"
	"time"
	"unique"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/offsets"
)

const (
	remembered = time.Hour
	// Past maxSpans or maxAmounts, older spans are joined, so that the history gets coarser and not shorter.
	maxSpans   = 360
	maxAmounts = 1_000_000
	// recentSpans make a current rate.
	recentSpans = 3
)

// A flow is the writing to a topic, or a group's reading of it. It is interned, as every span repeats it.
type flow = unique.Handle[flowName]

type flowName struct {
	group, topic string
	read         bool // a group's name may be empty
}

func writing(topic string) flow        { return unique.Make(flowName{topic: topic}) }
func reading(group, topic string) flow { return unique.Make(flowName{group, topic, true}) }

// amount is how far a flow has moved in a span, how far it was set back, and its lag at the end.
type amount struct{ offsets, rewound, lag int64 }

func (a amount) plus(b amount) amount {
	return amount{a.offsets + b.offsets, a.rewound + b.rewound, a.lag + b.lag}
}

// followedBy returns the amount of two spans in a row.
func (a amount) followedBy(later amount) amount {
	a.lag = 0
	return a.plus(later)
}

// span is what happened between two measurements. An idle flow takes no room in it.
type span struct {
	end    time.Time
	length time.Duration
	flows  map[flow]amount
	// produced and consumed are the whole cluster's.
	produced int64
	consumed amount
}

func (s *span) rate(offsets int64) float64 {
	if s.length <= 0 {
		return 0
	}
	return float64(offsets) / s.length.Seconds()
}

// between compares partition by partition, so that one which is new, silent or made anew causes no leap.
func between(before, after *offsets.Sample, start, end time.Time) *span {
	s := &span{end: end, length: end.Sub(start), flows: map[flow]amount{}}
	add := func(f flow, a amount) { s.flows[f] = s.flows[f].plus(a) }
	for p, now := range after.Ranges {
		if then, ok := before.Ranges[p]; ok && now.End > then.End {
			if add(writing(p.Topic), amount{offsets: now.End - then.End}); !internal(p.Topic) {
				s.produced += now.End - then.End
			}
		}
	}
	type place struct {
		group string
		kafka.Partition
	}
	former := map[place]*offsets.Partition{}
	for _, g := range before.Groups {
		for i, p := range g.Partitions {
			former[place{g.Name, kafka.Partition{Topic: p.Topic, ID: p.ID}}] = &g.Partitions[i]
		}
	}
	for _, g := range after.Groups {
		for _, p := range g.Partitions {
			if a := progress(former[place{g.Name, kafka.Partition{Topic: p.Topic, ID: p.ID}}], p); a != (amount{}) {
				add(reading(g.Name, p.Topic), a)
				s.consumed = s.consumed.plus(a)
			}
		}
	}
	return s
}

// progress is what a group has done in a partition. then is nil if it was not there.
func progress(then *offsets.Partition, now offsets.Partition) amount {
	a := amount{lag: now.Lag}
	switch {
	case then == nil || now.Committed == then.Committed || !now.Placed():
		// Next may have moved all the same: retention does that to a group that reads nothing.
	case !then.Placed():
		// It may have begun at the end, as most readers do, so only what came since is sure to have been read.
		a.offsets = max(now.Committed-then.End, 0)
	case now.Committed > then.Committed:
		a.offsets = max(now.Committed-then.Next, 0)
	case now.End >= then.End: // else the topic was made anew
		a.rewound = max(then.Next-now.Next, 0)
	}
	return a
}

func join(earlier, later *span) *span {
	s := &span{
		end: later.end, length: earlier.length + later.length, flows: maps.Clone(later.flows), produced: earlier.produced + later.produced,
		consumed: earlier.consumed.followedBy(later.consumed),
	}
	for f, a := range earlier.flows {
		if a = a.followedBy(later.flows[f]); a != (amount{}) {
			s.flows[f] = a
		}
	}
	return s
}

// history is spans, oldest first. Neither they nor the list are ever changed.
type history struct {
	interval time.Duration
	spans    []*span
}

func (h history) with(latest *span) history {
	h.spans = slices.DeleteFunc(append(slices.Clone(h.spans), latest), func(s *span) bool { return latest.end.Sub(s.end) > remembered })
	for len(h.spans) > recentSpans+1 && (len(h.spans) > maxSpans || h.amounts() > maxAmounts) {
		i := h.shortestPair()
		h.spans = slices.Replace(h.spans, i, i+2, join(h.spans[i], h.spans[i+1]))
	}
	return h
}

func (h history) amounts() (n int) {
	for _, s := range h.spans {
		n += len(s.flows)
	}
	return n
}

// shortestPair returns the index of the oldest two neighbours that cover the least time.
func (h history) shortestPair() (best int) {
	covers := func(i int) time.Duration {
		return (h.spans[i+1].end.Sub(h.spans[i].end) + h.spans[i].length).Round(h.interval)
	}
	for i := range len(h.spans) - recentSpans - 1 {
		if covers(i) < covers(best) {
			best = i
		}
	}
	return best
}

// recent returns the last few spans as one.
func (h history) recent() *span {
	all := &span{}
	for _, s := range h.spans[max(len(h.spans)-recentSpans, 0):] {
		all = join(all, s)
	}
	return all
}
